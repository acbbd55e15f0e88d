package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/testkit/pgtest"
)

// openForm is a form as a page drew it, which can be sent later, and more than once.
type openForm struct {
	*visitor
	path   string
	fields url.Values
}

var (
	anyForm     = regexp.MustCompile(`(?s)<form [^>]*method="post".*?</form>`)
	hiddenField = regexp.MustCompile(`<input type="hidden" name="([^"]+)" value="([^"]*)"`)
	inlineTag   = regexp.MustCompile(`</?(bdi|strong|time|code)\b[^>]*>`)
	anyTag      = regexp.MustCompile(`<[^>]*>`)
)

// form opens a page, and finds the first form that holds a text.
func (v *visitor) form(path, holding string) openForm {
	v.t.Helper()
	return v.formIn(v.get(path), path, holding)
}

func (v *visitor) formIn(page reply, path, holding string) openForm {
	v.t.Helper()
	for _, form := range anyForm.FindAllString(page.body, -1) {
		if !strings.Contains(form, holding) {
			continue
		}
		fields := url.Values{}
		for _, field := range hiddenField.FindAllStringSubmatch(form, -1) {
			fields.Set(html.UnescapeString(field[1]), html.UnescapeString(field[2]))
		}
		return openForm{v, path, fields}
	}
	v.t.Fatalf("no form with %q in:\n%s", holding, page.words())
	return openForm{}
}

// submit fills in names and values, and returns the page that the browser ends up on.
func (f openForm) submit(pairs ...string) reply {
	for i := 0; i < len(pairs); i += 2 {
		f.fields.Set(pairs[i], pairs[i+1])
	}
	got := f.send("POST", f.path, f.fields)
	if got.status == http.StatusSeeOther {
		return f.get(strings.TrimPrefix(got.header.Get("Location"), "/console/"))
	}
	return got
}

// words is what a person reads on the page.
func (r reply) words() string {
	text := anyTag.ReplaceAllString(inlineTag.ReplaceAllString(r.body, ""), " ")
	return strings.Join(strings.Fields(html.UnescapeString(text)), " ")
}

func (r reply) says(t *testing.T, status int, sentences ...string) reply {
	t.Helper()
	holds(t, r.words(), sentences...)
	speaksPlainly(t, r)
	return r.is(t, status)
}

// log is acme's audit entries of these kinds, or of all.
func (d *desk) log(kinds ...string) string {
	request := &remitv1.ListEntriesRequest{Tenant: "acme", Kinds: kinds, PageSize: 1000}
	return strings.Join(must(d.api.Audit.ListEntries(d.t.Context(), request)).EntriesJson, "\n")
}

// team is a server with two operators of acme who are also analysts, and the employee for whom the agents work.
type team struct {
	*desk
	olga, omar, dana *visitor
}

func TestForms(t *testing.T) {
	d := startDesk(t, deskConfig(t, ""))
	for _, test := range []struct {
		name string
		run  func(*testing.T, team)
	}{
		{"a request says what would stop its call", requestShowsObstacles},
		{"a form that was opened on an older state is refused", olderState},
		{"a late form says who was first, and its note is logged", lateForms},
		{"a halt reads names as the command line does", haltNames},
		{"halting every tenant is chosen and confirmed", haltingEverything},
		{"a person with no role sees no more of a halt than that it concerns them", haltsWithoutARole},
		{"reconciling asks before a charge that may be a slip", reconcileAsks},
		{"a request says whose signature is missing, and can be rejected until it is used", missingSignatures},
		{"a refused form is explained in plain words", refusalsArePlain},
	} {
		t.Run(test.name, func(t *testing.T) {
			d := d.in(t)
			olga := d.visitorWith(d.keyOf("olga", "acme", operator, auditor))
			test.run(t, team{d, olga, d.visitorWith(d.keyOf("omar", "acme", operator, auditor)), d.visitorWith(d.keyOf("dana", "acme"))})
			for _, halt := range d.halts() {
				must(d.api.Admin.Resume(t.Context(), &remitv1.ResumeRequest{Target: halt.Target}))
			}
		})
	}
}

