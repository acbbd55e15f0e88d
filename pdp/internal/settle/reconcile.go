package settle

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/pdp/internal/submit"
)

// Reconcile settles, on an operator's word, a committed call that has no known outcome.
func Reconcile(w *state.Writer, call *state.Call, request *remitv1.ReconcileRequest, used amount.Costs) (*remitv1.Receipt, error) {
	change := submit.Change{Make: func() error { return reconcile(w, call, request, used) }}
	if call.State == state.Settled {
		change.Done = &submit.Deed{By: call.Enforcer, At: call.EndedAt}
		if call.Reconciled {
			change.Done.By = call.ReconciledBy
		}
		change.Entry = convert.DescribeCall(audit.Entry{Kind: audit.Reconcile}, call.Call)
	}
	return submit.Apply(w, request, change)
}

func reconcile(w *state.Writer, call *state.Call, request *remitv1.ReconcileRequest, used amount.Costs) error {
	outcome := request.Outcome
	switch {
	case !call.WasCommitted():
		return fault.Field(codes.FailedPrecondition, "NOT_COMMITTED", "decision_id", "the call was never committed")
	case isReconciledAs(call, outcome, used):
		return nil
	case call.State == state.Settled:
		return fault.Field(codes.FailedPrecondition, "ALREADY_SETTLED", "decision_id", "the call is already settled as %s", outcomeOf(call))
	case w.Now < call.ActBefore && refunds(call, outcome, used):
		const problem = "the effect may still start until %s, so nothing can be refunded before then"
		err := fault.Field(codes.FailedPrecondition, "MAY_STILL_ACT", "outcome", problem, grant.Clock(call.ActBefore))
		return fault.Until(err, time.UnixMicro(call.ActBefore))
	}
	call.Reconciled = true
	call.ReconciledBy = w.Caller.Who()
	call.EffectRef = cmp.Or(request.EffectRef, call.EffectRef)
	settle(w, call, outcome, used)
	w.Log(convert.DescribeCall(audit.Entry{Kind: audit.Reconcile, Note: request.Note}, call.Call))
	return nil
}

func isReconciledAs(call *state.Call, outcome remitv1.Outcome, used amount.Costs) bool {
	return call.Reconciled && outcomeOf(call) == outcome && slices.Equal(convert.Costs(call.Charged), finalCharge(call, outcome, used))
}

func refunds(call *state.Call, outcome remitv1.Outcome, used amount.Costs) bool {
	cost := convert.Costs(call.Cost)
	return outcome == notAttempted || slices.ContainsFunc(used, func(use amount.Cost) bool {
		expected, _ := cost.Get(use.Unit)
		return use.Amount < expected
	})
}
