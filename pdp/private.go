package pdp

import (
	"context"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/private"
	"github.com/remit-pdp/remit/pdp/internal/question"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

// privateAPI implements private.API, whose methods no release promises.
type privateAPI struct{ engine *Engine }

func (p privateAPI) Sweep(ctx context.Context) error {
	_, err := p.engine.sweep(ctx)
	return err
}

func (p privateAPI) QueueDepth() int { return p.engine.queue.Depth() }

func (p privateAPI) Ask(ctx context.Context, batch private.Batch) (answers []private.Answer, err error) {
	scope, err := accessOptionalTenant(ctx, batch.Tenant)
	if err != nil {
		return nil, err
	}
	err = p.engine.ask(ctx, scope, func(asking *question.Asking) error {
		answers = asking.Ask(batch)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return answers, nil
}

func (p privateAPI) Search(ctx context.Context, search private.Search) (found private.Found, err error) {
	scope, err := accessOptionalTenant(ctx, search.Tenant)
	if err != nil {
		return private.Found{}, err
	}
	err = p.engine.ask(ctx, scope, func(asking *question.Asking) error {
		found = asking.Search(search)
		return nil
	})
	if err != nil {
		return private.Found{}, err
	}
	return found, nil
}

// Totals reads each tenant on a snapshot of its own.
func (p privateAPI) Totals(ctx context.Context) (totals private.Totals, err error) {
	var tenants []store.Space
	err = p.engine.state.View(ctx, state.Scope{}, func(snap *state.Snapshot) error {
		totals = private.Totals{BundleDigest: snap.Bundle.Digest, Halts: snap.Halts().Count(), ClockLead: snap.SharedClockLead()}
		tenants = snap.Tenants()
		return nil
	})
	for i := 0; err == nil && i < len(tenants); i++ {
		before := totals
		err = p.engine.state.View(ctx, state.Scope{Tenant: tenants[i]}, func(snap *state.Snapshot) error {
			totals = addTenant(before, snap)
			return nil
		})
	}
	return totals, err
}

func addTenant(totals private.Totals, snap *state.Snapshot) private.Totals {
	totals.Halts += snap.Halts().Count()
	totals.ClockLead = max(totals.ClockLead, snap.ClockLead)
	for _, call := range snap.Calls().InFlight("", state.NewestFirst) {
		if call.StateAt(snap.Now) == state.Unknown {
			totals.UnknownOutcomes++
		} else {
			totals.CallsInFlight++
		}
	}
	for _, request := range snap.Approvals().Unanswered("") {
		if current, _ := snap.Approvals().State(request); current == remitv1.ApprovalState_APPROVAL_STATE_PENDING {
			totals.PendingApprovals++
		}
	}
	return totals
}
