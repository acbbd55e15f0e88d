package login

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/remit-pdp/remit/internal/engine/auth"
)

// Portal is where each user of a gateway on HTTP connects their own account.
//
// A link carries no authority. Whoever opens it must first sign in at the gateway's identity provider as
// the user that it names, and the rest of the flow is bound to that browser by a cookie. So neither the
// link nor the address that it leads to lets one person's account be attached to another.
type Portal struct {
	URL          string // a server's pages are below it
	Issuer       string // the identity provider
	ClientID     string // the gateway's, at the identity provider
	ClientSecret Secret // may be nil

	Server func(name string) *Server // nil unless users connect to it
	// Owner verifies an ID token and its nonce, and returns the owner of its user's accounts.
	Owner func(ctx context.Context, idToken, nonce string) (string, error)
	Log   *slog.Logger
}

// Link returns the address at which an owner connects to a server.
func (p *Portal) Link(server, owner string) string {
	return p.URL + "/" + server + "?" + url.Values{"user": {owner}}.Encode()
}

var errAnotherUser = errors.New("the link is for another user or tenant than the ID token names")

// ServeHTTP serves the paths NAME, NAME/signed-in and NAME/callback, from which the portal's own has been stripped.
func (p *Portal) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, step, _ := strings.Cut(r.URL.Path, "/")
	v := &visit{Portal: p, server: p.Server(name), w: w, r: r}
	handle := map[string]func() error{"": v.signIn, "signed-in": v.authorize, "callback": v.connect}[step]
	if v.server == nil || handle == nil || r.Method != http.MethodGet {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	err := handle()
	switch {
	case err == nil:
		return
	case errors.Is(err, errAnotherUser):
		say(w, http.StatusForbidden, "This link is for another user, or another tenant. Nothing was connected. Ask your own agent for a link.")
	case errors.Is(err, errNoTrip):
		say(w, http.StatusBadRequest, "This login took too long, or began in another browser. Nothing was connected. Open your link again.")
	default:
		say(w, http.StatusBadGateway, "Nothing was connected. Open your link again, or ask the operator: the gateway's log says why.")
	}
	p.Log.Warn("an account was not connected", "upstream", name, "error", err)
}

// visit is one request of a browser.
type visit struct {
	*Portal
	server *Server
	w      http.ResponseWriter
	r      *http.Request
}

func (v *visit) address() string { return v.URL + "/" + v.server.Name }

func (v *visit) signIn() error {
	provider, err := v.provider()
	if err != nil {
		return err
	}
	t := &trip{Owner: v.r.URL.Query().Get("user"), State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return v.depart(t, provider.AuthCodeURL(t.State, oidc.Nonce(t.Nonce), oauth2.S256ChallengeOption(t.Verifier)))
}

func (v *visit) authorize() error {
	t, err := v.arrive()
	if err != nil {
		return err
	} else if t.Flow != nil {
		return errNoTrip
	}
	owner, err := v.signedIn(t)
	if err != nil {
		return err
	} else if owner != t.Owner {
		return errAnotherUser
	}
	f, address, err := v.server.Account(owner).begin(v.r.Context(), v.address()+"/callback")
	if err != nil {
		return err
	}
	return v.depart(&trip{Owner: owner, State: f.State, Flow: f}, address)
}

func (v *visit) connect() error {
	t, err := v.arrive()
	if err != nil {
		return err
	} else if t.Flow == nil {
		return errNoTrip
	}
	if err := v.server.Account(t.Owner).finish(v.r.Context(), t.Flow, v.r.URL.Query()); err != nil {
		return err
	}
	v.Log.Info("an account was connected", "upstream", v.server.Name, "owner", t.Owner)
	v.setCookie("", -1)
	say(v.w, http.StatusOK, fmt.Sprintf("Your account at %s is connected. Your agent can make its call again.", v.server.Name))
	return nil
}

func (v *visit) signedIn(t *trip) (owner string, err error) {
	answer := v.r.URL.Query()
	if answer.Has("error") {
		return "", &refusal{step: "the sign-in", code: answer.Get("error")}
	}
	provider, err := v.provider()
	if err != nil {
		return "", err
	}
	token, err := provider.Exchange(v.providerContext(), answer.Get("code"), oauth2.VerifierOption(t.Verifier))
	if err != nil {
		return "", fmt.Errorf("at the sign-in: %w", tokenFailure(err))
	}
	idToken, _ := token.Extra("id_token").(string)
	return v.Owner(v.r.Context(), idToken, t.Nonce)
}

func (v *visit) providerContext() context.Context {
	return oidc.ClientContext(v.r.Context(), &http.Client{Timeout: requestTimeout, CheckRedirect: redirectOnlyReads})
}

func (v *visit) provider() (*oauth2.Config, error) {
	found, err := oidc.NewProvider(v.providerContext(), v.Issuer)
	if err != nil {
		return nil, fmt.Errorf("the identity provider does not answer: %w", err)
	}
	config := &oauth2.Config{
		ClientID:    v.ClientID,
		Endpoint:    found.Endpoint(),
		RedirectURL: v.address() + "/signed-in",
		Scopes:      []string{oidc.ScopeOpenID, "profile", "email"},
	}
	if err := errors.Join(auth.CheckProviderURL(config.Endpoint.AuthURL), auth.CheckProviderURL(config.Endpoint.TokenURL)); err != nil {
		return nil, fmt.Errorf("the identity provider's endpoint %w", err)
	}
	if v.ClientSecret == nil {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
		return config, nil
	}
	config.ClientSecret, err = v.ClientSecret.Read()
	return config, err
}
