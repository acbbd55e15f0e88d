//go:build unix

package bench

import (
	"fmt"
)

// when starts a contender only if one of the rows is wanted.
func (p *plan) when(start func() *contender, rows ...int) *contender {
	if !p.wants(rows...) {
		return nil
	}
	c := start()
	if c != nil {
		c.server.freeze()
	}
	return c
}

// released is the plan for servers of the last release. It is nil without that binary, and the rows are then skipped.
func (p *plan) released(rows ...int) *plan {
	if p.release == "" {
		p.lacks("release", rows...)
		return nil
	}
	old := *p
	old.binary = p.release
	return &old
}

func authorizeRows(p *plan) {
	var fleets []*fleet
	authorizing := func(build *plan, name string, s shape) func() *contender {
		return func() *contender {
			if build == nil {
				return nil
			}
			f := build.startRemit(s, "", 1).separateRuns()
			fleets = append(fleets, f)
			return f.authorizing(name)
		}
	}
	old := p.released(toolMemory)
	manyTools := shape{10 * p.tools, p.resources, p.runs}
	manyResources := shape{p.tools, 10 * p.resources, p.runs}

	usual := p.when(authorizing(p, "Remit, Authorize", p.shape), againstCerbos, againstOPA, overHTTP, againstEmpty, latency, atScale, memory)
	var asJSON *contender
	if usual != nil {
		usual.heapURL = fleets[0].HTTP + "/metrics"
	}
	if p.wants(overHTTP) {
		asJSON = fleets[0].authorizingOverHTTP("Remit, Authorize over HTTP with JSON")
	}
	release := p.when(authorizing(old, "The release, Authorize", p.shape), againstCerbos, againstOPA, againstEmpty, latency)
	cerbos := p.when(p.cerbos, againstCerbos, latency, memory)
	opa := p.when(p.opa, againstOPA, overHTTP)
	empty := p.when(p.emptyRPC, againstEmpty)
	moreTools := p.when(authorizing(p, "Remit, Authorize, ten times the tools", manyTools), atScale, toolMemory)
	releaseMoreTools := p.when(authorizing(old, "The release, Authorize, ten times the tools", manyTools), toolMemory)
	moreResources := p.when(authorizing(p, "Remit, Authorize, ten times the resources", manyResources), atScale)
	p.takeTurns(callers, usual, asJSON, release, cerbos, opa, empty, moreTools, releaseMoreTools, moreResources)

	p.compareBoth(againstCerbos, usual, release, cerbos)
	p.compareBoth(againstOPA, usual, release, opa)
	p.compareBoth(againstEmpty, usual, release, empty)
	p.compare(overHTTP, asJSON, opa)
	if moreResources != nil {
		tools := median(paired(moreTools.scores, usual.scores))
		resources := median(paired(moreResources.scores, usual.scores))
		p.set(atScale, min(tools, resources), fmt.Sprintf(" (tools %.2f, resources %.2f)", tools, resources))
	}
	if releaseMoreTools != nil {
		p.compareMemory(toolMemory, moreTools.residents, releaseMoreTools.residents)
	}
	if cerbos != nil && p.wants(memory) {
		p.compareMemory(memory, usual.heaps, cerbos.heaps)
	}
	if cerbos != nil && p.wants(latency) {
		p.takeTurns(1, usual, release, cerbos)
		p.compareBoth(latency, usual, release, cerbos)
	}
	for _, f := range fleets {
		f.checkBooks()
	}
}

// compareMemory compares the means, since each server is caught at any point between two collections.
func (p *plan) compareMemory(row int, ours, theirs []float64) {
	if mean(theirs) == 0 {
		p.lacks("/proc", row)
		return
	}
	p.set(row, mean(ours)/mean(theirs), fmt.Sprintf(" (%.0f and %.0f MiB)", mean(ours), mean(theirs)))
}

func validateRow(p *plan) {
	if !p.wants(validation) {
		return
	}
	validating := func(s shape) *contender {
		dir := s.writeBundle(p.TempDir(), "")
		return &contender{name: fmt.Sprintf("`remit validate`, %d tools", s.tools), do: func(_, _ int) error {
			return p.command("validate", dir).Run()
		}}
	}
	usual, large := validating(p.shape), validating(shape{tools: 10 * p.tools})
	p.takeTurns(1, usual, large)
	p.compare(validation, usual, large)
}

func mean(values []float64) (mean float64) {
	for _, value := range values {
		mean += value / float64(len(values))
	}
	return mean
}
