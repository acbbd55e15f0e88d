// Package change shows what a change to a bundle allows, alike for `remit diff` and `remit bundle push --dry-run`.
package change

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/remit-pdp/remit/internal/author/diff"
	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// Side is one of the two bundles.
type Side struct {
	*bundle.Bundle
	Dir string // empty if it came from a server
}

// Fetch returns a bundle that a server keeps.
func Fetch(ctx context.Context, api *client.Client, digest string) (Side, error) {
	files, err := api.BundleFiles(ctx, digest)
	if err != nil {
		return Side{}, err
	}
	b, problems := bundle.Compile(files)
	if b == nil {
		return Side{}, fmt.Errorf("this release of remit cannot read the server's bundle %.12s: %w", digest, problems.Err())
	}
	return Side{Bundle: b}, nil
}

// locate turns a place in the bundle into one that starts at the working folder, or at the bundle's digest.
func (s Side) locate(at diag.Position) diag.Position {
	if at.File == "" {
		return at
	}
	if s.Dir == "" {
		return diag.Position{File: fmt.Sprintf("%.12s/%s", s.Digest, at.File), Line: at.Line}
	}
	return diag.Position{File: filepath.Join(s.Dir, filepath.FromSlash(at.File)), Line: at.Line}
}

// Comparison is a report with the bundles that it is about.
type Comparison struct {
	*diff.Report
	old, next Side
}

// Compare works without a solver if none is installed, and the report then says so.
func Compare(ctx context.Context, flag base.SolverFlag, old, next Side) (*Comparison, error) {
	solver, err := flag.FindSolver()
	if err != nil {
		return nil, err
	}
	defer solver.Close()
	report, err := diff.Compare(ctx, solver, old.Bundle, next.Bundle)
	if err != nil {
		return nil, err
	}
	return &Comparison{Report: report, old: old, next: next}, nil
}

func (c *Comparison) placeOf(change diff.Change) diag.Position {
	if change.Gone {
		return c.old.locate(change.At)
	}
	return c.next.locate(change.At)
}

// Print lists each subject in which something has changed, the widest first, and then sums them up.
func (c *Comparison) Print(out *base.Printer) {
	for _, subject := range c.Subjects {
		if len(subject.Changes) == 0 {
			continue
		}
		out.Printf("%-9s  %s\n", subject.Verdict, subject.Title())
		for _, change := range subject.Changes {
			out.Printf("    %s\n", c.describe(subject, change))
			if change.Example != nil {
				out.Table("      ", exampleFields(change.Example))
			}
		}
	}
	if c.NeedsSolver {
		out.Notef("%v\n", prove.ErrNotInstalled)
	}
	out.Printf("%s\n", c.summary())
}

func (c *Comparison) describe(subject diff.Subject, change diff.Change) string {
	place := phrase.OnlyIf(change.At.File != "", c.placeOf(change).String()+": ")
	ownVerdict := phrase.OnlyIf(change.Verdict != subject.Verdict, " ("+change.Verdict.String()+")")
	return place + change.Text + ownVerdict
}

func exampleFields(example *prove.Example) (fields base.Table) {
	fields.Field("call", example.Request)
	fields.Field("given", example.Given...)
	fields.Field("before", example.Before)
	fields.Field("after", example.After)
	return fields
}

var conclusions = map[diff.Verdict]string{
	diff.Wider:     "the change allows more",
	diff.Undecided: "the change may allow more",
	diff.Narrower:  "the change allows nothing new",
	diff.Same:      "the change allows nothing new",
}

func (c *Comparison) summary() string {
	var counts []string
	for _, verdict := range diff.Verdicts {
		if count := len(c.With(verdict)); count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, verdict))
		}
	}
	return conclusions[c.Verdict()] + phrase.OnlyIf(len(counts) > 0, ": "+strings.Join(counts, ", "))
}
