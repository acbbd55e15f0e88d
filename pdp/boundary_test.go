package pdp

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/store"
)

const invoice1 = `{"invoice":"1"}`

func TestListedToolIsDeniedAfterRevocation(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{Tools: []string{"refund"}})
		r.equal(r.tools(g), []string{"refund"})
		r.runs(refund(g, 1), "allow")
		r.revoke(g)
		r.runs(refund(g, 1), "grant_revoked")
		r.equal(len(r.tools(g)), 0)
		r.equal(r.balance(g), "0/1")
	})
}

func TestForeignResourceReadsLikeAMissingOne(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		r.put("globex", invoice("theirs", "sales", "c1"))
		g := r.issue(&spec{Resources: refs("Customer", "c1")})
		r.runs(call(g, "get_invoice", invoice1), "allow")
		r.runs(call(r.issue(&spec{Tenant: "globex"}), "get_invoice", `{"invoice":"theirs"}`), "allow")
		missing := r.runs(call(g, "get_invoice", `{"invoice":"none"}`), "resource_not_granted")
		for _, id := range []string{"theirs", "2"} {
			other := r.runs(call(g, "get_invoice", `{"invoice":"`+id+`"}`), "resource_not_granted")
			other.Id = missing.Id
			if !proto.Equal(other, missing) {
				r.Fatalf("%v differs from %v", other, missing)
			}
		}
		claimed := call(g, "get_invoice", `{"invoice":"theirs"}`)
		claimed.ExpectedTenant = "globex"
		r.runs(claimed, "unknown_grant")
	})
}

func TestCredentialReachesOnlyItsTenants(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		ours, theirs := r.issue(&spec{}), r.issue(&spec{Tenant: "globex"})
		id := r.allowed(refund(theirs, 1))
		r.pep = auth.NewContext(r.Context(), &auth.Caller{Name: "gateway", Tenants: []string{"acme"}, Roles: []remitv1.Role{admin}})
		r.runs(refund(ours, 1), "allow")
		r.runs(refund(theirs, 1), "unknown_grant")
		r.is(r.commit(id, refund(theirs, 1), "a"), "decision_invalid")
		r.fails(errOf(r.RevokeGrant(r.pep, &remitv1.RevokeGrantRequest{GrantId: theirs.Id})), codes.NotFound, "grant_id")
		r.fails(errOf(r.ListGrants(r.pep, &remitv1.ListGrantsRequest{Tenant: "globex"})), codes.PermissionDenied, "globex")
		r.equal(must(r.ListTenants(r.pep, &remitv1.ListTenantsRequest{})).Tenants, []string{"acme"})
		r.equal(len(r.entries("globex", audit.Authorize)), 1)
		r.equal(len(r.entries(store.Shared, audit.Authorize)), 1)
	})
}

func TestMadeUpIDsCreateNoTenant(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		r.pep = r.admin
		c := refund(r.issue(&spec{}), 1)
		c.GrantId = "grt1_nowhere_000000000000000000000000"
		r.runs(c, "unknown_grant")
		r.is(r.commit("dec1_nowhere_000000000000000000000000", c, "a"), "decision_invalid")
		r.is(r.commit("nonsense", c, "a"), "decision_invalid")
		r.equal(len(r.stored("nowhere", "")), 0)
	})
}

func TestChildCannotCallBeyondItsGrant(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		parent := r.issue(&spec{MaxHops: 1})
		child := r.issue(&spec{ParentId: parent.Id, Subject: convert.Agent("helper"), Tools: []string{"get_invoice"}})
		r.runs(call(child, "get_invoice", invoice1), "allow")
		r.runs(refund(child, 1), "tool_not_granted")
		r.runs(refund(r.issue(&spec{Subject: convert.Agent("helper")}), 1), "allow")
		borrowed := refund(parent, 1)
		borrowed.Principal = convert.Agent("helper")
		r.runs(borrowed, "unknown_grant")
	})
}

func TestReservationDoesNotOutliveExpiryOrRevocation(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{})
		c := refund(g, 30)
		for _, test := range []struct {
			meanwhile func()
			want      string
		}{
			{func() { r.advance(9 * time.Minute) }, "allow"},
			{func() { r.advance(10 * time.Minute) }, "decision_expired"},
			{func() { r.revoke(g) }, "grant_revoked"},
		} {
			id := r.is(r.reserve(r.allowed(c), c, 10*time.Minute), "allow").Id
			r.equal(r.balance(g)[:3], "30/")
			test.meanwhile()
			r.is(r.commit(id, c, "a"), test.want)
			r.equal(r.balance(g), "0/30")
		}
	})
}

