package pdp

import (
	"cmp"
	"context"

	"google.golang.org/grpc/codes"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/source"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/approvals"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// maxWithinBytes bounds what a reused approval adds to the record that each decision of its run reads.
const maxWithinBytes = 1024

// GetApproval returns one request, with who may answer it and who is still needed.
func (e *Engine) GetApproval(ctx context.Context, req *remitv1.GetApprovalRequest) (*remitv1.GetApprovalResponse, error) {
	scope, err := accessID(ctx, "approval_id", ident.Approval, req.GetApprovalId())
	if err != nil {
		return nil, err
	}
	response := &remitv1.GetApprovalResponse{}
	facts := &source.Facts{}
	return result(response, e.state.View(ctx, scope, func(snap *state.Snapshot) error {
		request := snap.Approvals().Get(req.ApprovalId)
		if request == nil {
			return fault.Unknown("approval_id")
		}
		entities := snap.Entities().Source(facts)
		view := approvals.NewView(snap, request, entities, &e.options)
		if !view.Visible() && !scope.Caller.Has(enforcer) {
			return fault.Unknown("approval_id")
		}
		response.Approval = view.Message()
		switch {
		case req.SkipNeeded:
		case view.Visible():
			response.Approval.Needed = approvals.WhoMayAnswer(snap, request, entities)
		default:
			response.Approval.Needed = approvals.Needed(snap, request)
		}
		return nil
	}))
}

// Approve records one person's yes to the call that they were shown. Saying it twice counts once.
func (e *Engine) Approve(ctx context.Context, req *remitv1.ApproveRequest) (*remitv1.ApproveResponse, error) {
	scope, err := accessInPerson(ctx, req.GetApprovalId())
	if err := cmp.Or(err, checkSubmitted(req), checkReuse(req.GetReuse())); err != nil {
		return nil, err
	}
	response := &remitv1.ApproveResponse{}
	response.Approval, err = e.changeRequest(ctx, scope, req.ApprovalId, func(w *state.Writer, view *approvals.View) (err error) {
		response.Receipt, err = view.SubmitApproval(w, req)
		return err
	})
	return result(response, err)
}

// Reject refuses the call, also one that was approved and has not been made. The same call stays
// refused for the time of its tier, and no earlier approval of its run allows later calls any more.
func (e *Engine) Reject(ctx context.Context, req *remitv1.RejectRequest) (*remitv1.RejectResponse, error) {
	scope, err := accessInPerson(ctx, req.GetApprovalId())
	if err := cmp.Or(err, checkSubmitted(req), bounded("tell", req.GetTell(), maxNoteBytes)); err != nil {
		return nil, err
	}
	response := &remitv1.RejectResponse{}
	response.Approval, err = e.changeRequest(ctx, scope, req.ApprovalId, func(w *state.Writer, view *approvals.View) (err error) {
		response.Receipt, err = view.SubmitRejection(w, req)
		return err
	})
	return result(response, err)
}

// AnswerInClient records what the user answered in the prompt of the enforcement point's client.
func (e *Engine) AnswerInClient(ctx context.Context, req *remitv1.AnswerInClientRequest) (*remitv1.AnswerInClientResponse, error) {
	scope, err := accessID(ctx, "approval_id", ident.Approval, req.GetApprovalId(), enforcer)
	if err := cmp.Or(err, checkReuse(req.GetReuse()), bounded("tell", req.GetTell(), maxNoteBytes)); err != nil {
		return nil, err
	}
	answered, err := e.changeRequest(ctx, scope, req.ApprovalId, func(w *state.Writer, view *approvals.View) error {
		return view.AnswerInClient(w, req)
	})
	return result(&remitv1.AnswerInClientResponse{Approval: answered}, err)
}

// WithdrawReuse stops an approval from allowing later calls. Its own call can still be made, unless it is rejected.
func (e *Engine) WithdrawReuse(ctx context.Context, req *remitv1.WithdrawReuseRequest) (*remitv1.WithdrawReuseResponse, error) {
	scope, err := accessID(ctx, "approval_id", ident.Approval, req.GetApprovalId())
	if err := cmp.Or(needRoleOrUser(scope.Caller, operator), err, checkSubmitted(req)); err != nil {
		return nil, err
	}
	response := &remitv1.WithdrawReuseResponse{}
	response.Approval, err = e.changeRequest(ctx, scope, req.ApprovalId, func(w *state.Writer, view *approvals.View) (err error) {
		response.Withdrawn, response.Receipt, err = view.SubmitWithdrawal(w, req)
		return err
	})
	return result(response, err)
}

func checkReuse(terms *remitv1.ReuseTerms) error {
	if terms != nil && (!terms.Duration.IsValid() || terms.Duration.AsDuration() <= 0) {
		return fault.Invalid("reuse.duration", "it must be a time of more than zero")
	}
	return bounded("reuse.within", terms.GetWithin().GetType()+terms.GetWithin().GetId(), maxWithinBytes)
}

// accessInPerson is access to a request's tenant for a credential with which a person may answer.
func accessInPerson(ctx context.Context, approvalID string) (state.Scope, error) {
	scope, err := accessID(ctx, "approval_id", ident.Approval, approvalID)
	switch {
	case err != nil:
		return scope, err
	case scope.Caller.User == "":
		const problem = "only a credential that stands for a user can answer, and %q stands for none"
		return scope, fault.New(codes.PermissionDenied, "NOT_A_USER", problem, scope.Caller.Name)
	case scope.Caller.HeldBy != "":
		return scope, scope.Caller.NotInPerson("answer a request")
	}
	return scope, nil
}

// changeRequest asks the approvers' policies about the caller on a snapshot, and then runs change in the writer.
func (e *Engine) changeRequest(
	ctx context.Context, scope state.Scope, approvalID string, change func(*state.Writer, *approvals.View) error,
) (*remitv1.Approval, error) {
	var view *approvals.View
	facts := &source.Facts{}
	err := e.state.ViewThenUpdate(ctx, scope, func(snap *state.Snapshot) (state.Write, error) {
		request := snap.Approvals().Get(approvalID)
		if request == nil {
			return nil, fault.Unknown("approval_id")
		}
		entities := snap.Entities().Source(facts)
		view = approvals.NewView(snap, request, entities, &e.options)
		reads := entities.Reads()
		digest := snap.Bundle.Digest
		return func(w *state.Writer) error {
			request := w.Approvals().Get(approvalID)
			if request == nil || w.Bundle.Digest != digest || !w.Entities().Unchanged(reads) {
				return state.ErrChanged
			}
			view.Refresh(&w.Snapshot, request)
			return change(w, view)
		}, nil
	})
	if err != nil {
		return nil, err
	}
	return view.Message(), nil
}
