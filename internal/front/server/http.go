package server

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// A handler that needs longer extends its own deadline with http.ResponseController.
const (
	headerTimeout = 10 * time.Second
	readTimeout   = 30 * time.Second
	writeTimeout  = 2 * time.Minute
	idleTimeout   = 2 * time.Minute
)

func (s *Server) newHTTP(served []service, probes *health) *http.Server {
	mountConnect(s.Mux, served)
	s.Mux.HandleFunc("GET /healthz", probes.serveAlive)
	s.Mux.HandleFunc("GET /readyz", probes.serveReady)
	s.Mux.HandleFunc("GET /openapi.json", serveOpenAPI)
	s.mountReceiptKeys(probes.engine)
	s.Mux.Handle("GET /metrics", s.telemetry.Handler())
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(s.tls == nil)
	return &http.Server{
		Handler:           meterBodies(s.httpBodies, s.Mux),
		Protocols:         &protocols,
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: s.streams},
		TLSConfig:         s.tls.Clone(),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
	}
}

func serveHTTP(web *http.Server, listener net.Listener) error {
	if web.TLSConfig != nil {
		return web.ServeTLS(listener, "", "")
	}
	return web.Serve(listener)
}

func stopHTTP(web *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if web.Shutdown(ctx) != nil {
		_ = web.Close()
	}
}
