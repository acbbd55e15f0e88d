package pdp

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/pdp/internal/convert"
)

func whoCan(tool, arguments string) *remitv1.ListCallersRequest {
	call := &remitv1.Call{Tool: tool, ArgumentsJson: arguments}
	return &remitv1.ListCallersRequest{Tenant: "acme", Call: call, AnyArguments: arguments == ""}
}

func whoCanRefund(amount int) *remitv1.ListCallersRequest {
	return whoCan("refund", refund(&remitv1.Grant{Spec: &spec{}}, amount).ArgumentsJson)
}

// callers reads every page, and names each caller by its label or else by its profile, user and agent.
func (r *rig) callers(request *remitv1.ListCallersRequest) string {
	var names []string
	request = proto.CloneOf(request)
	for {
		page := must(r.ListCallers(r.admin, request))
		for _, caller := range page.Callers {
			name := caller.Label
			if caller.GrantId == "" {
				name = fmt.Sprintf("%s:%s:%s", caller.Profile, caller.User.Id, caller.Agents[0].Id)
			}
			if caller.Verdict == remitv1.Verdict_VERDICT_APPROVAL_REQUIRED {
				name += "?"
			}
			names = append(names, name)
		}
		if page.NextPageToken == "" {
			return strings.Join(names, " ")
		}
		request.PageToken = page.NextPageToken
	}
}

func TestCallersAreThoseWhomAuthorizeWouldNotDeny(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		small := r.issue(&spec{Label: "small", MaxHops: 1})
		r.issue(&spec{Label: "rich", Budgets: usd("1000")})
		r.issue(&spec{Label: "child", ParentId: small.Id, Subject: convert.Agent("planner")})
		r.issue(&spec{Label: "reader", Tools: []string{"get_invoice"}})
		r.issue(&spec{Label: "careful", Condition: `context.input.amount.lessThan(decimal("10.0"))`, Tools: []string{"refund"}})
		r.issue(&spec{Label: "standing", Standing: true})
		r.issue(&spec{Label: "elsewhere", Tenant: "globex"})
		r.revoke(r.issue(&spec{Label: "revoked"}))

		r.equal(r.callers(whoCanRefund(5)), "small rich careful standing")
		r.equal(r.callers(whoCanRefund(60)), "small rich standing")
		r.equal(r.callers(whoCanRefund(600)), "rich?")
		r.equal(r.callers(whoCan("get_invoice", "")), "small rich child reader standing")

		r.runs(refund(small, 50), "allow")
		r.equal(r.callers(whoCanRefund(60)), "rich standing")
		must(r.Halt(r.admin, &remitv1.HaltRequest{Target: &remitv1.HaltTarget{Tenant: "acme", Tool: "refund"}}))
		r.equal(r.callers(whoCanRefund(5)), "")
		r.equal(r.callers(whoCan("refund", "")), "")
		r.advance(73 * time.Hour)
		r.equal(r.callers(whoCan("get_invoice", "")), "")
	})
}

func TestAskingWhoCanLeavesNoTrace(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		r.limits("{id: probing, per: [run], count: denials, max: 1, on_breach: {halt: run}}", "{id: all, per: [system], max: 5}")
		r.issue(&spec{Label: "small"})
		r.issue(&spec{Label: "rich", Budgets: usd("1000")})
		before := r.stored("acme", "")
		request := whoCanRefund(600)
		request.Call.Tainted = true
		r.equal(r.callers(request), "rich?")
		r.equal(len(r.entries("acme", audit.Authorize))+len(r.entries("acme", audit.Explain)), 0)
		r.equal(maps.Equal(r.stored("acme", ""), before), true)
	})
}

func TestCallersIncludeAProfilesStoredUsersOnPagesOfAnySize(t *testing.T) {
	onEveryStoreWithProfiles(t, func(r *rig) {
		r.edit("remit.yaml", `[Agent::"bot"]`, `[Agent::"bot", Team::"helpers"]`)
		r.edit("no-zed.cedar", "", `forbid (principal, action, resource) when { context.delegator == User::"zed" };`)
		r.put("acme", member("Agent", "aide", "helpers"))
		for user, team := range map[string]string{"ana": "support", "bo": "sales", "cy": "support", "zed": "support"} {
			r.put("acme", member("User", user, team))
		}
		r.supportRun("chat")
		request := whoCanRefund(5)
		for _, request.PageSize = range []int32{1, 2, 3, 100} {
			r.equal(r.callers(request), "chat support:ana:aide support:ana:bot support:cy:aide support:cy:bot")
		}
		r.equal(must(r.ListCallers(r.admin, request)).Profiles[0].Users[0].Id, "support")
		r.equal(r.callers(whoCanRefund(51)), "")

		request.User, request.Call.Principal = convert.User("cy"), convert.Agent("bot")
		r.equal(r.callers(request), "support:cy:bot")
		request.Tenant = "globex"
		r.equal(len(must(r.ListCallers(r.admin, request)).Profiles), 0)
	})
}

func TestACallThatNobodyCouldMakeIsAnErrorAndNoEmptyList(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		r.fails(errOf(r.ListCallers(r.admin, whoCan("refnud", ""))), codes.NotFound, "no tool")
		r.fails(errOf(r.ListCallers(r.admin, whoCan("refund", "{}"))), codes.InvalidArgument, "required")
		r.fails(errOf(r.ListCallers(r.admin, &remitv1.ListCallersRequest{Tenant: "acme"})), codes.InvalidArgument, "call.tool")
	})
}
