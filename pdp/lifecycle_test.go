package pdp

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/pdp/internal/convert"
)

func (r *rig) release(id string) error {
	return errOf(r.Release(r.pep, &remitv1.ReleaseRequest{DecisionId: id}))
}

func (r *rig) reconcile(id string, outcome remitv1.Outcome) error {
	return errOf(r.Reconcile(r.admin, &remitv1.ReconcileRequest{DecisionId: id, Outcome: outcome}))
}

func TestTwoChildrenCannotReserveTheSameRemainder(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		parent := r.issue(&spec{MaxHops: 1})
		var calls [2]*remitv1.Call
		var children [2]*remitv1.Grant
		var ids [2]string
		for i := range calls {
			children[i] = r.issue(&spec{ParentId: parent.Id, Budgets: usd("100")})
			calls[i] = refund(children[i], 60)
			ids[i] = r.allowed(calls[i])
		}
		answers := together(2, func(i int) *remitv1.Decision { return r.reserve(ids[i], calls[i], time.Minute) })
		r.equal(answers, map[string]int{"allow": 1, "budget_exceeded": 1})
		r.equal(r.balance(parent), "60/0")
		r.equal(r.balance(children[0]) != r.balance(children[1]), true)
		short := r.runs(calls[0], "budget_exceeded").Shortfall
		wait := short.RetryAt.AsTime().UnixMicro() - r.clock.Load()
		r.equal([]any{short.GrantId, short.Remaining, wait}, []any{parent.Id, "40", time.Minute.Microseconds()})
	})
}

func TestUnitsAreHeldTogetherOrNotAtAll(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{Budgets: map[string]string{"tokens": "50", "usd": "1"}})
		c := call(g, "llm", "")
		r.runs(c, "invalid_arguments")
		c.ExtraCost = map[string]string{"tokens": "10", "eur": "1"}
		r.runs(c, "no_budget")
		c.ExtraCost = map[string]string{"tokens": "10", "usd": "0.6"}
		first, second := r.allowed(c), r.allowed(c)
		r.is(r.reserve(first, c, time.Minute), "allow")
		r.is(r.reserve(second, c, time.Minute), "budget_exceeded")
		r.equal(r.balance(g), "10/0")
	})
}

func TestBadAmountsAreRefusedWithoutARefund(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{})
		first, second := r.committed(refund(g, 10)), r.committed(refund(g, 0))
		for _, bad := range []string{"-5", "NaN", "1e9999999"} {
			r.runs(refund(g, bad), "invalid_arguments")
			c := call(g, "calc", "")
			c.ExtraCost = usd(bad)
			r.fails(errOf(r.Authorize(r.pep, &remitv1.AuthorizeRequest{Call: c})), codes.InvalidArgument, "extra_cost")
			r.fails(r.report(first, succeeded, usd(bad)), codes.InvalidArgument, "used")
		}
		largest := refund(g, amount.Max)
		largest.ExtraCost = usd(amount.Max.String())
		r.runs(largest, "invalid_arguments")
		r.equal(r.balance(g), "0/10")
		r.ok(r.report(first, succeeded, usd(amount.Max.String())))
		r.fails(r.report(second, succeeded, usd(amount.Max.String())), codes.InvalidArgument, "used")
		r.equal(r.balance(g), "0/"+amount.Max.String())
		r.runs(refund(g, 1), "budget_exceeded")
		r.equal(len(r.notices(remitv1.NoticeKind_NOTICE_KIND_OVERAGE)), 1)
	})
}

func TestRepeatsHoldChargeAndIssueOnce(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		issue := &remitv1.IssueGrantRequest{Spec: filled(&spec{}), RequestId: "once"}
		g := must(r.IssueGrant(r.admin, issue)).Grant
		r.equal(must(r.IssueGrant(r.admin, issue)).Grant.Id, g.Id)
		issue.Spec.Label = "other"
		r.fails(errOf(r.IssueGrant(r.admin, issue)), codes.AlreadyExists, "request_id")
		c := refund(g, 60)
		id := r.allowed(c)
		for range 2 {
			r.is(r.reserve(id, c, time.Minute), "allow")
			r.equal(r.balance(g), "60/0")
		}
		for i := range 2 {
			r.equal(r.is(r.commit(id, c, "a"), "allow").Replayed, i == 1)
			r.equal(r.balance(g), "0/60")
		}
		for range 2 {
			r.ok(r.report(id, succeeded, usd("45")))
			r.equal(r.balance(g), "0/45")
		}
		r.is(r.commit(id, c, "a"), "decision_ended")
		r.fails(r.report(id, notAttempted, nil), codes.FailedPrecondition, "already reported")
		r.equal(len(r.entries("acme", audit.Report)), 1)
	})
}

