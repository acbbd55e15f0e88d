package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/remit-pdp/remit/internal/client/phrase"
)

const (
	sessionCookie   = "remit_session"
	tripCookie      = "remit_trip_" // and the trip's state
	signedOutCookie = "remit_signed_out"
	flashCookie     = "remit_flash"
)

func (c *Console) secure() bool { return c.public.Scheme == "https" }

// cookieName has, under TLS, the prefix that keeps other hosts of the domain from setting it.
func (c *Console) cookieName(name string) string {
	if c.secure() {
		return "__Host-" + name
	}
	return name
}

func (v *visit) cookie(name string) string {
	cookie, err := v.r.Cookie(v.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie is Lax, not Strict: people arrive by links in messages, and from the provider.
func (v *visit) setCookie(name, value string, life time.Duration) {
	cookie := &http.Cookie{
		Name:     v.cookieName(name),
		Value:    value,
		Path:     v.link(),
		MaxAge:   int(life.Seconds()),
		HttpOnly: true,
		Secure:   v.secure(),
		SameSite: http.SameSiteLaxMode,
	}
	if v.secure() {
		cookie.Path = "/" // The prefix demands it.
	}
	http.SetCookie(v.w, cookie)
}

// takeCookie reads a cookie and deletes it.
func (v *visit) takeCookie(name string) string {
	value := v.cookie(name)
	if value != "" {
		v.setCookie(name, "", -time.Second)
	}
	return value
}

// tell leaves a message for the next page. It is not in the URL, where any link could put one.
func (v *visit) tell(told message) {
	values := url.Values{"text": {told.Text}, "rest": {told.Rest}, "time": {phrase.Time(told.Time)}}
	v.setCookie(flashCookie, values.Encode(), time.Minute)
}

func (v *visit) flash(text string) { v.tell(message{Text: text}) }

// takeFlash is nil if no message was left.
func (v *visit) takeFlash() *message {
	values, _ := url.ParseQuery(v.takeCookie(flashCookie))
	if values.Get("text") == "" {
		return nil
	}
	told := &message{Text: values.Get("text"), Rest: values.Get("rest")}
	if at, err := time.Parse(time.RFC3339, values.Get("time")); err == nil {
		told.Time = timestamppb.New(at)
	}
	return told
}

// tag binds a text to the session: only the session's holder can compute it.
func (v *visit) tag(text string) string {
	mac := hmac.New(sha256.New, []byte(v.session))
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (v *visit) formToken() string { return v.tag("form") }