func (d *desk) halt(request *remitv1.HaltRequest) { must(d.api.Admin.Halt(d.t.Context(), request)) }

func labelled(label string) func(*remitv1.GrantSpec) {
	return func(s *remitv1.GrantSpec) { s.Label = label }
}

func requestShowsObstacles(t *testing.T, o team) {
	grant := o.run(labelled("reports"))
	call := callOf(grant, "send_report", `{}`)
	call.ExtraCost = map[string]string{"usd": "15"}
	page := "approvals/" + o.ask(call)
	form := o.olga.form(page, "Approve")
	target := &remitv1.HaltTarget{GrantId: grant.Id}
	o.halt(&remitv1.HaltRequest{Target: target})
	const run = "the run “reports” of helpdesk for dana in acme"
	lacks(t, form.submit("answer", "approve").says(t, http.StatusOK, "Approved, but", "A halt stops "+run, "Halted: "+run).words(), "may make")
	o.olga.get("emergency").says(t, http.StatusOK, run+" all calls")

	must(o.api.Admin.Resume(t.Context(), &remitv1.ResumeRequest{Target: target}))
	lacks(t, o.olga.get(page).says(t, http.StatusOK, "The agent may make this call once").words(), "cannot make")
	o.olga.get("runs/"+grant.Id).says(t, http.StatusOK, "admin halted the grant to helpdesk", "admin resumed the grant to helpdesk")
	o.perform(costing("8", grant), remitv1.Outcome_OUTCOME_SUCCEEDED)
	lacks(t, o.olga.get(page).says(t, http.StatusOK, "It costs 15 usd, and a budget has only 12 left").words(), "may make")
	equal(t, o.authorize(call).Reason, remitv1.Reason_REASON_BUDGET_EXCEEDED)
}

func olderState(t *testing.T, o team) {
	grant := o.run()
	target := &remitv1.HaltTarget{Tenant: "acme", Agent: "helpdesk"}
	o.halt(&remitv1.HaltRequest{Target: target, WritesOnly: true})
	resume := o.olga.form("emergency", "Resume")
	o.halt(&remitv1.HaltRequest{Target: target, Note: "It is worse."})
	refused := resume.submit("note", "All clear.").says(t, http.StatusConflict, "has changed since", "It is worse.", "All clear.")
	equal(t, len(o.halts()), 1)
	o.olga.formIn(refused, "emergency", "Resume").submit().says(t, http.StatusOK, "Resumed agent helpdesk")
	equal(t, len(o.halts()), 0)

	revoke := o.olga.form("grants/"+grant.Id, "Revoke")
	equal(t, o.Run("grants", "revise", grant.Id, "--label", "narrowed").Code, 0)
	refused = revoke.submit().says(t, http.StatusConflict, "has changed since", "narrowed")
	equal(t, o.grant(grant.Id).State, remitv1.GrantState_GRANT_STATE_ACTIVE)
	o.olga.formIn(refused, revoke.path, "Revoke").submit().says(t, http.StatusOK, "Revoked.")
	equal(t, o.grant(grant.Id).State, remitv1.GrantState_GRANT_STATE_REVOKED)
}

// change is a form to fill in, and what its sender is told.
type change struct {
	page, button string
	fields       []string
	success      string
}

func (d *desk) oneOfEachChange() []change {
	grant := d.run()
	request := func() string { return "approvals/" + d.ask(callOf(d.run(), "send_report", `{}`)) }
	unknown := d.perform(costing("3", grant), remitv1.Outcome_OUTCOME_UNKNOWN)
	return []change{
		{request(), "Approve", []string{"answer", "approve"}, "Approved."},
		{request(), "Reject", []string{"answer", "reject"}, "Rejected."},
		{"calls/" + unknown, "Reconcile", []string{"outcome", "succeeded"}, "Reconciled as succeeded. It is charged 3 usd."},
		{"grants/" + grant.Id, "Revoke", nil, "Revoked."},
		{"emergency", "Halt it", []string{"kind", "tool", "name", "llm", "tenant", "acme"}, "Halted tool llm"},
		{"emergency", "Resume", nil, "Resumed tool llm"},
	}
}

