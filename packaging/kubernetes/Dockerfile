# The image of daemonset.yaml; no test builds it. After `make deb` on Debian 12, from the top of the source:
#   docker build -t hotmap:local -f packaging/kubernetes/Dockerfile build
FROM debian:bookworm-slim
ARG TARGETARCH=amd64
COPY hotmap_*_${TARGETARCH}.deb /tmp/
RUN apt-get update && \
    apt-get install -y --no-install-recommends ca-certificates /tmp/hotmap_*.deb && \
    rm -rf /var/lib/apt/lists/* /tmp/hotmap_*.deb
ENTRYPOINT ["hotmap"]
