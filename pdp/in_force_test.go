package pdp

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/store"
)

func onBolt(t *testing.T) *rig {
	t.Parallel()
	return newRig(t, must(store.OpenTemp(t.Context())))
}

func (r *rig) inForce(g *remitv1.Grant) *remitv1.GrantInForce {
	return must(r.GetGrant(r.admin, &remitv1.GetGrantRequest{GrantId: g.Id, InForce: true})).Grant.InForce
}

func (r *rig) narrow(g *remitv1.Grant, terms *spec, fields ...string) {
	r.Helper()
	current := must(r.GetGrant(r.admin, &remitv1.GetGrantRequest{GrantId: g.Id})).Grant.Revision
	mask := &fieldmaskpb.FieldMask{Paths: fields}
	r.ok(errOf(r.ReviseGrant(r.admin, &remitv1.ReviseGrantRequest{GrantId: g.Id, ExpectedRevision: current, Spec: terms, UpdateMask: mask})))
}

func lostTools(terms *remitv1.GrantInForce) []string {
	return convert.Each(terms.LostTools, func(lost *remitv1.LostTool) string {
		return strings.TrimSpace(lost.Name + " " + strings.TrimPrefix(lost.Cause.String(), "TOOL_LOSS_") + " " + lost.From.GetLabel())
	})
}

func TestTheTermsInForceAreThoseThatDecisionsApply(t *testing.T) {
	r := onBolt(t)
	root := r.issue(&spec{Label: "root", MaxHops: 3})
	child := r.issue(&spec{ParentId: root.Id, Tools: []string{"calc", "llm", "refund"}, MaxHops: 2})
	terms := r.inForce(child)
	r.equal(terms.Tools, "[calc llm refund]")
	r.equal([]any{terms.ExpiresFrom == nil, terms.HopsFrom == nil, len(terms.NarrowedResources), terms.Parent.Label}, "[true true 0 root]")
	r.equal(r.inForce(root).Children.Items, 1)

	r.narrow(root, &spec{
		Tools: []string{"calc", "refund"}, Resources: refs("Invoice", "1"), Condition: "true", MaxHops: 2, Ttl: durationpb.New(time.Hour),
	}, "tools", "resources", "condition", "max_hops", "ttl")
	terms = r.inForce(child)
	r.equal(terms.Tools, r.tools(child))
	r.equal(lostTools(terms), "[llm WITHDRAWN root]")
	r.runs(call(child, "llm", `{}`), "tool_not_granted")
	r.equal(convert.Each(terms.Resources, (*remitv1.EntityRef).GetId), "[1]")
	r.equal([]string{terms.NarrowedResources[0].Resource.Id, terms.NarrowedResources[0].From.Label}, "[acme root]")
	r.runs(refund(child, 1), "allow")
	r.equal([]any{terms.Conditions[0].Condition, terms.Conditions[0].From.Label}, "[true root]")
	r.equal([]any{terms.HopsLeft, terms.HopsFrom.Label}, "[1 root]")
	r.equal([]any{terms.ExpiresAt.AsTime().Sub(time.UnixMicro(r.clock.Load())), terms.ExpiresFrom.Label}, "[1h0m0s root]")

	r.narrow(root, &spec{}, "max_hops")
	terms = r.inForce(child)
	r.equal([]any{terms.Tools, terms.Unusable != ""}, "[[] true]")
	r.runs(refund(child, 1), "tool_not_granted")
}

func TestAGrantIsEndedByTheFirstRevocationOrExpiryOfItsChain(t *testing.T) {
	r := onBolt(t)
	root := r.issue(&spec{Label: "root", MaxHops: 1})
	child := r.issue(&spec{ParentId: root.Id})
	brief := r.issue(&spec{ParentId: root.Id, Ttl: durationpb.New(time.Minute)})
	r.equal(r.inForce(child).End == nil, true)
	r.advance(time.Hour)
	revokedAt := time.UnixMicro(r.clock.Load()).UTC()
	must(r.RevokeGrant(r.as("olga", "", operator), &remitv1.RevokeGrantRequest{GrantId: root.Id, Note: "leaked"}))
	r.advance(time.Hour)
	r.revoke(child)
	r.advance(100 * time.Hour)

	terms := r.inForce(child)
	ended := terms.End
	r.equal([]any{ended.RevokedBy, ended.Note, ended.From.Label, ended.Time.AsTime()}, []any{"olga", "leaked", "root", revokedAt})
	r.equal([]any{terms.Tools, terms.Spendable[0].Remaining}, "[[] 0]")
	end := r.inForce(brief).End
	r.equal([]any{end.Revoked, end.From == nil, end.Time.AsTime()}, []any{false, true, brief.Spec.ExpiresAt.AsTime()})
}

