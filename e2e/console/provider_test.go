package console

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/remit-pdp/remit/internal/testkit/oidctest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

// fakeProvider is an identity provider that says whatever a test wants, as a real one will not.
type fakeProvider struct {
	*oidctest.Issuer
	grants sync.Map // by code
}

type granted struct{ challenge, token string }

func startFakeProvider(t *testing.T, edits ...func(*remittest.Config)) (*fakeProvider, *desk) {
	p := &fakeProvider{Issuer: oidctest.Start(t)}
	p.Mux.HandleFunc("POST /token", p.redeem)
	config := deskConfig(t, "", "--oidc-issuer", p.URL, "--oidc-audience", "remit", "--oidc-client-id", "console", "--oidc-acr", "gold")
	for _, edit := range edits {
		edit(&config)
	}
	return p, startDesk(t, config)
}

func (p *fakeProvider) redeem(w http.ResponseWriter, r *http.Request) {
	found, _ := p.grants.LoadAndDelete(r.FormValue("code"))
	grant, _ := found.(granted)
	sum := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	if base64.RawURLEncoding.EncodeToString(sum[:]) != grant.challenge {
		http.Error(w, "invalid_grant", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]string{"access_token": "unused", "id_token": grant.token})
}

// answer returns the callback for the trip that a reply began, and what the trip asked for.
func (p *fakeProvider) answer(sent reply, subject string, claims oidctest.Claims) (callback string, asked url.Values) {
	asked = must(url.Parse(sent.header.Get("Location") + strings.TrimPrefix(sent.header.Get("Refresh"), "0; url="))).Query()
	token := p.Token(subject, oidctest.Claims{"aud": "console", "nonce": asked.Get("nonce"), "remit_tenants": "acme"}, claims)
	p.grants.Store(asked.Get("nonce"), granted{asked.Get("code_challenge"), token})
	return "callback?state=" + asked.Get("state") + "&code=" + asked.Get("nonce"), asked
}

func (p *fakeProvider) signIn(d *desk, subject string, claims oidctest.Claims) *visitor {
	v := d.stranger()
	callback, _ := p.answer(v.get("login"), subject, claims)
	v.get(callback).is(d.t, http.StatusSeeOther)
	return v
}

func TestSignInChecksWhatTheProviderSays(t *testing.T) {
	p, d := startFakeProvider(t)
	p.Down.Store(true)
	d.stranger().get("login").is(t, http.StatusBadGateway, "identity provider")
	p.Down.Store(false)

	for _, claims := range []oidctest.Claims{
		{"nonce": "another"}, {"aud": "remit"}, {"iss": "https://other.example"}, {"exp": 1}, {"remit_tenants": nil},
	} {
		v := d.stranger()
		callback, _ := p.answer(v.get("login"), "dana", claims)
		holds(t, v.get(callback).body, `role="alert"`)
		equal(t, v.isSignedIn(), false)
	}

	dana, victim := d.stranger(), d.stranger()
	victim.get("login")
	callback, _ := p.answer(dana.get("login"), "dana", nil)
	victim.get(callback).is(t, http.StatusBadRequest, "began somewhere else")
	equal(t, victim.isSignedIn(), false)
	holds(t, strings.Join(dana.get(callback).header.Values("Set-Cookie"), " "), "Max-Age=35")
	equal(t, dana.isSignedIn(), true)
	dana.get(callback).is(t, http.StatusBadRequest, "already used")

	for next, want := range map[string]string{
		"grants?agent=a%26b": "/console/grants?agent=a%26b", "//other.example": "/console/", "https://other.example/x": "/console//x",
		"../metrics": "/console/", "%2e%2e/metrics": "/console/", `\other.example`: "/console/%5Cother.example",
	} {
		callback, _ := p.answer(dana.get("login?next="+url.QueryEscape(next)), "dana", nil)
		equal(t, dana.get(callback).header.Get("Location"), want)
	}
	lacks(t, d.Output(), "eyJ")
}

func TestStepUpMustBeFreshAndBegunHere(t *testing.T) {
	p, d := startFakeProvider(t)
	request := d.request(d.ask(callOf(d.run(), "reset_password", `{"ticket_id":"T-1"}`)))
	proved := func(ago time.Duration) oidctest.Claims {
		return oidctest.Claims{"acr": "gold", "auth_time": time.Now().Add(-ago).Unix()}
	}
	press := func(v *visitor, claims oidctest.Claims) string {
		callback, asked := p.answer(v.post("approvals/"+request.Id, "answer", "approve", "digest", request.Digest), "dana", claims)
		holds(t, asked.Encode(), "max_age=0", "prompt=login", "acr_values=gold", "code_challenge_method=S256")
		return callback
	}
	dana := p.signIn(d, "dana", proved(0)) // A second factor at sign-in approves nothing.

	dana.get(press(dana, proved(2*time.Minute))).is(t, http.StatusForbidden, "afresh")
	dana.get(press(dana, oidctest.Claims{"acr": "gold"})).is(t, http.StatusForbidden, "no auth_time claim")
	dana.get(press(dana, oidctest.Claims{"acr": "tin", "auth_time": time.Now().Unix()})).is(t, http.StatusForbidden, "second factor")
	dana.get(press(dana, proved(0))+"&error=access_denied&error_description=Cancelled").is(t, http.StatusForbidden, "It says: Cancelled")

	elsewhere := p.signIn(d, "dana", nil)
	planted := press(elsewhere, proved(0))
	dana.setCookie(elsewhere.cookie("remit_trip_" + must(url.Parse(planted)).Query().Get("state")))
	dana.get(planted).is(t, http.StatusForbidden, "another sign-in")
	equal(t, len(d.request(request.Id).Votes), 0)

	dana.get(press(dana, proved(0))).is(t, http.StatusSeeOther)
	equal(t, d.request(request.Id).Votes[0].SteppedUp, true)
}
