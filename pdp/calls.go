package pdp

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/decide"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// GetCall returns a call's state and result to the same agent acting for the same user, if it would
// be authorized for that call now. Anything else is NotFound.
func (e *Engine) GetCall(ctx context.Context, req *remitv1.GetCallRequest) (*remitv1.GetCallResponse, error) {
	scope, asker, err := e.accessAsker(ctx, req)
	if err != nil {
		return nil, err
	}
	if (req.DecisionId == "") == (req.IdempotencyKey == "") {
		return nil, fault.Invalid("decision_id", "give exactly one of decision_id and idempotency_key")
	}
	check := func(ctx context.Context, snap *state.Snapshot, asker *decide.Request) *decide.Authority {
		return decide.CheckAsker(ctx, snap, asker, req.DecisionId, req.IdempotencyKey)
	}
	decision, err := e.decide(ctx, deciding{scope: scope, request: asker, check: check, conclude: (*decide.Authority).HandBack})
	if err != nil {
		return nil, err
	}
	if decision.Earlier == nil {
		return nil, fault.NotFound("", "there is no such call that this agent may see")
	}
	response := &remitv1.GetCallResponse{Call: decision.EarlierStatus()}
	return result(response, e.addResult(ctx, scope, response.Call, decision.Earlier))
}

// addResources gives a call's status all of its resources, if they are too many for its record.
func (e *Engine) addResources(ctx context.Context, scope state.Scope, status *remitv1.CallStatus, call *state.Call) error {
	if call.Apart.GetResources() == nil {
		return nil
	}
	return e.state.View(ctx, scope, func(snap *state.Snapshot) error {
		status.Resources = convert.Resources(snap.Calls().Resources(call))
		return nil
	})
}

// addResult is addResources that also gives the status the call's result.
func (e *Engine) addResult(ctx context.Context, scope state.Scope, status *remitv1.CallStatus, call *state.Call) error {
	status.ResultJson = call.Result
	if call.Apart == nil {
		return nil
	}
	return e.state.View(ctx, scope, func(snap *state.Snapshot) error {
		if now := snap.Calls().Get(call.DecisionId); now == nil || !proto.Equal(now.Apart, call.Apart) {
			return fault.New(codes.Unavailable, "CALL_CHANGED", "the call was reported again while its result was being read; ask again")
		}
		status.Resources = convert.Resources(snap.Calls().Resources(call))
		status.ResultJson = snap.Calls().Result(call)
		return nil
	})
}
