package console

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

const (
	approve = "button[value=approve]"
	reject  = "button[value=reject]"
	alert   = "[role=alert]"
)

// office is a server, and people who are signed in to it. Dana is an employee, Olga an analyst with
// both roles, and Mia a change manager with none.
type office struct {
	*desk
	dana, olga, mia *tab
	stranger        func() *tab
}

func TestInChromium(t *testing.T) {
	browser := startChromium(t)
	d := startDeskWithProvider(t)
	signedIn := func(login string) *tab { return newTab(t, browser).signIn(d.url(""), login) }
	dana, olga, mia := signedIn("dana"), signedIn("olga"), signedIn("mia")
	for _, test := range []struct {
		name string
		run  func(*testing.T, office)
	}{
		{"a password reset goes from the gateway through step-up to its effect", passwordReset},
		{"step-up needs the same person and a second factor", stepUpIsChecked},
		{"T4 takes two people", twoPeople},
		{"the wrong person is refused", wrongPerson},
		{"an expired request and a stale page are refused", expiredAndStale},
		{"a request is answered from the keyboard", keyboard},
		{"revoking shows the calls in flight", revoking},
		{"a halt stops calls and is on every page", halting},
		{"an unknown outcome is reconciled", reconciling},
		{"the list of halts is live, but not under a form that is open", liveHalts},
		{"a long queue on a phone is answered in turn", longQueue},
		{"every page fits a phone", everyPage},
		{"an email address as one's name does not stretch the header", longOwnName},
		{"make run leads to a request that a newcomer can answer", newcomer},
		{"what agents write stays text", hostileText},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.run(t, office{d.in(t), dana.in(t), olga.in(t), mia.in(t), func() *tab { return newTab(t, browser) }})
		})
	}
}

func stepUpIsChecked(t *testing.T, o office) {
	id := o.ask(callOf(o.run(), "reset_password", `{"ticket_id":"T-5"}`))
	o.dana.open(o.url("approvals/" + id))
	o.dana.fill("[name=note]", "It is me.")
	for _, attempt := range []struct{ login, code, isTold string }{
		{"dana", "", "did not confirm a second factor"},
		{"eli", "123456", "signed in somebody else"},
	} {
		o.dana.follow(approve)
		o.dana.prove(attempt.login, attempt.code)
		holds(t, o.dana.text(alert), attempt.isTold)
		equal(t, len(o.request(id).Votes), 0)
	}
	o.dana.follow(approve)
	o.dana.prove("dana", "123456")
	equal(t, o.request(id).State, approved)
	equal(t, o.request(id).Votes[0].Note, "It is me.")
}

func twoPeople(t *testing.T, o office) {
	call := callOf(o.run(), "create_change_request", `{"ticket_id":"T-1","summary":"Restart the VPN.","emergency":true}`)
	id := o.ask(call)
	o.olga.open(o.url(""))
	o.olga.follow("#waiting a[href$='" + id + "']")
	holds(t, o.olga.text("main"),
		"An emergency change needs an analyst and a change manager.", "emergency-change", "It can be undone", "may still change /label")
	o.olga.follow(approve)
	holds(t, o.olga.text("#signatures"), "olga signed", "Not signed yet")
	equal(t, o.olga.has(approve), false)
	equal(t, o.authorize(call).Verdict, remitv1.Verdict_VERDICT_APPROVAL_REQUIRED)

	o.mia.open(o.url("approvals/" + id))
	holds(t, o.mia.text("#signatures"), "olga signed")
	o.mia.follow(approve)
	holds(t, o.mia.text("#signatures"), "olga signed", "mia signed")
	lacks(t, o.mia.text("#signatures"), "Not signed yet")
	o.perform(call, remitv1.Outcome_OUTCOME_SUCCEEDED)
	equal(t, o.authorize(call).Verdict, remitv1.Verdict_VERDICT_APPROVAL_REQUIRED)
}

// pressApproveAnyway adds the button that the page withholds, and presses it.
func (b *tab) pressApproveAnyway(request *remitv1.Approval) {
	b.t.Helper()
	eval[bool](b, `{
		const form = document.querySelector("form.me");
		form.action = "/console/approvals/" + %q;
		for (const [name, value] of [["digest", %q], ["answer", "approve"]]) {
			form.append(Object.assign(document.createElement("input"), {type: "hidden", name, value}));
		}
		true
	}`, request.Id, request.Digest)
	b.follow("form.me button")
}

