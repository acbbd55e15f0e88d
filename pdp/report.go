package pdp

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/settle"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// Report records what became of a call. No revocation, halt or expiry refuses it, and repeating it
// changes nothing.
func (e *Engine) Report(ctx context.Context, req *remitv1.ReportRequest) (*remitv1.ReportResponse, error) {
	scope, err := accessID(ctx, "decision_id", ident.Decision, req.GetDecisionId(), enforcer)
	if err != nil {
		return nil, err
	}
	report, err := e.readReport(ctx, scope, req)
	if err != nil {
		return nil, err
	}
	status, err := e.changeCall(ctx, scope, report.Record)
	return result(&remitv1.ReportResponse{Call: status}, err)
}

// Release ends a decision that is not committed and gives its hold back. Releasing again changes nothing.
func (e *Engine) Release(ctx context.Context, req *remitv1.ReleaseRequest) (*remitv1.ReleaseResponse, error) {
	scope, err := accessID(ctx, "decision_id", ident.Decision, req.GetDecisionId(), enforcer)
	if err != nil {
		return nil, err
	}
	err = e.state.Update(ctx, scope, func(w *state.Writer) error { return settle.Release(w, req.DecisionId) })
	return result(&remitv1.ReleaseResponse{}, err)
}

// Reconcile settles a committed call that has no known outcome. A later Report overrules it.
func (e *Engine) Reconcile(ctx context.Context, req *remitv1.ReconcileRequest) (*remitv1.ReconcileResponse, error) {
	scope, err := accessID(ctx, "decision_id", ident.Decision, req.GetDecisionId(), operator)
	if err != nil {
		return nil, err
	}
	if req.Outcome == remitv1.Outcome_OUTCOME_UNKNOWN {
		return nil, fault.Invalid("outcome", "it must be SUCCEEDED, FAILED or NOT_ATTEMPTED")
	}
	used, err := readUse(req.Outcome, req.Used)
	if err := cmp.Or(err, bounded("effect_ref", req.EffectRef, maxEffectRefBytes), checkSubmitted(req)); err != nil {
		return nil, err
	}
	scope.Timed = true // Nothing may be refunded before the time to act has passed.
	response := &remitv1.ReconcileResponse{}
	response.Call, err = e.changeCall(ctx, scope, func(w *state.Writer) (call *state.Call, err error) {
		call = w.Calls().Get(req.DecisionId)
		if call == nil {
			return nil, fault.Unknown("decision_id")
		}
		response.Receipt, err = settle.Reconcile(w, call, req, used)
		return call, err
	})
	return result(response, err)
}

// changeCall runs change in the writer, and describes the call that it returns.
func (e *Engine) changeCall(
	ctx context.Context, scope state.Scope, change func(*state.Writer) (*state.Call, error),
) (*remitv1.CallStatus, error) {
	var call *state.Call
	var now int64
	err := e.state.Update(ctx, scope, func(w *state.Writer) (err error) {
		now = w.Now
		call, err = change(w)
		return err
	})
	if err != nil {
		return nil, err
	}
	status := convert.CallStatus(string(scope.Tenant), call.Call, call.StateAt(now))
	return status, e.addResources(ctx, scope, status, call)
}

func (e *Engine) readReport(ctx context.Context, scope state.Scope, req *remitv1.ReportRequest) (*settle.Report, error) {
	endTurn, err := e.turns.take(ctx, scope.Tenant, proto.Size(req))
	if err != nil {
		return nil, err
	}
	defer endTurn()
	used, err := readUse(req.Outcome, req.Used)
	if err := cmp.Or(err, checkReport(req)); err != nil {
		return nil, err
	}
	report, err := settle.NewReport(req, used)
	return report, fault.Status(err)
}

func readUse(outcome remitv1.Outcome, amounts map[string]string) (amount.Costs, error) {
	if _, known := remitv1.Outcome_name[int32(outcome)]; !known || outcome == remitv1.Outcome_OUTCOME_UNSPECIFIED {
		return nil, fault.Invalid("outcome", "it must be SUCCEEDED, FAILED, NOT_ATTEMPTED or UNKNOWN")
	}
	used, err := amount.ParseCosts(amounts)
	if err != nil {
		return nil, fault.Invalid("used", "%v", err)
	}
	if len(used) > 0 && outcome != remitv1.Outcome_OUTCOME_SUCCEEDED && outcome != remitv1.Outcome_OUTCOME_FAILED {
		return nil, fault.Invalid("used", "amounts go only with SUCCEEDED and FAILED")
	}
	return used, nil
}

func checkReport(req *remitv1.ReportRequest) error {
	if len(req.ChangedResources) > maxListed {
		return fault.Invalid("changed_resources", "it has more than %d members", maxListed)
	}
	err := cmp.Or(
		required("attempt_id", req.AttemptId, maxAttemptBytes),
		bounded("effect_ref", req.EffectRef, maxEffectRefBytes),
		bounded("error_code", req.ErrorCode, maxErrorCodeBytes),
		bounded("result_json", req.ResultJson, maxResultBytes),
	)
	if err != nil || req.ResultJson == "" {
		return err
	}
	if _, err := canon.Parse(req.ResultJson); err != nil {
		return fault.Invalid("result_json", "%v", err)
	}
	return nil
}
