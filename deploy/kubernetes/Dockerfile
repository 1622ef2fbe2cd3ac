# lanehunt with Z3 and Debian's LLVM 22. From the top of a checkout:
#   docker build -f deploy/kubernetes/Dockerfile -t lanehunt .
FROM rust:1.95-bookworm AS build
RUN apt-get update \
 && apt-get install -y --no-install-recommends python3-pip
WORKDIR /checkout
COPY . .
RUN scripts/package --out /dist \
 && mkdir /unpacked \
 && tar -xf /dist/lanehunt-*.tar.gz -C /unpacked --strip-components=1

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends llvm-22 mlir-22-tools \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /unpacked /usr/local
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["lanehunt"]
