FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
# Packed relocations save memory. They need glibc 2.36, which both stages have.
RUN cargo rustc --profile dist --locked --bin crewline -- -C link-arg=-Wl,-z,pack-relative-relocs

FROM debian:bookworm-slim
# curl is for the health check, and tini reaps what agents' programs leave behind.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/crewline crewline \
    && install -d -m 700 -o crewline -g crewline /var/lib/crewline
COPY --from=build /source/target/dist/crewline /usr/local/bin/crewline
# In the volume, so that `crewline init` and `crewline link` can add to it.
COPY --chown=crewline:crewline config/container.toml /var/lib/crewline/crewline.toml

ENV CREWLINE_CONFIG=/var/lib/crewline/crewline.toml
USER 10001:10001
WORKDIR /var/lib/crewline
VOLUME /var/lib/crewline
EXPOSE 7433
# Not /readyz: a restart doesn't mend a platform's outage.
HEALTHCHECK --interval=30s --timeout=5s --start-period=10s \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:7433/healthz"]
ENTRYPOINT ["tini", "--", "crewline"]
CMD ["serve"]
