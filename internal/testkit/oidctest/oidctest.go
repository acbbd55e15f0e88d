// Package oidctest is an OpenID provider on loopback, for tests. It signs whatever it is asked to.
package oidctest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// Audience is the aud of a token whose claims give none.
const Audience = "remit"

// Claims are a token's claims. A nil value leaves out one that Token would add.
type Claims map[string]any

// Issuer serves discovery and keys until its test ends.
type Issuer struct {
	URL  string
	Mux  *http.ServeMux // for a test that needs /authorize or /token
	Down atomic.Bool    // while set, every request gets 503

	// KeyFetches counts the requests for its keys.
	KeyFetches atomic.Int64

	t   testing.TB
	mu  sync.Mutex
	key jose.JSONWebKey
}

// Start starts an issuer with a key of its own.
func Start(t testing.TB) *Issuer {
	issuer := &Issuer{t: t, Mux: http.NewServeMux()}
	issuer.Rotate()
	issuer.Mux.HandleFunc("GET /.well-known/openid-configuration", issuer.serveDiscovery)
	issuer.Mux.HandleFunc("GET /keys", issuer.serveKeys)
	server := httptest.NewServer(http.HandlerFunc(issuer.serve))
	t.Cleanup(server.Close)
	issuer.URL = server.URL
	return issuer
}

// Rotate withdraws the signing key and publishes a new one.
func (i *Issuer) Rotate() {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		i.t.Fatal(err)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.key = jose.JSONWebKey{Key: private, KeyID: rand.Text(), Algorithm: string(jose.ES256), Use: "sig"}
}

// UseRSA is Rotate to an RSA key, as most providers have.
func (i *Issuer) UseRSA() {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		i.t.Fatal(err)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.key = jose.JSONWebKey{Key: private, KeyID: rand.Text(), Algorithm: string(jose.RS256), Use: "sig"}
}

// Token signs a token for the subject that is good for an hour, unless the claims say otherwise.
func (i *Issuer) Token(subject string, claims ...Claims) string {
	now := time.Now()
	all := map[string]any{"iss": i.URL, "aud": Audience, "sub": subject, "iat": now.Unix(), "exp": now.Add(time.Hour).Unix()}
	for _, more := range claims {
		maps.Copy(all, more)
	}
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	key := i.signingKey()
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, nil)
	if err != nil {
		i.t.Fatal(err)
	}
	token, err := jwt.Signed(signer).Claims(all).Serialize()
	if err != nil {
		i.t.Fatal(err)
	}
	return token
}

func (i *Issuer) signingKey() jose.JSONWebKey {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.key
}

func (i *Issuer) serve(w http.ResponseWriter, r *http.Request) {
	if i.Down.Load() {
		http.Error(w, "down", http.StatusServiceUnavailable)
		return
	}
	i.Mux.ServeHTTP(w, r)
}

func (i *Issuer) serveDiscovery(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, i.discovery(i.URL))
}

func (i *Issuer) discovery(issuerURL string) map[string]any {
	return map[string]any{
		"issuer":                                issuerURL,
		"jwks_uri":                              i.URL + "/keys",
		"authorization_endpoint":                issuerURL + "/authorize",
		"token_endpoint":                        issuerURL + "/token",
		"id_token_signing_alg_values_supported": []string{i.signingKey().Algorithm},
	}
}

func (i *Issuer) serveKeys(w http.ResponseWriter, _ *http.Request) {
	i.KeyFetches.Add(1)
	key := i.signingKey()
	writeJSON(w, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key.Public()}})
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value)
}
