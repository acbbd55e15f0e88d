package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/cli/early"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/enforce/hook"
	"github.com/remit-pdp/remit/internal/enforce/local"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// HookCmd is `remit hook`. None of its flags has a variable, since a project can set its agent's environment.
type HookCmd struct {
	Host string `arg:"" enum:"claude-code,codex,gemini" help:"claude-code, codex or gemini."`

	Data          string        `placeholder:"DIR" help:"The folder that setup made. With --server, the default is ~/.remit."`
	Wait          time.Duration `default:"1m" help:"How long a call waits for an approval; at most 9m."`
	Timeout       time.Duration `default:"20s" help:"How long to wait for the server before refusing; at most 50s."`
	ReplacePrompt bool          `help:"Let Remit's allow replace the prompt of Claude Code or Codex."`

	Central centralFlags `embed:"" group:"Flags for a central server:"`
}

type centralFlags struct {
	Server        string `placeholder:"HOST:PORT" help:"Its gRPC address."`
	TokenFile     string `placeholder:"FILE" help:"A file that holds a key with the enforcer role."`
	Grant         string `placeholder:"GRANT" help:"The standing grant of which each session is a run. An ID or a label."`
	Profile       string `placeholder:"NAME" help:"Open each session under this profile, in place of --grant."`
	User          string `placeholder:"ID" help:"With --profile, the user."`
	Agent         string `placeholder:"ID" help:"With --profile, the agent. Default: the host's name."`
	UserTokenFile string `placeholder:"FILE" help:"With --profile, a file in which something keeps the user's token fresh."`
	Tenant        string `placeholder:"NAME" help:"The tenant that the grant must belong to."`
	TLSCA         string `name:"tls-ca" placeholder:"FILE" help:"Trust only these PEM certificates."`
	TLSServerName string `placeholder:"NAME" help:"${remote_tls_server_name}"`
}

func (*HookCmd) Help() string {
	return `A coding agent runs this before and after each tool call, with the event on standard input. remit setup
installs it. Whatever it cannot decide is refused. Paths must be absolute.

	remit hook claude-code --data /home/ada/.remit
	remit hook codex --server remit.example.com:443 --token-file /etc/remit/hook.token --grant "codex-$USER"`
}

// Validate is called by kong.
func (c *HookCmd) Validate() error {
	for _, path := range []string{c.Data, c.Central.TokenFile, c.Central.UserTokenFile, c.Central.TLSCA} {
		if path != "" && !filepath.IsAbs(path) {
			return fmt.Errorf("%s is not an absolute path, and a hook runs in folders that the agent chooses", path)
		}
	}
	switch {
	case c.Central.Server == "" && c.Data == "":
		return errors.New("give --data, or --server with --token-file and --grant")
	case c.Central.Server == "" && c.Central != centralFlags{}:
		return errors.New("the flags for a central server need --server")
	case c.Central.Server != "" && (c.Central.TokenFile == "" || (c.Central.Grant == "") == (c.Central.Profile == "")):
		return errors.New("--server needs --token-file and --grant, or --profile in place of --grant")
	case (c.Central.Profile == "") != (c.Central.User == ""):
		return errors.New("--profile and --user go together")
	case c.Wait < 0 || c.Wait > hook.MaxWait:
		return fmt.Errorf("--wait must be from 0s to %s", hook.MaxWait)
	case c.Timeout <= 0 || c.Timeout > hook.MaxTimeout:
		return fmt.Errorf("--timeout must be more than 0s and at most %s", hook.MaxTimeout)
	}
	return nil
}

func (c *HookCmd) Run(ctx context.Context, out *base.Printer) error {
	answer := c.answer(ctx)
	_, _ = io.WriteString(out.Stderr, answer.Stderr)
	if answer.Stdout != "" {
		if _, err := io.WriteString(out.Stdout, answer.Stdout); err != nil {
			return err
		}
	}
	return base.ExitCode(answer.Code)
}

func (c *HookCmd) answer(ctx context.Context) hook.Answer {
	home, err := os.UserHomeDir()
	if err != nil {
		return hook.Unreadable(err)
	}
	config := hook.Config{
		Host:          hook.HostNamed(c.Host),
		Data:          c.Data,
		Home:          filepath.Clean(home),
		Connect:       c.connectLocal,
		Address:       c.Central.Server,
		Timeout:       c.Timeout,
		Wait:          c.Wait,
		ReplacePrompt: c.ReplacePrompt,

		LoadMetaSchemas: early.LoadMetaSchemas,
	}
	if c.Central.Server != "" {
		config.Connect = c.connectCentral
	}
	if c.Data == "" {
		config.Data = filepath.Join(home, ".remit")
	}
	return hook.Run(ctx, config, os.Stdin)
}

func (c *HookCmd) connectLocal(ctx context.Context) (*hook.Server, error) {
	connection, err := local.Connect(ctx, c.Data, c.Host)
	if err != nil {
		return nil, err
	}
	server, err := dialAsEnforcer(client.Options{Server: connection.Address, Token: connection.Token}, connection.Tenant, connection.Grant)
	if err != nil {
		return nil, err
	}
	server.Tools = connection.Tools
	return server, nil
}

func (c *HookCmd) connectCentral(context.Context) (*hook.Server, error) {
	f := c.Central
	options := client.Options{Server: f.Server, TokenFile: f.TokenFile, CAFile: f.TLSCA, ServerName: f.TLSServerName}
	server, err := dialAsEnforcer(options, f.Tenant, cmp.Or(f.Grant, "profile "+f.Profile))
	if err != nil || f.Profile == "" {
		return server, err
	}
	server.OpenRun = func(ctx context.Context, name string) (*remitv1.Grant, error) {
		token, err := f.userToken()
		if err != nil {
			return nil, err
		}
		response, err := server.API.Grants.OpenRun(ctx, &remitv1.OpenRunRequest{
			Tenant:    f.Tenant,
			User:      &remitv1.EntityRef{Type: "User", Id: f.User},
			Agent:     &remitv1.EntityRef{Type: "Agent", Id: cmp.Or(f.Agent, c.Host)},
			Profile:   f.Profile,
			Name:      name,
			UserToken: token,
		})
		return response.GetGrant(), err
	}
	return server, nil
}

func (f centralFlags) userToken() (string, error) {
	if f.UserTokenFile == "" {
		return "", nil
	}
	data, err := os.ReadFile(f.UserTokenFile)
	return strings.TrimSpace(string(diag.Clean(data))), err
}

func dialAsEnforcer(options client.Options, tenant, standing string) (*hook.Server, error) {
	api, err := client.Dial(options)
	if err != nil {
		return nil, err
	}
	find := func(ctx context.Context) (*remitv1.Grant, error) { return base.FindGrant(ctx, api, tenant, standing) }
	return &hook.Server{API: api, Standing: standing, FindStanding: find}, nil
}
