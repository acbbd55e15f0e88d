package approvals

import (
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/approval"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// whatChanged names a change since a request was opened that would have ended its reuse. It is "" if there is none.
func whatChanged(snap *state.Snapshot, request *state.Approval) string {
	if request.ReuseBasis == nil || request.Closed {
		return ""
	}
	if !snap.Approvals().SameCircumstances(request) {
		return "its grant or the bundle has changed since it was asked for"
	}
	if latest := snap.Run(request.RunId).GetLatestSource(); latest != "" && latest != request.ReuseBasis.LatestTaint {
		return "its run has read untrusted content since it was asked for"
	}
	return ""
}

// whySingleUse says why an approval of the request can allow only its own call. It is "" if it can allow later ones.
func (v *View) whySingleUse() string {
	if why := approval.Unreusable(v.request.Rules); why != "" {
		return why
	}
	for _, tier := range v.request.Tiers {
		if v.settings.ReuseTime[tier] == 0 {
			return fmt.Sprintf("the bundle does not set approvals.reuse.t%d", tier)
		}
	}
	if v.request.ReuseBasis == nil {
		return fmt.Sprintf("it taints its run, has over %d resources, or was asked for under another bundle", approval.MaxReusedResources)
	}
	return v.outdated
}

// reuseLimit is nil if an approval can allow no later calls.
func (v *View) reuseLimit(tier uint32) *durationpb.Duration {
	if v.whySingleUse() != "" {
		return nil
	}
	return durationpb.New(v.settings.ReuseTime[tier])
}

// allowLaterCalls stores the terms of the vote that the caller is about to cast.
func (v *View) allowLaterCalls(w *state.Writer, terms *remitv1.ReuseTerms) (*record.Reuse, error) {
	if why := v.whySingleUse(); why != "" {
		return nil, fault.Field(codes.FailedPrecondition, "NOT_REUSABLE", "reuse", "this call can be approved only once, because %s", why)
	}
	duration := terms.Duration.AsDuration()
	if most := v.settings.ReuseTime[v.tier]; duration > most {
		const problem = "the bundle's approvals.reuse.t%d allows at most %s"
		return nil, fault.Field(codes.FailedPrecondition, "REUSE_TOO_LONG", "reuse.duration", problem, v.tier, most)
	}
	reuse := &record.Reuse{ApprovalId: v.request.Id, Tool: v.request.Tool, User: v.user, Tier: v.tier, Until: w.After(duration)}
	if terms.Within != nil {
		reuse.Within = &record.Resource{Type: terms.Within.Type, Id: terms.Within.Id}
		if !slices.ContainsFunc(v.whole.Resources, func(r *record.Resource) bool { return approval.IsWithin(r, reuse.Within) }) {
			return nil, fault.Invalid("reuse.within", "it must be a folder that holds a path of this call, or the start of one of its commands")
		}
	}
	if !w.Approvals().AddReuse(v.request.RunId, reuse) {
		const problem = "%d approvals of this run already allow later calls; withdraw one, or approve this call once"
		return nil, fault.Field(codes.FailedPrecondition, "TOO_MANY_REUSES", "reuse", problem, state.MaxReuses)
	}
	v.request.ReusedUntil = max(v.request.ReusedUntil, reuse.Until)
	return reuse, nil
}

// WithdrawReuse stops the request's votes from allowing later calls, and reports whether any did. The view must be fresh
// from this writer.
func (v *View) WithdrawReuse(w *state.Writer, note string) (bool, error) {
	switch {
	case !v.Visible():
		return false, fault.Unknown("approval_id")
	case !v.mayWithdraw():
		return false, v.notAnApprover()
	case len(v.reuses) == 0:
		return false, nil
	}
	w.Approvals().WithdrawReuses(v.request)
	entry := convert.ApprovalEntry(audit.ReuseWithdrawn, v.request.Approval)
	entry.Note = note
	w.Log(entry)
	w.SaveReceipt(v.lastWithdrawal(), &record.Receipt{DoneBy: v.caller.Who(), DoneAt: w.Now})
	v.Refresh(&w.Snapshot, v.request)
	return true, nil
}

func (v *View) mayWithdraw() bool {
	return v.involved() || v.voted() || v.caller.Has(remitv1.Role_ROLE_OPERATOR)
}
