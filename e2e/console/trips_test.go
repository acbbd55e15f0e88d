package console

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/testkit/oidctest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

var loginLink = regexp.MustCompile(`href="[^"]*/console/(login[^"]*)"`)

func (v *visitor) pressSignIn(page reply) reply {
	return v.get(html.UnescapeString(loginLink.FindStringSubmatch(page.body)[1]))
}

func TestTripsToTheProvider(t *testing.T) {
	p, d := startFakeProvider(t, func(config *remittest.Config) { config.Args = append(config.Args, "--oidc-user-claim", "name") })
	danas := oidctest.Claims{"name": "dana"}

	t.Run("after a sign-out the provider must ask, from any page", func(t *testing.T) {
		dana := p.signIn(d.in(t), "00u1", danas)
		dana.post("sign-out")
		callback, asked := p.answer(dana.pressSignIn(dana.get("sign-in")), "00u1", danas)
		equal(t, asked.Get("prompt"), "login")
		dana.get(callback).is(t, http.StatusSeeOther)
		_, asked = p.answer(dana.get("login"), "00u1", danas)
		equal(t, asked.Get("prompt"), "")
	})

	t.Run("two tabs step up side by side", func(t *testing.T) {
		d := d.in(t)
		dana := p.signIn(d, "00u1", danas)
		for range 40 {
			dana.get("login") // Trips that were never finished must not crowd out new ones.
		}
		callbacks := map[string]string{}
		for range 2 {
			id := d.ask(callOf(d.run(), "reset_password", `{"ticket_id":"T-1"}`))
			proved := oidctest.Claims{"name": "dana", "acr": "gold", "auth_time": time.Now().Unix()}
			callbacks[id], _ = p.answer(dana.form("approvals/"+id, "Approve").submit("answer", "approve"), "00u1", proved)
		}
		equal(t, len(dana.client.Jar.Cookies(must(http.NewRequest("GET", d.url(""), nil)).URL)) < 30, true)
		for id, callback := range callbacks {
			dana.get(callback).is(t, http.StatusSeeOther)
			equal(t, d.request(id).State, approved)
		}
	})

	t.Run("a failure keeps the page that was wanted", func(t *testing.T) {
		dana := d.in(t).stranger()
		callback, _ := p.answer(dana.get("login?next=grants%3Fagent%3Dx"), "00u1", danas)
		failed := dana.get(callback+"&error=access_denied").says(t, http.StatusForbidden, "did not sign you in")
		lacks(t, failed.body, "access_denied")
		callback, _ = p.answer(dana.pressSignIn(failed), "00u1", danas)
		equal(t, dana.get(callback).header.Get("Location"), "/console/grants?agent=x")
	})

	t.Run("an operator is named as their user", func(t *testing.T) {
		d := d.in(t)
		olga := p.signIn(d, "00u6f", oidctest.Claims{"name": "olga", "remit_roles": []string{"operator", "auditor"}})
		call := "calls/" + d.perform(costing("1", d.run()), remitv1.Outcome_OUTCOME_UNKNOWN)
		story := olga.form(call, "Reconcile").submit("outcome", "succeeded").part(t, "story")
		story.body = regexp.MustCompile(`(?s)<details.*?</details>`).ReplaceAllString(story.body, "")
		lacks(t, story.says(t, http.StatusOK, "by olga").body, "00u6f")
		run := d.run().Id
		olga.form("grants/"+run, "Revoke").submit()
		lacks(t, olga.get("runs/"+run).says(t, http.StatusOK, "olga revoked the grant").body, "00u6f")
		got := olga.form("emergency", "Halt every").submit("tenant", "acme").says(t, http.StatusOK, "By olga")
		lacks(t, got.body, "00u6f")
		listed := d.Run("audit", "list", "--tenant", "acme", "--kind", "halted").Stdout
		equal(t, strings.Contains(listed, "olga") && !strings.Contains(listed, "00u6f"), true)
	})
}
