// Package run holds the commands for running Remit: serve, mcp, bundle, backup and restore.
package run

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/author/scenario"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/engine/private"
	"github.com/remit-pdp/remit/internal/front/admit"
	"github.com/remit-pdp/remit/internal/front/authzen"
	"github.com/remit-pdp/remit/internal/front/server"
	"github.com/remit-pdp/remit/internal/front/telemetry"
	"github.com/remit-pdp/remit/pdp"
	"github.com/remit-pdp/remit/store"
)

const (
	defaultData      = ".remit"
	storeFile        = "remit.db"
	maxRequestsLimit = 1 << 20
)

// ServeCmd is `remit serve`.
type ServeCmd struct {
	Policies string `required:"" placeholder:"DIR" help:"${serve_policies}"`

	Data string `default:".remit" placeholder:"DIR" help:"Where to keep the store, admin.token and server.json. Default: .remit."`

	Store         *string `placeholder:"URL" help:"A postgres:// URL or a file, in place of remit.db in the data folder."`
	Seed          string  `placeholder:"FILE" help:"Entities and grants to start with. Seeding again undoes nothing."`
	NewAdminToken bool    `env:"-" help:"Write a new admin key to admin.token, for when the old one is lost."`

	LogFormat string `enum:"text,json" default:"text" placeholder:"text|json" help:"How to write the log, which goes to standard error."`

	LogLevel slog.Level `default:"info" placeholder:"LEVEL" help:"debug, info (the default), warn or error."`

	networkFlags `group:"Network flags:"`

	OIDC oidcFlags `embed:"" prefix:"oidc-" group:"OIDC flags:"`
}

type networkFlags struct {
	GRPC      string `name:"grpc" default:"127.0.0.1:7411" placeholder:"HOST:PORT" help:"${serve_grpc}"`
	HTTP      string `name:"http" default:"127.0.0.1:7412" placeholder:"HOST:PORT" help:"Where to serve HTTP. Default: 127.0.0.1:7412."`
	TLSCert   string `name:"tls-cert" placeholder:"FILE" help:"A PEM certificate chain for both ports. It is read again when it changes."`
	TLSKey    string `name:"tls-key" placeholder:"FILE" help:"Its PEM private key."`
	Insecure  bool   `help:"Listen without TLS even off loopback."`
	PublicURL string `name:"public-url" placeholder:"URL" help:"${serve_public_url}"`

	MaxRequests int `default:"4096" placeholder:"N" help:"${serve_max_requests}"`
}

func (*ServeCmd) Help() string {
	return `The first start writes an admin key to admin.token in the data folder, where the other commands find it.
It exits 3 if the bundle is invalid.

	remit serve --policies policies/billing --seed policies/billing/seed.yaml
	remit serve --policies /etc/remit --data /var/lib/remit --grpc :7411 --http :7412 --tls-cert cert.pem --tls-key key.pem`
}

// Validate is called by kong.
func (c *ServeCmd) Validate() error {
	if c.MaxRequests < admit.MinPlaces || c.MaxRequests > maxRequestsLimit {
		return fmt.Errorf("--max-requests must be from %d to %d", admit.MinPlaces, maxRequestsLimit)
	}
	return checkPublicURL(c.PublicURL)
}

func checkPublicURL(text string) error {
	if text != "" && !isWebURL(text) {
		return errors.New("--public-url must be a URL such as https://remit.example.com")
	}
	return nil
}

// isWebURL accepts an HTTP or HTTPS URL that has a host, and no user, query or fragment.
func isWebURL(text string) bool {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || strings.ContainsAny(text, "@?#") {
		return false
	}
	return parsed.Scheme == "http" || parsed.Scheme == "https"
}

