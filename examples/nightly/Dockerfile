# Untested: this has not been built. From the project's root:
#   docker build -f examples/nightly/Dockerfile -t faultline .
FROM debian:12 AS build
COPY . /source
WORKDIR /source
RUN apt-get update && apt-get install -y --no-install-recommends make && make clean package

FROM debian:12-slim
COPY --from=build /source/build/faultline*.deb /tmp/
# kubectl has to be within one minor version of the cluster's.
COPY --from=registry.k8s.io/kubectl:v1.31.0 /bin/kubectl /usr/local/bin/kubectl
RUN apt-get update \
    && apt-get install -y --no-install-recommends /tmp/faultline*.deb ca-certificates openssh-client tini \
    && rm -rf /tmp/*.deb /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 faultline
USER 10001
WORKDIR /home/faultline
# tini passes SIGTERM on, and reaps the shells that undo faults after their deadline.
ENTRYPOINT ["tini", "--", "faultline"]
