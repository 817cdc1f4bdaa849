FROM debian:bookworm-slim AS build
WORKDIR /src
COPY packages.txt .
RUN apt-get update -qq && xargs -a packages.txt apt-get install -qq -y --no-install-recommends dpkg-dev file
COPY . .
# How many compilers run at once. Each can take 1 GB.
ARG CMAKE_BUILD_PARALLEL_LEVEL
RUN make package

FROM debian:bookworm-slim
COPY --from=build /src/build/redwing_*.deb /tmp/
# redis-tools makes an /etc/redis that only its own user can enter, which would hide a config file mounted there.
RUN groupadd --system --gid 999 redwing \
 && useradd --system --uid 999 --gid redwing --home-dir /data --shell /usr/sbin/nologin redwing \
 && apt-get update -qq \
 && apt-get install -qq -y --no-install-recommends /tmp/redwing_*.deb redis-tools \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/* /tmp/redwing_*.deb /etc/redwing /etc/redis \
 && ln -s /usr/bin/redwing-server /usr/local/bin/redis-server \
 && install -d -o redwing -g redwing /data
COPY packaging/container/ /usr/local/bin/

WORKDIR /data
VOLUME /data
EXPOSE 6379
HEALTHCHECK --interval=5s --timeout=5s --start-period=5m CMD ["redwing-health"]
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["redwing-server"]
