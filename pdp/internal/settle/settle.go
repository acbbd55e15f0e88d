// Package settle ends calls: by a Report, a Release or a Reconcile, or because their time has run out. No revocation,
// halt or expiry refuses any of these. Its errors are API errors.
package settle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/rule/approval"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/ledger"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

const (
	notAttempted = remitv1.Outcome_OUTCOME_NOT_ATTEMPTED
	unknown      = remitv1.Outcome_OUTCOME_UNKNOWN
)

func outcomeOf(call *state.Call) remitv1.Outcome { return remitv1.Outcome(call.Outcome) }

// Overdue ends a hold that has run out, or notes that a committed call was not reported in time.
func Overdue(w *state.Writer, call *state.Call) {
	if call.State == state.Reserved {
		giveUp(w, call, audit.Expire)
		return
	}
	markUnknown(w, call)
	w.Log(convert.DescribeCall(audit.Entry{Kind: audit.Unknown}, call.Call))
}

// settle gives a committed call its outcome. It runs a second time if a Report overrules a Reconcile.
func settle(w *state.Writer, call *state.Call, outcome remitv1.Outcome, used amount.Costs) {
	attempted := outcome != notAttempted
	hadEffect := call.State == state.Settled && outcomeOf(call) != notAttempted
	if call.State != state.Settled && call.Taints {
		w.AddTaint(state.TaintChange{RunID: call.RunId, Unreported: -1})
	}
	tallies := ledger.New(&w.Snapshot)
	tallies.Correct(call, finalCharge(call, outcome, used), attempted)
	call.Outcome = int32(outcome)
	call.End(state.Settled, w.Now)
	w.Apply(&state.Changes{Tallies: tallies.Changed(), Call: call})
	notifyOverage(w, call)
	for _, warning := range tallies.Warnings() {
		w.Notify(warning.Notice(call.Call))
	}
	if attempted && !hadEffect && slices.Contains(call.Tiers, approval.Notice) {
		notifyEffect(w, call)
	}
}

// finalCharge is what was used, and the whole cost of each unit that was left out.
func finalCharge(call *state.Call, outcome remitv1.Outcome, used amount.Costs) amount.Costs {
	if outcome == notAttempted {
		return nil
	}
	charge := slices.Clone(used)
	for _, cost := range convert.Costs(call.Cost) {
		if _, reported := used.Get(cost.Unit); !reported {
			charge = append(charge, cost)
		}
	}
	slices.SortFunc(charge, func(a, b amount.Cost) int { return cmp.Compare(a.Unit, b.Unit) })
	return charge
}

// markUnknown leaves the call charged until a Report or a Reconcile settles it.
func markUnknown(w *state.Writer, call *state.Call) {
	if call.State != state.Unknown {
		message := "The outcome of a call of " + call.Tool + " is unknown. It stays charged until it is reconciled."
		w.Notify(state.Notice{Notice: convert.CallNotice(call.Call, remitv1.NoticeKind_NOTICE_KIND_UNKNOWN, message)})
	}
	call.State = state.Unknown
	call.DueAt = 0
	w.Calls().Save(call)
}

func notifyOverage(w *state.Writer, call *state.Call) {
	var over []string
	cost := convert.Costs(call.Cost)
	for _, charged := range convert.Costs(call.Charged) {
		if expected, _ := cost.Get(charged.Unit); charged.Amount > expected {
			over = append(over, fmt.Sprintf("%s %s where %s was expected", charged.Amount, charged.Unit, expected))
		}
	}
	if len(over) > 0 {
		message := "A call of " + call.Tool + " used " + strings.Join(over, ", and ") + "."
		w.Notify(state.Notice{Notice: convert.CallNotice(call.Call, remitv1.NoticeKind_NOTICE_KIND_OVERAGE, message)})
	}
}

// notifyEffect tells the user of a T1 call, and how to undo it.
func notifyEffect(w *state.Writer, call *state.Call) {
	ending := "."
	if outcomeOf(call) == remitv1.Outcome_OUTCOME_FAILED {
		ending = ", which failed."
	}
	message := fmt.Sprintf("The agent %q called %s%s", convert.Last(call.Agents), call.Tool, ending)
	notice := convert.CallNotice(call.Call, remitv1.NoticeKind_NOTICE_KIND_CALL, message)
	if call.Undo != "" {
		notice.Undo = contract.FillUndo(call.Undo, call.EffectRef)
		notice.UndoBefore = convert.Timestamp(w.After(w.Bundle.Settings.TierTime[approval.Notice]))
	}
	w.Notify(state.Notice{Notice: notice})
}
