package console

import (
	"net/http"
	"strings"
	"testing"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

func TestPagesSayWhatHasBeenPrunedFromTheLog(t *testing.T) {
	t.Parallel()
	d := startDesk(t, deskConfig(t, ""))
	key := d.keyOf("olga", "acme", operator, auditor)
	olga := d.tabWith(key)
	grant := d.run(labelled("triage"))
	made := d.perform(costing("2", grant), remitv1.Outcome_OUTCOME_SUCCEEDED)
	unknown := d.perform(costing("3", grant), remitv1.Outcome_OUTCOME_UNKNOWN)
	request := d.ask(callOf(grant, "send_report", `{}`))
	denied := d.authorize(callOf(grant, "reset_password", `{"ticket_id":"T-2"}`)).Id
	read := func(page string) string {
		olga.open(d.url(page))
		return olga.text("main")
	}
	prune := func(retention, lastToGo string) {
		next := deskConfig(t, "retention: "+retention+"\n").Policies
		d.push(next, "Keep less")
		eventually(t, "the pruning", func() bool { return !strings.Contains(d.log(), lastToGo) })
	}
	lacks(t, read("calls/"+made), "pruned")
	holds(t, read("calls/"+denied), "reset_password")
	holds(t, read("runs/"+grant.Id), "2 calls made, 1 asked, 1 denied")

	prune("{authorize: 1ms}", denied)
	holds(t, read("calls/"+made), "lacks the start of this story", "Commit", "succeeded")
	olga.inspect("pruned-start")
	holds(t, read("calls/"+denied), "may have been pruned")
	holds(t, read("runs/"+grant.Id), "2 calls made, 0 asked, 0 denied", "past their retention")

	prune("{authorize: 1ms, t0: 1ms, t1: 1ms, t2: 1ms, t3: 1ms, t4: 1ms}", grant.Id)
	holds(t, read("runs/"+grant.Id), "start of this run has been pruned", "In what the log still has: 0 calls made")
	olga.inspect("pruned-run")
	// What is in force is in the store, whatever has become of the log.
	holds(t, read("grants/"+grant.Id), "triage", "15 left of 20 usd")
	holds(t, read("usage"), "5 usd")
	holds(t, read("activity"), "Unknown outcomes")
	holds(t, read("calls/"+unknown), "llm", "helpdesk", "story has been pruned")
	olga.inspect("pruned-call")
	olga.click("#unknown [value=succeeded]")
	olga.follow("#unknown button")
	holds(t, olga.text("main"), "It is charged 3 usd.")
	read("approvals/" + request)
	olga.follow(approve)
	equal(t, d.request(request).State, approved)

	d.visitorWith(d.keyOf("gus", "globex", auditor)).get("calls/"+unknown).says(t, http.StatusNotFound, "no such page")
	holds(t, d.Run("audit", "verify", "--tenant", "acme").Stdout, "retention pruned")
}
