package pdp

import (
	"cmp"
	"context"
	"encoding/json"

	"google.golang.org/grpc/codes"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/internal/value/receipt"
	"github.com/remit-pdp/remit/pdp/internal/decide"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// Reserve decides again and holds the call's cost on every budget and limit, or on none. Reserving
// again extends the hold.
func (e *Engine) Reserve(ctx context.Context, req *remitv1.ReserveRequest) (*remitv1.ReserveResponse, error) {
	job, err := e.accessPresented(ctx, decide.Presented{DecisionID: req.GetDecisionId()}, req.GetCall())
	if err := cmp.Or(checkTTL(req.GetTtl()), err); err != nil {
		return nil, err
	}
	job.conclude = func(authority *decide.Authority, snap *state.Snapshot) *decide.Decision {
		return authority.Reserve(snap, req.GetTtl().AsDuration())
	}
	decision, err := e.decide(ctx, job)
	if err != nil {
		return nil, err
	}
	answer, err := e.answer(ctx, job.scope, decision)
	return result(&remitv1.ReserveResponse{Decision: answer}, err)
}

// Commit is the last check before the effect. An allow is single use, and durable before it is returned.
// After an Unavailable it may have been applied: retry with the same attempt ID.
func (e *Engine) Commit(ctx context.Context, req *remitv1.CommitRequest) (*remitv1.CommitResponse, error) {
	job, err := e.accessPresented(ctx, decide.Presented{DecisionID: req.GetDecisionId(), AttemptID: req.GetAttemptId()}, req.GetCall())
	err = cmp.Or(
		required("attempt_id", req.GetAttemptId(), maxAttemptBytes),
		bounded("receipt_audience", req.GetReceiptAudience(), maxAudienceBytes),
		err,
	)
	if err != nil {
		return nil, err
	}
	job.conclude = (*decide.Authority).Commit
	decision, err := e.decide(ctx, job)
	if err != nil {
		return nil, err
	}
	response := &remitv1.CommitResponse{}
	if decision.Allowed() && req.OmitDefaults {
		response.ToolArgumentsJson = decision.ArgumentsToSend(ctx, req.KeepDefaults)
	}
	if decision.Allowed() && req.InsertDerived {
		response.ToolArgumentsJson, err = decision.WithDerived(response.ToolArgumentsJson)
		if err != nil {
			const problem = "the call is committed but a derived value has no place in it, so report NOT_ATTEMPTED: %v"
			return nil, fault.Field(codes.FailedPrecondition, "NO_PLACE_FOR_DERIVED", "insert_derived", problem, err)
		}
	}
	if decision.Allowed() && req.ReceiptAudience != "" {
		response.Receipt, response.ReceiptArgumentsJson, err = decision.Receipt(req.ReceiptAudience, response.ToolArgumentsJson)
		if err != nil {
			const problem = "the call is committed but can have no receipt, so report NOT_ATTEMPTED: %v"
			return nil, fault.Field(codes.FailedPrecondition, "NO_RECEIPT", "receipt_audience", problem, err)
		}
	}
	response.Decision, err = e.answer(ctx, job.scope, decision)
	return result(response, err)
}

// accessPresented is an enforcer's access to the tenant of a decision ID. The scope has none if the credential does not
// cover it, and then the ID is refused.
func (e *Engine) accessPresented(ctx context.Context, presented decide.Presented, call *remitv1.Call) (deciding, error) {
	scope, err := access(ctx, enforcer)
	if err != nil {
		return deciding{}, err
	}
	scope.Tenant = coveredTenant(scope.Caller, ident.Decision, presented.DecisionID)
	id, _ := ident.Parse(ident.Decision, presented.DecisionID)
	request, err := e.newRequest(call)
	job := deciding{scope: scope, request: request, presented: id, check: presented.CheckAuthority}
	return job, cmp.Or(required("decision_id", presented.DecisionID, maxNameBytes), err)
}

// ReceiptKeys returns the public keys of receipts as a JWK Set. It needs no credential.
func (e *Engine) ReceiptKeys(ctx context.Context) (keys json.RawMessage, err error) {
	err = e.state.View(ctx, state.Scope{}, func(snap *state.Snapshot) (err error) {
		keys, err = json.Marshal(receipt.KeySet(snap.System.Keyring.SigningKeys(receipt.KeyPurpose)))
		return err
	})
	return keys, err
}
