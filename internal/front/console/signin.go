package console

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/value/ident"
)

const (
	maxNextBytes = 1000
	// signedOutLife is meant to outlast the provider's memory of a person.
	signedOutLife = 90 * 24 * time.Hour
)

type signInData struct {
	LoginURL string // empty without a provider
	Link     string // a one-time link's token
}

func (v *visit) signInData() signInData {
	if v.provider == nil {
		return signInData{}
	}
	// It names the host, because the provider sends the browser back there, and cookies are per host.
	// After a failure, the provider must not pick the same account unasked.
	query := url.Values{"next": {cmp.Or(v.wanted, v.query("next"))}}
	if v.problem != nil {
		query.Set("afresh", "1")
	}
	return signInData{LoginURL: v.origin() + v.link("login") + "?" + query.Encode()}
}

func (v *visit) signInPage() error { return v.show("sign-in", "Sign in", v.signInData()) }

// linkPage only asks. A chat program that fetches the link for a preview must not use it up.
func (v *visit) linkPage() error {
	return v.show("sign-in", "Sign in", signInData{Link: v.query("token")})
}

func (v *visit) useLink() error {
	token := v.posted("token")
	if id, _ := auth.KeyID(token); !strings.HasPrefix(id, string(ident.Session)) {
		return refusal(http.StatusBadRequest, "That is not a link that remit console printed.")
	}
	if err := v.startSession(token); err != nil {
		return err
	}
	return v.redirect(v.link())
}

func (v *visit) login() error {
	t := newTrip()
	t.Next = v.query("next")
	to, err := v.depart(t, v.r.URL.Query().Has("afresh") || v.cookie(signedOutCookie) != "")
	if err != nil {
		return err
	}
	return v.redirect(to)
}

// callback is where the provider sends the browser back to, from a sign-in or a step-up.
func (v *visit) callback() error {
	t := v.takeTrip()
	if t == nil {
		if known := v.identify(); known != nil && status.Code(known) != codes.Unauthenticated {
			return known
		}
		return refusal(http.StatusBadRequest, "That sign-in was already used, or began somewhere else. Start it again.")
	}
	if t.Answer != nil {
		return v.finishStepUp(t)
	}
	v.wanted = t.Next
	proof, err := v.redeem(t)
	if err != nil {
		return err
	}
	if err := v.startSession(proof.token); err != nil {
		return err
	}
	v.takeCookie(signedOutCookie)
	return v.redirect(v.inside(t.Next))
}

func (v *visit) startSession(bearer string) error {
	session, err := v.sessions.StartSession(v.as(bearer), &remitv1.StartSessionRequest{RequestId: v.submission().Id})
	if err != nil {
		return err
	}
	if old := v.cookie(sessionCookie); old != "" && old != session.Token {
		_, _ = v.sessions.EndSession(v.as(old), &remitv1.EndSessionRequest{}) // It may have ended already.
	}
	v.setCookie(sessionCookie, session.Token, time.Until(session.ExpiresAt.AsTime()))
	return nil
}

// inside turns a path from outside into one under the console.
func (c *Console) inside(next string) string {
	target, err := url.Parse(next)
	if err != nil || len(next) > maxNextBytes || strings.Contains("/"+target.Path+"/", "/../") {
		return c.link()
	}
	return strings.TrimSuffix(c.link(strings.Split(target.Path, "/")...)+"?"+target.Query().Encode(), "?")
}

// signOut is also content with a session that has ended, which is what a second click finds.
func (v *visit) signOut() error {
	if status.Code(v.identify()) == codes.Unauthenticated {
		return v.signedOut()
	}
	return change((*visit).endSession, (*visit).inboxPage)(v)
}

func (v *visit) endSession() error {
	_, err := v.sessions.EndSession(v.ctx, &remitv1.EndSessionRequest{})
	if err != nil && status.Code(err) != codes.Unauthenticated {
		return err
	}
	return v.signedOut()
}

// signedOut leaves a mark, since the provider still knows the person, and would sign in whoever comes next as them.
func (v *visit) signedOut() error {
	v.takeCookie(sessionCookie)
	v.setCookie(signedOutCookie, "1", signedOutLife)
	v.flash("You are signed out.")
	return v.redirect(v.link("sign-in"))
}
