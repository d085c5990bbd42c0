# docker build -t jobgate:0.1.0 --build-arg JOBGATE_COMMIT=$(git rev-parse --short=12 HEAD) .
# `make image` builds the last stage of this file too, with the tarball in dist/ in place of the first.
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /src
COPY tools/install.sh tools/conda_install.py tools/requirements.txt tools/
COPY cmake/Httplib.cmake cmake/
RUN tools/install.sh build static httplib
COPY . .
ARG JOBGATE_COMMIT
RUN make tarball && mkdir /release && tar -xzf dist/jobgate-*-linux-*.tar.gz --strip-components=1 -C /release

FROM scratch
COPY --from=build /release/bin/jobgate /usr/bin/jobgate
COPY --from=build /release/share/doc/jobgate/LICENSE /usr/share/doc/jobgate/
COPY --from=build /release/share/doc/jobgate/third-party /usr/share/doc/jobgate/third-party
# A CEL rule may name a time zone.
COPY --from=build /release/share/jobgate/zoneinfo /usr/share/zoneinfo
LABEL org.opencontainers.image.title=jobgate \
  org.opencontainers.image.licenses="Apache-2.0 AND BSD-2-Clause AND BSD-3-Clause AND BSL-1.0 AND MIT AND Zlib AND LGPL-2.1-or-later AND GPL-3.0-or-later WITH GCC-exception-3.1"
ENV PATH=/usr/bin
# jobgate writes no file, so the root file system can be read-only, and any user will do. The manifests name none, and
# the kubelet can check runAsNonRoot only against a number.
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["/usr/bin/jobgate"]
CMD ["serve", "--listen=:8443"]
