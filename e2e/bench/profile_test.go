//go:build unix

package bench

import (
	"fmt"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/testkit/oidctest"
)

const (
	companyUsers = 10_000
	companyTeams = 500
	runAudience  = "tools"
)

// profileRow gives each user of a company one run. On one server a token has opened it under the profile of the user's team,
// and on the other it is a stored grant with the same terms.
func profileRow(p *plan) {
	if !p.wants(underProfile) {
		return
	}
	company := p.shape
	company.runs = min(companyUsers, 10*p.runs)
	issuer := oidctest.Start(p.TB)
	policies := company.writeBundle(p.TempDir(), company.profiles())

	byProfile := p.serve(company, policies, 1,
		"--oidc-issuer", issuer.URL, "--oidc-run-audience", runAudience, "--oidc-default-tenant", tenant)
	opened := &fleet{remit: byProfile, grants: byProfile.eachRun(func(run int) string {
		user := &remitv1.EntityRef{Type: "User", Id: fmt.Sprint("user_", run)}
		worker := agent("worker", run%company.roles())
		claims := oidctest.Claims{"aud": runAudience, "act": map[string]any{"sub": worker.Id}, "groups": []string{"staff", teamName(run)}}
		request := &remitv1.OpenRunRequest{Tenant: tenant, User: user, Agent: worker, UserToken: issuer.Token(user.Id, claims)}
		return must(byProfile.admin.Grants.OpenRun(p.Context(), request)).Grant.Id
	})}
	byGrant := p.serve(company, policies, 1)
	issued := &fleet{remit: byGrant, grants: byGrant.eachRun(func(run int) string {
		spec := byGrant.grantSpec(run%company.roles(), "", false)
		spec.Delegator.Id = fmt.Sprint("user_", run)
		spec.Subject = agent("worker", run%company.roles())
		return must(byGrant.admin.Grants.IssueGrant(p.Context(), &remitv1.IssueGrantRequest{Spec: spec})).Grant.Id
	})}
	underProfiles := opened.authorizing("Authorize under a profile")
	underGrants := issued.authorizing("Authorize under a stored grant")
	p.takeTurns(callers, underProfiles, underGrants)
	p.compare(underProfile, underProfiles, underGrants)
}

func teamName(user int) string { return fmt.Sprint("team_", user%companyTeams) }

// profiles has one for each role, with the teams whose users' runs have that role.
func (s shape) profiles() string {
	var settings strings.Builder
	settings.WriteString("identity: {groups: {claim: groups, type: Team}}\nprofiles:\n")
	for role := range s.roles() {
		var teams, tools []string
		for team := role; team < companyTeams; team += s.roles() {
			teams = append(teams, fmt.Sprintf("Team::%q", teamName(team)))
		}
		for i := range 2 * toolsPerRole {
			tools = append(tools, toolName((role*toolsPerRole+i)%s.tools))
		}
		fmt.Fprintf(&settings, "  %s: {users: [%s], agents: Agent::%q, tools: [%s], resources: Tenant::%q, budgets: {usd: 1000000000000}}\n",
			roleName(role), strings.Join(teams, ", "), agent("worker", role).Id, strings.Join(tools, ", "), tenant)
	}
	return settings.String()
}
