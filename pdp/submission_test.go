package pdp

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/store"
)

func form(id, shown string) *remitv1.Submission { return &remitv1.Submission{Id: id, Shown: shown} }

// told is a receipt in a few words.
func told(response interface{ GetReceipt() *remitv1.Receipt }, err error) string {
	if err != nil {
		return err.Error()
	}
	receipt := response.GetReceipt()
	words := "done"
	if receipt.AlreadyDone {
		words = "already done by " + receipt.DoneBy
	}
	if receipt.Repeated {
		words += ", repeated"
	}
	return words
}

func (r *rig) lateNotes() []string {
	return convert.Each(r.entries("acme", audit.AlreadyDone), func(e *audit.Entry) string { return e.Actor + ": " + e.Note })
}

func TestASubmissionIsMadeOnceAndALateOneLeavesItsNote(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{Budgets: usd("5000")})
		toApprove := r.request(r.admin, r.asks(refund(g, 600)))
		toReject := r.asks(refund(g, 700))
		unknown := r.committed(refund(g, 5))
		target := &remitv1.HaltTarget{Tenant: "acme", Tool: "calc"}
		changes := []struct {
			kind audit.Kind
			send func(ctx context.Context, s *remitv1.Submission, note string) string
		}{
			{audit.Approved, func(ctx context.Context, s *remitv1.Submission, note string) string {
				return told(r.Approve(ctx, &remitv1.ApproveRequest{ApprovalId: toApprove.Id, Digest: toApprove.Digest, Note: note, Submission: s}))
			}},
			{audit.Rejected, func(ctx context.Context, s *remitv1.Submission, note string) string {
				return told(r.Reject(ctx, &remitv1.RejectRequest{ApprovalId: toReject, Note: note, Submission: s}))
			}},
			{audit.Reconcile, func(ctx context.Context, s *remitv1.Submission, note string) string {
				return told(r.Reconcile(ctx, &remitv1.ReconcileRequest{DecisionId: unknown, Outcome: succeeded, Note: note, Submission: s}))
			}},
			{audit.Halted, func(ctx context.Context, s *remitv1.Submission, note string) string {
				return told(r.Halt(ctx, &remitv1.HaltRequest{Target: target, Note: note, Submission: s}))
			}},
			{audit.Resumed, func(ctx context.Context, s *remitv1.Submission, note string) string {
				return told(r.Resume(ctx, &remitv1.ResumeRequest{Target: target, Note: note, Submission: s}))
			}},
			{audit.GrantRevoked, func(ctx context.Context, s *remitv1.Submission, note string) string {
				return told(r.RevokeGrant(ctx, &remitv1.RevokeGrantRequest{GrantId: g.Id, Note: note, Submission: s}))
			}},
		}
		olga := r.as("olga", "olga", operator)
		omar := r.as("omar", "omar", operator)
		for i, change := range changes {
			r.equal(change.send(olga, form("a", ""), "first"), "done")
			r.restart()
			r.equal(change.send(olga, form("a", ""), "first"), "done, repeated")
			r.equal(change.send(omar, form("a", ""), "late"), "already done by olga")
			r.equal(change.send(omar, form("a", ""), "late"), "already done by olga, repeated")
			stranger := change.send(r.as("eli", "eli"), form("a", ""), "not mine")
			r.equal(strings.Contains(stranger, "rpc error"), true)
			r.equal(len(r.entries("acme", change.kind)), 1)
			r.equal(len(r.lateNotes()), i+1)
			r.equal(r.lateNotes()[i], "omar: late")
		}
		r.equal(len(r.stored("acme", receiptPrefix)), 2*len(changes)+1)
		r.advance(25 * time.Hour)
		r.sweepNow()
		r.equal(len(r.stored("acme", receiptPrefix)), 0)
	})
}

