package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/auth"
)

func TestAStrangerSeesOnlyTheSignInPage(t *testing.T) {
	d := startDesk(t, deskConfig(t, ""))
	grant := d.run()
	decision := d.authorize(callOf(grant, "send_report", `{}`))
	stranger, forger := d.stranger(), d.stranger()
	olga := d.visitorWith(d.keyOf("olga", "acme", operator, auditor))
	forger.setCookie(&http.Cookie{Name: "remit_session", Value: olga.cookie("remit_session").Value + "A"})
	pages := []string{"", "approvals/" + decision.ApprovalId, "grants", "grants/" + grant.Id, "activity", "calls/" + decision.Id, "emergency"}
	for _, page := range pages {
		for _, v := range []*visitor{stranger, forger} {
			got := v.get(page).is(t, http.StatusSeeOther)
			equal(t, got.body, "")
			holds(t, got.header.Get("Location"), "/console/sign-in")
		}
		olga.get(page).is(t, http.StatusOK, "acme")
	}
	stranger.send("POST", "emergency", url.Values{"kind": {"all"}, "tenant": {"acme"}}).is(t, http.StatusSeeOther)
	equal(t, len(d.halts()), 0)
	lacks(t, stranger.get("sign-in").is(t, http.StatusOK, "remit console", "nothing was changed").body, "acme", "Grants")

	for _, got := range []reply{
		stranger.get("sign-in"), stranger.get("static/console.js"), olga.get(""), olga.get("nowhere"), olga.send("PUT", "", nil),
	} {
		policy := got.header.Get("Content-Security-Policy")
		holds(t, policy, "default-src 'none'", "frame-ancestors 'none'", "form-action 'self'", "base-uri 'none'")
		lacks(t, policy, "unsafe", "http", "*")
		equal(t, got.header.Get("X-Content-Type-Options"), "nosniff")
	}
	equal(t, olga.get("").header.Get("Cache-Control"), "no-store")
}

func TestALinkWorksOnceAndItsSessionEndsWithTheKey(t *testing.T) {
	d := startDesk(t, deskConfig(t, ""))
	key := d.keyOf("olga", "acme")
	link, first, second := d.linkFor(key), d.stranger(), d.stranger()
	lacks(t, link, key)
	second.get(strings.TrimPrefix(link, d.url(""))).is(t, http.StatusOK, "Continue")
	second.useLink("?token="+key).is(t, http.StatusBadRequest)
	holds(t, first.useLink(link).header.Get("Set-Cookie"), "HttpOnly", "SameSite=Lax", "Max-Age=28", "Path=/console/")
	second.useLink(link).is(t, http.StatusForbidden, "already used")
	equal(t, second.isSignedIn(), false)

	unused := d.linkFor(key)
	d.Stop()
	lacks(t, d.Output(), must(url.Parse(link)).Query().Get("token"), first.cookie("remit_session").Value)
	*d = *startDesk(t, d.Config)
	equal(t, first.isSignedIn(), true)
	second.useLink(unused).is(t, http.StatusSeeOther)

	copied := second.cookie("remit_session")
	second.post("sign-out").is(t, http.StatusSeeOther)
	second.setCookie(copied)
	equal(t, second.isSignedIn(), false)

	equal(t, first.isSignedIn(), true)
	id, _ := auth.KeyID(key)
	equal(t, d.Run("keys", "revoke", id).Code, 0)
	equal(t, first.isSignedIn(), false)
}

func TestBehindATLSProxyWithAPrefix(t *testing.T) {
	d := startDesk(t, deskConfig(t, "", "--public-url", "https://tools.example/remit/"))
	link := d.linkFor(d.keyOf("olga", "acme"))
	holds(t, link, "https://tools.example/remit/console/link?token=")
	v := d.stranger()
	v.header.Set("Origin", "https://tools.example")
	got := v.useLink(link)
	holds(t, got.header.Get("Set-Cookie"), "__Host-remit_session=", "Secure", "HttpOnly", "Path=/;")
	equal(t, got.header.Get("Location"), "/remit/console/")
	holds(t, v.get("sign-in").body, `href="/remit/console/static/console.css"`)
	bare, err := v.client.Get(strings.TrimSuffix(d.url(""), "/"))
	must(0, err)
	defer bare.Body.Close()
	equal(t, bare.Header.Get("Location"), "/remit/console/")
}

