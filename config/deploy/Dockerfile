# This image has troupe's Debian package installed. Build it from the root of the checkout:
#   docker build -f config/deploy/Dockerfile -t troupe .
FROM debian:12-slim AS build
COPY . /troupe
RUN cd /troupe && ./run build && apt-get install -y --no-install-recommends dpkg-dev file \
  && cpack --config build/CPackConfig.cmake -B /packages

FROM debian:12-slim
COPY --from=build /packages/troupe_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/troupe_*.deb \
  && rm -r /tmp/*.deb /var/lib/apt/lists/* && useradd --uid 1000 --create-home troupe
USER 1000
WORKDIR /home/troupe
ENTRYPOINT ["troupe"]
