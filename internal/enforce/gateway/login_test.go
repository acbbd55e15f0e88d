package gateway_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/enforce/gateway"
	"github.com/remit-pdp/remit/internal/testkit/oauthtest"
	"github.com/remit-pdp/remit/internal/testkit/oidctest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

// protect puts the rig's upstream behind an authorization server.
func (r *rig) protect(stateless bool) *oauthtest.Server {
	authority := oauthtest.Start(r.T)
	server := func(*http.Request) *mcp.Server { return r.upstream.Server }
	r.upstream.URL = authority.Protect(r.T, mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{Stateless: stateless}))
	return authority
}

// logIn runs remit mcp login, and returns all that it prints.
func (r *rig) logIn(config, person string) string {
	command := remittest.Command(r.T, "mcp", "login", "main", config)
	lines := bufio.NewScanner(must(command.StderrPipe()))
	var printed lockedBuffer
	command.Stdout = &printed
	must(0, command.Start())
	for lines.Scan() {
		fmt.Fprintln(&printed, lines.Text())
		if strings.HasPrefix(lines.Text(), "http://") {
			oauthtest.NewBrowser(person).Open(r.T, lines.Text())
		}
	}
	if err := command.Wait(); err != nil {
		r.Fatalf("%v: %s", err, printed.String())
	}
	return printed.String()
}

// accounts lists whose account each call came with.
func (u *upstream) accounts() (people []string) {
	for _, request := range u.requests() {
		people = append(people, oauthtest.PersonOf(request.Extra.Header))
	}
	return people
}

const sayHi = `{"text":"hi"}`

func TestCallWithoutALoginSaysWhatToRunAndCostsNothing(t *testing.T) {
	r := newRig(t)
	authority := r.protect(false)
	config := r.config("oauth: {tokens: tokens}")
	a := r.stdio(config)
	has(t, strings.Join(a.tools(), " "), "echo")
	has(t, a.expect("login_required", "echo", sayHi).text(), "remit mcp login main --config "+strings.TrimPrefix(config, "--config="))
	equal(t, r.outcomes())

	printed := r.logIn(config, "dana")
	a.expect("ok", "echo", sayHi)
	token := authority.Issued()[0]
	lacks(t, a.expect("ok", "echo", fmt.Sprintf(`{"text":"you sent %s"}`, token)).whole(), token)

	authority.Revoke()
	a.expect("login_required", "echo", sayHi)
	equal(t, r.outcomes(), "succeeded", "succeeded", "not_attempted:upstream_unavailable")
	a.expect("login_required", "echo", sayHi)
	equal(t, r.upstream.accounts(), "dana", "dana")
	has(t, r.log.String(), "needs a login: run remit mcp login main")
	lacks(t, printed+r.log.String(), authority.Issued()...)
}

func TestServerThatRefusesInitializeStillAsksForALogin(t *testing.T) {
	r := newRig(t)
	r.protect(true)
	protected := must(url.Parse(r.upstream.URL))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Mcp-Method") != "server/discover" {
			http.Error(w, "this revision is not supported", http.StatusBadRequest)
			return
		}
		(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL = protected }}).ServeHTTP(w, request)
	}))
	t.Cleanup(front.Close)
	r.upstream.URL = front.URL
	a := r.stdio(r.config("oauth: {tokens: tokens}"))
	has(t, strings.Join(a.tools(), " "), "echo")
	a.expect("login_required", "echo", sayHi)
}

func TestGatewaysShareOneRotatingRefreshToken(t *testing.T) {
	r := newRig(t)
	authority := r.protect(true)
	config := r.config("oauth: {tokens: tokens, account: shared}")
	r.logIn(config, "dana")
	address := r.fleet(config)
	agents := []*agent{r.stdio(config), r.stdio(config), r.dial(address, r.token(address), "")}
	for range 2 {
		authority.ExpireAccess()
		var calling sync.WaitGroup
		for _, a := range agents {
			calling.Go(func() { a.call("echo", sayHi) })
		}
		calling.Wait()
	}
	equal(t, r.upstream.accounts(), slices.Repeat([]string{"dana"}, 6)...)
	equal(t, authority.Sent("grant_type"), "authorization_code", "refresh_token", "refresh_token")
}

