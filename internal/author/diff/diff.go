// Package diff says what a change to a bundle allows. It joins what package prove finds about the policies with every
// change outside Cedar.
//
// It is closed: a difference is Same or Narrower only where a rule here shows that. Each part of a bundle has a table
// with a rule for each of its keys. A key or a kind of file that has no rule is Undecided, so one that is added to the
// bundle's format later cannot pass unseen.
package diff

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// comparison is one Compare under way.
type comparison struct {
	before, after *bundle.Bundle
	subjects      []*Subject
	byTitle       map[subjectName]*Subject
	needsSolver   bool

	taintOnlyRestricts func() bool
}

type subjectName struct {
	kind Kind
	name string
}

// Compare reports what replacing one bundle with another would allow. solver may be nil: all that is outside Cedar is
// judged without it, and so is a tool for which nothing has changed. An error means that ctx has ended, or that the solver
// or the engine could not be started.
func Compare(ctx context.Context, solver *prove.Solver, before, after *bundle.Bundle) (*Report, error) {
	results, err := prove.Compare(ctx, solver, before, after)
	if err != nil {
		return nil, err
	}
	return join(before, after, results), nil
}

func join(before, after *bundle.Bundle, results []prove.Result) *Report {
	c := &comparison{before: before, after: after, byTitle: map[subjectName]*Subject{}}
	c.taintOnlyRestricts = sync.OnceValue(c.findWhetherTaintOnlyRestricts)
	c.addProverResults(results)
	c.compareContracts()
	c.compareWhatApproversSee()
	c.compareSettings()
	c.compareEntities()
	c.compareSchemaTypes()
	c.compareOtherFiles()
	return c.report()
}

func (c *comparison) subject(kind Kind, name string) *Subject {
	key := subjectName{kind, name}
	if c.byTitle[key] == nil {
		c.byTitle[key] = &Subject{Kind: kind, Name: name, Verdict: Same}
		c.subjects = append(c.subjects, c.byTitle[key])
	}
	return c.byTitle[key]
}

func (c *comparison) add(kind Kind, name string, change Change) {
	subject := c.subject(kind, name)
	subject.Verdict = worse(subject.Verdict, change.Verdict)
	subject.Changes = append(subject.Changes, change)
}

func (c *comparison) report() *Report {
	report := &Report{NeedsSolver: c.needsSolver}
	for _, subject := range c.subjects {
		slices.SortStableFunc(subject.Changes, func(a, b Change) int { return byVerdict(a.Verdict, b.Verdict) })
		report.Subjects = append(report.Subjects, *subject)
	}
	slices.SortStableFunc(report.Subjects, func(a, b Subject) int { return byVerdict(a.Verdict, b.Verdict) })
	return report
}

// compareOtherFiles is for any kind of file that bundles come to have.
func (c *comparison) compareOtherFiles() {
	for _, name := range keysOfBoth(c.before.Files, c.after.Files) {
		if isCompared(name) {
			continue
		}
		old, existed := c.before.Files[name]
		content, exists := c.after.Files[name]
		if existed != exists || !bytes.Equal(old, content) {
			const text = "it changed, and no rule says what such a file allows"
			c.add(File, name, Change{Verdict: Undecided, Text: text, At: diag.Position{File: name}, Gone: !exists})
		}
	}
}

func isCompared(name string) bool {
	return bundle.HoldsContracts(name) || bundle.HoldsPolicies(name) || bundle.IsSchema(name) ||
		bundle.IsSettings(name) || bundle.IsEntities(name)
}

// keysOfBoth returns the keys that either map has, in order.
func keysOfBoth[M ~map[string]V, V any](a, b M) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
