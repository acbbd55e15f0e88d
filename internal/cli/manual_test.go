package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/remit-pdp/remit/internal/testkit/doctest"
)

const flagsHeader = "\n| Flag or argument | Meaning |\n|---|---|\n"

func TestGeneratedPageOfCommands(t *testing.T) {
	parser, err := newParser(wholeGrammar())
	if err != nil {
		t.Fatal(err)
	}
	commands := parser.Model.Children
	whoami := slices.IndexFunc(commands, func(command *kong.Node) bool { return command.Name == "whoami" })

	page := "\n## Connection flags\n" + flagsHeader
	for _, flag := range commands[whoami].Flags { // It has no others.
		page += flagRow(flag)
	}
	for _, command := range commands {
		page += commandSection(command, "##")
	}
	doctest.Generated(t, "docs/reference/commands.md", page)
}

func commandSection(command *kong.Node, level string) string {
	if command.Hidden {
		return ""
	}
	section := fmt.Sprintf("\n%s %s\n\n%s", level, command.FullPath(), command.Help)
	if slices.ContainsFunc(command.Flags, isForConnecting) {
		section += " It takes the [connection flags](#connection-flags)."
	}
	section += "\n"
	rows := ownRows(command)
	if rows != "" {
		section += flagsHeader + rows
	}
	for _, child := range command.Children {
		section += commandSection(child, level+"#")
	}
	return section
}

func isForConnecting(flag *kong.Flag) bool { return flag.Group != nil && flag.Group.Key == "remote" }

func ownRows(command *kong.Node) (rows string) {
	for _, argument := range command.Positional {
		rows += doctest.Row(argument.ShortSummary(), argument.Help)
	}
	title := ""
	for _, flag := range command.Flags {
		if flag.Hidden || isForConnecting(flag) {
			continue
		}
		if flag.Group != nil && flag.Group.Title != title {
			title = flag.Group.Title
			rows += "| **" + title + "** | |\n"
		}
		rows += flagRow(flag)
	}
	return rows
}

func flagRow(flag *kong.Flag) string {
	help := flag.Help
	if flag.Required {
		help += " Required."
	}
	variables := slices.DeleteFunc(slices.Clone(flag.Envs), func(name string) bool { return name == "-" })
	if len(variables) > 0 {
		help += " (`" + strings.Join(variables, "`, `") + "`)"
	}
	return doctest.Row(flag.String(), help)
}