func TestClientCredentialsServeAFleet(t *testing.T) {
	r := newRig(t)
	r.protect(false)
	write(oauthtest.ClientSecret+"\r\n", r.dir, "secret")
	const settings = "oauth: {tokens: tokens, grant: client_credentials, client_id: %s, client_secret: {file: secret}}"
	address := r.fleet(r.config(fmt.Sprintf(settings, oauthtest.ClientID)))
	r.dial(address, r.token(address), "").expect("ok", "echo", sayHi)
	equal(t, r.upstream.accounts(), oauthtest.ClientID)
}

func TestInitUsesTheLogin(t *testing.T) {
	for _, stateless := range []bool{false, true} {
		r := bareRig(t)
		r.upstream = newUpstream()
		r.protect(stateless)
		config := r.config("prefix: crm_")
		draft := func() string {
			printed, _ := remittest.Command(t, "init", filepath.Join(r.dir, "drafted"), "--from-mcp", "--upstream", "main", config).CombinedOutput()
			return string(printed)
		}
		has(t, draft(), "give it oauth: true")
		config = r.config("prefix: crm_", "oauth: {tokens: tokens}")
		has(t, draft(), "run remit mcp login main --config")
		r.logIn(config, "dana")
		has(t, draft(), "wrote", "crm_echo", "    allow: [resources, subscriptions, prompts, completions", "    govern: [resources, prompts]")
		config = r.config("prefix: crm_", "oauth: {tokens: tokens}", "allow: [prompts]")
		lacks(t, draft(), "allow:")
	}
}

// signPeopleIn has the rig's identity provider sign each browser in as its person.
func (r *rig) signPeopleIn() {
	issuer := r.issuer()
	issuer.Mux.HandleFunc("/authorize", func(w http.ResponseWriter, request *http.Request) {
		asked := request.URL.Query()
		idToken := issuer.Token(oauthtest.Person(request), oidctest.Claims{"aud": asked.Get("client_id"), "nonce": asked.Get("nonce")})
		answer := url.Values{"code": {idToken}, "state": {asked.Get("state")}}
		http.Redirect(w, request, asked.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
	})
	issuer.Mux.HandleFunc("/token", func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]string{"access_token": "unused", "id_token": request.FormValue("code")})
	})
}

func TestEachUserConnectsTheirOwnAccount(t *testing.T) {
	r := newRig(t)
	authority := r.protect(false)
	r.signPeopleIn()
	r.issue(func(spec *remitv1.GrantSpec) { spec.Delegator = ref("User", "olga") })
	config := r.config("oauth: {tokens: tokens}")
	r.logIn(config, "the operator")
	address := r.fleet(config, "--oidc-client-id", "gateway")
	danas := r.dial(address, r.token(address), "")
	olgas := r.dial(address, r.token(address, oidctest.Claims{"sub": "olga"}), "")
	dana, olga := oauthtest.NewBrowser("dana"), oauthtest.NewBrowser("olga")
	has(t, strings.Join(danas.tools(), " "), "echo")
	link := danas.expect("login_required", "echo", sayHi).status("login_url")

	// Olga is sent Dana's link, and then each address that it leads Dana to.
	has(t, olga.Open(t, link).Text, "for another user")
	for _, step := range []string{r.issuer().URL, "/signed-in", authority.URL + "/", "/callback"} {
		has(t, olga.Open(t, dana.OpenUntil(t, link, step).Next).Text, "began in another browser")
	}
	// Signing in cannot be left out.
	state := must(url.Parse(olga.OpenUntil(t, link, r.issuer().URL).Next)).Query().Get("state")
	has(t, olga.Open(t, address+"/connect/main/callback?code=any&state="+state).Text, "Nothing was connected")
	// Nor does an ID token from another sign-in serve.
	earlier := r.issuer().Token("dana", oidctest.Claims{"aud": "gateway", "nonce": "another"})
	has(t, olga.Open(t, address+"/connect/main/signed-in?code="+earlier+"&state="+state).Text, "Nothing was connected")
	equal(t, authority.Sent("grant_type"), "authorization_code") // This is the operator's.
	danas.expect("login_required", "echo", sayHi)

	has(t, dana.Open(t, link).Text, "is connected")
	danas.expect("ok", "echo", sayHi)
	has(t, olga.Open(t, olgas.expect("login_required", "echo", sayHi).status("login_url")).Text, "is connected")
	olgas.expect("ok", "echo", sayHi)
	authority.ExpireAccess()
	danas.expect("ok", "echo", sayHi)
	equal(t, r.upstream.accounts(), "dana", "olga", "dana")
	lacks(t, r.log.String(), authority.Issued()...)
}

