package main

import (
	"fmt"

	"github.com/remit-pdp/remit/internal/bundle"
	"github.com/remit-pdp/remit/internal/diag"
)

type validateCmd struct {
	Dir string `arg:"" help:"The bundle's folder."`
}

func (*validateCmd) Help() string {
	return `It prints every problem at once, with its file and line. It exits 3 if there is an error; warnings alone pass.

	remit validate policies/billing`
}

// validation is what `validate` prints as JSON.
type validation struct {
	Valid    bool          `json:"valid"`
	Digest   string        `json:"digest,omitempty"`
	Tools    int           `json:"tools"`
	Policies int           `json:"policies"`
	Limits   int           `json:"limits"`
	Problems []problemJSON `json:"problems"`
}

type problemJSON struct {
	Severity string `json:"severity"` // error or warning
	File     string `json:"file"`
	Line     int    `json:"line,omitempty"`
	Column   int    `json:"column,omitempty"`
	Message  string `json:"message"`
	Excerpt  string `json:"excerpt,omitempty"`
	Hint     string `json:"hint,omitempty"`
}

func newProblemJSON(p diag.Problem) problemJSON {
	severity := "error"
	if p.Warning {
		severity = "warning"
	}
	return problemJSON{severity, p.File, p.Line, p.Column, p.Message, p.Excerpt, p.Hint}
}

func (c *validateCmd) Run(out *printer) error {
	b, problems := bundle.Load(c.Dir)
	result := validation{Valid: b != nil, Problems: each(problems, newProblemJSON)}
	if b != nil {
		result.Digest, result.Tools, result.Policies, result.Limits = b.Digest, len(b.Contracts), len(b.Policies.Policies()), len(b.Settings.Limits)
	}
	err := out.result(result, func() {
		printProblems(out, problems)
		if result.Valid {
			out.printf("%s is valid: %s, %s, %s\n", c.Dir,
				counted(result.Tools, "tool", "tools"), counted(result.Policies, "policy", "policies"), counted(result.Limits, "limit", "limits"))
		}
	})
	if err == nil && !result.Valid {
		return exitInvalid
	}
	return err
}

func printProblems(out *printer, problems diag.List) {
	if len(problems) > 0 {
		fmt.Fprintln(out.stderr, problems.Error()) // It escapes its own text.
	}
}
