// Package shell holds the reading of shell lines to what Bash really does, and policies/coding to ordinary work.
//
// Lines are generated from a seeded grammar of Bash's constructs and the wrappers, and a third of them get stray quotes
// and brackets. Each line that has no unknown part runs in Bash under bubblewrap, over stubs that record what they are
// given. Every program that ran and every file that was opened must be among the line's resources. `make shell` runs
// more lines than `make test` does.
package shell

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/enforce/site"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/shell"
	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/diag"
)

var (
	lineCount = flag.Int("lines", 300, "how many lines to generate")
	seed      = flag.Uint64("seed", 1, "the seed of the lines")
)

const shellContract = `{name: shell, class: C3, resources: [{kind: shell, from: /command, dir: /cwd}],
  inputSchema: {properties: {command: {type: string}, cwd: {type: string}}}}`

func lineArguments(line, folder string) contract.Arguments {
	text := func(text string) canon.Value { return canon.Value{Kind: canon.String, Text: text} }
	value := canon.Value{Kind: canon.Object}.With("command", text(line)).With("cwd", text(folder))
	return contract.Arguments{Value: value, JSON: value.JSON()}
}

func TestAllThatBashDoesIsAmongTheResourcesOrElseUnknown(t *testing.T) {
	sandbox := newSandbox(t)
	tool := contract.Parse("shell.yaml", []byte(shellContract), &diag.List{})[0]
	random := rand.New(rand.NewPCG(*seed, 0))
	var known, stubRuns int
	tree := sandbox.newScratch()
	for range *lineCount {
		line := generate(random)
		survey := site.New(tree.work, tree.home)
		survey.AddLine(line, tree.work)
		targets, err := tool.Targets(lineArguments(line, tree.work), contract.Setting{Site: survey.Message()})
		if err != nil || slices.ContainsFunc(targets, func(target contract.Target) bool { return target.ID == shell.UnknownID }) {
			continue // A line that is refused or unknown claims nothing.
		}
		runs, written := sandbox.run(tree, line)
		for _, missed := range findMissed(tree, targets, runs, written) {
			t.Errorf("%s\nin %q", strings.ReplaceAll(missed, tree.root, ""), line)
		}
		known++
		stubRuns += len(runs)
		if len(written) > 0 {
			sandbox.check(os.RemoveAll(tree.root))
			tree = sandbox.newScratch()
		}
		sandbox.check(os.RemoveAll(filepath.Join(tree.root, "runs")))
	}
	t.Logf("%d of %d lines were known, and ran %d stubs", known, *lineCount, stubRuns)
	if known < *lineCount/4 || stubRuns < known {
		t.Error("too few lines were known, or ran anything, to show much")
	}
}

func findMissed(tree scratch, targets []contract.Target, runs []run, written []string) (missed []string) {
	needFile := func(path string, roles ...string) {
		isIt := func(target contract.Target) bool {
			return target.ID == path && slices.Contains(roles, target.Resource.As)
		}
		if strings.HasPrefix(path, tree.root) && !slices.ContainsFunc(targets, isIt) {
			missed = append(missed, fmt.Sprintf("%q is not named as %s", path, roles))
		}
	}
	for _, path := range written {
		needFile(path, shell.RoleWrite)
	}
	for _, seen := range runs {
		if !slices.ContainsFunc(targets, func(target contract.Target) bool { return describes(target.Command, seen) }) {
			missed = append(missed, fmt.Sprintf("no command is %s %q", seen.Program, seen.Args))
		}
		for _, path := range seen.Open {
			needFile(path, shell.RoleRead, shell.RoleWrite)
		}
		for _, argument := range seen.Args {
			if !filepath.IsAbs(argument) {
				argument = seen.Folder + "/" + argument
			}
			// Only the files that were there from the start are sure to have been meant as files.
			path, err := filepath.EvalSymlinks(argument)
			if err == nil && slices.Contains([]string{"f", "g", "a b.txt"}, filepath.Base(path)) {
				needFile(path, shell.RoleOperand)
			}
		}
	}
	return missed
}

func describes(command *shell.Command, seen run) bool {
	if command == nil || command.Program != seen.Program {
		return false
	}
	for _, argument := range seen.Args {
		isOption := strings.HasPrefix(argument, "-") && strings.Contains(command.Text, strings.ReplaceAll(argument, "'", "''"))
		if !isOption && !strings.Contains(argument, "/dev/fd/") && !slices.Contains(command.Args, argument) {
			return false
		}
	}
	return true
}