func TestUsersOfOneNameInTwoTenantsHaveTwoAccounts(t *testing.T) {
	r := newRig(t)
	r.protect(false)
	r.signPeopleIn()
	config := r.config("oauth: {tokens: tokens}")
	linkAt := func(address string) string {
		return r.dial(address, r.token(address, oidctest.Claims{"remit_tenant": "acme"}), "").call("echo", sayHi).status("login_url")
	}
	dana := oauthtest.NewBrowser("dana") // Her ID token names no tenant.
	has(t, dana.Open(t, linkAt(r.fleet(config, "--oidc-client-id", "gateway"))).Text, "for another user")
	has(t, dana.Open(t, linkAt(r.fleet(config, "--oidc-client-id", "gateway", "--tenant", "acme"))).Text, "is connected")

	err := r.command("--http", "127.0.0.1:0", "--oidc-issuer", r.issuer().URL, config).Run()
	has(t, fmt.Sprint(err, r.log.String()), "exit status 1", "give --oidc-client-id")
}

func TestATokenWithoutATenantIsToldSoWhenTheGatewayHasNone(t *testing.T) {
	r := newRig(t)
	r.enforcer = r.Token // It covers every tenant.
	callAt := func(address string) string { return r.dial(address, r.token(address), "").call("echo", sayHi).text() }
	has(t, callAt(r.fleet(r.config(""))), "The token names no tenant")
	lacks(t, callAt(r.fleet(r.config(""), "--tenant", "acme")), "Denied")
}

func TestLoginSettingsThatCannotWorkAreRefused(t *testing.T) {
	parse := func(settings string) error {
		_, err := gateway.ParseConfig("g.yaml", []byte("upstreams: {a: {url: 'https://a.example/mcp', oauth: "+settings+"}}"))
		return err
	}
	for settings, problem := range map[string]string{
		"true, token: {env: A}":                   "one bearer token",
		"{grant: client_credentials}":             "needs a client_id",
		"{client_secret: {env: A}}":               "needs its client_id",
		"{client_id: a, client_secret: in-clear}": "a secret is either",
		"{client_document: 'https://a.example'}":  "with a path",
		"{issuer: 'http://login.example'}":        "in clear",
		"{redirect_port: 70000}":                  "expected a port",
	} {
		has(t, fmt.Sprint(parse(settings)), problem)
	}
	must(0, parse("true"))
	must(0, parse("{client_id: a, client_secret: {env: A}, redirect_port: 8976, scopes: [read], issuer: 'https://login.example'}"))
}

// A reload keeps an upstream's sessions only if its settings are equal.
func TestManualsLoginsReadTheSameHoweverTheyAreSaved(t *testing.T) {
	page := string(must(os.ReadFile(remittest.Path("docs/enforcement/hosted.md"))))
	var logins []string
	for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(page, -1) {
		clean := must(gateway.ParseConfig("g.yaml", []byte(example[1])))
		resaved := must(gateway.ParseConfig("g.yaml", []byte("\ufeff"+strings.ReplaceAll(example[1], "\n", "\r\n\r\n"))))
		if !reflect.DeepEqual(clean, resaved) {
			t.Errorf("%+v differs from %+v", clean, resaved)
		}
		for _, u := range clean {
			logins = append(logins, fmt.Sprintf("%s %t %d", u.Name, u.Login.ClientCredentials, u.Login.RedirectPort))
		}
	}
	equal(t, logins, "crm false 0", "tracker false 8976", "ledger true 0")
}
