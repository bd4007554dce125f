FROM golang:1.27-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=
RUN go build -trimpath -tags nomsgpack -ldflags "-s -w -X github.com/evalloop/evalloop/internal/cli.release=${VERSION}" -o /out/ ./cmd/...

# DuckDB needs glibc and libstdc++, which this image has.
FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /usr/local/bin/
RUN useradd --uid 10001 --user-group --create-home --no-log-init evalloop \
    && install -d -o evalloop -g evalloop /home/evalloop/evalloop-data
USER 10001:10001
# The programs find evalloop.yaml and evalloop-data here. Without a config that
# names tokens they listen on loopback, where no published port reaches them.
WORKDIR /home/evalloop
VOLUME /home/evalloop/evalloop-data
EXPOSE 8080 8787 8788
CMD ["evalloop", "up"]
