package approvals

import (
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/approval"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/pdp/internal/submit"
)

// A request's version is its digest, which other people's answers leave as it is. So two people can sign side by side, and
// a yes that has come in meanwhile never delays a no.

// SubmitApproval is Approve for a request that may come from a form.
func (v *View) SubmitApproval(w *state.Writer, req *remitv1.ApproveRequest) (*remitv1.Receipt, error) {
	change := v.change(audit.Approved, func() error { return v.Approve(w, req) })
	isOpenOrUsed := approval.IsOpen(v.current) || v.current == remitv1.ApprovalState_APPROVAL_STATE_SPENT
	if v.tier != 0 && req.Digest == v.request.Digest && isOpenOrUsed && !v.AwaitsCaller() {
		change.Done = v.lastVote(func(vote *record.Vote) bool { return v.isCaller(vote.User) })
		if change.Done == nil {
			change.Done = v.lastVote(func(vote *record.Vote) bool { return vote.Tier == v.tier })
		}
	}
	return submit.Apply(w, req, change)
}

// SubmitRejection is Reject for a request that may come from a form.
func (v *View) SubmitRejection(w *state.Writer, req *remitv1.RejectRequest) (*remitv1.Receipt, error) {
	change := v.change(audit.Rejected, func() error { return v.Reject(w, req) })
	if v.involved() {
		change.Done = v.lastVote(func(vote *record.Vote) bool { return !vote.Approved })
	}
	return submit.Apply(w, req, change)
}

// SubmitWithdrawal is WithdrawReuse for a request that may come from a form.
func (v *View) SubmitWithdrawal(w *state.Writer, req *remitv1.WithdrawReuseRequest) (withdrawn bool, _ *remitv1.Receipt, _ error) {
	change := v.change(audit.ReuseWithdrawn, func() (err error) {
		withdrawn, err = v.WithdrawReuse(w, req.Note)
		return err
	})
	if v.mayWithdraw() && len(v.reuses) == 0 {
		last := w.Receipt(v.lastWithdrawal())
		change.Done = &submit.Deed{By: last.GetDoneBy(), At: last.GetDoneAt()}
	}
	receipt, err := submit.Apply(w, req, change)
	return withdrawn, receipt, err
}

// lastWithdrawal names the receipt that says who withdrew the request's reuses, since those are deleted.
func (v *View) lastWithdrawal() string { return "withdrawn " + v.request.Id }

func (v *View) change(kind audit.Kind, apply func() error) submit.Change {
	return submit.Change{Version: v.request.Digest, Entry: convert.ApprovalEntry(kind, v.request.Approval), Make: apply}
}

// lastVote is nil if no vote matches.
func (v *View) lastVote(matches func(*record.Vote) bool) *submit.Deed {
	for _, vote := range slices.Backward(v.request.Votes) {
		if matches(vote) {
			return &submit.Deed{By: vote.User, At: vote.Time}
		}
	}
	return nil
}
