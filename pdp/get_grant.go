package pdp

import (
	"context"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/grants"
	"github.com/remit-pdp/remit/pdp/internal/inforce"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// GetGrant returns a grant with its balances, or an old revision of it.
func (e *Engine) GetGrant(ctx context.Context, req *remitv1.GetGrantRequest) (*remitv1.GetGrantResponse, error) {
	scope, err := accessID(ctx, "grant_id", ident.Grant, req.GetGrantId())
	if err != nil {
		return nil, err
	}
	response := &remitv1.GetGrantResponse{}
	return result(response, e.state.View(ctx, scope, func(snap *state.Snapshot) error {
		chain := snap.Grants().Chain(req.GrantId)
		if !maySeeGrant(scope.Caller, chain) {
			return fault.Unknown("grant_id")
		}
		if req.Revision == 0 || req.Revision == chain.Leaf().Revision {
			response.Grant = describeGrant(snap, chain, req.InForce)
			return nil
		}
		response.Grant = grants.DescribeRevision(snap, chain, req.Revision)
		if response.Grant == nil {
			return fault.NotFound("revision", "the grant's revisions are 1 to %d", chain.Leaf().Revision)
		}
		return nil
	}))
}

func describeGrant(snap *state.Snapshot, chain grant.Chain, withTermsInForce bool) *remitv1.Grant {
	described := grants.Describe(snap, chain)
	if withTermsInForce {
		described.InForce = inforce.Describe(snap, chain)
	}
	return described
}

func maySeeGrant(caller *auth.Caller, chain grant.Chain) bool {
	return chain != nil && (len(caller.Roles) > 0 || isUser(caller, chain[0].User))
}
