package console

import (
	"testing"

	"github.com/chromedp/chromedp"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// layoutProblems lists what runs off the page, is clipped, or is a control without a name.
const layoutProblems = `[...document.querySelectorAll("body *:not(.skip, .own-name, .own-name *, svg *, option)")]
.filter(e => e.checkVisibility() && (
	e.getBoundingClientRect().right > document.documentElement.clientWidth + 1 ||
	!e.matches("input, select, textarea, svg") && getComputedStyle(e).overflow !== "visible" &&
		(e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight) ||
	e.matches("input, select, textarea") && e.labels.length === 0
)).slice(0, 3).map(e => e.outerHTML.slice(0, 200)).join("\n")`

// inspect checks the open page on a phone and on a desktop.
func (b *tab) inspect(name string) {
	b.t.Helper()
	for _, width := range []int64{phoneWidth, desktopWidth} {
		get(b, chromedp.EmulateViewport(width, 640))
		if found := eval[string](b, "%s", layoutProblems); found != "" {
			b.t.Errorf("%s, %d wide:\n%s", name, width, found)
		}
	}
	if *screenshots != "" {
		b.photograph(name)
	}
}

func longOwnName(t *testing.T, o office) {
	const name = "olga.konstantinopoulou@operations.acme.example"
	long := o.tabWith(o.Key(&remitv1.Credential{Name: "long", User: user(name), Tenants: []string{"acme"}, Roles: []remitv1.Role{auditor}}))
	o.olga.open(o.url(""))
	for _, width := range []int64{phoneWidth, desktopWidth} {
		headerHeight := func(b *tab) float64 {
			get(b, chromedp.EmulateViewport(width, 640))
			return eval[float64](b, `document.querySelector(".top").offsetHeight`)
		}
		equal(t, headerHeight(long), headerHeight(o.olga))
	}
	long.inspect("long-name")
}

func everyPage(t *testing.T, o office) {
	grant := o.run(func(s *remitv1.GrantSpec) { s.Label = "ticket T-1" })
	commenting := callOf(grant, "add_ticket_comment", `{"ticket_id":"T-1","text":"I am looking into it."}`)
	comment := o.perform(commenting, remitv1.Outcome_OUTCOME_SUCCEEDED)
	o.perform(callOf(grant, "add_ticket_comment", `{"ticket_id":"T-1","text":"Still looking."}`), remitv1.Outcome_OUTCOME_FAILED)
	o.perform(costing("4.5", o.delegate(grant, "summaries")), remitv1.Outcome_OUTCOME_UNKNOWN)
	o.perform(callOf(grant, "fetch_page", `{"url":"https://vendor.example/vpn"}`), remitv1.Outcome_OUTCOME_SUCCEEDED)
	denied := o.authorize(callOf(grant, "reset_password", `{"ticket_id":"T-2"}`)).Id
	change := callOf(grant, "create_change_request", `{"ticket_id":"T-1","summary":"Roll the VPN gateway back to 4.2.","emergency":true}`)
	change.Purpose = "The vendor says that 4.3 drops connections, and forty people cannot work."
	request := o.ask(change)
	o.olga.open(o.url("approvals/" + request))
	o.olga.follow(approve)
	o.olga.inspect("signed")

	o.dana.open(o.url(""))
	holds(t, o.dana.text("#notices"), "called add_ticket_comment, which failed.", "Undo: https://desk.acme.example/comments/c-17/delete")
	equal(t, o.dana.has("#notices a[href='https://desk.acme.example/comments/c-17/delete']"), true)
	o.dana.inspect("inbox")
	o.mia.open(o.url("approvals/" + request))
	holds(t, o.mia.text("#taint"), "fetch_page", "vendor.example")
	holds(t, o.mia.text("#undo"), "/changes/…/withdraw")
	o.mia.inspect("approval")

	o.olga.open(o.url("calls/" + denied))
	holds(t, o.olga.text("#story"), "denied", "Account eli · looked up by Remit")

	target := &remitv1.HaltTarget{Tenant: "acme", Tool: "search_kb"}
	must(o.api.Admin.Halt(t.Context(), &remitv1.HaltRequest{Target: target, Note: "The index is being rebuilt."}))
	for name, page := range map[string]string{
		"grants":    "grants",
		"grant":     "grants/" + grant.Id,
		"activity":  "activity",
		"call":      "calls/" + comment,
		"denial":    "calls/" + denied,
		"emergency": "emergency",
		"missing":   "nowhere",
	} {
		o.olga.open(o.url(page))
		eval[bool](o.olga, `document.querySelectorAll("details").forEach(d => d.open = true), true`)
		o.olga.inspect(name)
	}
	must(o.api.Admin.Resume(t.Context(), &remitv1.ResumeRequest{Target: target}))

	stranger := o.stranger()
	for name, page := range map[string]string{"sign-in": "", "link": "link?token=x"} {
		stranger.open(o.url(page))
		stranger.inspect(name)
	}
}
