package pdp

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/pdp/internal/usage"
	"github.com/remit-pdp/remit/store"
)

// maxUsageNameBytes is more than any name that has usage, and keeps its key within what the store takes.
const maxUsageNameBytes = 1500

// GetUsage adds up a tenant's calls and their spending, and shows what its limits have left.
func (e *Engine) GetUsage(ctx context.Context, req *remitv1.GetUsageRequest) (*remitv1.GetUsageResponse, error) {
	scope, err := accessTenant(ctx, "tenant", req.GetTenant(), operator, auditor)
	if err := cmp.Or(err, bounded("by", req.GetBy(), maxNameBytes), bounded("name", req.GetName(), maxUsageNameBytes)); err != nil {
		return nil, err
	}
	after, err := base64.RawURLEncoding.DecodeString(req.GetPageToken())
	if err != nil || len(after) >= store.MaxKeySize || !usage.IsPosition(string(after)) {
		return nil, badPageToken()
	}
	scope.Large = true
	allTenants := slices.Contains(scope.Caller.Tenants, auth.AllTenants)
	var response *remitv1.GetUsageResponse
	var end string
	err = e.state.View(ctx, scope, func(snap *state.Snapshot) (err error) {
		response, end, err = usage.Page(snap, req, string(after), allTenants)
		return err
	})
	if err != nil {
		return nil, err
	}
	response.NextPageToken = pageToken(end)
	return response, nil
}

// ListCounters shows what a tenant's limits have left.
func (e *Engine) ListCounters(ctx context.Context, req *remitv1.ListCountersRequest) (*remitv1.ListCountersResponse, error) {
	scope, err := accessTenant(ctx, "tenant", req.GetTenant(), operator, auditor)
	p, pageErr := newPage(req)
	if err := cmp.Or(err, pageErr); err != nil {
		return nil, err
	}
	if len(p.after) >= store.MaxKeySize {
		return nil, badPageToken()
	}
	scope.Large = true
	allTenants := slices.Contains(scope.Caller.Tenants, auth.AllTenants)
	query := usage.CounterQuery{LimitID: req.GetLimitId(), Name: req.GetName(), AllTenants: allTenants, After: p.after, Size: p.size}
	var response *remitv1.ListCountersResponse
	var end string
	err = e.state.View(ctx, scope, func(snap *state.Snapshot) error {
		response, end = usage.ListCounters(snap, query)
		return nil
	})
	if err != nil {
		return nil, err
	}
	response.NextPageToken = pageToken(end)
	if !req.GetCount() {
		response.Count = nil
	}
	return response, nil
}