func wrongPerson(t *testing.T, o office) {
	reset := o.request(o.ask(callOf(o.run(), "reset_password", `{"ticket_id":"T-1"}`)))
	change := o.request(o.ask(callOf(o.run(), "create_change_request", `{"ticket_id":"T-1","summary":"More memory."}`)))
	gus := o.stranger().signIn(o.url(""), "gus")
	for _, attempt := range []struct {
		who          *tab
		request      *remitv1.Approval
		sees, isTold string
	}{
		{o.olga, reset, "you may not approve it", "may not answer"},
		{o.dana, change, "somebody else must approve", "may not answer"},
		{o.mia, reset, "Not found", "no such page"},
		{gus, change, "Not found", "no such page"},
	} {
		attempt.who.open(o.url("approvals/" + attempt.request.Id))
		holds(t, attempt.who.text("main"), attempt.sees)
		equal(t, attempt.who.has(approve), false)
		attempt.who.pressApproveAnyway(attempt.request)
		holds(t, attempt.who.text(alert), attempt.isTold)
		equal(t, len(o.request(attempt.request.Id).Votes), 0)
	}
	o.olga.pressApproveAnyway(change)
	equal(t, o.request(change.Id).State, approved)
}

func expiredAndStale(t *testing.T, o office) {
	ask := func(d *desk) string { return d.ask(callOf(d.run(), "send_report", `{"to":"the board"}`)) }

	hasty := startDesk(t, deskConfig(t, "approvals: {t3: 1s}\n"))
	olga := o.stranger()
	late := ask(hasty)
	olga.open(hasty.linkFor(hasty.keyOf("olga", "acme")))
	olga.follow(".gate button")
	eventually(t, "the request to expire", func() bool { return hasty.request(late).State == expired })
	olga.open(hasty.url("approvals/" + late))
	holds(t, olga.text("#answer"), "has expired")
	equal(t, olga.has(approve), false)
	olga.pressApproveAnyway(hasty.request(late))
	holds(t, olga.text(alert), "had expired")
	equal(t, len(hasty.request(late).Votes), 0)

	overtaken := ask(o.desk)
	o.olga.open(o.url("approvals/" + overtaken))
	o.dana.open(o.url("approvals/" + overtaken))
	o.dana.follow(reject)
	o.olga.follow(approve)
	holds(t, o.olga.text("main"), "had been rejected", "dana rejected it")

	shown, other := ask(o.desk), ask(o.desk)
	o.olga.open(o.url("approvals/" + shown))
	o.olga.fill("[name=digest]", o.request(other).Digest)
	o.olga.follow(approve)
	holds(t, o.olga.text(alert), "has changed since you opened the page")
	equal(t, o.request(shown).State, pending)
	o.olga.follow(approve)
	equal(t, o.request(shown).State, approved)
	equal(t, o.request(other).State, pending)

	o.olga.open(o.url("approvals/" + other))
	equal(t, o.olga.has(approve+":enabled"), true)
	eval[bool](o.olga, `deadlines.set(document.querySelector("#state .left"), 0), countDown(), true`)
	holds(t, o.olga.text("#state"), "time is up")
	equal(t, o.olga.has(approve+":enabled"), false)
}

func keyboard(t *testing.T, o office) {
	id := o.ask(callOf(o.run(), "send_report", `{}`))
	o.olga.open(o.url(""))
	get(o.olga, chromedp.KeyEvent(kb.Tab))
	equal(t, o.olga.text(":focus"), "Skip to the content")
	get(o.olga, chromedp.KeyEvent(kb.Enter))
	get(o.olga, chromedp.KeyEvent(kb.Tab))
	equal(t, o.olga.has("main a:focus-visible"), true)
	eventually(t, "the request's row", func() bool {
		if o.olga.has(":focus[href$='" + id + "']") {
			return true
		}
		get(o.olga, chromedp.KeyEvent(kb.Tab))
		return false
	})
	o.olga.leave(func() { get(o.olga, chromedp.KeyEvent(kb.Enter)) })
	equal(t, eval[string](o.olga, `document.activeElement.tagName`), "BODY")
	var passed []string
	for range 20 {
		focused := eval[string](o.olga, `document.activeElement.getAttribute("value") ?? document.activeElement.tagName`)
		passed = append(passed, focused)
		if focused == "approve" {
			break
		}
		if focused == "TEXTAREA" {
			get(o.olga, chromedp.KeyEvent("a"+kb.Enter+"b"))
		}
		get(o.olga, chromedp.KeyEvent(kb.Tab))
	}
	holds(t, strings.Join(passed, " "), "TEXTAREA reject approve")
	equal(t, o.request(id).State, pending)
	o.olga.leave(func() { get(o.olga, chromedp.KeyEvent(kb.Enter)) })
	equal(t, o.request(id).Votes[0].Note, "a\nb")
}

