FROM maven:3.9-eclipse-temurin-17 AS build
WORKDIR /src
COPY pom.xml .
COPY src src
RUN mvn --batch-mode --quiet package

FROM eclipse-temurin:17-jre
COPY --from=build /src/target/likes.jar /
USER nobody
CMD ["java", "-jar", "/likes.jar"]
