# Untested: this file has not been built. From the repository's root:
#   docker build -f deploy/Dockerfile -t crash-server .
FROM rust:1.100-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin crash-server

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 crash \
    && install -d -o crash -m 700 /data
COPY --from=build /src/target/release/crash-server /usr/local/bin/
USER 10001
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["crash-server"]
CMD ["serve", "--data", "/data", "--listen", "0.0.0.0:8080", "--log-format", "json"]
