services:
  likes:
    build: .
    ports: ["127.0.0.1:8080:8080"]
    environment:
      SPRING_DATA_REDIS_HOST: redwing
      SPRING_DATA_REDIS_PASSWORD: change-me
      SPRING_DATASOURCE_URL: jdbc:mariadb://mariadb:3306/likes
      SPRING_DATASOURCE_USERNAME: likes
      SPRING_DATASOURCE_PASSWORD: change-me-too
    depends_on:
      redwing: { condition: service_healthy }
      mariadb: { condition: service_healthy }

  redwing:
    build: ../../..
    environment:
      REDWING_PASSWORD: change-me
    volumes: ["redwing:/data"]

  mariadb:
    image: mariadb:10.11
    environment:
      MARIADB_DATABASE: likes
      MARIADB_USER: likes
      MARIADB_PASSWORD: change-me-too
      MARIADB_RANDOM_ROOT_PASSWORD: "yes"
    volumes: ["mariadb:/var/lib/mysql"]
    healthcheck:
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]
      interval: 2s
      retries: 30

volumes:
  redwing:
  mariadb:
