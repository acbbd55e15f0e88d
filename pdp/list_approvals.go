package pdp

import (
	"cmp"
	"context"
	"iter"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/pdp/internal/approvals"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// A request costs several times what other records do, since the approvers' policies are asked about it.
const (
	maxCountedApprovals      = 250
	maxCountedApprovalVisits = 500
)

// ListApprovals lists the requests that the caller may see: newest first, or the nearest deadline first.
func (e *Engine) ListApprovals(ctx context.Context, req *remitv1.ListApprovalsRequest) (*remitv1.ListApprovalsResponse, error) {
	scope, err := accessList(ctx, req, req.GetTenant())
	p, pageErr := newPage(req)
	text, searchErr := newSearch(req.GetSearch())
	if err := cmp.Or(err, pageErr, searchErr, needRoleOrUser(scope.Caller, operator, auditor)); err != nil {
		return nil, err
	}
	facts := tenantFacts{}
	view := func(snap *state.Snapshot, request *state.Approval) *approvals.View {
		return approvals.NewView(snap, request, facts.entities(snap), &e.options)
	}
	series, records := approvalSeries(req)
	// Other people's requests must not hide one that waits for the caller.
	if req.GetAnswerable() && text == "" {
		p.visits = maxPageVisits
	} else if p.count {
		p.visits = maxCountedApprovalVisits
	}
	found, err := list[*state.Approval, *remitv1.Approval]{
		stretch:  state.Stretch{Series: series},
		maxCount: maxCountedApprovals,
		records:  records,
		selects: func(snap *state.Snapshot, request *state.Approval) bool {
			return fitsApproval(snap, req, text, request) && concernsCaller(snap, req, request, view)
		},
		describe: func(snap *state.Snapshot, request *state.Approval) *remitv1.Approval {
			return view(snap, request).Message()
		},
	}.read(ctx, e, scope, p)
	return result(&remitv1.ListApprovalsResponse{Approvals: found.items, NextPageToken: found.nextToken, Count: found.count}, err)
}

func approvalSeries(req *remitv1.ListApprovalsRequest) (state.Series, state.Records[*state.Approval]) {
	type requests = iter.Seq2[string, *state.Approval]
	switch {
	case req.GetSoonestFirst() && req.GetReusable():
		return state.SoonestReuses, func(snap *state.Snapshot, after string) requests { return snap.Approvals().Reused(after) }
	case req.GetSoonestFirst():
		return state.SoonestPending, func(snap *state.Snapshot, after string) requests { return snap.Approvals().Unanswered(after) }
	}
	return state.NewestApprovals, func(snap *state.Snapshot, after string) requests {
		return snap.Approvals().ListSince(after, req.GetSince().AsTime().UnixMicro())
	}
}

// fitsApproval applies the filters that do not depend on who asks.
func fitsApproval(snap *state.Snapshot, req *remitv1.ListApprovalsRequest, text search, request *state.Approval) bool {
	current, _ := snap.Approvals().State(request)
	pending := current == remitv1.ApprovalState_APPROVAL_STATE_PENDING
	onlyPending := req.GetAnswerable() || req.GetSoonestFirst() && !req.GetReusable()
	switch {
	case onlyPending && !pending, req.GetNotPending() && pending:
		return false
	case req.GetState() != remitv1.ApprovalState_APPROVAL_STATE_UNSPECIFIED && req.State != current:
		return false
	case request.CreatedAt < req.GetSince().AsTime().UnixMicro():
		return false
	case req.GetReusable() && len(snap.Approvals().Reuses(request)) == 0:
		return false
	}
	return text.in(request.Id, request.GrantId, request.RunId, request.User, request.Tool, request.Title) ||
		text.in(request.Agents...) || text.inResources(request.Resources)
}

// concernsCaller asks the approvers' policies only where their answer matters.
func concernsCaller(
	snap *state.Snapshot, req *remitv1.ListApprovalsRequest, request *state.Approval,
	newView func(*state.Snapshot, *state.Approval) *approvals.View,
) bool {
	seesIt := snap.Caller.Has(operator, auditor) || isUser(snap.Caller, request.User)
	if seesIt && !req.GetAnswerable() && !req.GetNotAnswerable() {
		return true
	}
	view := newView(snap, request)
	if view.AwaitsCaller() {
		return !req.GetNotAnswerable()
	}
	return view.Visible() && !req.GetAnswerable()
}
