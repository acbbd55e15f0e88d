package console

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// refresh has the page fetch its news now, and waits for that.
func (b *tab) refresh() {
	b.t.Helper()
	eval[bool](b, `window.polled = false, void poll(pollURL).then(() => window.polled = true), true`)
	eventually(b.t, "the page's refresh", func() bool { return eval[bool](b, `window.polled`) })
}

func liveHalts(t *testing.T, o office) {
	target := &remitv1.HaltTarget{GrantId: o.run(labelled("nightly triage")).Id}
	o.olga.open(o.url("emergency"))
	o.olga.inspect("emergency-empty")
	o.halt(&remitv1.HaltRequest{Target: target, WritesOnly: true})
	o.olga.refresh()
	holds(t, o.olga.text("#halts"), "“nightly triage” of helpdesk for dana", "writes")

	o.olga.click("#halts summary")
	o.olga.fill("#halts [name=note]", "All clear.")
	o.olga.refresh()
	equal(t, o.olga.has("#refresh[hidden]"), true)
	o.halt(&remitv1.HaltRequest{Target: target, Note: "It is worse."})
	misspelt := &remitv1.HaltTarget{Tenant: "acme", Agent: "helpdsek"}
	o.halt(&remitv1.HaltRequest{Target: misspelt})
	o.olga.refresh()
	equal(t, o.olga.has("#refresh[hidden]"), false)
	o.olga.follow("#halts details[open] button")
	holds(t, o.olga.text("main"), "has changed since", "It is worse.")
	o.olga.inspect("emergency-changed")

	must(o.api.Admin.Resume(t.Context(), &remitv1.ResumeRequest{Target: misspelt}))
	must(o.api.Admin.Resume(t.Context(), &remitv1.ResumeRequest{Target: target}))
	o.olga.follow("#halts details[open] button")
	holds(t, o.olga.text("main"), "Already done by admin on", "Your note is in the log.")
	lacks(t, o.olga.text("main"), "UTC")
}

func longQueue(t *testing.T, o office) {
	d := startDesk(t, deskConfig(t, ""))
	grant := d.run()
	ask := func(n int) string {
		const arguments = `{"a":1,"b":2,"c":3,"text":"%s report %d","to":{"team":{"name":"board"}}}`
		return d.ask(callOf(grant, "send_report", fmt.Sprintf(arguments, strings.Repeat("Here is the usual weekly", 5), n)))
	}
	ids := []string{ask(1), ask(2), ask(3)}
	phone := o.stranger()
	get(phone, chromedp.EmulateViewport(360, 700))
	phone.open(d.linkFor(d.keyOf("olga", "acme")))
	phone.follow(".gate button")
	holds(t, phone.text("#waiting"), "report 1", "report 2", "report 3")

	const places = `[...document.querySelectorAll("#waiting a.row")].map(row => row.href + row.getBoundingClientRect().top).join()`
	before := eval[string](phone, places)
	d.visitorWith(d.keyOf("omar", "acme")).form("approvals/"+ids[0], "Reject").submit("answer", "reject")
	phone.refresh()
	equal(t, eval[string](phone, places), before)
	equal(t, phone.has(".gone > a[href$='"+ids[0]+"']"), true)
	phone.inspect("queue")
	phone.click("#refresh")
	lacks(t, phone.text("#waiting"), "report 1")

	phone.follow("#waiting a.row")
	const indent = `[...document.querySelectorAll("#arguments .members > dt")]
		.map(key => key.getBoundingClientRect().left).reduce((a, b) => b - a)`
	equal(t, eval[float64](phone, indent) >= 12, true)
	d.halt(&remitv1.HaltRequest{Target: &remitv1.HaltTarget{GrantId: grant.Id}})
	phone.follow(approve)
	phone.inspect("approved-but-halted")
	phone.follow("#next")
	phone.follow(approve)
	equal(t, phone.has("#next"), false)
	equal(t, d.request(ids[1]).State, approved)
	equal(t, d.request(ids[2]).State, approved)
}