func lateForms(t *testing.T, o team) {
	for _, change := range o.oneOfEachChange() {
		late := o.omar.form(change.page, change.button)
		o.olga.form(change.page, change.button).submit(change.fields...).says(t, http.StatusOK, change.success)
		note := "Late to " + change.button
		got := late.submit(append(change.fields, "note", note)...).says(t, http.StatusOK, "Already done by olga on", "Your note is in the log.")
		lacks(t, got.words(), change.success)
		holds(t, o.log("already_done"), note)
	}
}

func TestARepeatedFormShowsItsFirstResultOnAnotherReplica(t *testing.T) {
	config := deskConfig(t, "", "--store", pgtest.URL(t))
	d := startDesk(t, config)
	other := startDesk(t, d.Config)
	key := d.keyOf("olga", "acme", operator, auditor)
	// The first answer to each form is lost, as when a second click overtakes it. Cookies are shared among ports.
	olga := d.stranger()
	there := &visitor{other, olga.client, olga.header}
	sendTwice := func(form openForm, fields ...string) reply {
		lost := d.stranger()
		if session := olga.cookie("remit_session"); session != nil {
			lost.setCookie(session)
		}
		openForm{lost, form.path, form.fields}.submit(fields...)
		return openForm{there, form.path, form.fields}.submit(fields...)
	}

	link := strings.TrimPrefix(other.linkFor(key), other.url(""))
	signIn := olga.formIn(olga.get(link), "link", "Continue")
	sendTwice(signIn).says(t, http.StatusOK, "Waiting for you")
	signIn.submit().says(t, http.StatusOK, "Waiting for you")
	thief := d.stranger()
	thief.formIn(thief.get(link), "link", "Continue").submit().says(t, http.StatusForbidden, "already used")

	for _, change := range d.oneOfEachChange() {
		got := sendTwice(olga.form(change.page, change.button), change.fields...).says(t, http.StatusOK, change.success)
		lacks(t, got.words(), "Already done")
	}
	lacks(t, d.log(), "already_done")

	signOut := olga.formIn(olga.get(""), "sign-out", "Sign out")
	sendTwice(signOut).says(t, http.StatusOK, "You are signed out.")
	equal(t, olga.isSignedIn(), false)
}

func haltNames(t *testing.T, o team) {
	grant := o.run(labelled("nightly"))
	o.run(labelled("twin"))
	o.run(labelled("twin"))
	halt := func(kind, name string) reply {
		return o.olga.form("emergency", "Halt it").submit("kind", kind, "name", name, "tenant", "acme")
	}
	spellings := [][2]string{{"agent", `Agent::"helpdesk"`}, {"agent", "Agent::helpdesk"}, {"user", `User::"dana"`}, {"run", "nightly"}}
	for _, name := range spellings {
		lacks(t, halt(name[0], name[1]).says(t, http.StatusOK, "Halted ").words(), "matches nothing", "spelling")
		equal(t, o.authorize(costing("1", grant)).Reason, remitv1.Reason_REASON_HALTED)
		o.olga.form("emergency", "Resume").submit()
		equal(t, o.authorize(costing("1", grant)).Verdict, remitv1.Verdict_VERDICT_ALLOW)
	}
	halt("agent", `User::"dana"`).says(t, http.StatusBadRequest, "does not name that kind")
	halt("run", "nihgtly").says(t, http.StatusNotFound, "No live run or grant in acme has the ID or label “nihgtly”")
	halt("run", "twin").says(t, http.StatusConflict, "Several live grants")
	halt("tool", "lmm").says(t, http.StatusNotFound, "no tool of that name")
	equal(t, len(o.halts()), 0)

	halt("agent", "biling").says(t, http.StatusOK, "Check its spelling")
	o.omar.get("emergency").says(t, http.StatusOK, "agent biling in acme all calls matches nothing")
	holds(t, o.omar.get("grants").part(t, "banner").words(), "agent biling in acme, which matches nothing")
	o.run(func(s *remitv1.GrantSpec) { s.Subject = agent("biling") })
	lacks(t, o.omar.get("emergency").words(), "matches nothing")
}

