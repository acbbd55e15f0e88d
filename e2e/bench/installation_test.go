//go:build unix

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp"
	"github.com/remit-pdp/remit/store"
)

// An installation is a store as years of use leave it. Half of it is one tenant's, and the rest is spread over many.

const (
	callsPerGrant    = 10
	grantsPerTenant  = 50
	grantsPerRequest = 20  // every so many ask for an approval
	callsPerNotice   = 100 // every so many are at T1
	callsPerUnknown  = 500 // every so many have an unknown outcome
	// fillers is how many requests are under way. They share the store's transactions, so more make filling cheaper.
	fillers = 512
)

var installationBundle = map[string]string{
	"remit.yaml": `timezone: UTC
approvals: {t3: 24h, reuse: {t3: 24h}}
limits: [{id: monthly, unit: usd, per: [user], period: month, max: 1000000000}]
profiles:
  buyers: {users: User::"dana", agents: [Agent::"buyer"], tools: [order], resources: ['Tenant::"bench"'], trust_enforcer: true}
`,
	"tools/all.yaml": `- {name: order, class: C1, cost: {usd: 1}, inputSchema: {type: object}}
- {name: comment, class: C3, inputSchema: {type: object}}
- {name: publish, class: C5, tier: T3, tier_reason: One person reads it first., inputSchema: {type: object}}
`,
	"all.cedar": `@id("calls") permit (principal, action in Action::"remit:call", resource);
@id("approvers") permit (principal == User::"olga", action == Action::"remit:approve", resource);
`,
}

// samples are the oldest things of the large tenant, which a search has to reach.
type samples struct {
	Standing, Run, Call, Request string
}

// installation starts a server on a store of so many calls. A store that was kept in p.stores is not filled again.
func (p *plan) installation(calls int) (*remittest.Server, samples) {
	dir := p.TempDir()
	if p.stores != "" {
		dir = filepath.Join(p.stores, fmt.Sprint(calls))
	}
	config := remittest.Config{Policies: filepath.Join(dir, "policies"), Data: filepath.Join(dir, "data"), Binary: p.binary}
	samplesFile := filepath.Join(dir, "samples.json")
	var found samples
	if kept, err := os.ReadFile(samplesFile); err == nil {
		must(0, json.Unmarshal(kept, &found))
		return remittest.Start(p.TB, config), found
	}
	for name, text := range installationBundle {
		writeFile(text, config.Policies, name)
	}
	remittest.Start(p.TB, config).Stop() // Its first start makes the admin's key.
	began := time.Now()
	found = p.fillInProcess(config, calls)
	p.notes = append(p.notes, fmt.Sprintf("The console's store of %d calls was filled in %v.", calls, time.Since(began).Round(time.Second)))
	writeFile(string(must(json.Marshal(found))), samplesFile)
	return remittest.Start(p.TB, config), found
}

// filler calls the engine directly, which spares each request its transport.
type filler struct {
	*plan
	engine      *pdp.Engine
	admin, olga context.Context
}

func (p *plan) fillInProcess(config remittest.Config, calls int) (found samples) {
	db := must(store.Open(p.Context(), filepath.Join(config.Data, "remit.db")))
	defer func() { must(0, db.Close()) }()
	engine := must(pdp.Open(p.Context(), pdp.Config{Store: db, Logger: slog.New(slog.DiscardHandler)}))
	defer func() { must(0, engine.Close()) }()
	f := filler{plan: p, engine: engine, admin: pdp.Trusted(p.Context(), "filler")}
	key := must(engine.CreateKey(f.admin, &remitv1.CreateKeyRequest{Credential: overseer("approver")}))
	f.olga = must(engine.Authenticate(p.Context(), key.Token))

	standing := installationGrant(tenant, 0)
	standing.Subject.Id = "planner"
	standing.Label = "standing"
	standing.Standing = true
	standing.MaxHops = 1
	standing.Ttl.Seconds *= 2
	found.Standing = must(engine.IssueGrant(f.admin, &remitv1.IssueGrantRequest{Spec: standing})).Grant.Id
	grants := f.issueGrants(max(calls/callsPerGrant, grantsPerRequest), found.Standing)
	found.Run = grants[0].Id
	found.Call = must(f.perform(grants[0], 1))
	found.Request = must(f.ask(grants[0], 0))
	p.spread(fillers, len(grants)/grantsPerRequest, func(_, i int) error {
		_, err := f.ask(grants[i*grantsPerRequest+1], i)
		return err
	})
	p.spread(fillers, len(grants)*callsPerGrant, func(_, i int) error {
		_, err := f.perform(grants[i/callsPerGrant], i)
		return err
	})
	return found
}

// overseer is a person who may see and answer everything.
func overseer(keyName string) *remitv1.Credential {
	return &remitv1.Credential{
		Name:    keyName,
		User:    &remitv1.EntityRef{Type: "User", Id: "olga"},
		Tenants: []string{"*"},
		Roles:   []remitv1.Role{remitv1.Role_ROLE_OPERATOR, remitv1.Role_ROLE_AUDITOR},
	}
}

