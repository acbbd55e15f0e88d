package pdp

import (
	"cmp"
	"context"
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

// ListTenants lists the tenants that hold anything and that the caller covers.
func (e *Engine) ListTenants(ctx context.Context, req *remitv1.ListTenantsRequest) (*remitv1.ListTenantsResponse, error) {
	scope, err := access(ctx)
	p, pageErr := newPage(req)
	text, searchErr := newSearch(req.GetSearch())
	if err := cmp.Or(err, pageErr, searchErr); err != nil {
		return nil, err
	}
	tenants, err := e.tenantsOf(ctx, scope, p.count)
	tenants = slices.DeleteFunc(tenants, func(tenant store.Space) bool { return !text.in(string(tenant)) })
	response := &remitv1.ListTenantsResponse{}
	if p.count {
		response.Count = &remitv1.Count{Items: int64(len(tenants))}
	}
	for _, tenant := range tenants {
		if len(response.Tenants) == p.size {
			response.NextPageToken = pageToken(convert.Last(response.Tenants))
			break
		}
		if string(tenant) > p.after {
			response.Tenants = append(response.Tenants, string(tenant))
		}
	}
	return result(response, err)
}

// tenantsOf uses the overview for a person's page, and reads the store for a program, which must not miss a new tenant.
func (e *Engine) tenantsOf(ctx context.Context, scope state.Scope, forPerson bool) (tenants []store.Space, _ error) {
	if forPerson {
		return e.state.Tenants(ctx, scope.Caller)
	}
	err := e.state.View(ctx, scope, func(snap *state.Snapshot) error {
		tenants = visibleTenants(snap)
		return nil
	})
	return tenants, err
}

func visibleTenants(snap *state.Snapshot) []store.Space {
	return slices.DeleteFunc(snap.Tenants(), func(tenant store.Space) bool { return !snap.Caller.Covers(string(tenant)) })
}
