package pdp

import (
	"slices"
	"testing"

	"google.golang.org/grpc/codes"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

func TestEvaluateStaysWithinTheTenantAndRefusesTools(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		r.edit("types.cedarschema", "", `action view appliesTo { principal: User, resource: Invoice };`)
		r.edit("rules.cedar", "", `@id("viewers") permit (principal in Team::"viewers", action == Action::"view", resource);`)
		r.put("acme", member("User", "vera", "viewers"))
		ask := func(tenant, action string, times int) *remitv1.EvaluateRequest {
			p := refs("User", "vera", "Action", action, "Invoice", "any")
			return &remitv1.EvaluateRequest{Tenant: tenant, Queries: slices.Repeat([]*remitv1.Query{{Principal: p[0], Action: p[1], Resource: p[2]}}, times)}
		}
		for tenant, want := range map[string]string{"acme": "VERDICT_ALLOW", "globex": "VERDICT_DENY", "": "VERDICT_DENY"} {
			answers := must(r.Evaluate(r.pep, ask(tenant, "view", maxQueries))).Evaluations
			r.equal(len(answers), maxQueries)
			r.equal(answers[maxQueries-1].Verdict, want)
		}
		r.fails(errOf(r.Evaluate(r.pep, ask("acme", "view", maxQueries+1))), codes.InvalidArgument, "from 1 to 100")
		r.fails(errOf(r.Evaluate(r.pep, ask("acme", "refund", 1))), codes.InvalidArgument, "use Authorize")
		r.fails(errOf(r.Evaluate(r.pep, ask("acme", "remit:approve", 1))), codes.InvalidArgument, "Remit's own")
		r.fails(errOf(r.Evaluate(r.pep, ask("initech", "view", 1))), codes.PermissionDenied, "does not cover")
		r.fails(errOf(r.Evaluate(r.as("reader", "", auditor), ask("acme", "view", 1))), codes.PermissionDenied, "enforcer")
	})
}
