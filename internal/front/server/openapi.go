package server

import (
	_ "embed" // for openAPI
	"io"
	"net/http"
)

// openAPI is written by `make generate`.
//
//go:embed openapi.json
var openAPI string

// serveOpenAPI needs no credential, like gRPC's reflection.
func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, openAPI)
}
