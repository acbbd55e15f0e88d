package scenario

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/store"
)

// Options are all optional.
type Options struct {
	Only      *regexp.Regexp                           // runs the tests whose name or file's name it matches
	OpenStore func(context.Context) (*store.DB, error) // an empty store for each test; a temporary one by default
}

// Result is what came of one test.
type Result struct {
	File     *File
	Test     Test
	Failure  *Failure // nil if it passed
	Duration time.Duration

	covered       map[string]bool
	givenProblems diag.List // the engine's refusals of the file's `given`
}

// PolicyCoverage says in how many tests a policy decided something.
type PolicyCoverage struct {
	Policy *policy.Policy
	Tests  int
}

// Report is what came of a run.
type Report struct {
	Results  []Result      // in the order of the files
	Proofs   []ProofResult // likewise, once Prove has added them
	Problems diag.List     // of the files whose tests could not be run
	Coverage []PolicyCoverage
}

// Run plays the files' tests, several at a time. An error means that it could not finish.
func Run(ctx context.Context, b *bundle.Bundle, files []*File, options Options) (*Report, error) {
	report := &Report{}
	for _, file := range files {
		report.Problems = append(report.Problems, file.Problems...)
		if len(file.Problems) > 0 {
			continue
		}
		for _, test := range file.Tests {
			if selects(options.Only, file, test.Name) {
				report.Results = append(report.Results, Result{File: file, Test: test})
			}
		}
	}
	if options.OpenStore == nil {
		options.OpenStore = store.OpenTemp
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	b = withoutURLSources(b)
	for i := range report.Results {
		group.Go(func() error { return report.Results[i].run(ctx, b, options.OpenStore) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	report.conclude(b)
	return report, nil
}

func selects(only *regexp.Regexp, file *File, name string) bool {
	return only == nil || only.MatchString(name) || only.MatchString(file.Name)
}

// withoutURLSources keeps a test off the network. The test stores the records that a URL would serve.
func withoutURLSources(b *bundle.Bundle) *bundle.Bundle {
	offline := *b
	offline.Settings.Sources = maps.Clone(b.Settings.Sources)
	maps.DeleteFunc(offline.Settings.Sources, func(_ string, source bundle.Source) bool { return !source.Caller })
	return &offline
}

func (r *Result) run(ctx context.Context, b *bundle.Bundle, open func(context.Context) (*store.DB, error)) error {
	began := time.Now()
	db, err := open(ctx)
	if err != nil {
		return err
	}
	r.Failure, r.covered, err = playTest(ctx, b, db, r.File.given, r.Test)
	if errors.As(err, &r.givenProblems) {
		err = nil
	}
	r.Duration = time.Since(began)
	return errors.Join(err, db.Close())
}

func (r *Report) conclude(b *bundle.Bundle) {
	for _, result := range r.Results {
		result.givenProblems.Finish(result.File.texts)
		r.Problems = append(r.Problems, result.givenProblems...)
	}
	r.Problems.Sort()
	r.Problems = slices.Compact(r.Problems) // Each test that shares a `given` has reported its problems.
	r.Results = slices.DeleteFunc(r.Results, func(result Result) bool { return result.givenProblems != nil })
	r.quoteSteps()
	tests := map[string]int{}
	for _, result := range r.Results {
		for id := range result.covered {
			tests[id]++
		}
	}
	for _, p := range b.Policies.Policies() {
		r.Coverage = append(r.Coverage, PolicyCoverage{p, tests[p.ID]})
	}
}

func (r *Report) quoteSteps() {
	var failures []*Failure
	var steps diag.List
	texts := map[string][]byte{}
	for _, result := range r.Results {
		if f := result.Failure; f != nil {
			failures = append(failures, f)
			steps = append(steps, diag.Problem{Position: f.stepAt})
			texts[f.stepAt.File] = result.File.texts[f.stepAt.File]
		}
	}
	steps.AddExcerpts(texts)
	for i, failure := range failures {
		failure.Source = steps[i].Excerpt
	}
}

// Failed returns how many tests failed.
func (r *Report) Failed() (failed int) {
	for _, result := range r.Results {
		if result.Failure != nil {
			failed++
		}
	}
	return failed
}

// Uncovered returns the policies that decided nothing in any test.
func (r *Report) Uncovered() (uncovered []*policy.Policy) {
	for _, c := range r.Coverage {
		if c.Tests == 0 {
			uncovered = append(uncovered, c.Policy)
		}
	}
	return uncovered
}