func (c *ServeCmd) Run(ctx context.Context, out *base.Printer) (err error) {
	if c.Policies == "" || c.Data == "" {
		return errors.New("--policies and --data cannot be empty")
	}
	server.TuneCollector()
	logger := c.logger(out)
	var options private.Options
	err = c.OIDC.addVerifiers(&options, logger)
	if err != nil {
		return err
	}
	monitoring := telemetry.New(logger)
	stopTraces, err := monitoring.ExportTraces(ctx, base.Version())
	if err != nil {
		return err
	}
	defer stopTraces()
	ports, err := c.listen(logger, monitoring)
	if err != nil {
		return err
	}
	defer ports.Close()
	db, err := c.openStore(ctx, logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	config := pdp.Config{Store: db, Policies: c.Policies, Logger: logger, ConsoleURL: c.consoleURL(ports)}
	options.Observer = monitoring.Observer()
	engine, privateAPI, err := pdp.OpenPrivate(ctx, config, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	monitoring.WatchEngine(privateAPI)
	authzen.API{
		Guards:    ports.Guards(engine, authzen.Service),
		Questions: privateAPI,
		PublicURL: c.PublicURL,
	}.Mount(ports.Mux)
	return c.serve(ctx, out, logger, ports, engine)
}

func (c *ServeCmd) serve(ctx context.Context, out *base.Printer, logger *slog.Logger, ports *server.Server, engine *pdp.Engine) error {
	if err := c.ensureAdminToken(pdp.Trusted(ctx, "serve"), logger, engine); err != nil {
		return err
	}
	seeded, err := c.seed(pdp.Trusted(ctx, scenario.SeedActor), engine)
	if err != nil {
		return err
	}
	if err := c.mountConsole(logger, ports, engine); err != nil {
		return err
	}
	local := client.Local(ports.Endpoints())
	logger.Info("serving", "grpc", local.GRPC, "http", local.HTTP, "tls", local.TLS, "policies", c.Policies)
	if err := out.Result(local, func() { c.suggestCommand(out, seeded) }); err != nil {
		return err
	}
	withdraw, err := announce(c.Data, local)
	if err != nil {
		return err
	}
	defer withdraw()
	defer context.AfterFunc(ctx, func() { logger.Info("stopping") })()
	return ports.Serve(ctx, engine)
}

func (c *ServeCmd) logger(out *base.Printer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(out.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(out.Stderr, options))
}

func (c *ServeCmd) listen(logger *slog.Logger, monitoring *telemetry.Telemetry) (*server.Server, error) {
	ports, err := server.Listen(server.Config{
		GRPC:      c.GRPC,
		HTTP:      c.HTTP,
		CertFile:  c.TLSCert,
		KeyFile:   c.TLSKey,
		Insecure:  c.Insecure,
		Places:    c.MaxRequests,
		Logger:    logger,
		Telemetry: monitoring,
	})
	switch {
	case errors.Is(err, server.ErrExposed):
		return nil, base.WithHint(err, "give --tls-cert and --tls-key, or --insecure if something else encrypts the traffic")
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, base.WithHint(err, "is Remit already running? --grpc and --http choose other ports")
	}
	return ports, err
}

func (c *ServeCmd) openStore(ctx context.Context, logger *slog.Logger) (*store.DB, error) {
	if err := os.MkdirAll(c.Data, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w", err)
	}
	location := storeURL(c.Store, c.Data)
	older, _ := store.NeedsUpgrade(ctx, location) // Open meets the same fault, and mends or reports it.
	if older {
		logger.Info("migrating the store to this version's format; serving starts when that is done")
	}
	db, err := store.Open(ctx, location)
	switch {
	case errors.Is(err, store.ErrLocked):
		return nil, base.WithHint(err, "stop the other server, or give this one its own --data")
	case errors.Is(err, store.ErrCorrupt), errors.Is(err, store.ErrForeign):
		return nil, base.WithHint(
			err,
			"the file is left as it was; restore a backup, or move it away to start with an empty store",
		)
	}
	return db, err
}

// storeURL returns --store, or else the file in the data folder. An empty --store stays empty, so that store.Open
// refuses it: an unset shell variable must not give a replica a store of its own.
func storeURL(flag *string, data string) string {
	if flag != nil {
		return *flag
	}
	return filepath.Join(data, storeFile)
}

func (c *ServeCmd) seed(ctx context.Context, engine *pdp.Engine) ([]*remitv1.Grant, error) {
	if c.Seed == "" {
		return nil, nil
	}
	return scenario.Seed(ctx, engine, c.Seed)
}

// suggestCommand prints a command that works now: on a seeded grant, if one is live and can make calls.
func (c *ServeCmd) suggestCommand(out *base.Printer, seeded []*remitv1.Grant) {
	if c.Seed == "" {
		return
	}
	words := []string{os.Args[0], "grants", "list", "--all"}
	for _, grant := range seeded {
		if grant.GetState() == remitv1.GrantState_GRANT_STATE_ACTIVE && !grant.GetSpec().GetStanding() {
			words = []string{os.Args[0], "tools", "--grant", grant.GetId()}
			break
		}
	}
	if c.Data != defaultData {
		words = append(words, "--data", c.Data)
	}
	out.Printf(
		"\nRemit is ready. In another terminal, try:\n\n    %s\n\n",
		strings.Join(phrase.Each(words, phrase.ShellWord), " "),
	)
}