func TestWhatAGrantCanSpendIsTheLeastOfItsBudgetsAndLimits(t *testing.T) {
	r := onBolt(t)
	root := r.issue(&spec{Label: "root", MaxHops: 1})
	generous := r.issue(&spec{ParentId: root.Id, Budgets: usd("50"), Subject: convert.Agent("helper"), Tools: []string{"refund"}})
	unbudgeted := r.issue(&spec{ParentId: root.Id})
	can := func(g *remitv1.Grant) string {
		spendable := r.inForce(g).Spendable[0]
		return strings.TrimSpace(spendable.Remaining + " " + spendable.From.GetLabel() + spendable.LimitId)
	}
	r.equal(can(generous), "50")
	r.runs(refund(unbudgeted, 70), "allow")
	r.equal([]string{can(generous), can(unbudgeted)}, "[30 root 30 root]")
	r.runs(refund(generous, 31), "budget_exceeded")

	r.limits(`{id: refunds, tools: [refund], per: [delegator], unit: usd, max: 12, window: 1h}`)
	r.runs(refund(generous, 2), "allow")
	r.equal([]string{can(generous), can(unbudgeted)}, "[10 refunds 28 root]")
	r.equal([]any{r.inForce(unbudgeted).Limits[0].Remaining, r.inForce(unbudgeted).Limits[0].Partial}, "[10 true]")
	r.runs(refund(generous, 11), "limit_exceeded")
	r.runs(refund(generous, 10), "allow")

	request := &remitv1.ListGrantsRequest{Tenant: "acme", Subject: convert.Agent("bot"), InForce: true}
	r.equal(must(r.ListGrants(r.admin, request)).SubjectUsage[0].Spent, "map[usd:70]")
	r.equal(len(must(r.ListGrants(r.as("dana", "dana"), request)).SubjectUsage), 0)
}

func TestAHaltedGrantSaysWhichHaltsStopWhichTools(t *testing.T) {
	r := onBolt(t)
	g := r.issue(&spec{Tools: []string{"calc", "refund"}})
	for _, test := range []struct {
		target     *remitv1.HaltTarget
		writesOnly bool
		tools      []string
	}{
		{&remitv1.HaltTarget{Everything: true}, false, nil},
		{&remitv1.HaltTarget{Tenant: "acme"}, false, nil},
		{&remitv1.HaltTarget{GrantId: g.Id}, false, nil},
		{&remitv1.HaltTarget{Agent: "bot"}, false, nil},
		{&remitv1.HaltTarget{Tenant: "acme", User: "dana"}, true, []string{"calc"}},
		{&remitv1.HaltTarget{Tool: "calc"}, false, []string{"refund"}},
		{&remitv1.HaltTarget{Tenant: "globex"}, false, []string{"calc", "refund"}},
	} {
		must(r.Halt(r.admin, &remitv1.HaltRequest{Target: test.target, WritesOnly: test.writesOnly, Note: "why"}))
		terms := r.inForce(g)
		r.equal([]any{terms.Tools, terms.Halted, len(terms.Halts) > 0}, []any{test.tools, test.tools == nil, len(test.tools) < 2})
		r.equal(r.authorize(refund(g, 1)).Reason == remitv1.Reason_REASON_HALTED, !slices.Contains(test.tools, "refund"))
		own := must(r.GetGrant(r.as("dana", "dana"), &remitv1.GetGrantRequest{GrantId: g.Id, InForce: true})).Grant.InForce
		r.equal(strings.Contains(own.String(), "why"), false)
		must(r.Resume(r.admin, &remitv1.ResumeRequest{Target: test.target}))
	}
}