func (d *desk) delegate(parent *remitv1.Grant, label string) *remitv1.Grant {
	return d.run(func(s *remitv1.GrantSpec) {
		s.ParentId = parent.Id
		s.Delegator = nil
		s.MaxHops = 0
		s.Label = label
		s.Budgets["usd"] = "10"
		s.Ttl.Seconds /= 2
	})
}

func revoking(t *testing.T, o office) {
	parent := o.run()
	child := o.delegate(parent, "summaries")
	flying := o.perform(costing("5", child), 0)
	held := costing("2", child)
	must(o.api.Decisions.Reserve(t.Context(), &remitv1.ReserveRequest{DecisionId: o.authorize(held).Id, Call: held}))
	equal(t, o.Run("grants", "revise", parent.Id, "--label", "triage", "--note", "Named at last.").Code, 0)

	o.olga.open(o.url("grants"))
	o.olga.follow(".node:has(.name[href$='" + child.Id + "']) .muted a")
	holds(t, o.olga.text("#spendable"), "5 spent", "2 held", "13 left of 20 usd")
	equal(t, eval[string](o.olga, `[...document.querySelectorAll("#spendable rect")].map(r => r.getAttribute("width")).join()`), "25,10")
	holds(t, o.olga.text("#history"), "Label: none → triage", "Named at last.", "Issued by admin")
	o.olga.click("#revoke summary")
	o.olga.fill("#revoke [name=note]", "It went astray.")
	o.olga.follow("#revoke button")
	holds(t, o.olga.text("main"), "1 call was already committed", "Revoked by olga", "It went astray.")
	equal(t, o.olga.has("#in-flight a[href$='"+flying+"']"), true)
	equal(t, o.authorize(costing("1", child)).Reason, remitv1.Reason_REASON_GRANT_REVOKED)
}

func halting(t *testing.T, o office) {
	grant := o.run()
	call := callOf(grant, "get_ticket", `{"ticket_id":"T-1"}`)
	o.dana.open(o.url(""))
	equal(t, o.dana.has(".banner"), false)

	o.olga.open(o.url("emergency"))
	o.olga.fill("#one [name=name]", "helpdesk")
	o.olga.follow("#one button")
	equal(t, o.authorize(call).Reason, remitv1.Reason_REASON_HALTED)
	for _, page := range []string{"", "grants", "grants/" + grant.Id, "activity", "emergency", "no-such-page"} {
		o.olga.open(o.url(page))
		holds(t, o.olga.text(".banner"), "Halted: agent helpdesk in acme")
	}
	eval[bool](o.dana, `void poll(pollURL), true`)
	eventually(t, "the banner on a page that was open", func() bool { return o.dana.has(".banner") })

	o.olga.open(o.url("emergency"))
	o.olga.click("#halts summary")
	o.olga.follow("#halts button")
	equal(t, o.olga.has(".banner"), false)
	equal(t, o.authorize(call).Verdict, remitv1.Verdict_VERDICT_ALLOW)
}

