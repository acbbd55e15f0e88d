package console

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/testkit/pgtest"
)

// balancer is the worst that a load balancer can do: one replica draws each page and begins each trip to the provider, and
// another gets each form and each return from the provider.
type balancer struct {
	*httptest.Server
	mu          sync.Mutex
	draws, acts *desk
	cookies     string // of the latest request
}

func startBalancer(t *testing.T) *balancer {
	b := &balancer{}
	b.Server = httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		b.mu.Lock()
		defer b.mu.Unlock()
		replica := b.draws
		if r.In.Method == http.MethodPost || strings.HasSuffix(r.In.URL.Path, "/callback") {
			replica = b.acts
		}
		b.cookies = r.In.Header.Get("Cookie")
		r.SetURL(must(url.Parse(replica.HTTP)))
	}})
	t.Cleanup(b.Close)
	return b
}

func (b *balancer) route(draws, acts *desk) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.draws, b.acts = draws, acts
}

func (b *balancer) latestCookies() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.cookies
}

func TestPeopleSignInOnOneReplicaAndActOnTheOther(t *testing.T) {
	t.Parallel()
	browser := startChromium(t)
	front := startBalancer(t)
	console := front.URL + "/console/"
	first := startDeskWithProvider(t, "--store", pgtest.URL(t), "--public-url", front.URL)
	second := startDesk(t, first.Config)
	front.route(first, second)

	grant := first.run()
	reset := callOf(grant, "reset_password", `{"ticket_id":"T-1"}`)
	dana := newTab(t, browser).signIn(console+"approvals/"+first.ask(reset), "dana")
	dana.follow(approve)
	dana.prove("dana", "123456")
	holds(t, dana.text("main"), "Approved.", "dana signed with a second factor")
	first.perform(reset, remitv1.Outcome_OUTCOME_SUCCEEDED)
	equal(t, second.authorize(reset).Verdict, remitv1.Verdict_VERDICT_APPROVAL_REQUIRED)

	dana.open(console)
	copied := first.stranger()
	copied.header.Set("Cookie", front.latestCookies())
	equal(t, copied.isSignedIn(), true)
	dana.follow("form.me button")
	holds(t, dana.text("main"), "You are signed out.")
	equal(t, copied.isSignedIn(), false)

	front.route(second, first)
	olga := newTab(t, browser).signIn(console+"emergency", "olga")
	olga.fill("#one [name=name]", "helpdesk")
	olga.follow("#one button")
	holds(t, olga.text("#halts"), "helpdesk in acme", "By olga")
	equal(t, second.authorize(costing("1", grant)).Reason, remitv1.Reason_REASON_HALTED)

	// Her session outlasts the replica that began it.
	first.Kill()
	front.route(second, second)
	olga.click("#halts summary")
	olga.follow("#halts details button")
	holds(t, olga.text("main"), "Resumed agent helpdesk")
	second.perform(costing("1", grant), remitv1.Outcome_OUTCOME_SUCCEEDED)
}
