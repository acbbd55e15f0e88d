package pdp

import (
	"cmp"
	"context"
	"iter"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/pdp/internal/halts"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

// ListHalts lists the halts for every tenant and then each tenant's own, or the widest kind first. A person with no
// role gets those that concern them.
func (e *Engine) ListHalts(ctx context.Context, req *remitv1.ListHaltsRequest) (*remitv1.ListHaltsResponse, error) {
	scope, err := access(ctx)
	if req.GetTenant() != "" {
		scope, err = accessTenant(ctx, "tenant", req.Tenant)
	}
	p, pageErr := newPage(req)
	text, searchErr := newSearch(req.GetSearch())
	if err := cmp.Or(err, pageErr, searchErr); err != nil {
		return nil, err
	}
	all := list[state.Halt, *remitv1.Halt]{
		stretch: state.Stretch{Series: state.WidestHalts},
		heads:   []state.Head{{Tenant: scope.Tenant}},
		records: haltsByTenant,
		selects: func(snap *state.Snapshot, halt state.Halt) bool {
			if !halts.ConcernsCaller(snap, halt) {
				return false
			}
			if text.in(halt.Name) {
				return true
			}
			described := halts.Describe(snap, halt)
			return text.in(described.Target.Tenant, described.GrantLabel, described.GrantAgent, described.GrantUser)
		},
		describe: func(snap *state.Snapshot, halt state.Halt) *remitv1.Halt {
			described := halts.Describe(snap, halt)
			described.MatchesNothing = req.GetCheckMatches() && halts.MatchesNothing(snap, halt)
			return described
		},
	}
	if req.GetWidestFirst() {
		tenants, err := e.state.Heads(ctx, scope, all.stretch, state.GrantFilter{})
		if err != nil {
			return nil, err
		}
		all.heads = append([]state.Head{{Tenant: store.System}}, tenants...)
		all.records = func(snap *state.Snapshot, after string) iter.Seq2[string, state.Halt] {
			return snap.Halts().WidestFirst(after)
		}
	}
	found, err := all.read(ctx, e, scope, p)
	return result(&remitv1.ListHaltsResponse{Halts: found.items, NextPageToken: found.nextToken, Count: found.count}, err)
}

func haltsByTenant(snap *state.Snapshot, after string) iter.Seq2[string, state.Halt] {
	tenants := []store.Space{snap.Tenant}
	if snap.Tenant == "" {
		tenants = visibleTenants(snap)
	}
	// The system's name sorts before every tenant's.
	return snap.Halts().List(append([]store.Space{store.System}, tenants...), after)
}
