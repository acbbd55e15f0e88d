// Package cli is the remit command: its table of commands, the parsing of arguments, and the report of an error.
//
// The commands are in one package for each heading of `remit --help`: guard, author, run, call, manage and oversee.
// What they share is in base. They hold flags, wiring and output, and no rule.
package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/remit-pdp/remit/internal/cli/author"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/cli/call"
	"github.com/remit-pdp/remit/internal/cli/guard"
	"github.com/remit-pdp/remit/internal/cli/manage"
	"github.com/remit-pdp/remit/internal/cli/oversee"
	"github.com/remit-pdp/remit/internal/cli/run"
	"github.com/remit-pdp/remit/internal/client"
)

// commands lists every command. A command's Run method may ask for a context.Context, a *base.Printer and,
// if it or its parent embeds base.Remote, a *client.Client. Its Help method returns its examples.
type commands struct {
	Format string `enum:"text,json,github,markdown,csv" default:"text" placeholder:"text|json" help:"How to print results."`

	Setup  guard.SetupCmd  `cmd:"" group:"guard" explicit:"" help:"Guard Claude Code, Codex and Gemini CLI on this computer."`
	Status guard.StatusCmd `cmd:"" group:"guard" explicit:"" help:"Say what waits, what is protected and what is not."`
	Stop   guard.StopCmd   `cmd:"" group:"guard" explicit:"" help:"Stop the server that setup started."`

	Init     author.InitCmd     `cmd:"" group:"author" explicit:"" help:"Start a bundle, or compare one with a server's tools."`
	Validate author.ValidateCmd `cmd:"" group:"author" format:"github" help:"Check a bundle."`
	Test     author.TestCmd     `cmd:"" group:"author" explicit:"" format:"github" help:"Run a bundle's scenarios."`
	Diff     author.DiffCmd     `cmd:"" group:"author" explicit:"" format:"github" help:"Say what a change to a bundle allows."`
	Schema   author.SchemaCmd   `cmd:"" group:"author" help:"Print a bundle's whole Cedar schema."`
	Eval     author.EvalCmd     `cmd:"" group:"author" explicit:"" help:"Decide a plain Cedar request, with no server."`

	Serve   run.ServeCmd    `cmd:"" group:"run" help:"Run the decision point."`
	MCP     run.MCPCmd      `cmd:"" name:"mcp" group:"run" explicit:"" help:"Put Remit in front of MCP servers."`
	Login   run.MCPLoginCmd `cmd:"" name:"mcp login" group:"run" explicit:"" help:"Log in to a hosted MCP server."`
	Hook    run.HookCmd     `cmd:"" group:"run" explicit:"" help:"Guard a coding agent's tool call. The agent runs this."`
	Bundle  run.BundleCmd   `cmd:"" group:"run" explicit:"" help:"Push, show, list and roll back a server's bundles."`
	Backup  run.BackupCmd   `cmd:"" group:"run" explicit:"" help:"Write a backup of a running server."`
	Restore run.RestoreCmd  `cmd:"" group:"run" explicit:"" help:"Fill an empty store from a backup."`
	Clock   run.ClockCmd    `cmd:"" group:"run" explicit:"" help:"Recover from a clock that was ahead."`
	Store   run.StoreCmd    `cmd:"" group:"run" explicit:"" help:"Check a store for damage, or give its unused space back."`

	Call    call.CallCmd    `cmd:"" group:"call" explicit:"" help:"Take a call from Authorize to Report, without running the tool."`
	Explain call.ExplainCmd `cmd:"" group:"call" explicit:"" help:"Show each step of a call's decision."`
	WhoCan  call.WhoCanCmd  `cmd:"" name:"who-can" group:"call" explicit:"" help:"List the users and agents that could make a call now."`
	Tools   call.ToolsCmd   `cmd:"" group:"call" explicit:"" help:"List the tools that a grant's agent could use."`
	Calls   call.CallsCmd   `cmd:"" group:"call" explicit:"" help:"List, show, reconcile and release calls."`

	Grants   manage.GrantsCmd   `cmd:"" group:"manage" explicit:"" help:"List, show, issue, revise and revoke grants."`
	Entities manage.EntitiesCmd `cmd:"" group:"manage" explicit:"" help:"List, get, put and delete a tenant's entities."`
	Keys     manage.KeysCmd     `cmd:"" group:"manage" explicit:"" help:"List, create and revoke API keys, and rotate the signing keys."`
	Whoami   manage.WhoamiCmd   `cmd:"" group:"manage" help:"Show the credential's name, tenants and roles."`

	Console   oversee.ConsoleCmd   `cmd:"" group:"oversee" help:"Print a one-time link that signs you in to the console."`
	Approvals oversee.ApprovalsCmd `cmd:"" group:"oversee" explicit:"" help:"List, show, approve and reject requests."`
	Halt      oversee.HaltCmd      `cmd:"" group:"oversee" explicit:"" help:"Stop calls at once. With no target, list the halts."`
	Resume    oversee.ResumeCmd    `cmd:"" group:"oversee" explicit:"" help:"Lift a halt."`
	Taint     oversee.TaintCmd     `cmd:"" group:"oversee" explicit:"" help:"Clear a run's taint."`
	Notices   oversee.NoticesCmd   `cmd:"" group:"oversee" explicit:"" help:"List notices, and test a channel."`
	Audit     oversee.AuditCmd     `cmd:"" group:"oversee" explicit:"" help:"List, follow, export, verify, prove and replay the audit log."`

	Usage  oversee.UsageCmd  `cmd:"" group:"oversee" explicit:"" format:"csv" help:"Show calls, spending, and what limits have left."`
	Review oversee.ReviewCmd `cmd:"" group:"oversee" explicit:"" format:"markdown" help:"Write an access review of tools, grants and keys."`

	Version    versionCmd    `cmd:"" help:"Print the version."`
	Completion completionCmd `cmd:"" help:"Print a shell's completion script."`
	Complete   completeCmd   `cmd:"" name:"__complete" hidden:""`
	Local      run.LocalCmd  `cmd:"" name:"__local" hidden:"" explicit:""`
}

