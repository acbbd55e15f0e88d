// Command remit is Remit's one binary: the server, the policy author's tools, and a client of the API.
// It holds flags, wiring and output, and no rule. Commands return errors; only main exits.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"
)

// commands lists every command. A command's Run method may ask for a context.Context, a *printer and,
// if it or its parent embeds remote, a *client.Client. Its Help method returns its examples.
type commands struct {
	Format string `enum:"text,json,github,markdown" default:"text" placeholder:"text|json" help:"How to print results."`

	Init     initCmd     `cmd:"" group:"author" explicit:"" help:"Start a bundle, or compare one with a server's tools."`
	Validate validateCmd `cmd:"" group:"author" format:"github" help:"Check a bundle."`
	Test     testCmd     `cmd:"" group:"author" explicit:"" format:"github" help:"Run a bundle's scenarios."`
	Schema   schemaCmd   `cmd:"" group:"author" help:"Print a bundle's whole Cedar schema."`
	Eval     evalCmd     `cmd:"" group:"author" explicit:"" help:"Decide a plain Cedar request, with no server."`

	Serve   serveCmd   `cmd:"" group:"run" help:"Run the decision point."`
	MCP     mcpCmd     `cmd:"" name:"mcp" group:"run" explicit:"" help:"Put Remit in front of MCP servers."`
	Bundle  bundleCmd  `cmd:"" group:"run" explicit:"" help:"Push, show, list and roll back a server's bundles."`
	Backup  backupCmd  `cmd:"" group:"run" explicit:"" help:"Write a backup of a running server."`
	Restore restoreCmd `cmd:"" group:"run" explicit:"" help:"Fill an empty store from a backup."`

	Call    callCmd    `cmd:"" group:"call" explicit:"" help:"Take a call from Authorize to Report, without running the tool."`
	Explain explainCmd `cmd:"" group:"call" explicit:"" help:"Show each step of a call's decision."`
	Tools   toolsCmd   `cmd:"" group:"call" explicit:"" help:"List the tools that a grant's agent could use."`
	Calls   callsCmd   `cmd:"" group:"call" explicit:"" help:"List, show, reconcile and release calls."`

	Grants   grantsCmd   `cmd:"" group:"manage" explicit:"" help:"List, show, issue, revise and revoke grants."`
	Entities entitiesCmd `cmd:"" group:"manage" explicit:"" help:"List, get, put and delete a tenant's entities."`
	Keys     keysCmd     `cmd:"" group:"manage" explicit:"" help:"List, create and revoke API keys, and rotate the signing keys."`
	Whoami   whoamiCmd   `cmd:"" group:"manage" help:"Show the credential's name, tenants and roles."`

	Console   consoleCmd   `cmd:"" group:"oversee" help:"Print a one-time link that signs you in to the console."`
	Approvals approvalsCmd `cmd:"" group:"oversee" explicit:"" help:"List, show, approve and reject requests."`
	Halt      haltCmd      `cmd:"" group:"oversee" explicit:"" help:"Stop calls at once. With no target, list the halts."`
	Resume    resumeCmd    `cmd:"" group:"oversee" explicit:"" help:"Lift a halt."`
	Taint     taintCmd     `cmd:"" group:"oversee" explicit:"" help:"Clear a run's taint."`
	Notices   noticesCmd   `cmd:"" group:"oversee" explicit:"" help:"List notices, newest first."`
	Audit     auditCmd     `cmd:"" group:"oversee" explicit:"" help:"List, follow, export, verify, prove and replay the audit log."`
	Review    reviewCmd    `cmd:"" group:"oversee" explicit:"" format:"markdown" help:"Write an access review of tools, grants and keys."`

	Version    versionCmd    `cmd:"" help:"Print the version."`
	Completion completionCmd `cmd:"" help:"Print a shell's completion script."`
	Complete   completeCmd   `cmd:"" name:"__complete" hidden:""`
}

var groups = kong.Groups{
	"author":  "Write policies:",
	"run":     "Run Remit:",
	"call":    "Make and follow calls:",
	"manage":  "Manage authority:",
	"oversee": "Oversee agents:",
	"steps":   "Step flags:",
	"report":  "Report flags:",
	"remote":  "Connection flags:",
}

func main() {
	out := &printer{stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(int(finish(out, run(out, os.Args[1:]))))
}

// untilSignalled catches signals only for a command that asks for a context. Any other ends at once.
func untilSignalled() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	return ctx
}

func run(out *printer, args []string) error {
	var cli commands
	parser, err := newParser(&cli)
	if err != nil {
		return err
	}
	parsed, err := parser.Parse(spellHelp(args))
	if err != nil {
		return usageError(err)
	}
	if err := refuseBlanks(parsed); err != nil {
		return err
	}
	if err := checkFormat(cli.Format, parsed.Selected()); err != nil {
		return err
	}
	out.format, out.json = cli.Format, cli.Format == "json"
	if err := parsed.BindSingletonProvider(untilSignalled); err != nil {
		return err
	}
	parsed.Bind(out)
	if flags := remoteOf(parsed.Selected()); flags != nil {
		api, err := flags.dial()
		if err != nil {
			return err
		}
		defer api.Close()
		parsed.Bind(api)
	}
	return parsed.Run()
}

func newParser(cli *commands) (*kong.Kong, error) {
	return kong.New(cli,
		kong.Name("remit"),
		kong.Description("Remit decides whether an AI agent may make a tool call, and keeps the answer true until the effect."),
		kong.HelpOptions{Compact: true, NoExpandSubcommands: true, FlagsLast: true, WrapUpperBound: 110},
		groups,
		kong.PostBuild(keepFlagsExplicit),
		kong.PostBuild(ungroupSubcommands),
		kong.DefaultEnvars("REMIT"),
	)
}

// checkFormat allows text, JSON, and what the command's format tags name.
func checkFormat(format string, command *kong.Node) error {
	if format == "text" || format == "json" || slices.Contains(command.Tag.GetAll("format"), format) {
		return nil
	}
	return withHint(fmt.Errorf("%s has no --format %s", command.FullPath(), format), "see %s --help", command.FullPath())
}

// spellHelp reads "remit" and "remit help COMMAND" as requests for help.
func spellHelp(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(args[1:], "--help")
	}
	return args
}

// keepFlagsExplicit stops the flags of a command tagged `explicit:""`, and of its subcommands, from
// being read from the environment unless they name a variable. A forgotten variable must not decide
// what is halted, granted or approved.
func keepFlagsExplicit(parser *kong.Kong) error {
	for _, leaf := range parser.Model.Leaves(false) {
		var flags []*kong.Flag
		for node := leaf; node.Parent != nil; node = node.Parent {
			flags = append(flags, node.Flags...)
			if node.Tag.Has("explicit") {
				unbindEnvironment(flags)
			}
		}
	}
	return nil
}

func unbindEnvironment(flags []*kong.Flag) {
	for _, flag := range flags {
		if len(flag.Envs) == 0 {
			flag.Envs = []string{"-"}
		}
	}
}

// ungroupSubcommands keeps a heading of the main help out of each command's own.
func ungroupSubcommands(parser *kong.Kong) error {
	for _, command := range parser.Model.Children {
		for _, subcommand := range command.Children {
			subcommand.Group = nil
		}
	}
	return nil
}
