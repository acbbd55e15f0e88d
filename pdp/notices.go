package pdp

import (
	"cmp"
	"context"
	"iter"
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// ListNotices lists notices, newest first. Without a role, a user sees their own T1 calls.
func (e *Engine) ListNotices(ctx context.Context, req *remitv1.ListNoticesRequest) (*remitv1.ListNoticesResponse, error) {
	scope, err := accessList(ctx, req, req.GetTenant())
	p, pageErr := newPage(req)
	if _, ok := ident.Parse(ident.Notice, string(ident.Notice)+"__"+p.after); p.after != "" && (!ok || len(p.after) != ident.SerialChars) {
		pageErr = badPageToken()
	}
	text, searchErr := newSearch(req.GetSearch())
	if err := cmp.Or(err, pageErr, searchErr, needRoleOrUser(scope.Caller, operator, auditor)); err != nil {
		return nil, err
	}
	notices := list[*remitv1.Notice, *remitv1.Notice]{
		stretch: state.Stretch{Series: state.NewestNotices},
		records: (*state.Snapshot).Notices,
		selects: func(_ *state.Snapshot, notice *remitv1.Notice) bool {
			ofKind := req.GetKind() == remitv1.NoticeKind_NOTICE_KIND_UNSPECIFIED || req.Kind == notice.Kind
			return ofKind && maySeeNotice(scope.Caller, notice) && text.inNotice(notice)
		},
		describe: func(_ *state.Snapshot, notice *remitv1.Notice) *remitv1.Notice { return notice },
	}
	if id, whole := ident.Parse(ident.Notice, req.GetSearch()); whole && id.Tenant != "" && id.Tenant == string(scope.Tenant) {
		// A whole ID is looked up, so that the notice's age does not matter.
		notices.records = func(snap *state.Snapshot, _ string) iter.Seq2[string, *remitv1.Notice] {
			return one(snap.Notice(req.Search))
		}
	}
	found, err := notices.read(ctx, e, scope, p)
	return result(&remitv1.ListNoticesResponse{Notices: found.items, NextPageToken: found.nextToken, Count: found.count}, err)
}

func (s search) inNotice(notice *remitv1.Notice) bool {
	return s.in(notice.Id, notice.DecisionId, notice.RunId, notice.Delegator.GetId(), notice.Agent.GetId(), notice.Tool) ||
		slices.ContainsFunc(notice.Resources, func(resource *remitv1.Resource) bool { return s.in(resource.Id, resource.Text) })
}

func maySeeNotice(caller *auth.Caller, notice *remitv1.Notice) bool {
	isOwnCall := notice.Kind == remitv1.NoticeKind_NOTICE_KIND_CALL && isUser(caller, notice.Delegator.GetId())
	return isOwnCall || caller.Has(operator, auditor)
}
