package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/value/diag"
)

const providerTimeout = 10 * time.Second

// OIDC is the console's registration with an identity provider. The API must accept its ID tokens.
type OIDC struct {
	Issuer, ClientID string
	ClientSecret     string   // empty for a public client
	Scopes           []string // beside openid
	ACR              []string // what a step-up asks for; may be empty
}

type provider struct {
	OIDC
	redirectURL string
	discovered  atomic.Pointer[oidc.Provider]
}

// withProviderClient gives the OIDC library a client that follows redirects only to URLs that a provider may have.
func withProviderClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{
		Timeout: providerTimeout,
		CheckRedirect: func(next *http.Request, _ []*http.Request) error {
			return auth.CheckProviderURL(next.URL.String())
		},
	})
}

func (p *provider) discover(ctx context.Context) (*oidc.Provider, error) {
	if found := p.discovered.Load(); found != nil {
		return found, nil
	}
	found, err := oidc.NewProvider(withProviderClient(ctx), p.Issuer)
	if err != nil {
		return nil, err
	}
	endpoint := found.Endpoint()
	if err := errors.Join(auth.CheckProviderURL(endpoint.AuthURL), auth.CheckProviderURL(endpoint.TokenURL)); err != nil {
		return nil, fmt.Errorf("its endpoint %w", err)
	}
	p.discovered.Store(found)
	return found, nil
}

func (p *provider) client(found *oidc.Provider) *oauth2.Config {
	endpoint := found.Endpoint()
	if p.ClientSecret == "" {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return &oauth2.Config{
		ClientID:     p.ClientID,
		ClientSecret: p.ClientSecret,
		Endpoint:     endpoint,
		RedirectURL:  p.redirectURL,
		Scopes:       append([]string{oidc.ScopeOpenID}, p.Scopes...),
	}
}

// depart begins a trip, and returns the provider's URL to send the browser to. With afresh, the
// provider must ask the person to sign in even if it remembers them.
func (v *visit) depart(t *trip, afresh bool, options ...oauth2.AuthCodeOption) (string, error) {
	if v.provider == nil {
		return "", refusal(http.StatusNotFound, "This server has no identity provider.")
	}
	found, err := v.provider.discover(v.r.Context())
	if err != nil {
		return "", v.providerFailed(err)
	}
	if err := v.keepTrip(t); err != nil {
		return "", err
	}
	if afresh {
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
	}
	options = append(options, oidc.Nonce(t.Nonce), oauth2.S256ChallengeOption(t.Verifier))
	return v.provider.client(found).AuthCodeURL(t.State, options...), nil
}

// identity is what the provider says of a trip. The API reads who it is from the token.
type identity struct {
	token           string
	authenticatedAt time.Time
}

func (v *visit) redeem(t *trip) (identity, error) {
	if time.Since(t.Began) > tripLife {
		return identity{}, refusal(http.StatusBadRequest, "That sign-in took too long. Start it again.")
	}
	if refused := v.query("error"); refused != "" {
		says := diag.Shorten(v.query("error_description"), 200)
		v.logger.Warn("the identity provider refused a sign-in", "error", diag.Shorten(refused, 200), "description", says)
		why := phrase.OnlyIf(says != "", " It says: "+says)
		return identity{}, refusal(http.StatusForbidden, "The identity provider did not sign you in.%s", why)
	}
	proof, err := v.provider.exchange(withProviderClient(v.r.Context()), v.query("code"), t)
	if err != nil {
		return identity{}, v.providerFailed(err)
	}
	return proof, nil
}

func (p *provider) exchange(ctx context.Context, code string, t *trip) (identity, error) {
	found, err := p.discover(ctx)
	if err != nil {
		return identity{}, err
	}
	tokens, err := p.client(found).Exchange(ctx, code, oauth2.VerifierOption(t.Verifier))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its own text has the whole body, which may repeat the request.
		return identity{}, fmt.Errorf("its token endpoint answered %s %s", refused.Response.Status, refused.ErrorCode)
	} else if err != nil {
		return identity{}, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	checked, err := found.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return identity{}, err
	} else if checked.Nonce != t.Nonce {
		return identity{}, errors.New("the ID token is for another sign-in")
	}
	var claims struct {
		AuthTime float64 `json:"auth_time"`
	}
	err = checked.Claims(&claims)
	return identity{raw, time.Unix(int64(claims.AuthTime), 0)}, err
}

func (v *visit) providerFailed(err error) error {
	v.logger.Warn("a sign-in with the identity provider failed", "error", err.Error())
	return refusal(http.StatusBadGateway, "The identity provider gave no answer that Remit can use. The server's log has the cause.")
}
