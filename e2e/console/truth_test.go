package console

import (
	"net/http"
	"regexp"
	"testing"

	"google.golang.org/protobuf/types/known/fieldmaskpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// part is the element with this ID, up to the first closing tag of its kind.
func (r reply) part(t *testing.T, id string) reply {
	t.Helper()
	opening := regexp.MustCompile(`<(\w+)[^>]* id="` + id + `"`).FindStringSubmatch(r.body)
	if opening == nil {
		t.Fatalf("no #%s in:\n%s", id, r.words())
	}
	r.body = regexp.MustCompile(`(?s)` + regexp.QuoteMeta(opening[0]) + `.*?</` + opening[1] + `>`).FindString(r.body)
	return r
}

func (d *desk) revise(grant *remitv1.Grant, flags ...string) {
	d.t.Helper()
	if result := d.Run(append([]string{"grants", "revise", grant.Id}, flags...)...); result.Code != 0 {
		d.t.Fatal(result.Stderr)
	}
}

func TestAGrantsPageShowsWhatIsInForce(t *testing.T) {
	d := startDesk(t, deskConfig(t, ""))
	key := d.keyOf("olga", "acme", operator, auditor)
	d.look(key, map[string]string{
		"empty-inbox":    "",
		"empty-grants":   "grants?user=nobody",
		"empty-activity": "activity",
		"empty-search":   "search?q=x",
	})
	for name, run := range map[string]func(*testing.T, *visitor, string){
		"what an ancestor has taken away": narrowedByAnAncestor,
		"who ended it":                    endedByAnother,
		"what can really be spent":        reallySpendable,
		"a halt":                          haltedGrant,
		"every revision":                  longHistory,
	} {
		t.Run(name, func(t *testing.T) { run(t, d.in(t).visitorWith(key), key) })
	}
	t.Run("a contract's new version", func(t *testing.T) {
		olga := d.in(t).visitorWith(key)
		grant := olga.run()
		editFile(t, d.Policies, "tools/send_report.yaml", "", "version: 2\n")
		eventually(t, "the new bundle", func() bool {
			return d.authorize(callOf(grant, "send_report", `{}`)).Reason == remitv1.Reason_REASON_TOOL_NOT_GRANTED
		})
		page := olga.get("grants/" + grant.Id)
		lacks(t, page.part(t, "tools").words(), "send_report")
		holds(t, page.part(t, "lost-tools").words(), "send_report · the contract has a new version")
	})
}

func narrowedByAnAncestor(t *testing.T, olga *visitor, key string) {
	parent := olga.run(func(s *remitv1.GrantSpec) { s.Label = "triage" })
	child := olga.delegate(parent, "summaries")
	before := olga.get("grants/"+child.Id).says(t, http.StatusOK)
	holds(t, before.part(t, "tools").words(), "fetch_page")
	lacks(t, before.part(t, "terms").words(), "triage")

	olga.revise(parent, "--tool", "get_ticket,llm", "--resource", "Ticket::T-1", "--ttl", "1h", "--condition", "1 < 2")
	equal(t, olga.authorize(callOf(child, "fetch_page", `{"url":"https://vendor.example/"}`)).Verdict, remitv1.Verdict_VERDICT_DENY)
	equal(t, olga.authorize(callOf(child, "get_ticket", `{"ticket_id":"T-1"}`)).Verdict, remitv1.Verdict_VERDICT_ALLOW)
	page := olga.get("grants/"+child.Id).says(t, http.StatusOK)
	equal(t, page.part(t, "tools").words(), "get_ticket, llm")
	equal(t, page.part(t, "resources").words(), "Ticket T-1")
	holds(t, page.part(t, "lost-tools").words(), "fetch_page", "no longer granted by dana → helpdesk (triage)")
	holds(t, page.part(t, "narrowed").words(), "Tenant acme", "(triage)")
	holds(t, page.part(t, "conditions").words(), "1 < 2 · set by dana → helpdesk (triage)")
	holds(t, page.part(t, "expires").words(), olga.grant(parent.Id).Spec.ExpiresAt.AsTime().Format("2 Jan, 15:04:05"), "(triage)")
	lacks(t, olga.get("grants?q="+child.Id).words(), "fetch_page")
	holds(t, olga.Run("grants", "show", child.Id).Stdout, "no longer granted by")
	olga.look(key, map[string]string{"grant-narrowed": "grants/" + child.Id})
}

func endedByAnother(t *testing.T, olga *visitor, key string) {
	parent := olga.run()
	child := olga.delegate(parent, "drafts")
	olga.revise(child, "--label", "drafts", "--note", "Nothing new.")
	olga.form("grants/"+parent.Id, "Revoke").submit("note", "It went astray.").says(t, http.StatusOK, "Revoked by olga")

	page := olga.get("grants/"+child.Id).says(t, http.StatusOK, "Nothing, since it has ended.")
	holds(t, page.part(t, "ended").words(), "Revoked by olga", "dana → helpdesk above it", "It went astray.")
	holds(t, page.part(t, "history").words(), "Revoked by olga", "Revised by admin")
	lacks(t, page.words(), "Revoked by admin", "Revoke this grant")
	olga.look(key, map[string]string{"grant-ended": "grants/" + child.Id})
}

func reallySpendable(t *testing.T, olga *visitor, key string) {
	root := olga.run(func(s *remitv1.GrantSpec) { s.Label = "month" })
	child := olga.delegate(root, "own budget")
	unbudgeted := olga.run(func(s *remitv1.GrantSpec) { s.Budgets = nil })
	spent := func() string { return olga.get("grants?agent=Agent::helpdesk").part(t, "agent-usage").words() }
	olga.perform(costing("17", root), remitv1.Outcome_OUTCOME_SUCCEEDED)
	holds(t, spent(), "has spent 17 usd")
	olga.perform(costing("4", unbudgeted), remitv1.Outcome_OUTCOME_SUCCEEDED)
	holds(t, spent(), "has spent 21 usd")

	equal(t, olga.authorize(costing("3", child)).Verdict, remitv1.Verdict_VERDICT_ALLOW)
	equal(t, olga.authorize(costing("4", child)).Reason, remitv1.Reason_REASON_BUDGET_EXCEEDED)
	for _, page := range []string{"grants?q=" + child.Id, "grants/" + child.Id} {
		lacks(t, olga.get(page).says(t, http.StatusOK, "3 left of 20 usd", "budget of dana → helpdesk (month)").words(), "10 left")
	}
	olga.get("grants/"+unbudgeted.Id).says(t, http.StatusOK, "No budget", "The limit model-spend has 29 of 50 usd left.")
	olga.look(key, map[string]string{"grants-of-agent": "grants?agent=helpdesk"})
}

func haltedGrant(t *testing.T, olga *visitor, key string) {
	grant := olga.run(func(s *remitv1.GrantSpec) { s.Label = "night shift" })
	state := func() string { return olga.get("grants/"+grant.Id).part(t, "state").words() }
	for _, test := range []struct {
		target      *remitv1.HaltTarget
		state, says string
	}{
		{&remitv1.HaltTarget{GrantId: grant.Id}, "halted", "“night shift” of helpdesk for dana"},
		{&remitv1.HaltTarget{Tenant: "acme"}, "halted", "acme"},
		{&remitv1.HaltTarget{Tenant: "acme", Tool: "llm"}, "active partly halted", "llm"},
	} {
		must(olga.api.Admin.Halt(t.Context(), &remitv1.HaltRequest{Target: test.target, Note: "It loops."}))
		equal(t, state(), test.state)
		holds(t, olga.get("grants/"+grant.Id).part(t, "halted").words(), test.says, "It loops.")
		holds(t, olga.get("grants?q="+grant.Id).part(t, "grants").words(), test.state)
		if test.target.GrantId != "" {
			olga.look(key, map[string]string{"grant-halted": "grants/" + grant.Id})
		}
		must(olga.api.Admin.Resume(t.Context(), &remitv1.ResumeRequest{Target: test.target}))
		equal(t, state(), "active")
	}
}

func longHistory(t *testing.T, olga *visitor, _ string) {
	grant := olga.run()
	for revision := range int64(21) {
		must(olga.api.Grants.ReviseGrant(t.Context(), &remitv1.ReviseGrantRequest{
			GrantId:          grant.Id,
			ExpectedRevision: revision + 1,
			Spec:             &remitv1.GrantSpec{Label: string(rune('a' + revision))},
			UpdateMask:       &fieldmaskpb.FieldMask{Paths: []string{"label"}},
		}))
	}
	revisions := olga.walk("grants/"+grant.Id, "history", `Revision (\d+)`)
	equal(t, len(revisions), 22)
	equal(t, revisions[0]+" "+revisions[21], "22 1")
	olga.get("grants/"+grant.Id).says(t, http.StatusOK, "Label: a → b", "20 of 22 shown")
}