func TestASubmissionOnAnOlderStateIsRefusedInTheWriter(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{})
		target := &remitv1.HaltTarget{Tenant: "acme"}
		weak := must(r.Halt(r.admin, &remitv1.HaltRequest{Target: target, WritesOnly: true})).Halt
		strong := must(r.Halt(r.admin, &remitv1.HaltRequest{Target: target})).Halt
		r.fails(errOf(r.Resume(r.admin, &remitv1.ResumeRequest{Target: target, Submission: form("a", weak.Version)})), codes.Aborted, "changed")
		r.runs(refund(g, 1), "halted")
		resume := &remitv1.ResumeRequest{Target: target, Submission: form("b", strong.Version)}
		r.equal(told(r.Resume(r.admin, resume)), "done")
		r.runs(refund(g, 1), "allow")

		// The same halt form stops calls again, and the same resume form does not lift that.
		halt := &remitv1.HaltRequest{Target: target, Submission: form("c", "")}
		r.equal(told(r.Halt(r.admin, halt)), "done")
		must(r.Resume(r.admin, &remitv1.ResumeRequest{Target: target}))
		r.equal(told(r.Halt(r.admin, halt)), "done")
		r.equal(told(r.Resume(r.admin, resume)), "done, repeated")
		r.runs(refund(g, 1), "halted")

		r.beforeUpdate.Store(new(func() {
			mask := &fieldmaskpb.FieldMask{Paths: []string{"label"}}
			must(r.ReviseGrant(r.admin, &remitv1.ReviseGrantRequest{GrantId: g.Id, ExpectedRevision: 1, Spec: &spec{Label: "x"}, UpdateMask: mask}))
		}))
		r.fails(errOf(r.RevokeGrant(r.admin, &remitv1.RevokeGrantRequest{GrantId: g.Id, Submission: form("d", "1")})), codes.Aborted, "changed")
		r.equal(r.grant(g.Id).State, remitv1.GrantState_GRANT_STATE_ACTIVE)
		r.equal(told(r.RevokeGrant(r.admin, &remitv1.RevokeGrantRequest{GrantId: g.Id, Submission: form("e", "2")})), "done")
		r.equal(r.grant(g.Id).State, remitv1.GrantState_GRANT_STATE_REVOKED)
	})
}

func TestALinkGivesItsSessionAgainOnlyToTheSameRequest(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		link := must(r.CreateLink(r.bearer(r.keyOfOlga(operator).Token), nil)).Token
		start := func(requestID string) (*remitv1.StartSessionResponse, error) {
			return r.StartSession(r.bearer(link), &remitv1.StartSessionRequest{RequestId: requestID})
		}
		session := must(start("mine")).Token
		r.restart()
		r.equal(must(start("mine")).Token, session)
		r.equal(len(r.entries(store.Shared, audit.SignedIn)), 1)
		for _, other := range []string{"", "theirs"} {
			r.fails(errOf(start(other)), codes.Unauthenticated, "used up")
		}
		r.fails(errOf(r.ListHalts(r.bearer(link), nil)), codes.Unauthenticated, "no credential")
		must(r.EndSession(r.bearer(session), nil))
		r.fails(errOf(start("mine")), codes.Unauthenticated, "used up")
	})
}

func TestARequestSaysWhatWouldStopItsCall(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{Budgets: usd("1000"), Label: "refunds"})
		id := r.asks(refund(g, 600))
		obstacles := func() *remitv1.Obstacles { return r.request(r.person("olga"), id).Obstacles }
		r.approve(id, "olga")
		reserved := r.allowed(refund(g, 600))
		r.is(r.reserve(reserved, refund(g, 600), time.Minute), "allow")
		r.equal(obstacles() == nil, true)
		r.ok(r.release(reserved))

		target := &remitv1.HaltTarget{GrantId: g.Id}
		must(r.Halt(r.admin, &remitv1.HaltRequest{Target: target, Note: "for operators"}))
		halt := obstacles().Halt
		r.equal([]string{halt.GrantLabel, halt.GrantAgent, halt.GrantUser, halt.Note}, []string{"refunds", "bot", "dana", ""})
		r.runs(refund(g, 600), "halted")
		must(r.Resume(r.admin, &remitv1.ResumeRequest{Target: target}))

		r.runs(refund(g, 450), "allow")
		r.equal(obstacles().Shortfall.Remaining, "550")
		r.runs(refund(g, 600), "budget_exceeded")

		r.equal(obstacles().Tainted || obstacles().ToolNotGranted, false)
		r.runs(call(g, "fetch", `{"url":"https://news.example/"}`), "allow")
		r.equal(obstacles().Tainted, true)
		mask := &fieldmaskpb.FieldMask{Paths: []string{"tools"}}
		narrower := &spec{Tools: []string{"calc"}}
		must(r.ReviseGrant(r.admin, &remitv1.ReviseGrantRequest{GrantId: g.Id, ExpectedRevision: 1, Spec: narrower, UpdateMask: mask}))
		r.equal(obstacles().ToolNotGranted, true)
	})
}