func TestReplayAllowsOnlyWhileTheAuthorityStands(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{})
		c := refund(g, 1)
		old := r.committed(c)
		r.advance(30 * time.Second)
		r.is(r.commit(old, c, "a"), "decision_expired")
		fresh := r.committed(c)
		r.revoke(g)
		r.is(r.commit(fresh, c, "a"), "grant_revoked")
		r.equal(r.balance(g), "0/2")
		r.ok(r.report(fresh, notAttempted, nil))
		r.equal(r.balance(g), "0/1")
	})
}

func TestDeadlinesHoldWithTheSweeperStopped(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{})
		c := refund(g, 40)
		slow, plain, held := r.committed(c), r.allowed(c), r.allowed(c)
		r.is(r.reserve(held, c, time.Minute), "allow")
		r.advance(time.Minute)
		r.equal(r.balance(g), "0/40")
		r.runs(refund(g, 60), "allow")
		r.is(r.commit(plain, c, "a"), "decision_expired")
		r.is(r.commit(held, c, "a"), "decision_expired")
		r.advance(20 * 24 * time.Hour)
		r.sweepNow()
		r.equal(r.calls(remitv1.CallState_CALL_STATE_UNKNOWN)[0].DecisionId, slow)
		r.equal(r.balance(g), "0/100")
		r.ok(r.report(slow, succeeded, usd("35")))
		r.equal(r.balance(g), "0/95")
	})
}

func TestSecondWorkerCannotUndoACommit(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{})
		c := keyed(refund(g, 10), "k")
		id := r.committed(c)
		r.is(r.commit(id, c, "b"), "already_committed")
		r.is(r.reserve(id, c, time.Minute), "already_committed")
		r.fails(r.release(id), codes.FailedPrecondition, "committed")
		otherAttempt := &remitv1.ReportRequest{DecisionId: id, AttemptId: "b", Outcome: notAttempted}
		r.fails(errOf(r.Report(r.pep, otherAttempt)), codes.FailedPrecondition, "attempt_id")
		sameAttempt := &remitv1.ReportRequest{DecisionId: id, AttemptId: "a", Outcome: notAttempted}
		r.fails(errOf(r.Report(r.as("other", "", enforcer), sameAttempt)), codes.NotFound, "decision_id")
		r.equal(r.balance(g), "0/10")
		r.runs(c, "duplicate")
		r.runs(keyed(refund(g, 11), "k"), "idempotency_mismatch")
		r.ok(r.report(id, notAttempted, nil))
		r.equal(r.balance(g), "0/0")
		r.runs(c, "allow")
	})
}

func TestOneDecisionAndOneKeyGiveOneEffect(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{})
		c := keyed(refund(g, 10), "k")
		ids := []string{r.allowed(c), r.allowed(c), r.allowed(c)}
		r.equal(together(12, func(i int) *remitv1.Decision { return r.commit(ids[i%3], c, fmt.Sprint(i)) }),
			map[string]int{"allow": 1, "already_committed": 3, "duplicate": 2, "decision_ended": 6})
		r.equal(r.balance(g), "0/10")
	})
}

func TestEndedDecisionCannotCommitLater(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{})
		c := refund(g, 10)
		released, abandoned, foreign := r.allowed(c), r.allowed(c), r.allowed(c)
		r.is(r.reserve(released, c, time.Minute), "allow")
		r.ok(r.release(released))
		r.ok(r.release(released))
		r.fails(r.report(abandoned, succeeded, nil), codes.FailedPrecondition, "NOT_ATTEMPTED")
		r.ok(r.report(abandoned, notAttempted, nil))
		r.is(r.commit(released, c, "a"), "decision_ended")
		r.is(r.commit(abandoned, c, "a"), "decision_ended")
		r.is(r.commit(r.authorize(refund(g, 101)).Id, refund(g, 101), "a"), "decision_invalid")
		otherEnforcer := r.as("other", "", enforcer)
		r.is(must(r.Commit(otherEnforcer, &remitv1.CommitRequest{DecisionId: foreign, Call: c, AttemptId: "a"})).Decision, "decision_invalid")
		r.equal(r.balance(g), "0/0")
		r.restart()
		r.is(r.commit(foreign, c, "a"), "allow")
	})
}

