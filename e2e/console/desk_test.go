// Package console tests the console of the built binary, with an HTTP client and in Chromium.
package console

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/testkit/pgtest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

const patience = 2 * time.Minute

const (
	operator = remitv1.Role_ROLE_OPERATOR
	auditor  = remitv1.Role_ROLE_AUDITOR

	pending  = remitv1.ApprovalState_APPROVAL_STATE_PENDING
	approved = remitv1.ApprovalState_APPROVAL_STATE_APPROVED
	expired  = remitv1.ApprovalState_APPROVAL_STATE_EXPIRED
)

func TestMain(m *testing.M) {
	defer pgtest.Close()
	defer stopChromium()
	remittest.Main(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%.4000s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q is in:\n%.4000s", part, text)
		}
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// desk is a server with the service-desk bundle, whose tenant acme is open at all hours, and one more
// tool that takes any arguments.
type desk struct {
	*remittest.Server
	t   *testing.T
	api *client.Client
}

func deskConfig(t *testing.T, settings string, args ...string) remittest.Config {
	dir := t.TempDir()
	ok(t, os.CopyFS(dir, os.DirFS(remittest.Path("policies/servicedesk"))))
	for name, text := range map[string]string{
		"tools/send_report.yaml": string(must(os.ReadFile("testdata/send_report.yaml"))),
		"reports.cedar":          `permit (principal, action == Action::"send_report", resource);`,
		"remit.yaml":             string(must(os.ReadFile(filepath.Join(dir, "remit.yaml")))) + settings,
	} {
		ok(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return remittest.Config{Policies: dir, Args: append(args, "--seed", filepath.Join(dir, "seed.yaml"))}
}

func startDesk(t *testing.T, config remittest.Config) *desk {
	server := remittest.Start(t, config)
	return &desk{server, t, server.Client(server.Token)}
}

// in is the same server for a subtest.
func (d desk) in(t *testing.T) *desk {
	d.t = t
	return &d
}

func (d *desk) url(path string) string { return d.HTTP + "/console/" + path }

func user(id string) *remitv1.EntityRef  { return &remitv1.EntityRef{Type: "User", Id: id} }
func agent(id string) *remitv1.EntityRef { return &remitv1.EntityRef{Type: "Agent", Id: id} }

func (d *desk) keyOf(name, tenant string, roles ...remitv1.Role) string {
	return d.Key(&remitv1.Credential{Name: name, User: user(name), Tenants: []string{tenant}, Roles: roles})
}

func (d *desk) linkFor(key string) string {
	d.t.Helper()
	result := d.Run("console", "--token", key)
	holds(d.t, result.Stderr, "once, within 10m")
	return strings.TrimSpace(result.Stdout)
}

// run issues a new grant from dana to the help desk, so that no test shares another's limits.
func (d *desk) run(edits ...func(*remitv1.GrantSpec)) *remitv1.Grant {
	spec := &remitv1.GrantSpec{
		Tenant: "acme", Delegator: user("dana"), Subject: agent("helpdesk"), Ttl: durationpb.New(48 * time.Hour), MaxHops: 1,
		Tools:     []string{"get_ticket", "fetch_page", "add_ticket_comment", "reset_password", "create_change_request", "send_report", "llm"},
		Resources: []*remitv1.EntityRef{{Type: "Tenant", Id: "acme"}}, Budgets: map[string]string{"usd": "20"},
	}
	for _, edit := range edits {
		edit(spec)
	}
	return must(d.api.Grants.IssueGrant(d.t.Context(), &remitv1.IssueGrantRequest{Spec: spec})).Grant
}

func callOf(grant *remitv1.Grant, tool, arguments string) *remitv1.Call {
	return &remitv1.Call{Principal: grant.Spec.Subject, GrantId: grant.Id, Tool: tool, ArgumentsJson: arguments}
}

func costing(usd string, grant *remitv1.Grant) *remitv1.Call {
	call := callOf(grant, "llm", `{}`)
	call.ExtraCost = map[string]string{"usd": usd}
	return call
}

func (d *desk) authorize(call *remitv1.Call) *remitv1.Decision {
	return must(d.api.Decisions.Authorize(d.t.Context(), &remitv1.AuthorizeRequest{Call: call})).Decision
}

// ask returns the ID of the request that the call opens.
func (d *desk) ask(call *remitv1.Call) string {
	d.t.Helper()
	decision := d.authorize(call)
	if decision.ApprovalId == "" {
		d.t.Fatalf("no approval was asked for: %v", decision)
	}
	return decision.ApprovalId
}

// perform commits a call, and reports it if there is an outcome.
func (d *desk) perform(call *remitv1.Call, outcome remitv1.Outcome) string {
	d.t.Helper()
	first := d.authorize(call)
	if first.Verdict != remitv1.Verdict_VERDICT_ALLOW {
		d.t.Fatalf("not allowed: %v", first)
	}
	committed := must(d.api.Decisions.Commit(d.t.Context(), &remitv1.CommitRequest{DecisionId: first.Id, Call: call, AttemptId: "attempt"}))
	equal(d.t, committed.Decision.Verdict, remitv1.Verdict_VERDICT_ALLOW)
	if outcome != 0 {
		report := &remitv1.ReportRequest{DecisionId: first.Id, AttemptId: "attempt", Outcome: outcome, EffectRef: "c-17"}
		must(d.api.Decisions.Report(d.t.Context(), report))
	}
	return first.Id
}

func (d *desk) request(id string) *remitv1.Approval {
	return must(d.api.Approvals.GetApproval(d.t.Context(), &remitv1.GetApprovalRequest{ApprovalId: id})).Approval
}

func (d *desk) grant(id string) *remitv1.Grant {
	return must(d.api.Grants.GetGrant(d.t.Context(), &remitv1.GetGrantRequest{GrantId: id})).Grant
}

func (d *desk) halts() []*remitv1.Halt {
	return must(d.api.Admin.ListHalts(d.t.Context(), &remitv1.ListHaltsRequest{})).Halts
}
