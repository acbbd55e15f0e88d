package upgrade

import (
	"encoding/json"
	"regexp"
	"strconv"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func refundArguments(usd string) string { return `{"invoice_id":"INV-1","amount":` + usd + `}` }

// refund is the command for a call, under a grant's label.
func refund(usd, grant string, flags ...string) []string {
	return append([]string{"call", "refund", refundArguments(usd), "--grant", grant}, flags...)
}

func (s *site) issue(server *remittest.Server, label, agent string) (id string) {
	return s.ask(server, "grants", "issue", "--tenant", "acme", "--delegator", "dana", "--subject", agent, "--label", label,
		"--tool", "refund", "--resource", "Tenant::acme", "--budget", "usd=900", "--ttl", "8h", "--quiet")
}

// refundUnder issues a grant, and returns a call under it.
func (s *site) refundUnder(server *remittest.Server, label, usd string) *remitv1.Call {
	return &remitv1.Call{
		Principal:     &remitv1.EntityRef{Type: "Agent", Id: "billing"},
		GrantId:       s.issue(server, label, "billing"),
		Tool:          "refund",
		ArgumentsJson: refundArguments(usd),
	}
}

// unfinished is what people and agents have under way when the old version stops.
type unfinished struct {
	held, unknown, settled string // decision IDs
	request                string // an approval request
	olga, revoked          string // tokens
}

// leaveUnfinished runs after the backup, so only the migration can carry these over.
func (s *site) leaveUnfinished(server *remittest.Server) (left unfinished) {
	s.issue(server, "job", "billing")
	s.issue(server, "revoked", "billing")
	s.issue(server, "halted", "helper")
	s.ask(server, "grants", "revoke", "revoked")
	s.ask(server, "halt", "--tenant", "acme", "--agent", "helper")

	server.Token = s.token
	left.olga = server.Key(&remitv1.Credential{Name: "olga", Tenants: []string{"acme"}, User: &remitv1.EntityRef{Type: "User", Id: "olga"}})
	admin := server.Client(s.token).Admin
	leaked := &remitv1.Credential{Name: "leaked", Tenants: []string{"acme"}, Roles: []remitv1.Role{remitv1.Role_ROLE_ENFORCER}}
	key := must(admin.CreateKey(s.Context(), &remitv1.CreateKeyRequest{Credential: leaked}))
	s.ask(server, "keys", "revoke", key.Key.Id)
	left.revoked = key.Token

	asked := s.expect(server, "apr1_", refund("150", "job")...)
	left.request = regexp.MustCompile(`apr1_\w+`).FindString(asked)
	left.settled = s.ask(server, refund("60", "task", "--idempotency-key", "once", "--quiet")...)
	left.unknown = s.ask(server, refund("5", "job", "--outcome", "unknown", "--quiet")...)
	s.save("keys", s.ask(server, "audit", "keys", "--tenant", "acme"))
	s.save("checkpoint", s.ask(server, "audit", "checkpoint", "--tenant", "acme"))
	s.verifyLog(server)
	left.held = s.ask(server, refund("30", "task", "--until", "reserve", "--quiet")...)
	return left
}

// finish goes on with each piece of work on the new version.
func (s *site) finish(server *remittest.Server, left unfinished) {
	s.expect(server, "allow", refund("30", "task", "--decision", left.held)...)
	s.expect(server, left.settled, refund("60", "task", "--idempotency-key", "once")...)
	s.expect(server, "budget_exceeded", refund("10.01", "task")...)
	s.expect(server, "allow", refund("10", "task")...)

	s.expect(server, left.unknown, "calls", "list", "--tenant", "acme", "--state", "unknown")
	s.ask(server, "calls", "reconcile", left.unknown, "--outcome", "succeeded", "--note", "it is on the statement")
	s.expect(server, left.request, refund("150", "job")...)
	s.ask(server, "approvals", "approve", left.request, "--yes", "--token", left.olga)
	s.expect(server, "allow", refund("150", "job")...)

	s.expect(server, "grant_revoked", refund("1", "revoked")...)
	s.expect(server, "revoked", "whoami", "--token", left.revoked)
	s.expect(server, "deny (halted)", refund("1", "halted")...)
	s.ask(server, "resume", "--tenant", "acme", "--agent", "helper")
	s.expect(server, "allow", refund("1", "halted")...)
	s.verifyLog(server)
}

// verifyLog uses this version's command on a server of either, since the release cannot read a newer checkpoint.
func (s *site) verifyLog(server *remittest.Server) {
	s.remit(current, "audit", "verify", "--server", server.GRPC,
		"--tenant", "acme", "--key", s.file("keys"), "--checkpoint", s.file("checkpoint"))
}

// holdsExactly checks that each call of the load is stored, logged and charged once, and that no other is.
func (s *site) holdsExactly(server *remittest.Server, load *load) {
	s.Helper()
	stored := s.storedCalls(server, load.call.GrantId)
	logged := s.loggedCommits(server)
	for _, id := range load.acted {
		if stored[id] != remitv1.CallState_CALL_STATE_SETTLED || logged[id] != 1 {
			s.Fatalf("%s is stored as %v, and has %d commits in the log", id, stored[id], logged[id])
		}
	}
	grant := must(server.Client(s.token).Grants.GetGrant(s.Context(), &remitv1.GetGrantRequest{GrantId: load.call.GrantId})).Grant
	made := len(load.acted)
	want := strconv.FormatFloat(float64(made)/100, 'f', -1, 64)
	if spent := grant.Balances[0].Spent; spent != want || len(stored) != made {
		s.Errorf("%d calls of a cent were made, but %d are stored and %s usd is spent", made, len(stored), spent)
	}
}

func (s *site) storedCalls(server *remittest.Server, grant string) map[string]remitv1.CallState {
	api := server.Client(s.token)
	states := map[string]remitv1.CallState{}
	request := &remitv1.ListCallsRequest{GrantId: grant, PageSize: 1000}
	for {
		page := must(api.Admin.ListCalls(s.Context(), request))
		for _, call := range page.Calls {
			states[call.DecisionId] = call.State
		}
		request.PageToken = page.NextPageToken
		if request.PageToken == "" {
			return states
		}
	}
}

// loggedCommits counts, by decision ID, the Commits that were allowed. A repeat whose answer was replayed is not one.
func (s *site) loggedCommits(server *remittest.Server) map[string]int {
	api := server.Client(s.token)
	counts := map[string]int{}
	request := &remitv1.ListEntriesRequest{Tenant: "acme", Kinds: []string{"commit"}, Verdict: remitv1.Verdict_VERDICT_ALLOW, PageSize: 1000}
	for {
		page := must(api.Audit.ListEntries(s.Context(), request))
		for _, line := range page.EntriesJson {
			var entry struct {
				DecisionID string `json:"decision_id"`
				Replayed   bool
			}
			must(0, json.Unmarshal([]byte(line), &entry))
			if !entry.Replayed {
				counts[entry.DecisionID]++
			}
		}
		request.PageToken = page.NextPageToken
		if request.PageToken == "" {
			return counts
		}
	}
}
