package console

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/testkit/oidctest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

// productSite is a product's pages, at which a person is signed in already and has nothing to type.
type productSite struct {
	oidctest.Imitation
	asStranger atomic.Bool
}

func startProductSite(t *testing.T, product oidctest.Product) *productSite {
	site := &productSite{Imitation: oidctest.Imitate(t, product)}
	codes := &fakeProvider{Issuer: site.Issuer}
	site.Mux.HandleFunc("POST "+product.IssuerPath+"/token", codes.redeem)
	site.Mux.HandleFunc("GET "+product.IssuerPath+"/authorize", func(w http.ResponseWriter, r *http.Request) {
		claims := oidctest.Claims{"nonce": r.FormValue("nonce")}
		if r.FormValue("max_age") == "0" && r.FormValue("acr_values") != "" {
			claims["auth_time"] = time.Now().Unix()
			maps.Copy(claims, product.SecondFactor)
		}
		if site.asStranger.Load() {
			maps.Copy(claims, product.Stranger)
		}
		code := r.FormValue("nonce")
		codes.grants.Store(code, granted{r.FormValue("code_challenge"), site.Sign(product.IDToken, claims)})
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?state="+r.FormValue("state")+"&code="+code, http.StatusFound)
	})
	return site
}

func TestEachProvidersRecipeInABrowser(t *testing.T) {
	t.Parallel()
	browser := startChromium(t)
	bundle := t.TempDir()
	ok(t, os.Mkdir(filepath.Join(bundle, "tools"), 0o700))
	editFile(t, bundle, "tools/reset.yaml", "", "{name: reset, version: 1, class: C1, tier: T2, inputSchema: {type: object}}")
	editFile(t, bundle, "policy.cedar", "", "permit (principal is Agent, action, resource);")
	for _, product := range oidctest.Products {
		t.Run(product.Heading, func(t *testing.T) {
			site := startProductSite(t, product)
			d := startDesk(t, remittest.Config{Policies: bundle, Args: site.RecipeFlags(t, "serve")})
			signIn := func(page string) *tab {
				b := newTab(t, browser)
				b.open(d.url(page))
				b.follow(".gate a.button")
				return b
			}
			call := callOf(d.runOf(product.User, "helpdesk", "reset"), "reset", `{}`)
			id := d.ask(call)

			person := signIn("approvals/" + id)
			holds(t, person.text(".me"), product.User)
			person.follow(approve)
			if product.SecondFactor == nil {
				holds(t, person.text(alert), "no auth_time claim")
				equal(t, d.request(id).State, pending)
			} else {
				holds(t, person.text("main"), "signed with a second factor")
				d.perform(call, remitv1.Outcome_OUTCOME_SUCCEEDED)
			}

			site.asStranger.Store(true)
			stranger := signIn("emergency")
			equal(t, stranger.has("#one"), false)
			if product.Heading == "Google" {
				holds(t, stranger.text(alert), "no tenant")
			} else {
				holds(t, stranger.text("main"), "Nothing that concerns you")
			}

			person.open(d.url("emergency"))
			person.fill("#one [name=name]", "helpdesk")
			person.follow("#one button")
			holds(t, person.text("#halts"), "By "+product.User)
			equal(t, d.authorize(call).Reason, remitv1.Reason_REASON_HALTED)
		})
	}
}
