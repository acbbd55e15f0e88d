package decide

import (
	"context"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/engine/secret"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// Authority is what the steps from the grant to the policies have found about one call, on one snapshot. Each step fills
// in what later ones need.
type Authority struct {
	*Request
	id        string         // of the decision that was presented or asked for; empty for Authorize
	presented ident.ID       // the same, parsed, if it has a ticket
	attemptID string         // of a Commit
	used      bool           // the presented decision was used up or had ended, so no step was run
	ticket    *secret.Ticket // what Authorize saw; nil unless a genuine ID was presented with its own call
	asked     *state.Call    // the stored call that GetCall asks for; nil for any other request

	tenant   string
	caller   string
	now      int64
	bundle   *bundle.Bundle
	system   *state.System
	snapshot *onSnapshot // nil once the authority is released

	chain      grant.Chain         // nil if the grant was not found
	conditions []*policy.Condition // beside the chain's grants; nil if none has one
	agents     []string
	run        state.Run
	halted     bool
	cost       amount.Costs
	resources  []*record.Resource // nil until they are resolved
	derived    string             // JSON
	callDigest digest
	outcome    policy.Outcome

	unknownRules []*record.ApprovalRule // one for each shell line with an unknown part
	parts        *audit.Parts           // nil unless parts of a shell line were judged
	judged       bool                   // the policies were asked

	passed  int // how many steps
	refusal *Refusal

	prepared
}

// onSnapshot is the part of an Authority that is good only while its snapshot is. It is large, so an engine uses it again.
type onSnapshot struct {
	*state.Snapshot
	entities state.EntitySource // unused in a replay
	stored   policy.Source      // the entities without those from outside
	world    policy.World
	call     policy.Call
	hasCall  bool // the arguments have passed, so call is prepared
}

// CheckAuthority takes a call through the steps from the grant to the policies.
func CheckAuthority(ctx context.Context, snap *state.Snapshot, r *Request) *Authority {
	a := newAuthority(ctx, snap, r)
	a.pass(authoritySteps)
	a.prepare()
	return a
}

func newAuthority(ctx context.Context, snap *state.Snapshot, r *Request) *Authority {
	snap.Fail(r.Parse(ctx, snap.Bundle))
	snap.Fail(r.factsProblem)
	working, _ := r.Options.spare.Get().(*onSnapshot)
	if working == nil {
		working = &onSnapshot{}
	}
	working.Snapshot = snap
	working.stored = working.entities.Stored()
	working.world.Reset(snap.Bundle.Policies, string(snap.Tenant), working.entities.Reset(snap, &r.facts))
	return &Authority{
		Request:  r,
		tenant:   string(snap.Tenant),
		caller:   snap.Caller.Name,
		now:      snap.Now,
		bundle:   snap.Bundle,
		system:   snap.System,
		snapshot: working,
	}
}

// Release ends the authority's use of its snapshot. It can still give decisions, but can run no more Cedar.
func (a *Authority) Release() {
	*a.snapshot = onSnapshot{}
	a.Options.spare.Put(a.snapshot)
	a.snapshot = nil
}

// pass reports whether the call passed all of the steps.
func (a *Authority) pass(steps []step[*Authority]) bool {
	for _, step := range steps {
		if a.failed() {
			return false
		}
		a.refusal = step.check(a)
		if a.failed() || a.refusal != nil {
			return false
		}
		a.passed++
	}
	return true
}

// failed reports whether the snapshot could not answer. Its transaction then fails or runs again, so the refusal that
// is set here is never seen.
func (a *Authority) failed() bool {
	a.snapshot.entities.FetchIncomplete()
	if a.snapshot.Err() == nil {
		return false
	}
	a.refusal = Deny(remitv1.Reason_REASON_UNSPECIFIED, "", "")
	return true
}

func (a *Authority) runID() string { return a.chain.Leaf().RunId }

func (a *Authority) user() string { return a.chain[0].User }

func (a *Authority) tainted() bool { return a.Tainted || a.run.Tainted() }
