# The builder is any Debian with Go.
ARG BUILDER=golang:1.26-bookworm
FROM $BUILDER AS build
RUN apt-get update && apt-get install --yes --no-install-recommends bash-static busybox-static ca-certificates
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /klamm ./cmd/klamm && image/assemble /klamm /image

# There is no entrypoint, since Testcontainers starts the image with sh -c.
FROM scratch
COPY --from=build /image /
ENV PATH=/usr/bin:/opt/kafka/bin KAFKA_HOME=/opt/kafka KLAMM_IMAGE=true
USER 1000:0
WORKDIR /home/appuser
VOLUME /var/lib/kafka/data
EXPOSE 9092 9080 8081
HEALTHCHECK --interval=2s --timeout=5s --start-period=60s CMD ["/etc/kafka/docker/healthcheck"]
CMD ["/etc/kafka/docker/run"]
