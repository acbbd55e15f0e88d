package author

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/remit-pdp/remit/internal/author/scaffold"
	"github.com/remit-pdp/remit/internal/cli/base"
)

// InitCmd is `remit init`.
type InitCmd struct {
	Dir     string   `arg:"" help:"The bundle's folder. It is made if it is missing."`
	Command []string `arg:"" optional:"" help:"For --from-mcp, after --: the server's command line."`

	FromTools string `xor:"source" placeholder:"FILE" help:"MCP's tools/list result, or tools for OpenAI or Anthropic; - for standard input."`

	FromMCP  bool   `xor:"source" name:"from-mcp" help:"Start the MCP server and ask for its tools. None is called."`
	Upstream string `placeholder:"NAME" help:"For --from-mcp, in place of a command: an upstream with a url in --config."`
	Config   string `placeholder:"FILE" help:"The gateway's file of upstreams. Default: gateway.yaml."`

	Add     bool          `help:"In a bundle that has contracts, write one for each new tool."`
	Prefix  string        `placeholder:"TEXT" help:"Start each contract's name with this, for a gateway with several servers."`
	Timeout time.Duration `default:"2m" placeholder:"DURATION" help:"How long to wait for the server. Default: 2m."`
}

func (*InitCmd) Help() string {
	return `Alone, it writes a small example. Given tools, it writes a contract for each, a policy that permits
those that only read, a seed and a scenario. It never overwrites a file. Run again, it shows how the tools
differ from their contracts, and exits 3 if one has changed or is gone.

	remit init policies
	remit init policies --from-tools tools.json
	remit init policies --from-mcp -- npx -y @modelcontextprotocol/server-memory
	remit init policies --from-mcp --upstream crm --config gateway.yaml`
}

// Validate is called by kong.
func (c *InitCmd) Validate() error {
	switch {
	case c.Upstream != "" && (!c.FromMCP || len(c.Command) > 0):
		return errors.New("--upstream goes with --from-mcp, in place of a command")
	case c.Config != "" && c.Upstream == "":
		return errors.New("--config needs --upstream, to say which server to ask")
	case c.FromMCP && len(c.Command) == 0 && c.Upstream == "":
		return errors.New("--from-mcp needs the server's command, as in: remit init DIR --from-mcp -- COMMAND")
	case !c.FromMCP && len(c.Command) > 0:
		return fmt.Errorf("unexpected argument %s: a command goes with --from-mcp", c.Command[0])
	case !c.FromMCP && c.FromTools == "" && (c.Add || c.Prefix != ""):
		return errors.New("--add and --prefix go with --from-tools or --from-mcp")
	}
	return nil
}

func (c *InitCmd) Run(ctx context.Context, out *base.Printer) error {
	if info, err := os.Stat(c.Dir); err == nil && !info.IsDir() {
		return base.WithHint(
			fmt.Errorf("%s is a file, but a bundle is a folder", c.Dir),
			"name the folder first: remit init DIR --from-tools FILE",
		)
	}
	result, err := c.scaffold(ctx, out)
	if err != nil {
		return err
	}
	if err := out.Result(result, func() { c.print(out, result) }); err != nil {
		return err
	}
	if result.Drift.Stale() {
		return base.ExitInvalid
	}
	return nil
}

func (c *InitCmd) scaffold(ctx context.Context, out *base.Printer) (*scaffold.Result, error) {
	if !c.FromMCP && c.FromTools == "" {
		return scaffold.Example(c.Dir)
	}
	list, err := c.tools(ctx, out)
	if err != nil {
		return nil, err
	}
	list.AddPrefix(c.Prefix)
	for _, tool := range list.LeftOut {
		out.Notef("warning: left out the tool %s\n", tool)
	}
	if list.Partial {
		out.Notef("warning: the list has a nextCursor, so it is only one page of the tools; give each other page with --add\n")
	}
	return scaffold.FromTools(c.Dir, list, c.Add)
}

func (c *InitCmd) tools(ctx context.Context, out *base.Printer) (*scaffold.ToolList, error) {
	if c.FromMCP {
		ctx, stop := base.UntilHangup(ctx)
		defer stop()
		ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("no answer in %s, the --timeout", c.Timeout))
		defer cancel()
		if c.Upstream != "" {
			return c.hostedTools(ctx, out)
		}
		list, err := scaffold.ListServer(ctx, c.Command, base.Version())
		if err != nil {
			return nil, base.WithHint(err, "%s", c.commandHint(err))
		}
		return list, nil
	}
	data, err := base.ReadInput(c.FromTools)
	if err != nil {
		return nil, err
	}
	return scaffold.ReadTools(c.FromTools, data)
}

// commandHint tells a command that did not start from one that did not answer.
func (c *InitCmd) commandHint(err error) string {
	program := c.Command[0]
	switch {
	case !errors.Is(err, exec.ErrNotFound) && !errors.Is(err, fs.ErrNotExist):
		return "the command must speak MCP on its standard input and output"
	case strings.Contains(program, "://"):
		return "--from-mcp starts a program; for a server at a URL, put it in a gateway's file and use --upstream NAME --config FILE"
	case strings.ContainsAny(program, " ="):
		return "no shell reads the command: give each word as an argument of its own, and set variables before remit"
	}
	return fmt.Sprintf("the folder comes first, and here it is %s: remit init DIR --from-mcp -- PROGRAM ARGUMENT...", c.Dir)
}
