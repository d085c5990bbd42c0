# docker build -t jobgate:0.1.0 .
FROM debian:12-slim AS build
# cpp-httplib is fetched over HTTPS.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates make
WORKDIR /src
COPY tools/install.sh tools/
RUN tools/install.sh build package
COPY . .
RUN make package

FROM debian:12-slim
COPY --from=build /src/dist/*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/*.deb \
    && rm -rf /tmp/*.deb /var/lib/apt/lists/*
# jobgate writes no file, so the root file system can be read-only.
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["/usr/bin/jobgate"]
CMD ["serve", "--listen=:8443"]
