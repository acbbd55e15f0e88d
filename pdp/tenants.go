package pdp

import (
	"context"
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/store"
)

// ListTenants lists the tenants that hold anything and that the caller covers.
func (e *Engine) ListTenants(ctx context.Context, req *remitv1.ListTenantsRequest) (*remitv1.ListTenantsResponse, error) {
	s, err := access(ctx)
	first, pageErr := newPage(req)
	if err = firstError(err, pageErr); err != nil {
		return nil, err
	}
	response := &remitv1.ListTenantsResponse{}
	return result(response, e.read(ctx, s, func(t *txn) error {
		p := first
		response.Tenants = nil
		for _, tenant := range t.visibleTenants() {
			if name := string(tenant); name > p.after && p.visit(name) {
				response.Tenants, p.count = append(response.Tenants, name), p.count+1
			}
		}
		response.NextPageToken = p.next
		return nil
	}))
}

func (t *txn) visibleTenants() []store.Space {
	spaces, err := t.tx.Spaces()
	t.fail(err)
	return slices.DeleteFunc(spaces, func(space store.Space) bool {
		return space == store.System || space == store.Shared || !t.caller.Covers(string(space))
	})
}
