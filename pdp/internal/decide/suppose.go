package decide

import (
	"context"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// under makes the request that of a chain's last agent. The chain need not be stored.
func (r *Request) under(chain grant.Chain) {
	r.supposed = chain
	r.GrantId = chain.Leaf().Id
	r.Principal = convert.Agent(chain.Leaf().Subject)
}

// Suppose returns what Authorize would say if the call were made under a chain, and the tiers that would apply. It sets
// nothing off and makes no entry for the log.
func Suppose(ctx context.Context, snap *state.Snapshot, r *Request, chain grant.Chain) (remitv1.Verdict, []remitv1.Tier) {
	r.under(chain)
	a := CheckAuthority(ctx, snap, r)
	defer a.Release()
	d := a.newDecision(snap)
	d.pass()
	verdict, _ := VerdictOf(d.refusal)
	return verdict, convert.Tiers(d.needs.Tiers)
}

// Offers reports whether Tools would yield the request's tool under a chain.
func Offers(ctx context.Context, snap *state.Snapshot, r *Request, chain grant.Chain) bool {
	r.under(chain)
	a := newAuthority(ctx, snap, r)
	defer a.Release()
	if !a.pass(grantSteps) || !a.pass(toolSteps) {
		return false
	}
	defer a.snapshot.entities.FetchIncomplete()
	input, refusal := a.policyInput()
	return refusal == nil && a.usableContract(r.Tool, input) != nil
}