func TestHoldLastsADayAtMost(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		c := refund(r.issue(&spec{}), 10)
		id, first := r.allowed(c), time.UnixMicro(r.clock.Load())
		r.is(r.reserve(id, c, 20*time.Hour), "allow")
		r.advance(19 * time.Hour)
		r.equal(r.reserve(id, c, 20*time.Hour).ExpiresAt.AsTime().Sub(first), 24*time.Hour)
	})
}

func TestReconcileRefundsOnlyAfterActBeforeAndAReportOverrulesIt(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{})
		c := keyed(refund(g, 10), "k")
		id := r.committed(c)
		r.ok(r.report(id, remitv1.Outcome_OUTCOME_UNKNOWN, nil))
		r.equal(len(r.notices(remitv1.NoticeKind_NOTICE_KIND_UNKNOWN)), 1)
		r.fails(r.reconcile(id, notAttempted), codes.FailedPrecondition, "may still start")
		r.advance(30 * time.Second)
		r.ok(r.reconcile(id, notAttempted))
		r.ok(r.reconcile(id, notAttempted))
		r.equal(r.balance(g), "0/0")
		r.equal(len(r.calls(remitv1.CallState_CALL_STATE_UNKNOWN)), 0)
		r.advance(48 * time.Hour)
		r.sweepNow()
		r.ok(r.report(id, succeeded, nil))
		r.equal(r.balance(g), "0/10")
		r.runs(c, "duplicate")
		r.advance(24*time.Hour - time.Hour)
		r.runs(c, "duplicate")
	})
}

func TestNothingThatExpiredStaysStored(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		r.limits(`{id: a, per: [run], max: 50}`, `{id: b, per: [agent], window: 1h, max: 50}`, `{id: c, per: [system], window: 1h, max: 50}`)
		g := must(r.IssueGrant(r.admin, &remitv1.IssueGrantRequest{Spec: filled(&spec{}), RequestId: "once"})).Grant
		r.runs(keyed(refund(g, 1), "k"), "allow")
		r.is(r.reserve(r.allowed(refund(g, 1)), refund(g, 1), time.Minute), "allow")
		r.runs(call(g, "fetch", `{"url":"https://example.com/"}`), "allow")
		r.runs(call(g, "wipe", ""), "approval_required")
		must(r.Halt(r.admin, &remitv1.HaltRequest{Target: &remitv1.HaltTarget{GrantId: g.Id}}))
		r.revoke(g)
		for range 3 {
			r.advance(4 * 365 * 24 * time.Hour)
			r.sweepNow()
		}
		for _, prefix := range []string{
			grantPrefix, haltPrefix, historyPrefix, revisionPrefix, requestPrefix, budgetPrefix, counterPrefix,
			runPrefix, approvalPrefix, callPrefix, inFlightPrefix, idempotencyPrefix, keyRootKey, duePrefix,
			blobPrefix, blobPiecePrefix, entityChangesPrefix, grantIndexPrefix,
		} {
			if left := len(r.stored("acme", prefix)) + len(r.stored("$shared", prefix)); left > 0 {
				r.Errorf("%d keys are left under %q", left, prefix)
			}
		}
		r.equal(len(r.stored("acme", entityPrefix)), 14)
	})
}

func TestCommitEntryIsCompleteInItself(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		root := r.issue(&spec{MaxHops: 1})
		child := r.issue(&spec{ParentId: root.Id, Subject: convert.Agent("helper")})
		d := r.runs(refund(child, 5), "allow")
		e := r.entries("acme", audit.Commit)[0]
		r.equal(e.DecisionID, d.Id)
		r.equal(e.RunID, root.Id)
		r.equal(e.User, "dana")
		r.equal(e.Agents, []string{"bot", "helper"})
		r.equal(e.Actor, "gateway")
		r.equal(e.Grants, []audit.Grant{{ID: root.Id, Revision: 1}, {ID: child.Id, Revision: 1}})
		r.equal(e.BundleDigest, d.BundleDigest)
		r.equal(e.ContractDigest, d.ContractDigest)
		r.equal(e.Arguments, d.ArgumentsJson)
		r.equal(e.Resources, []audit.Resource{{Type: "Invoice", ID: "1"}})
		r.equal(e.Cost, "[{usd 5}]")
		r.equal(e.Policies, d.Policies)
		r.equal(e.Verdict, d.Verdict)
		r.equal(r.entries("acme", audit.Report)[0].EffectRef, "ref/1")
	})
}
