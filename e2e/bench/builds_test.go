//go:build unix

package bench

import (
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/remit-pdp/remit/internal/testkit/pgtest"
)

// compareBuilds has this build and another take turns on the same work, which shows a smaller difference than two runs
// of the rows can. Its figures are notes, since no row has a target for them.
func (p *plan) compareBuilds(other string) {
	p.rows = nil
	start := func(settings string) *remit { return p.startRemit(p.shape, settings, 1) }
	authorizing := func(name string) *contender { return start("").separateRuns().authorizing(name) }
	calling := func(name string) *contender { return p.fill(name, false).calls }
	workloads := []struct {
		name    string
		callers int
		start   func(name string) *contender
	}{
		{"Authorize", callers, authorizing},
		{"Authorize, one caller", 1, authorizing},
		{"Authorize over HTTP", callers, func(name string) *contender { return start("").separateRuns().authorizingOverHTTP(name) }},
		{"Commit on bbolt", callers, func(name string) *contender { return start("").sharingRuns().committing(name, nil) }},
		{"Commit with a key and a limit", callers, func(name string) *contender {
			return start(perRunLimit).sharingRuns().committing(name, rand.Text)
		}},
		{"Commit through two replicas", callers, func(name string) *contender {
			return p.startRemit(p.shape, "", 2, "--store", pgtest.New(p).URL(p)).sharingRuns().committing(name, nil)
		}},
		{"Whole calls", callers, calling},
		{"A lone whole call", 1, calling},
	}
	own := p.binary
	for _, workload := range workloads {
		if !p.only.MatchString(workload.name) {
			continue
		}
		p.binary = own
		ours := workload.start(workload.name + ", this build")
		p.binary = other
		theirs := workload.start(workload.name + ", the other build")
		p.takeTurns(workload.callers, ours, theirs)
		ratios := paired(ours.scores, theirs.scores)
		const note = "%s: this build is %.2f× as fast as the other (%.2f to %.2f)."
		p.notes = append(p.notes, fmt.Sprintf(note, workload.name, median(ratios), slices.Min(ratios), slices.Max(ratios)))
	}
}