func haltingEverything(t *testing.T, o team) {
	root := o.visitorWith(o.keyOf("root", auth.AllTenants, operator))
	holds(t, root.get("grants/"+o.run().Id).body, `emergency?tenant=acme"`)
	holds(t, root.get("emergency?tenant=acme").body, `value="acme" selected`)
	root.form("emergency", "Halt every").submit("tenant", "").says(t, http.StatusBadRequest, "Choose the tenant")
	root.form("emergency", "Halt it").submit("kind", "tool", "name", "llm").says(t, http.StatusBadRequest, "Choose the tenant")

	asked := root.form("emergency", "Halt every").submit("tenant", "acme", "everywhere", "1", "note", "Fire.")
	answer := root.formIn(asked.says(t, http.StatusOK, "Halt every agent in every tenant?"), "emergency", "Go back")
	answer.submit("confirmed", "no").says(t, http.StatusOK, "Nothing was changed.", "Fire.")
	equal(t, len(o.halts()), 0)
	answer.submit("confirmed", "yes").says(t, http.StatusOK, "Halted everything.")
	equal(t, o.halts()[0].Target.Everything, true)
	equal(t, o.halts()[0].Note, "Fire.")
}

func haltsWithoutARole(t *testing.T, o team) {
	o.run()
	for _, target := range []*remitv1.HaltTarget{{User: "gus"}, {Tenant: "acme", User: "eli"}, {Agent: "auditor-bot"}} {
		o.halt(&remitv1.HaltRequest{Target: target, Note: "Under suspicion."})
	}
	lacks(t, o.dana.get("emergency").says(t, http.StatusOK, "Nothing that concerns you").words(), "Halted", "gus", "auditor-bot")
	o.halt(&remitv1.HaltRequest{Target: &remitv1.HaltTarget{Agent: "helpdesk"}, Note: "Under suspicion."})
	lacks(t, o.dana.get("emergency").says(t, http.StatusOK, "Halted: agent helpdesk").words(), "suspicion", "admin", "gus")
	o.olga.get("emergency").says(t, http.StatusOK, "user eli", "By admin", "Under suspicion.")
}

func reconcileAsks(t *testing.T, o team) {
	for i, test := range []struct{ outcome, used, asks, spent string }{
		{"failed", "", "still charged in full", "4"},
		{"succeeded", "4000", "more than the 4 usd", "4000"},
		{"succeeded", "", "", "4"},
		{"failed", "4.0", "", "4"},
	} {
		spender := fmt.Sprint("spender-", i) // Each has a limit of its own.
		entity := `[{"uid":{"type":"Agent","id":"` + spender + `"},"attrs":{},"parents":[{"type":"Team","id":"servicedesk"}]}]`
		must(o.api.Entities.PutEntities(t.Context(), &remitv1.PutEntitiesRequest{Tenant: "acme", EntitiesJson: entity}))
		grant := o.run(func(s *remitv1.GrantSpec) { s.Subject = agent(spender) })
		page := "calls/" + o.perform(costing("4", grant), remitv1.Outcome_OUTCOME_UNKNOWN)
		o.olga.get(page).says(t, http.StatusOK, "it will be charged 4 usd")
		got := o.olga.form(page, "Reconcile").submit("outcome", test.outcome, "used.usd", test.used)
		if test.asks != "" {
			got.says(t, http.StatusOK, "Charge "+test.spent+" usd?", test.asks)
			holds(t, o.olga.get(page).words(), "Its outcome is unknown")
			got = o.olga.formIn(got, page, "Go back").submit("confirmed", "yes")
		}
		got.says(t, http.StatusOK, "It is charged "+test.spent+" usd.")
		equal(t, o.grant(grant.Id).Balances[0].Spent, test.spent)
	}
}