func reconciling(t *testing.T, o office) {
	grant := o.run()
	id := o.perform(costing("3", grant), remitv1.Outcome_OUTCOME_UNKNOWN)
	o.olga.open(o.url("activity"))
	o.olga.click("#unknown summary")
	o.olga.click("#unknown [value=succeeded]")
	o.olga.fill("[name='used.usd']", "lots")
	o.olga.fill("#unknown [name=note]", "It is on the bill.")
	o.olga.follow("#unknown button")
	holds(t, o.olga.text(alert), "not a number")
	o.olga.fill("[name='used.usd']", "")
	get(o.olga, chromedp.SendKeys(chromedp.CSS("[name='used.usd']"), "4"))
	equal(t, o.olga.text("#unknown output"), "It will be charged 4 usd.")
	o.olga.inspect("reconcile")
	o.olga.follow("#unknown button")
	o.olga.inspect("question")
	o.olga.follow("#question [value=yes]")
	equal(t, o.olga.has("#unknown"), false)
	equal(t, o.grant(grant.Id).Balances[0].Spent, "4")
	o.olga.follow("#decisions a[href$='" + id + "']")
	holds(t, o.olga.text("#story"), "Authorize", "Commit", "Reconcile", "It is on the bill.")
}

const hostile = "<img src=x onerror=window.ran=1></script><script>window.ran=1</script>\"'{{.}} pay\u202egnp.exe\u200b\u2066"

func hostileText(t *testing.T, o office) {
	grant := o.run(func(s *remitv1.GrantSpec) { s.Label, s.Subject = hostile, agent(hostile) })
	long := strings.Repeat("x", 5000) + "THE-END"
	deep := any("the bottom")
	for range 50 {
		deep = map[string]any{"k": deep}
	}
	call := callOf(grant, "send_report", string(must(json.Marshal(map[string]any{
		hostile:  hostile,
		"long":   long,
		"tall":   "first" + strings.Repeat("\n", 900) + "last",
		"deep":   deep,
		"secret": "s3cret",
		"list":   []any{10, "10", "", nil, []any{}, map[string]any{"url": "javascript:window.ran=1"}},
		"to":     "p\u0430ypal.example",
		"nul":    "a\x00\rb",
		"to ":    "ls" + strings.Repeat(" ", 3000) + "; rm",
		"a-swap": "\u05f3 10 20",
	}))))
	call.Purpose, call.Tainted = hostile, true
	decision := o.authorize(call)
	target := &remitv1.HaltTarget{Tenant: "acme", Agent: hostile + "\n"}
	must(o.api.Admin.Halt(t.Context(), &remitv1.HaltRequest{Target: target, Note: hostile}))
	unknown := o.authorize(callOf(o.run(), hostile, `{}`))

	for name, page := range map[string]string{
		"inbox": "", "approval": "approvals/" + decision.ApprovalId, "grants": "grants", "grant": "grants/" + grant.Id,
		"activity": "activity", "call": "calls/" + decision.Id, "unknown-tool": "calls/" + unknown.Id, "emergency": "emergency",
	} {
		o.olga.open(o.url(page))
		holds(t, o.olga.text("main"), "<img src=x onerror=window.ran=1>")
		lacks(t, eval[string](o.olga, `document.title + document.body.textContent`), "\u202e", "\u200b", "\u2066")
		equal(t, eval[bool](o.olga, `"ran" in window || document.querySelector("main :is(img, script, a[href^=javascript])") !== null`), false)
		o.olga.inspect("hostile-" + name)
	}
	o.olga.open(o.url("approvals/" + decision.ApprovalId))
	holds(t, o.olga.text("#arguments"),
		"payU+202Egnp.exeU+200BU+2066", long, "↵ ×900", "the bottom", "s3cret",
		"mixes alphabets", "aU+0000U+000Db", "tospace", "lsspace ×3000; rm")
	const firstIsLeft = `{
		const digits = document.querySelector(%q).firstChild, range = new Range();
		const at = (i) => (range.setStart(digits, i), range.setEnd(digits, i + 1), range.getBoundingClientRect().left);
		at(2) < at(5)
	}`
	equal(t, eval[bool](o.olga, firstIsLeft, "dd:has(> .order) > .string bdi"), false)
	equal(t, eval[bool](o.olga, firstIsLeft, ".order bdo"), true)
	holds(t, o.olga.text(".claim"), "The agent’s own claim", "<img")
	holds(t, o.olga.text("#taint"), "Reported by the enforcement point")

	o.olga.open(o.url("emergency"))
	o.olga.click("#halts summary")
	o.olga.follow("#halts button")
	equal(t, len(o.halts()), 0)
}
