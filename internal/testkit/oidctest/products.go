package oidctest

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/repo"
)

// Product is what one provider sends once it is set up as its recipe says.
type Product struct {
	Heading, Origin, IssuerPath string
	User, Agent                 string

	IDToken      Claims // of an operator, for the console
	SecondFactor Claims // what a step-up adds to it; nil if there is none
	Stranger     Claims // what makes it the token of someone with no rights
	AccessToken  Claims // of an agent, for the gateway; nil if it is no JWT
	LacksScope   Claims
	Advertised   string
}

const (
	objectID = "aaaaaaaa-0000-1111-2222-bbbbbbbbbbbb"
	oktaID   = "00uid4BxXw6I6TV4m0g3"
	googleID = "110169484474386276334"
	toolsURL = "https://tools.example.com/mcp"
)

// Products are those that docs/operator/identity.md has a recipe for.
var Products = []Product{
	{
		Heading: "Microsoft Entra", Origin: "https://login.microsoftonline.com", IssuerPath: "/DIRECTORY_ID/v2.0",
		User: objectID, Agent: "AGENT_ID",
		IDToken: Claims{
			"ver": "2.0", "aud": "CONSOLE_ID", "sub": "pairwise-for-the-console", "oid": objectID, "tid": "DIRECTORY_ID",
			"preferred_username": "dana@example.com", "roles": []string{"operator"},
		},
		SecondFactor: Claims{"acrs": []string{"c1"}},
		Stranger:     Claims{"roles": nil},
		AccessToken: Claims{
			"ver": "2.0", "aud": "GATEWAY_ID", "sub": "pairwise-for-the-gateway", "oid": objectID, "tid": "DIRECTORY_ID",
			"azp": "AGENT_ID", "azpacr": "0", "scp": "profile mcp",
		},
		LacksScope: Claims{"scp": "profile"},
		Advertised: "api://GATEWAY_ID/mcp",
	},
	{
		Heading: "Okta", Origin: "https://example.okta.com", IssuerPath: "/oauth2/default",
		User: oktaID, Agent: "0oa1agent",
		IDToken: Claims{
			"ver": 1, "aud": "CONSOLE_ID", "sub": oktaID, "remit_user": oktaID, "amr": []string{"pwd"}, "groups": []string{"remit-operators"},
		},
		SecondFactor: Claims{"acr": "urn:okta:loa:2fa:any", "amr": []string{"pwd", "mfa", "otp"}},
		Stranger:     Claims{"groups": []string{"operator"}},
		AccessToken: Claims{
			"ver": 1, "aud": toolsURL, "sub": "dana@example.com", "uid": oktaID, "remit_user": oktaID, "cid": "0oa1agent",
			"scp": []string{"openid", "mcp"},
		},
		LacksScope: Claims{"scp": []string{"openid"}},
		Advertised: "mcp",
	},
	{
		Heading: "Keycloak", Origin: "https://login.example.com", IssuerPath: "/realms/acme",
		User: objectID, Agent: "helpdesk",
		IDToken: Claims{
			"typ": "ID", "aud": "remit-console", "azp": "remit-console", "sub": objectID, "acr": "1", "email_verified": false,
			"realm_access": Claims{"roles": []string{"default-roles-acme", "remit-operator"}},
		},
		SecondFactor: Claims{"acr": "gold"},
		Stranger:     Claims{"realm_access": Claims{"roles": []string{"default-roles-acme", "admin"}}},
		AccessToken: Claims{
			"typ": "Bearer", "aud": []string{toolsURL, "account"}, "azp": "helpdesk", "sub": objectID, "scope": "profile mcp email",
		},
		LacksScope: Claims{"scope": "profile email"},
		Advertised: "mcp",
	},
	{
		Heading: "Google", Origin: "https://accounts.google.com", User: googleID,
		IDToken: Claims{
			"aud": "CONSOLE_ID", "azp": "CONSOLE_ID", "sub": googleID, "hd": "example.com", "email": "dana@example.com", "email_verified": true,
		},
		Stranger: Claims{"hd": nil},
	},
}

// Imitation signs as a product does, with RS256 and under the product's path.
type Imitation struct {
	*Issuer
	IssuerURL string

	product Product
}

// Imitate starts an issuer that stands in for a product.
func Imitate(t testing.TB, product Product) Imitation {
	i := Imitation{Issuer: Start(t), product: product}
	i.UseRSA()
	i.IssuerURL = i.URL + product.IssuerPath
	if product.IssuerPath != "" {
		i.Mux.HandleFunc("GET "+product.IssuerPath+"/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
			writeJSON(w, i.discovery(i.IssuerURL))
		})
	}
	return i
}

// Sign returns a token with these claims, of which the later ones win.
func (i Imitation) Sign(claims ...Claims) string {
	return i.Token("", append(claims, Claims{"iss": i.IssuerURL})...)
}

// RecipeFlags returns the OIDC flags that the product's recipe gives a command, with this issuer in place of the real one.
func (i Imitation) RecipeFlags(t testing.TB, command string) []string {
	page, err := os.ReadFile(repo.Path("docs/operator/identity.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## "+i.product.Heading+"\n")
	_, rest, _ := strings.Cut(strings.ReplaceAll(section, "\\\n", ""), "\nremit "+command+" ")
	line, _, _ := strings.Cut(rest, "\n")
	words := strings.Fields(line)
	at := slices.Index(words, "--oidc-issuer")
	if at < 0 || words[at+1] != i.product.Origin+i.product.IssuerPath {
		t.Fatalf("the recipe for remit %s is %q", command, line)
	}
	words[at+1] = i.IssuerURL
	return words[at:]
}
