package cli

import (
	"cmp"
	"fmt"
	"maps"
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
	shown := firstCommands{}
	for _, command := range commands {
		page += shown.section(command, "##")
	}
	doctest.Generated(t, "docs/reference/commands.md", page)
}

// firstCommands maps a flag's row to the command under which it stands, so that later commands can refer to that one.
type firstCommands map[string]string

func (shown firstCommands) section(command *kong.Node, level string) string {
	if command.Hidden {
		return ""
	}
	section := fmt.Sprintf("\n%s %s\n\n%s", level, command.FullPath(), command.Help)
	if slices.ContainsFunc(command.Flags, isForConnecting) {
		section += " It takes the [connection flags](#connection-flags)."
	}
	rows, repeated := shown.rows(command)
	for _, first := range slices.Sorted(maps.Keys(repeated)) {
		anchor := strings.ReplaceAll(first, " ", "-")
		section += fmt.Sprintf("\nIt takes `%s` as [%s](#%s) does.", strings.Join(repeated[first], "`, `"), first, anchor)
	}
	section += "\n"
	if rows != "" {
		section += flagsHeader + rows
	}
	for _, child := range command.Children {
		section += shown.section(child, level+"#")
	}
	return section
}

func isForConnecting(flag *kong.Flag) bool { return flag.Group != nil && flag.Group.Key == "remote" }

// rows leaves out the flags that an earlier command has in the same words, if it has three or more of them.
// It returns their names by that command.
func (shown firstCommands) rows(command *kong.Node) (rows string, repeated map[string][]string) {
	flags := slices.DeleteFunc(slices.Clone(command.Flags), func(flag *kong.Flag) bool { return flag.Hidden || isForConnecting(flag) })
	repeated = map[string][]string{}
	for _, flag := range flags {
		first := shown[flagRow(flag)]
		repeated[first] = append(repeated[first], "--"+flag.Name)
	}
	maps.DeleteFunc(repeated, func(first string, names []string) bool { return first == "" || len(names) < 3 })

	for _, argument := range command.Positional {
		rows += doctest.Row(argument.ShortSummary(), argument.Help)
	}
	title := ""
	for _, flag := range flags {
		row := flagRow(flag)
		if repeated[shown[row]] != nil {
			continue
		}
		if flag.Group != nil && flag.Group.Title != title {
			title = flag.Group.Title
			rows += "| **" + title + "** | |\n"
		}
		rows += row
		shown[row] = cmp.Or(shown[row], command.FullPath())
	}
	return rows, repeated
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
