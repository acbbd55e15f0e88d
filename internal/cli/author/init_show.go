package author

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/remit-pdp/remit/internal/author/scaffold"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client/phrase"
)

func (c *InitCmd) print(out *base.Printer, result *scaffold.Result) {
	if result.Drift != nil {
		printDrift(out, result.Drift)
	}
	switch {
	case len(result.Written) > 0:
		out.Printf("wrote %s in %s\n", phrase.Counted(len(result.Written), "file", "files"), c.Dir)
	case result.Drift == nil:
		out.Printf("%s holds a bundle already; nothing was written\n", c.Dir)
	}
	for _, name := range result.Kept {
		out.Printf("kept the %s that was there\n", name)
	}
	printDrafts(out, result.Drafts)
	if result.Started {
		c.printNextSteps(out, result.Try)
	} else if len(result.Drafts) > 0 {
		out.Printf("\nTo use a new tool, permit it in a policy and name it in a grant.\n")
	}
}

func printDrafts(out *base.Printer, drafts []scaffold.Draft) {
	if len(drafts) > 0 {
		out.Printf("\nReview each class. It is a guess, and annotations are only the server's claim.\n")
	}
	width := 0
	for _, d := range drafts {
		width = max(width, len([]rune(d.File)))
	}
	for _, d := range drafts {
		if d.Problem == "" {
			out.Printf("  %-*s  %s  %s\n", width, d.File, d.Class, d.Why)
		} else {
			out.Printf("  %-*s  does not load: %s\n", width, d.File, d.Problem)
		}
	}
}

func (c *InitCmd) printNextSteps(out *base.Printer, try *scaffold.Call) {
	dir := phrase.ShellWord(pathArgument(c.Dir))
	out.Printf("\nNext:\n  remit validate %s\n  remit test %[1]s\n", dir)
	out.Printf("  remit serve --policies %s --seed %s\n", dir, phrase.ShellWord(pathArgument(filepath.Join(c.Dir, "seed.yaml"))))
	if try != nil {
		out.Printf(
			"Then, in a second terminal:\n  remit call --grant task %s%s %s\n",
			phrase.OnlyIf(strings.HasPrefix(try.Tool, "-"), "-- "),
			phrase.ShellWord(try.Tool),
			phrase.ShellWord(base.PrintableJSON(try.Arguments)),
		)
	}
}

// pathArgument spells a path so that it cannot be taken for a flag.
func pathArgument(path string) string {
	if strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}

func printDrift(out *base.Printer, drift *scaffold.Drift) {
	for _, changed := range drift.Changed {
		out.Printf("changed  %s (%s)\n", changed.Tool, changed.File)
		for _, mismatch := range changed.Mismatches {
			out.Printf("  %s\n", mismatch)
		}
		for _, d := range changed.Differences {
			out.Printf(
				"  %s\n    contract  %s\n    server    %s\n",
				d.At,
				cmp.Or(d.Contract, "(none)"),
				cmp.Or(d.Server, "(none)"),
			)
		}
	}
	for _, name := range drift.Gone {
		out.Printf("gone     %s\n", name)
	}
	for _, name := range drift.New {
		out.Printf("new      %s\n", name)
	}
	out.Printf(
		"%s; %d changed, %d gone, %d new\n",
		phrase.Counted(drift.Same, "tool matches its contract", "tools match their contracts"),
		len(drift.Changed),
		len(drift.Gone),
		len(drift.New),
	)
	if len(drift.Changed) > 0 {
		out.Printf("To accept a change, edit the contract, and raise its version if a schema changed.\n")
	}
	if len(drift.New) > 0 {
		out.Printf("To write contracts for the new tools, run this again with --add.\n")
	}
}
