//go:build unix

package bench

import (
	"math/rand/v2"
	"sync"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// changeEvery makes 1% of the operations writes.
const changeEvery = 99

// fleet is a server's runs, and the writes that go on beside their calls: an account is put, a run is opened, or an old
// run is revoked. None of them changes an answer.
type fleet struct {
	*remit
	grants []string             // by run; it changes only between turns
	open   func(run int) string // nil for runs that stay as they are

	mutex   sync.Mutex
	random  *rand.Rand
	changes int
	opened  map[int]string // the grants that take over from the next turn on
	retired []string       // the grants that no call uses any more
}

func (r *remit) openFleet(open func(run int) string) *fleet {
	return &fleet{remit: r, grants: r.eachRun(open), open: open, random: rand.New(rand.NewPCG(5, 6)), opened: map[int]string{}}
}

// separateRuns gives each run a chain of two grants with a budget.
func (r *remit) separateRuns() *fleet {
	parents := r.eachRun(func(run int) string { return r.issue(run%r.roles(), "", false) })
	return r.openFleet(func(run int) string { return r.issue(run%r.roles(), parents[run], false) })
}

// sharingRuns puts every run under one standing grant, whose budget they share.
func (r *remit) sharingRuns() *fleet {
	r.shared = r.issue(0, "", true)
	return r.openFleet(func(int) string { return r.issue(0, r.shared, false) })
}

// startTurn puts the runs that the last turn opened in the place of older ones.
func (f *fleet) startTurn() {
	for run, grant := range f.opened {
		f.retired = append(f.retired, f.grants[run])
		f.grants[run] = grant
	}
	clear(f.opened)
}

// changeBefore makes a write if one is due before request i. Its time counts against the server.
func (f *fleet) changeBefore(i int) {
	if f.open != nil && i%changeEvery == changeEvery-1 {
		f.nextChange()()
	}
}

// nextChange only chooses, so that no caller waits for another's write.
func (f *fleet) nextChange() func() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.changes++
	switch {
	case f.changes%3 == 1:
		run := f.random.IntN(f.runs)
		return func() { f.replaceRun(run) }
	case f.changes%3 == 2 && len(f.retired) > 0:
		grant := f.retired[0]
		f.retired = f.retired[1:]
		return func() { f.revoke(grant) }
	}
	account := accountEntity(f.random.IntN(f.resources), f.changes)
	return func() {
		f.put(tenant, []string{account})
		f.entries.Add(1)
	}
}

func (f *fleet) replaceRun(run int) {
	grant := f.open(run)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.opened[run] = grant
}

func (f *fleet) revoke(grant string) {
	must(f.admin.Grants.RevokeGrant(f.Context(), &remitv1.RevokeGrantRequest{GrantId: grant}))
	f.entries.Add(1)
}
