package console

import (
	"crypto/hmac"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/remit-pdp/remit/internal/value/fault"
)

// providerSkew is how far behind ours the provider's clock may be.
const providerSkew = 30 * time.Second

// pendingAnswer is an approval that waits for its second factor.
type pendingAnswer struct {
	ID, Digest, Note string
	SubmissionID     string
	Reuse            reuseChoice
	Tag              string // shows that this session pressed Approve, and that no other site planted the cookie
}

func (v *visit) answerTag(t *trip) string {
	answer := t.Answer
	signed := []string{t.State, t.Nonce, answer.ID, answer.Digest, answer.Note, answer.SubmissionID, answer.Reuse.Scope, answer.Reuse.For}
	return v.tag(fmt.Sprintf("step-up %q %d", signed, t.Began.Unix()))
}

// stepUp sends the person to the provider. A session never counts as a second factor, so every T2
// approval makes this trip.
func (v *visit) stepUp(answer *pendingAnswer) error {
	if v.provider == nil {
		return refusal(http.StatusForbidden, "This needs a second factor, and the server has no identity provider to ask for one. "+
			"Its operator can add one, or set step_up: false in remit.yaml.")
	}
	t := newTrip()
	t.Answer = answer
	t.Answer.Tag = v.answerTag(t)
	options := []oauth2.AuthCodeOption{oauth2.SetAuthURLParam("max_age", "0")}
	if len(v.provider.ACR) > 0 {
		options = append(options, oauth2.SetAuthURLParam("acr_values", strings.Join(v.provider.ACR, " ")))
	}
	to, err := v.depart(t, true, options...)
	if err != nil {
		return err
	}
	// This is no redirect, because browsers check each redirect after a form against form-action,
	// and a provider may pass through any host.
	v.w.Header().Set("Refresh", "0; url="+to)
	return v.show("step-up", "Confirm that it is you", to)
}

func (v *visit) finishStepUp(t *trip) error {
	if err := v.identify(); status.Code(err) == codes.Unauthenticated {
		v.flash("Your session had ended, so nothing was approved.")
		return v.redirect(v.link("sign-in") + "?next=" + url.QueryEscape("approvals/"+t.Answer.ID))
	} else if err != nil {
		return err
	}
	if !hmac.Equal([]byte(t.Answer.Tag), []byte(v.answerTag(t))) {
		return refusal(http.StatusForbidden, "That approval was begun under another sign-in, so nothing was approved.")
	}
	v.problem = v.approveSteppedUp(t)
	if v.problem == nil {
		return nil
	}
	v.r.SetPathValue("id", t.Answer.ID)
	v.r.PostForm = url.Values{"about": {t.Answer.ID}, "note": {t.Answer.Note}}
	return v.approvalPage()
}

// approveSteppedUp approves with the new ID token, in which the API looks for the second factor.
func (v *visit) approveSteppedUp(t *trip) error {
	proof, err := v.redeem(t)
	if err != nil {
		return err
	}
	ctx := v.as(proof.token)
	who, err := v.whoIs(ctx)
	switch {
	case err != nil:
		return err
	case who.User != v.me.User:
		return refusal(http.StatusForbidden, "The identity provider signed in somebody else, so nothing was approved.")
	case proof.authenticatedAt.Unix() == 0:
		return refusal(http.StatusForbidden, "The identity provider's ID token has no auth_time claim to say when you signed in, "+
			"so nothing was approved. Its administrator must add that claim.")
	case proof.authenticatedAt.Before(t.Began.Add(-providerSkew)):
		return refusal(http.StatusForbidden, "The identity provider did not ask you to sign in afresh, so nothing was approved.")
	}
	err = v.approve(ctx, t.Answer)
	if fault.Cause(err) == "STEP_UP_REQUIRED" {
		return refusal(http.StatusForbidden, "The identity provider did not confirm a second factor, so nothing was approved. "+
			"Remit looks for one in the ID token's claims amr, acr and acrs.")
	}
	return err
}