func TestNoCommitBeginsAfterRevocation(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		root := r.issue(&spec{MaxHops: 1})
		c := refund(r.issue(&spec{ParentId: root.Id}), 1)
		ids := make([]string, 80)
		for i := range ids {
			ids[i] = r.allowed(c)
		}
		var revoked atomic.Bool
		var done, inFlight atomic.Int32
		together(8, func(worker int) (d *remitv1.Decision) {
			for _, id := range ids[worker*10:][:10] {
				late := revoked.Load()
				d = r.commit(id, c, "a")
				if late && gist(d) != "grant_revoked" {
					r.Errorf("after the revocation: %v", d)
				}
				if worker == 0 && done.Add(1) == 3 {
					inFlight.Store(r.revoke(root))
					revoked.Store(true)
				}
			}
			return d
		})
		r.equal(len(r.calls(remitv1.CallState_CALL_STATE_COMMITTED)), inFlight.Load())
		r.equal(r.balance(root), fmt.Sprint("0/", inFlight.Load()))
		r.equal(inFlight.Load() >= 3, true)
	})
}

func TestStoredResultIsOnlyForItsAgentAndUser(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{})
		arguments := `{"invoice":"1","amount":5,"pin":"4711"}`
		id := r.runs(keyed(call(g, "refund", arguments), "k"), "allow").Id
		get := func(g *remitv1.Grant, id, key string) (string, error) {
			response, err := r.GetCall(r.pep, &remitv1.GetCallRequest{Principal: g.Spec.Subject, GrantId: g.Id, DecisionId: id, IdempotencyKey: key})
			return response.GetCall().GetResultJson(), err
		}
		r.equal(must(get(g, id, "")), `"the result"`)
		r.equal(must(get(r.issue(&spec{}), "", "k")), `"the result"`)
		r.equal(r.runs(keyed(call(g, "refund", arguments), "k"), "duplicate").FirstCall.ResultJson, `"the result"`)
		r.revoke(g)
		for _, other := range []*remitv1.Grant{
			g, r.issue(&spec{Subject: convert.Agent("helper")}), r.issue(&spec{Delegator: convert.User("eli")}),
			r.issue(&spec{Tools: []string{"calc"}}), r.issue(&spec{Resources: refs("Customer", "c2")}),
		} {
			r.fails(errOf(get(other, id, "")), codes.NotFound, "no such call")
			r.fails(errOf(get(other, "", "k")), codes.NotFound, "no such call")
			r.equal(r.authorize(keyed(call(other, "refund", arguments), "k")).FirstCall == nil, true)
		}
	})
}

func TestBrokenStoreIsNoVerdict(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		c := refund(r.issue(&spec{}), 1)
		id := r.allowed(c)
		r.ok(r.queue.Flush(r.Context()))
		r.ok(r.db.Close())
		r.fails(errOf(r.Authorize(r.pep, &remitv1.AuthorizeRequest{Call: c})), codes.Unavailable, "store")
		r.fails(errOf(r.Commit(r.pep, &remitv1.CommitRequest{DecisionId: id, Call: c, AttemptId: "a"})), codes.Unavailable, "store")
	})
}

func TestDamagedRecordIsNoVerdict(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{})
		r.runs(refund(g, 1), "allow")
		r.ok(r.db.Update(r.Context(), []store.Space{"acme"}, func(tx *store.Tx) error {
			tx.Put("acme", []byte(budgetPrefix+ident.SerialOf(g.Id)+"usd"), []byte{0xff})
			return nil
		}))
		r.fails(errOf(r.Authorize(r.pep, &remitv1.AuthorizeRequest{Call: refund(g, 1)})), codes.Unavailable, "damaged")
	})
}

func TestToolThatBecomesAWriteIsNoLongerCovered(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{})
		c, untouched := call(g, "get_invoice", invoice1), refund(g, 1)
		id, other := r.allowed(c), r.allowed(untouched)
		r.edit("tools/tools.yaml", "Read an invoice.\n  class: C1", "Read an invoice.\n  class: C3")
		r.is(r.commit(id, c, "a"), "contract_changed")
		r.is(r.commit(other, untouched, "a"), "allow")
		r.runs(c, "tool_not_granted")
		r.equal(slices.Contains(r.tools(g), "get_invoice"), false)
		r.runs(call(r.issue(&spec{}), "get_invoice", invoice1), "allow")
	})
}

func TestCommitDecidesOnTheNewTeam(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{})
		c := refund(g, 10)
		before, after := r.allowed(c), r.allowed(c)
		r.is(r.commit(before, c, "a"), "allow")
		r.put("acme", member("User", "dana", "support"))
		r.is(r.commit(after, c, "a"), "no_permit")
		r.put("acme", member("User", "dana", "sales"))
		r.is(r.commit(after, c, "a"), "decision_ended")
		r.equal(r.balance(g), "0/10")
	})
}

func TestAliasesAndPathsStayInsideTheGrant(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{Resources: refs("Team", "sales", "Path", "/project")})
		r.equal(r.runs(call(g, "export", `{"to":"sales"}`), "allow").Resources[0].Id, "inside")
		r.runs(call(g, "export", `{"to":"all"}`), "resource_not_granted")
		r.runs(call(g, "read_file", `{"path":"/project/src/a.go"}`), "allow")
		r.runs(call(g, "read_file", `{"path":"/project/../etc/passwd"}`), "invalid_arguments")
		r.runs(call(g, "read_file", `{"path":"/project2/a.go"}`), "resource_not_granted")
	})
}

