package run

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"reflect"
	"syscall"

	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/mcpwire"
	"github.com/remit-pdp/remit/internal/enforce/gateway"
	"github.com/remit-pdp/remit/internal/front/server"
)

// MCPCmd is `remit mcp`.
type MCPCmd struct {
	Grant    string        `short:"g" env:"REMIT_GRANT" placeholder:"GRANT" help:"Serve this grant's subject on stdio. An ID or a label."`
	Tenant   string        `env:"REMIT_TENANT" placeholder:"NAME" help:"The tenant that the grant must belong to."`
	Config   string        `placeholder:"FILE" help:"A file of upstreams, in place of a command."`
	Wait     base.Duration `placeholder:"DURATION" help:"How long a call waits for an approval. Default: only while the client asks."`
	NoPrompt bool          `help:"Never ask for an approval through the client. For agents that nobody attends."`
	Timeout  base.Duration `placeholder:"DURATION" help:"How long a tool may take, if less than its contract's timeout."`
	LogLevel slog.Level    `default:"info" placeholder:"LEVEL" help:"${mcp_log_level}"`

	Upstream commandFlags `embed:"" group:"Command flags:"`
	Listen   httpFlags    `embed:"" group:"HTTP flags:"`
	base.Remote

	Command []string `arg:"" optional:"" help:"The MCP server to start, after --."`
}

func (*MCPCmd) Help() string {
	return `Every call is authorized, committed and reported, and its result is checked. A tool is offered only
while it matches its contract. To log in to a hosted server, see remit mcp login --help.

	remit mcp --grant task --env PATH --env HOME -- npx -y @modelcontextprotocol/server-filesystem "$PWD"
	remit mcp --config gateway.yaml --http 127.0.0.1:7420 --oidc-issuer https://login.example.com`
}

// Validate is called by kong.
func (c *MCPCmd) Validate() error {
	switch {
	case (len(c.Command) == 0) == (c.Config == ""):
		return errors.New("give either the MCP server's command, after --, or --config")
	case c.Config == "" && c.Command[0] == "":
		return errors.New("the command is empty")
	case c.Config != "" && !reflect.ValueOf(c.Upstream).IsZero():
		return errors.New("with --config, each upstream's prefix, folder, variables, receipt and sandbox go in the file")
	case c.Config == "-":
		return errors.New("--config cannot be read from standard input")
	case (c.Grant == "") == (c.Listen.HTTP == ""):
		return errors.New("give either --grant, to serve one agent on stdio, or --http")
	case c.Timeout.Value != nil && c.Timeout.Value.AsDuration() == 0:
		return errors.New("--timeout must be more than 0")
	}
	return c.Listen.check()
}

func (c *MCPCmd) Run(ctx context.Context, out *base.Printer, api *client.Client) (err error) {
	server.TuneCollector()
	ctx, stop := base.UntilHangup(ctx)
	defer stop()
	config := gateway.Config{
		API:      api,
		File:     c.Config,
		OneRun:   c.Listen.HTTP == "",
		Wait:     c.Wait.Value.AsDuration(),
		NoPrompt: c.NoPrompt,
		Timeout:  c.Timeout.Value.AsDuration(),
		Version:  base.Version(),
		Logger:   slog.New(slog.NewTextHandler(out.Stderr, &slog.HandlerOptions{Level: c.LogLevel})),
		Stderr:   out.Stderr,
	}
	config.ReportDir = reportDir()
	config.Upstreams, err = c.upstreams()
	if err != nil {
		return err
	}
	if c.Listen.HTTP != "" {
		return c.serveHTTP(ctx, out, config)
	}
	grant, err := base.FindGrant(ctx, api, c.Tenant, c.Grant)
	if err != nil {
		return err
	}
	if base.HasEnded(grant) {
		return fmt.Errorf("the grant %s is %s", grant.Id, client.EnumName(grant.State))
	}
	started, err := c.start(ctx, config)
	if err != nil {
		return err
	}
	defer started.Close()
	// A client that has gone must not end the process before its calls are reported.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return started.ServeStdio(ctx, grant, os.Stdin, out.Stdout)
}

func (c *MCPCmd) start(ctx context.Context, config gateway.Config) (*gateway.Gateway, error) {
	started, err := gateway.Start(ctx, config)
	if errors.Is(err, mcpwire.ErrExited) && c.Config == "" && c.Upstream.lacksPath() {
		err = base.WithHint(err, "the command gets only the variables that are listed; most need --env PATH --env HOME")
	}
	return started, err
}

func (c *MCPCmd) upstreams() ([]gateway.Upstream, error) {
	if c.Config == "" {
		u, err := c.Upstream.upstream(c.Command)
		return []gateway.Upstream{u}, err
	}
	data, err := base.ReadInput(c.Config)
	if err != nil {
		return nil, err
	}
	return gateway.ParseConfig(c.Config, data)
}

// reportDir is empty for a user without a home. Reports are then kept only in memory.
func reportDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "remit", "reports")
}