func TestARequestSaysThatTheSameCallWasRejectedForAnotherAgentOfItsRun(t *testing.T) {
	r := onBolt(t)
	parent := r.issue(&spec{Budgets: usd("5000"), MaxHops: 1})
	child := r.issue(&spec{ParentId: parent.Id, Subject: convert.Agent("helper")})
	same := r.asks(refund(parent, 600))
	other := r.asks(refund(parent, 700))
	rejected := r.asks(refund(child, 600))
	must(r.Reject(r.person("olga"), &remitv1.RejectRequest{ApprovalId: rejected}))
	r.approve(same, "olga")
	r.approve(other, "olga")

	r.equal(r.request(r.person("olga"), same).Obstacles.GetRejectedApprovalId(), rejected)
	r.runs(refund(parent, 600), "approval_rejected")
	r.equal(r.request(r.person("olga"), other).Obstacles == nil, true)
	r.runs(refund(parent, 700), "allow")
}

func TestAPersonWithNoRoleHearsOnlyOfHaltsThatConcernThem(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		own := r.issue(&spec{})
		others := r.issue(&spec{Delegator: convert.User("eli"), Subject: convert.Agent("other")})
		for _, target := range []*remitv1.HaltTarget{
			{Agent: "bot"}, {Agent: "other"}, {Agent: "nobody"}, {User: "dana"}, {User: "eli"},
			{Tool: "calc"}, {GrantId: own.Id}, {GrantId: others.Id},
		} {
			must(r.Halt(r.admin, &remitv1.HaltRequest{Target: target, Note: "why"}))
		}
		seenBy := func(ctx context.Context) (seen []string) {
			for _, halt := range must(r.ListHalts(ctx, &remitv1.ListHaltsRequest{CheckMatches: true})).Halts {
				name := halt.Target.Agent + halt.Target.User + halt.Target.Tool + halt.GrantAgent
				seen = append(seen, fmt.Sprintf("%s:%s%s:%t", name, halt.HaltedBy, halt.Note, halt.MatchesNothing))
			}
			return seen
		}
		r.equal(seenBy(r.person("dana")), "[bot::false calc::false dana::false bot::false]")
		all := seenBy(r.admin)
		r.equal(len(all), 8)
		r.equal(all[:3], "[bot:adminwhy:false nobody:adminwhy:true other:adminwhy:false]")
	})
}

func TestAPersonFromTheProviderIsNamedAsTheirUser(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		olga := r.as(auth.OIDCPrefix+"00u6f", "olga", operator)
		g := r.issue(&spec{})
		r.equal(must(r.Halt(olga, &remitv1.HaltRequest{Target: &remitv1.HaltTarget{Tenant: "acme"}})).Halt.HaltedBy, "olga")
		r.equal(must(r.RevokeGrant(olga, &remitv1.RevokeGrantRequest{GrantId: g.Id})).Grant.UpdatedBy, "olga")
		for _, kind := range []audit.Kind{audit.Halted, audit.GrantRevoked} {
			entry := r.entries("acme", kind)[0]
			r.equal(entry.Actor+" "+entry.ActorUser, "oidc:00u6f olga")
		}
		r.equal(r.entries("acme", audit.GrantIssued)[0].ActorUser, "")
	})
}