var groups = kong.Groups{
	"guard":   "Guard coding agents:",
	"author":  "Write policies:",
	"run":     "Run Remit:",
	"call":    "Make and follow calls:",
	"manage":  "Manage authority:",
	"oversee": "Oversee agents:",
	"steps":   "Step flags:",
	"report":  "Report flags:",
	"remote":  "Connection flags:",
}

// Main runs the command that args name, and returns the process's exit code.
func Main(args []string) int {
	out := &base.Printer{Stdout: os.Stdout, Stderr: os.Stderr}
	err := execute(out, args)
	return int(report(out, err))
}

// untilSignalled catches signals only for a command that asks for a context. Any other ends at once.
func untilSignalled() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	return ctx
}

func execute(out *base.Printer, args []string) error {
	args = joinLogin(spellHelp(args))
	grammar := grammarFor(args)
	parser, err := newParser(grammar)
	if err != nil {
		return err
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		return usageError(err)
	}
	if err := refuseBlanks(parsed); err != nil {
		return err
	}
	if err := checkFormat(grammar.format(), parsed.Selected()); err != nil {
		return err
	}
	out.Format = grammar.format()
	fallBackOnHome(parsed)
	if err := parsed.BindSingletonProvider(untilSignalled); err != nil {
		return err
	}
	parsed.Bind(out)
	if server := dialerOf(parsed.Selected()); server != nil {
		api, err := server.Dial()
		if err != nil {
			return err
		}
		defer api.Close()
		parsed.Bind(api)
	}
	return parsed.Run()
}

// dialer is a command that embeds base.Remote.
type dialer interface {
	Dial() (*client.Client, error)
}

// dialerOf returns the command or the nearest of its parents that talks to a server, or nil.
func dialerOf(command *kong.Node) dialer {
	for node := command; node != nil; node = node.Parent {
		if found, ok := node.Target.Addr().Interface().(dialer); ok {
			return found
		}
	}
	return nil
}
