package run

import (
	"cmp"
	"log/slog"
	"net/http"
	"strings"

	"github.com/remit-pdp/remit/internal/front/compare"
	"github.com/remit-pdp/remit/internal/front/console"
	"github.com/remit-pdp/remit/internal/front/server"
)

func (c *ServeCmd) consoleURL(ports *server.Server) string {
	return strings.TrimSuffix(cmp.Or(c.PublicURL, ports.Endpoints().HTTP), "/") + console.Path
}

func (c *ServeCmd) mountConsole(logger *slog.Logger, ports *server.Server, engine server.Engine) error {
	pages, err := console.New(console.Config{
		API:     ports.InProcess(engine),
		URL:     c.consoleURL(ports),
		OIDC:    c.OIDC.registration(),
		Compare: compare.Bundles,
		Logger:  logger,
	})
	if err != nil {
		return err
	}
	ports.Mux.Handle(console.Path, pages)
	ports.Mux.Handle(console.Path+"/", pages)
	ports.Mux.Handle("GET /{$}", http.RedirectHandler(c.consoleURL(ports)+"/", http.StatusFound))
	return nil
}