func installationGrant(tenant string, i int) *remitv1.GrantSpec {
	return &remitv1.GrantSpec{
		Tenant:    tenant,
		Delegator: &remitv1.EntityRef{Type: "User", Id: fmt.Sprint("user-", i%100)},
		Subject:   &remitv1.EntityRef{Type: "Agent", Id: fmt.Sprint("agent-", i%7)},
		Label:     fmt.Sprint("task-", i),
		Tools:     []string{"order", "comment", "publish"},
		Resources: []*remitv1.EntityRef{{Type: "Tenant", Id: tenant}},
		Budgets:   map[string]string{"usd": "1000000000"},
		Ttl:       durationpb.New(7 * 24 * time.Hour),
	}
}

// tenantOfGrant takes one tenant after another, so that a transaction touches few of the store's pages. The last grants
// are one for each tenant, so that the newest part of every list is a mixture of all.
func tenantOfGrant(i, grants int) string {
	tenants := max(grants/grantsPerTenant, 2)
	mixedFrom := grants - tenants
	number := 0
	if i >= mixedFrom {
		number = i - mixedFrom
	} else if i >= grants/2 {
		number = 1 + (i-grants/2)*(tenants-1)/(mixedFrom-grants/2)
	}
	if number == 0 {
		return tenant
	}
	return fmt.Sprintf("tenant-%04d", number)
}

// issueGrants makes half of the large tenant's grants runs of its standing one.
func (f filler) issueGrants(count int, standing string) []*remitv1.Grant {
	grants := make([]*remitv1.Grant, count)
	f.spread(fillers, count, func(_, i int) error {
		spec := installationGrant(tenantOfGrant(i, count), i)
		if spec.Tenant == tenant && i%2 == 0 {
			spec.ParentId = standing
			spec.Delegator = nil
		}
		issued, err := f.engine.IssueGrant(f.admin, &remitv1.IssueGrantRequest{Spec: spec})
		grants[i] = issued.GetGrant()
		return err
	})
	return grants
}

func (f filler) authorize(call *remitv1.Call, want remitv1.Verdict) (*remitv1.Decision, error) {
	response, err := f.engine.Authorize(f.admin, &remitv1.AuthorizeRequest{Call: call})
	if err == nil && response.Decision.Verdict != want {
		err = fmt.Errorf("%s was answered with %v", call.Tool, response.Decision)
	}
	return response.GetDecision(), err
}

func callUnder(grant *remitv1.Grant, tool string) *remitv1.Call {
	return &remitv1.Call{Principal: grant.Spec.Subject, GrantId: grant.Id, Tool: tool, ArgumentsJson: "{}"}
}

// perform makes the i-th whole call, and returns its ID.
func (f filler) perform(grant *remitv1.Grant, i int) (id string, err error) {
	call := callUnder(grant, "order")
	if i%callsPerNotice == 0 {
		call.Tool = "comment"
	}
	whileAuditIsLate(func() bool {
		var decision *remitv1.Decision
		decision, err = f.authorize(call, remitv1.Verdict_VERDICT_ALLOW)
		id = decision.GetId()
		return err != nil && fault.Cause(err) == auditIsLate
	})
	if err != nil {
		return "", err
	}
	if _, err := f.engine.Commit(f.admin, &remitv1.CommitRequest{DecisionId: id, Call: call, AttemptId: attempt}); err != nil {
		return "", err
	}
	report := &remitv1.ReportRequest{DecisionId: id, AttemptId: attempt, Outcome: remitv1.Outcome_OUTCOME_SUCCEEDED}
	if i%callsPerUnknown == 0 {
		report.Outcome = remitv1.Outcome_OUTCOME_UNKNOWN
	}
	_, err = f.engine.Report(f.admin, report) // It fails if the Commit was denied.
	return id, err
}

// ask opens the i-th request. Of five, one is left waiting, one is approved for later calls too, and the others just once.
func (f filler) ask(grant *remitv1.Grant, i int) (id string, _ error) {
	decision, err := f.authorize(callUnder(grant, "publish"), remitv1.Verdict_VERDICT_APPROVAL_REQUIRED)
	if err != nil || i%5 == 0 {
		return decision.GetApprovalId(), err
	}
	shown, err := f.engine.GetApproval(f.olga, &remitv1.GetApprovalRequest{ApprovalId: decision.ApprovalId})
	if err != nil {
		return "", err
	}
	answer := &remitv1.ApproveRequest{ApprovalId: decision.ApprovalId, Digest: shown.Approval.Digest}
	if i%5 == 1 {
		answer.Reuse = &remitv1.ReuseTerms{Duration: durationpb.New(23 * time.Hour)}
	}
	_, err = f.engine.Approve(f.olga, answer)
	return decision.ApprovalId, err
}
