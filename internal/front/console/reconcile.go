package console

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/ident"
)

func (v *visit) reconcile() error {
	request, err := v.readReconcileForm()
	if err != nil {
		return err
	}
	call, err := v.findCall(request.DecisionId)
	if err != nil {
		return err
	}
	send := func() error { return v.sendReconcile(request) }
	surprise := surpriseIn(request, call)
	if surprise == "" {
		return send()
	}
	charge := map[string]string{}
	maps.Copy(charge, call.Cost)
	maps.Copy(charge, request.Used)
	return v.confirm(question{
		Title: "Charge " + phrase.Amounts(charge) + "?",
		Text:  surprise + " You cannot correct this afterwards.",
		Yes:   "Charge " + phrase.Amounts(charge),
	}, send)
}

func (v *visit) readReconcileForm() (*remitv1.ReconcileRequest, error) {
	outcome, err := client.ParseEnum[remitv1.Outcome](v.posted("outcome"))
	if err != nil {
		return nil, refusal(http.StatusBadRequest, "Say what happened to the call.")
	}
	request := &remitv1.ReconcileRequest{
		DecisionId: v.posted("about"),
		Outcome:    outcome,
		Used:       map[string]string{},
		EffectRef:  v.posted("effect_ref"),
		Note:       v.posted("note"),
		Submission: v.submission(),
	}
	for field := range v.r.PostForm {
		unit, isAmount := strings.CutPrefix(field, "used.")
		typed := v.posted(field)
		if !isAmount || typed == "" {
			continue
		}
		used, err := amount.Parse(typed)
		if err != nil {
			return nil, refusal(http.StatusBadRequest, "“%s” is not a number that can be charged. Write one such as 4 or 0.25.",
				diag.Shorten(typed, 40))
		}
		request.Used[unit] = used.String()
	}
	return request, nil
}

// findCall is nil if no such call is stored.
func (v *visit) findCall(decisionID string) (*remitv1.CallStatus, error) {
	tenant := ident.TenantOf(decisionID)
	if tenant == "" {
		return nil, nil
	}
	response, err := v.admin.ListCalls(v.ctx, &remitv1.ListCallsRequest{Tenant: tenant, DecisionId: decisionID})
	return last(response.GetCalls()), err
}

// surpriseIn says what a person may not have meant by a reconciliation. It is "" if there is nothing to ask about.
func surpriseIn(request *remitv1.ReconcileRequest, call *remitv1.CallStatus) string {
	if call == nil || call.State == remitv1.CallState_CALL_STATE_SETTLED || request.Outcome == remitv1.Outcome_OUTCOME_NOT_ATTEMPTED {
		return ""
	}
	size := func(text string) amount.Amount {
		parsed, _ := amount.Parse(text) // A unit that is left out is 0.
		return parsed
	}
	for unit, used := range request.Used {
		if size(used) > size(call.Cost[unit]) {
			expected := phrase.Amounts(call.Cost)
			return fmt.Sprintf("That is more than the %s that this call of %s was expected to cost.", expected, call.Tool)
		}
	}
	isLeftOut := func(unit string) bool { return request.Used[unit] == "" && size(call.Cost[unit]) > 0 }
	if request.Outcome == remitv1.Outcome_OUTCOME_FAILED && slices.ContainsFunc(slices.Collect(maps.Keys(call.Cost)), isLeftOut) {
		return "A call that failed is still charged in full, where you give no amount. If it cost nothing, go back and write 0."
	}
	return ""
}

func (v *visit) sendReconcile(request *remitv1.ReconcileRequest) error {
	response, err := v.admin.Reconcile(v.ctx, request)
	if err != nil {
		return err
	}
	outcome := outcomeWord(response.Call.Outcome)
	charged := "Nothing is charged."
	if len(response.Call.Charged) > 0 {
		charged = "It is charged " + phrase.Amounts(response.Call.Charged) + "."
	}
	return v.finish(response.Receipt, "Reconciled as "+outcome+". "+charged, "It stands as "+outcome+". "+charged)
}