func missingSignatures(t *testing.T, o team) {
	call := callOf(o.run(), "create_change_request", `{"ticket_id":"T-1","summary":"Restart the VPN.","emergency":true}`)
	page := "approvals/" + o.ask(call)
	o.olga.form(page, "Approve").submit("answer", "approve")
	got := o.omar.form(page, "Approve").submit("answer", "approve").says(t, http.StatusOK, "omar signed", "with an owner: mia (owner)")
	lacks(t, got.body, `class="yes"`)

	call = callOf(o.run(), "send_report", `{}`)
	page = "approvals/" + o.ask(call)
	holds(t, o.olga.form(page, "Approve").submit("answer", "approve").body, `class="yes"`)
	o.omar.form(page, "Reject").submit("answer", "reject").says(t, http.StatusOK, "Rejected.")
	equal(t, o.authorize(call).Reason, remitv1.Reason_REASON_APPROVAL_REJECTED)

	call = callOf(o.run(), "send_report", `{}`)
	page = "approvals/" + o.ask(call)
	tooLate := o.omar.form(page, "Reject")
	o.olga.form(page, "Approve").submit("answer", "approve")
	o.perform(call, remitv1.Outcome_OUTCOME_SUCCEEDED)
	lacks(t, tooLate.submit("answer", "reject").says(t, http.StatusConflict, "had already been made").body, `value="reject"`)
}

// extraTools is a bundle with a T1 tool for many resources, and a call that needs both its user and an operator.
func extraTools(t *testing.T) *desk {
	config := deskConfig(t, "approvals: {t2: 1s}\n")
	settings := filepath.Join(config.Policies, "remit.yaml")
	ok(t, os.WriteFile(settings, bytes.Replace(must(os.ReadFile(settings)), []byte("step_up: true"), []byte("step_up: false"), 1), 0o600))
	const policies = `permit (principal, action == Action::"ping_sites", resource);
		@id("own-reports") @tier("T2") forbid (principal, action == Action::"send_report", resource);`
	ok(t, os.WriteFile(filepath.Join(config.Policies, "extra.cedar"), []byte(policies), 0o600))
	ok(t, os.WriteFile(filepath.Join(config.Policies, "tools/ping_sites.yaml"), must(os.ReadFile("testdata/ping_sites.yaml")), 0o600))
	return startDesk(t, config)
}

func TestNoticesAndLapsedSignatures(t *testing.T) {
	d := extraTools(t)
	olga, dana := d.visitorWith(d.keyOf("olga", "acme")), d.visitorWith(d.keyOf("dana", "acme"))
	page := "approvals/" + d.ask(callOf(d.run(), "send_report", `{}`))
	dana.form(page, "Approve").submit("answer", "approve").says(t, http.StatusOK, "You have signed")

	grant := d.run(func(s *remitv1.GrantSpec) { s.Tools, s.Ttl = []string{"ping_sites"}, durationpb.New(time.Hour) })
	closing := func(count int, effectRef string) reply {
		var urls []string
		for i := range count {
			urls = append(urls, fmt.Sprintf("https://site-%d.vendor.example/", i))
		}
		call := callOf(grant, "ping_sites", string(must(json.Marshal(map[string]any{"urls": urls}))))
		report := &remitv1.ReportRequest{DecisionId: d.perform(call, 0), AttemptId: "attempt", EffectRef: effectRef}
		report.Outcome = remitv1.Outcome_OUTCOME_SUCCEEDED
		must(d.api.Decisions.Report(t.Context(), report))
		return dana.get("")
	}
	for _, effectRef := range []string{"", ".."} {
		got := closing(40, effectRef).says(t, http.StatusOK, "and 38 more", "gave no usable reference")
		lacks(t, got.body, `href="https://desk.example`, "effect_ref")
	}
	holds(t, closing(600, "b-7").says(t, http.StatusOK, "and 598 more").body, `href="https://desk.example/batches/b-7/reopen"`)

	eventually(t, "the signature to lapse", func() bool { return strings.Contains(dana.get(page).words(), "lapsed") })
	got := olga.form(page, "Approve").submit("answer", "approve").says(t, http.StatusOK, "still waits", "It waits for 1 more for T2: dana")
	equal(t, strings.Count(got.body, `class="yes"`), 1)
}
