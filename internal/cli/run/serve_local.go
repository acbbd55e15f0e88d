package run

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/enforce/local"
	"github.com/remit-pdp/remit/internal/engine/private"
	"github.com/remit-pdp/remit/internal/front/server"
	"github.com/remit-pdp/remit/internal/front/telemetry"
	"github.com/remit-pdp/remit/pdp"
)

const (
	// anyLoopbackPort means that no port can be taken. Hooks and commands read the address from the data folder.
	anyLoopbackPort = "127.0.0.1:0"
	localPlaces     = 4096
)

// localPauses spare a laptop's battery. The sweeper only tidies, and so does the courier where no channel has a URL.
var localPauses = private.Pauses{Watch: 3 * time.Second, Sweep: time.Minute, Courier: time.Minute}

// LocalCmd is the hidden command by which local.Start runs the server that guards one person's coding agents.
type LocalCmd struct {
	Data string `required:""`
}

func (c *LocalCmd) Run(ctx context.Context, out *base.Printer) (err error) {
	keeper, err := local.Claim(ctx, c.Data)
	if err != nil {
		return err
	}
	defer keeper.Close()
	serve := &ServeCmd{
		Policies:     filepath.Join(c.Data, local.PoliciesFolder),
		Data:         c.Data,
		networkFlags: networkFlags{GRPC: anyLoopbackPort, HTTP: anyLoopbackPort, MaxRequests: localPlaces},
	}
	logger := serve.logger(out)
	monitoring := telemetry.New(logger)
	ports, err := serve.listen(logger, monitoring)
	if err != nil {
		return err
	}
	defer ports.Close()
	db, err := serve.openStore(ctx, logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	config := pdp.Config{Store: db, Policies: serve.Policies, Logger: logger, ConsoleURL: serve.consoleURL(ports)}
	options := private.Options{
		Observer:          reloadObserver{monitoring.Observer(), keeper},
		StartOnLastBundle: true,
		Pauses:            localPauses,
	}
	engine, privateAPI, err := pdp.OpenPrivate(ctx, config, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	monitoring.WatchEngine(privateAPI)
	return serve.serveLocal(ctx, logger, ports, engine, keeper)
}

func (c *ServeCmd) serveLocal(
	ctx context.Context, logger *slog.Logger, ports *server.Server, engine *pdp.Engine, keeper *local.Keeper,
) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	trusted := pdp.Trusted(ctx, "setup")
	if err := c.ensureAdminToken(trusted, logger, engine); err != nil {
		return err
	}
	if err := c.mountConsole(logger, ports, engine); err != nil {
		return err
	}
	address := client.Local(ports.Endpoints())
	withdraw, err := announce(c.Data, address)
	if err != nil {
		return err
	}
	defer withdraw()
	if err := keeper.Prepare(trusted, engine, address.GRPC, address.HTTP); err != nil {
		return err
	}
	logger.Info("serving", "grpc", address.GRPC, "http", address.HTTP, "policies", c.Policies)
	served := make(chan error)
	go func() {
		err := ports.Serve(ctx, engine)
		stop()
		served <- err
	}()
	keeper.Keep(trusted, engine, logger)
	stop()
	return <-served
}

// reloadObserver also tells the keeper when the bundle's folder has changed.
type reloadObserver struct {
	private.Observer
	keeper *local.Keeper
}

func (o reloadObserver) Reloaded(err error) {
	o.Observer.Reloaded(err)
	o.keeper.BundleChanged()
}
