// Package compare answers the console's question of what a change of bundle allows. The console cannot ask package diff
// itself, because that runs an engine and the console may use only the API.
package compare

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	textdiff "github.com/rogpeppe/go-internal/diff"

	"github.com/remit-pdp/remit/internal/author/diff"
	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/front/console/history"
	"github.com/remit-pdp/remit/internal/value/diag"
)

const (
	solverTime = time.Minute
	// These bound a report, since many are kept in memory.
	maxFileLines = 400
	maxAllBytes  = 256 << 10
	maxLineRunes = 1000
)

// Bundles is a history.Compare. It uses z3 if that is on the PATH.
func Bundles(ctx context.Context, beforeFiles, afterFiles history.Files) (*history.Report, error) {
	before, beforeProblems := bundle.Compile(beforeFiles)
	after, afterProblems := bundle.Compile(afterFiles)
	if err := errors.Join(beforeProblems.Err(), afterProblems.Err()); err != nil {
		return nil, err
	}
	found, err := withSolver(ctx, before, after)
	outOfTime := errors.Is(err, context.DeadlineExceeded)
	if outOfTime {
		found, err = diff.Compare(ctx, nil, before, after)
	}
	if err != nil {
		return nil, err
	}
	return &history.Report{
		Verdict:   history.Verdict(found.Verdict().String()),
		Findings:  findings(found),
		Files:     changedFiles(beforeFiles, afterFiles),
		NoSolver:  found.NeedsSolver && !outOfTime,
		OutOfTime: outOfTime,
	}, nil
}

func withSolver(ctx context.Context, before, after *bundle.Bundle) (*diff.Report, error) {
	solver, _ := prove.FindSolver("") // Without one, the report says what needed it.
	defer solver.Close()
	ctx, cancel := context.WithTimeout(ctx, solverTime)
	defer cancel()
	report, err := diff.Compare(ctx, solver, before, after)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return report, err
}

func findings(report *diff.Report) (all []history.Finding) {
	for _, verdict := range diff.Verdicts {
		for _, subject := range report.Subjects {
			for _, change := range subject.Changes {
				if change.Verdict == verdict {
					all = append(all, newFinding(subject, change))
				}
			}
		}
	}
	return all
}

func newFinding(subject diff.Subject, change diff.Change) history.Finding {
	finding := history.Finding{
		Verdict: history.Verdict(change.Verdict.String()),
		Subject: subject.Title(),
		Text:    change.Text,
		Place:   change.At.File,
	}
	if change.At.Line > 0 {
		finding.Place += fmt.Sprint(", line ", change.At.Line)
	}
	if change.Gone && finding.Place != "" {
		finding.Place += " of the earlier bundle"
	}
	if example := change.Example; example != nil {
		answers := []string{"Before, it " + example.Before + ".", "Now it " + example.After + "."}
		finding.Example = slices.Concat([]string{example.Request}, example.Given, answers)
	}
	return finding
}

func changedFiles(before, after history.Files) (changes []history.FileChange) {
	both := maps.Clone(before)
	maps.Copy(both, after)
	room := maxAllBytes
	for _, name := range slices.Sorted(maps.Keys(both)) {
		old, existed := before[name]
		content, exists := after[name]
		change := history.FileChange{Name: name, Change: "changed"}
		switch {
		case !existed:
			change.Change = "added"
		case !exists:
			change.Change = "removed"
		case bytes.Equal(old, content):
			continue
		}
		for line := range strings.Lines(hunks(old, content)) {
			change.Cut = len(change.Lines) == maxFileLines || room <= 0
			if change.Cut {
				break
			}
			// The copy lets go of the whole difference.
			line = strings.Clone(diag.Shorten(strings.TrimSuffix(line, "\n"), maxLineRunes))
			change.Lines = append(change.Lines, line)
			room -= len(line)
		}
		changes = append(changes, change)
	}
	return changes
}

// hunks is a unified difference without the lines that name its files.
func hunks(before, after []byte) string {
	unified := string(textdiff.Diff("before", before, "after", after))
	return unified[max(strings.Index(unified, "@@"), 0):]
}
