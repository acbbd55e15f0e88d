FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/remit ./cmd/remit && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/remit /usr/local/bin/remit
COPY --from=build --chown=65532:65532 /out/data /data
COPY --from=build --chown=65532:65532 /out/data /tmp
USER 65532:65532
# Off loopback, serve needs --tls-cert and --tls-key, or --insecure.
ENV REMIT_POLICIES=/policies REMIT_DATA=/data REMIT_GRPC=:7411 REMIT_HTTP=:7412
VOLUME /data
EXPOSE 7411 7412
ENTRYPOINT ["/usr/local/bin/remit"]
CMD ["serve"]
