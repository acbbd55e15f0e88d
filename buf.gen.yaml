version: v2
plugins:
  - local: protoc-gen-go
    out: .
    opt: module=github.com/remit-pdp/remit
  - local: protoc-gen-go-grpc
    out: .
    opt:
      - module=github.com/remit-pdp/remit
      # The engine implements every RPC itself, and embeds no stand-ins.
      - require_unimplemented_servers=false
  - local: [go, run, ./internal/front/server/protoc-gen-openapi]
    out: internal/front/server
    strategy: all
