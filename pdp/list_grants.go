package pdp

import (
	"cmp"
	"context"
	"iter"
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/pdp/internal/usage"
	"github.com/remit-pdp/remit/store"
)

// ListGrants lists grants, oldest first unless asked otherwise.
func (e *Engine) ListGrants(ctx context.Context, req *remitv1.ListGrantsRequest) (*remitv1.ListGrantsResponse, error) {
	scope, err := accessList(ctx, req, tenantOr(req.GetTenant(), req.GetParentId()))
	p, pageErr := newPage(req)
	text, searchErr := newSearch(req.GetSearch())
	if err := cmp.Or(err, pageErr, searchErr); err != nil {
		return nil, err
	}
	response := &remitv1.ListGrantsResponse{}
	if matchesNothing(req.GetSubject(), grant.AgentType) || matchesNothing(req.GetUser(), grant.UserType) {
		return response, nil
	}
	filter := state.GrantFilter{
		Label:        req.GetLabel(),
		ParentID:     req.GetParentId(),
		User:         req.GetUser().GetId(),
		Subject:      req.GetSubject().GetId(),
		Topmost:      req.GetTopmost(),
		IncludeEnded: req.GetIncludeEnded(),
		Direction:    state.Direction(req.GetNewestFirst()),
	}
	if len(scope.Caller.Roles) == 0 {
		filter.User = cmp.Or(filter.User, scope.Caller.User) // They can see only their own, so look at no others.
	}
	grants := list[grant.Chain, *remitv1.Grant]{
		stretch: state.Stretch{Series: state.NewestGrants, Reversed: !req.GetNewestFirst()},
		grants:  filter,
		records: func(snap *state.Snapshot, after string) iter.Seq2[string, grant.Chain] {
			return snap.Grants().List(filter, after)
		},
		selects: func(_ *state.Snapshot, chain grant.Chain) bool {
			if !maySeeGrant(scope.Caller, chain) {
				return false
			}
			leaf := chain.Leaf()
			return text.in(leaf.Id, leaf.Label, leaf.User, leaf.Subject, leaf.ProfileName)
		},
		describe: func(snap *state.Snapshot, chain grant.Chain) *remitv1.Grant {
			return describeGrant(snap, chain, req.GetInForce())
		},
	}
	if text == "" && filter.IsIndexed() && len(scope.Caller.Roles) > 0 {
		grants.countIn = func(tenant *state.Snapshot, most int) int { return tenant.Grants().CountIndexed(filter, most) }
	}
	if req.GetInForce() && filter.Subject != "" && scope.Caller.Has(operator, auditor) {
		grants.finish = func(snap *state.Snapshot, page []*remitv1.Grant) {
			response.SubjectUsage = agentUsage(snap, page, filter.Subject)
		}
	}
	found, err := grants.read(ctx, e, scope, p)
	response.Grants = found.items
	response.NextPageToken = found.nextToken
	response.Count = found.count
	return result(response, err)
}

// matchesNothing reports whether a filter is given that names no entity of the type.
func matchesNothing(filter *remitv1.EntityRef, entityType string) bool {
	return filter != nil && (filter.Type != entityType || filter.Id == "")
}

// agentUsage returns what an agent has spent this month in each tenant of some grants.
func agentUsage(snap *state.Snapshot, grants []*remitv1.Grant, agent string) (rows []*remitv1.UsageRow) {
	var tenants []string
	for _, g := range grants {
		tenants = append(tenants, g.Spec.Tenant)
	}
	slices.Sort(tenants)
	for _, tenant := range slices.Compact(tenants) {
		rows = append(rows, usage.OfAgentThisMonth(snap.In(store.Space(tenant)), agent))
	}
	return rows
}