func TestEveryChangeMustComeFromThisSessionsOwnPage(t *testing.T) {
	d := startDesk(t, deskConfig(t, ""))
	grant := d.run()
	key := d.keyOf("olga", "acme", operator, auditor)
	request := d.request(d.ask(callOf(grant, "send_report", `{}`)))
	unknown := d.perform(costing("3", grant), remitv1.Outcome_OUTCOME_UNKNOWN)
	olga := d.visitorWith(key)
	earlier := d.visitorWith(key).formToken()
	for _, change := range []struct {
		page string
		form []string
		made func() bool
	}{
		{
			"approvals/" + request.Id,
			[]string{"answer", "approve", "digest", request.Digest},
			func() bool { return d.request(request.Id).State == approved },
		},
		{
			"calls/" + unknown,
			[]string{"about", unknown, "outcome", "failed", "used.usd", "4", "confirmed", "yes"},
			func() bool { return d.grant(grant.Id).Balances[0].Spent == "4" },
		},
		{"grants/" + grant.Id, nil, func() bool { return d.grant(grant.Id).Revision > 1 }},
		{"emergency", []string{"kind", "all", "tenant", "acme"}, func() bool { return len(d.halts()) > 0 }},
		{"sign-out", nil, func() bool { return !olga.isSignedIn() }},
	} {
		for _, header := range [][2]string{
			{"Sec-Fetch-Site", "cross-site"},
			{"Sec-Fetch-Site", "same-site"},
			{"Origin", "http://other.example"},
		} {
			olga.header.Set(header[0], header[1])
			olga.post(change.page, change.form...).is(t, http.StatusForbidden, "another site")
			olga.header.Del(header[0])
		}
		for _, token := range []string{"", earlier} {
			olga.post(change.page, append(change.form, "form_token", token)...).is(t, http.StatusForbidden, "earlier sign-in")
		}
		olga.post(change.page, append(change.form, "note", strings.Repeat("x", 70_000))...).is(t, http.StatusRequestEntityTooLarge, "64 KiB")
		equal(t, change.made(), false)
		olga.post(change.page, change.form...).is(t, http.StatusSeeOther)
		equal(t, change.made(), true)
	}
}

func TestAPersonSeesOnlyTheirOwnTenants(t *testing.T) {
	d := startDesk(t, deskConfig(t, ""))
	grant := d.run()
	decision := d.authorize(callOf(grant, "send_report", `{}`))
	equal(t, d.Run("halt", "--tenant", "acme", "--tool", "llm").Code, 0)
	gus := d.visitorWith(d.keyOf("gus", "globex", operator, auditor))
	for _, page := range []string{"", "grants", "activity", "emergency"} {
		lacks(t, gus.get(page).is(t, http.StatusOK).body, "acme", "Halted")
	}
	for _, page := range []string{"", "grants", "activity"} {
		lacks(t, gus.get(page+"?tenant=acme").is(t, http.StatusForbidden, "not yours").body, "dana")
	}
	for _, page := range []string{"approvals/" + decision.ApprovalId, "grants/" + grant.Id, "calls/" + decision.Id} {
		equal(t, gus.get(page).is(t, http.StatusNotFound).words(), gus.get("nowhere").words())
	}
	gus.post("grants/"+grant.Id).is(t, http.StatusNotFound)
	gus.post("emergency", "kind", "all", "tenant", "acme").is(t, http.StatusForbidden)
	gus.post("emergency", "kind", "all", "everywhere", "1").is(t, http.StatusForbidden)
	gus.post("emergency", "kind", "agent", "tenant", "globex").is(t, http.StatusBadRequest, "Name the")
	equal(t, len(d.halts()), 1)
	gus.post("emergency", "kind", "all", "tenant", "globex").is(t, http.StatusSeeOther)
	equal(t, len(d.halts()), 2)
}

func TestWithoutARoleAPersonHasOnlyTheirOwn(t *testing.T) {
	d := startDesk(t, deskConfig(t, ""))
	grant := d.run()
	call := d.perform(costing("1", grant), 0)
	reset := d.request(d.ask(callOf(grant, "reset_password", `{"ticket_id":"T-1"}`)))
	dana, eli := d.visitorWith(d.keyOf("dana", "acme")), d.visitorWith(d.keyOf("eli", "acme"))
	lacks(t, eli.get("grants").is(t, http.StatusOK, "eli-task").body+eli.get("").body, "dana")
	eli.post("grants/"+grant.Id).is(t, http.StatusNotFound)
	dana.get("activity").is(t, http.StatusForbidden)
	dana.get("calls/"+call).is(t, http.StatusForbidden)
	dana.post("emergency", "kind", "all", "tenant", "acme").is(t, http.StatusForbidden)
	d.visitorWith(d.keyOf("omar", "acme", operator)).get("activity").is(t, http.StatusOK, "<h2>Calls", "no outcome yet")

	dana.get("approvals/"+reset.Id).is(t, http.StatusOK, "has no identity provider")
	dana.post("approvals/"+reset.Id, "answer", "approve", "digest", reset.Digest).is(t, http.StatusForbidden, "needs a second factor")
	equal(t, d.request(reset.Id).State, pending)

	dana.post("grants/"+grant.Id).is(t, http.StatusSeeOther)
	dana.get("grants/"+grant.Id).is(t, http.StatusOK, "1 call was already committed")
}

func TestActivityIsFilteredAndPaged(t *testing.T) {
	d := startDesk(t, deskConfig(t, ""))
	grant := d.run()
	olga := d.visitorWith(d.keyOf("olga", "acme", auditor))
	for range 60 {
		d.authorize(costing("1", grant))
	}
	d.authorize(callOf(grant, "get_ticket", `{"ticket_id":"T-2"}`))
	rows := func(page string) int { return strings.Count(page, `href="/console/calls/`) }
	olga.get("activity").is(t, http.StatusOK, "60 allowed", "1 denied", "50 of 61 shown")
	for query, want := range map[string]int{
		"verdict=deny":                1,
		"tool=get_ticket&period=1h":   1,
		"user=eli":                    0,
		"agent=helpdesk&verdict=deny": 1,
	} {
		equal(t, rows(olga.get("activity?"+query).is(t, http.StatusOK).body), want)
	}
	for _, page := range []string{
		"activity?verdict=maybe", "activity?tenant=%ff", "activity?tool=%ff", "grants?grants-page=%21", "grants?%zz",
	} {
		olga.get(page).is(t, http.StatusBadRequest)
	}
}
