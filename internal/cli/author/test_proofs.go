package author

import (
	"context"
	"regexp"
	"slices"

	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/author/scenario"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/cli/change"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/value/diag"
)

func (c *TestCmd) prove(ctx context.Context, report *scenario.Report, b *bundle.Bundle, files []*scenario.File, only *regexp.Regexp) error {
	options := scenario.ProofOptions{Skip: c.SkipProofs, Only: only}
	hasProofs := slices.ContainsFunc(files, func(file *scenario.File) bool { return len(file.Proofs) > 0 })
	if hasProofs && !c.SkipProofs {
		solver, err := c.FindSolver()
		if err != nil {
			return err
		}
		defer solver.Close()
		options.Solver = solver
	}
	return report.Prove(ctx, b, files, options)
}

func (c *TestCmd) printProofs(out *base.Printer, report *scenario.Report) {
	for _, result := range report.Proofs {
		if result.Failed() && out.Format == "github" {
			message := result.Proof.Name + ": " + result.Message
			if result.Example != nil {
				message += ": " + result.Example.Request
			}
			out.Raw(annotation(diag.Problem{Position: result.Proof.At, Message: message}))
		}
		switch {
		case result.Status == scenario.NotRun:
			out.Printf("NOT RUN  %s: %s\n", result.File.Name, result.Proof.Name)
		case result.Failed():
			printFailure(out, result.Proof.Name, result.Lines())
		case c.Verbose && result.Status == scenario.Proved:
			out.Printf("ok    %s: %s (proved)\n", result.File.Name, result.Proof.Name)
		case c.Verbose:
			out.Printf("skip  %s: %s\n", result.File.Name, result.Proof.Name)
		}
	}
	if report.CountProofs(scenario.NotRun) > 0 {
		out.Notef("%v\nhint: to run only the tests, add --skip-proofs\n", prove.ErrNotInstalled)
	}
}

// proofSummary is empty if there are no proofs.
func proofSummary(report *scenario.Report) (parts []string) {
	count := func(status scenario.ProofStatus, one, many string) {
		if n := report.CountProofs(status); n > 0 {
			parts = append(parts, phrase.Counted(n, "proof "+one, "proofs "+many))
		}
	}
	count(scenario.Proved, "holds", "hold")
	count(scenario.Broken, "is broken", "are broken")
	count(scenario.Vacuous, "promises nothing", "promise nothing")
	count(scenario.Undecided, "is undecided", "are undecided")
	count(scenario.NotRun, "was not run", "were not run")
	count(scenario.Skipped, "skipped", "skipped")
	return parts
}

type proofJSON struct {
	Name    string               `json:"name"`
	File    string               `json:"file"`
	Line    int                  `json:"line"`
	Status  scenario.ProofStatus `json:"status"`
	Seconds float64              `json:"seconds"`
	Message string               `json:"message,omitempty"`
	Example *change.ExampleJSON  `json:"example,omitempty"`
}

func newProofJSON(r scenario.ProofResult) proofJSON {
	return proofJSON{
		Name:    r.Proof.Name,
		File:    r.Proof.At.File,
		Line:    r.Proof.At.Line,
		Status:  r.Status,
		Seconds: r.Duration.Seconds(),
		Message: r.Message,
		Example: change.NewExampleJSON(r.Example),
	}
}