func TestDelegationDoesNotLaunderAForbid(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		for parent, want := range map[string]string{"planner": "forbidden", "bot": "allow"} {
			root := r.issue(&spec{Subject: convert.Agent(parent), MaxHops: 1})
			r.runs(refund(r.issue(&spec{ParentId: root.Id, Subject: convert.Agent("helper")}), 1), want)
		}
	})
}

func TestEveryRPCNeedsItsRole(t *testing.T) {
	r := newRig(t, must(store.OpenTemp(t.Context())))
	g := r.issue(&spec{MaxHops: 1})
	for _, role := range []remitv1.Role{enforcer, issuer, operator, auditor, publisher} {
		ctx := r.as("key", "", role)
		for name, test := range map[string]struct {
			err   error
			roles []remitv1.Role
		}{
			"authorize": {errOf(r.Authorize(ctx, &remitv1.AuthorizeRequest{Call: refund(g, 1)})), []remitv1.Role{enforcer}},
			"commit": {
				errOf(r.Commit(ctx, &remitv1.CommitRequest{DecisionId: "x", AttemptId: "a", Call: refund(g, 1)})),
				[]remitv1.Role{enforcer},
			},
			"output":  {errOf(r.CheckOutput(ctx, &remitv1.CheckOutputRequest{GrantId: g.Id, Tool: "refund"})), []remitv1.Role{enforcer}},
			"tools":   {errOf(r.CheckTools(ctx, &remitv1.CheckToolsRequest{})), []remitv1.Role{enforcer}},
			"explain": {errOf(r.Explain(ctx, &remitv1.ExplainRequest{Call: refund(g, 1)})), []remitv1.Role{operator}},
			"root":    {errOf(r.IssueGrant(ctx, &remitv1.IssueGrantRequest{Spec: filled(&spec{})})), []remitv1.Role{issuer}},
			"child": {
				errOf(r.IssueGrant(ctx, &remitv1.IssueGrantRequest{Spec: filled(&spec{ParentId: g.Id})})),
				[]remitv1.Role{issuer, enforcer},
			},
			"run":    {errOf(r.OpenRun(ctx, runRequest("dana", "", ""))), []remitv1.Role{enforcer}},
			"revise": {errOf(r.ReviseGrant(ctx, &remitv1.ReviseGrantRequest{GrantId: g.Id})), []remitv1.Role{issuer}},
			"revoke": {errOf(r.RevokeGrant(ctx, &remitv1.RevokeGrantRequest{GrantId: r.issue(&spec{}).Id})), []remitv1.Role{issuer, operator}},
			"put":    {errOf(r.PutEntities(ctx, &remitv1.PutEntitiesRequest{Tenant: "acme", EntitiesJson: "[]"})), []remitv1.Role{issuer}},
			"sync":   {errOf(r.SyncEntities(ctx, &remitv1.SyncEntitiesRequest{Tenant: "acme"})), []remitv1.Role{issuer}},
			"upload": {errOf(r.UploadEntitiesPart(ctx, &remitv1.UploadEntitiesPartRequest{Tenant: "acme"})), []remitv1.Role{issuer}},
			"halt": {
				errOf(r.Halt(ctx, &remitv1.HaltRequest{Target: &remitv1.HaltTarget{Tenant: "acme", Agent: "x"}})),
				[]remitv1.Role{operator},
			},
			"halt all":         {errOf(r.Halt(ctx, &remitv1.HaltRequest{Target: &remitv1.HaltTarget{Everything: true}})), nil},
			"calls":            {errOf(r.ListCalls(ctx, &remitv1.ListCallsRequest{Tenant: "acme"})), []remitv1.Role{operator, auditor}},
			"answer in client": {errOf(r.AnswerInClient(ctx, &remitv1.AnswerInClientRequest{ApprovalId: "x"})), []remitv1.Role{enforcer}},
			"withdraw":         {errOf(r.WithdrawReuse(ctx, &remitv1.WithdrawReuseRequest{ApprovalId: "x"})), []remitv1.Role{operator}},
			"counters":         {errOf(r.ListCounters(ctx, &remitv1.ListCountersRequest{Tenant: "acme"})), []remitv1.Role{operator, auditor}},
			"profiles":         {errOf(r.ListProfiles(ctx, &remitv1.ListProfilesRequest{})), []remitv1.Role{operator, auditor}},
			"usage":            {errOf(r.GetUsage(ctx, &remitv1.GetUsageRequest{Tenant: "acme"})), []remitv1.Role{operator, auditor}},
			"callers":          {errOf(r.ListCallers(ctx, &remitv1.ListCallersRequest{Tenant: "acme"})), []remitv1.Role{operator, auditor}},
			"key":              {errOf(r.CreateKey(ctx, &remitv1.CreateKeyRequest{})), nil},
			"channel":          {errOf(r.TestChannel(ctx, &remitv1.TestChannelRequest{})), nil},
		} {
			if denied := status.Code(test.err) == codes.PermissionDenied; denied == slices.Contains(test.roles, role) {
				t.Errorf("%s as %s: %v", name, role, test.err)
			}
		}
	}
	r.fails(errOf(r.Authorize(r.Context(), &remitv1.AuthorizeRequest{Call: refund(g, 1)})), codes.Unauthenticated, "no credential")
}
