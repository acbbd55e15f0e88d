package console

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

const (
	tripLife = 10 * time.Minute
	// tripCookieLife is longer, so that a person who comes back too late is still led to the page that they wanted.
	tripCookieLife = 8 * time.Hour
	maxTripBytes   = 4000 // what a browser keeps of a cookie
	// maxAllTripBytes leaves room for the other cookies in the 8 KiB that proxies usually allow a header.
	maxAllTripBytes = 6000
)

// trip is one visit to the provider. The browser keeps each in a cookie of its own, so any replica can finish it, and
// several tabs can be under way at once.
type trip struct {
	State, Nonce, Verifier string
	Began                  time.Time
	Next                   string         `json:",omitempty"` // the page to show after a sign-in
	Answer                 *pendingAnswer `json:",omitempty"` // set for a step-up
}

func newTrip() *trip {
	return &trip{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Began: time.Now()}
}

// decodeTrip is nil if a cookie's value is no trip.
func decodeTrip(value string) *trip {
	t := &trip{}
	data, _ := base64.RawURLEncoding.DecodeString(value)
	if json.Unmarshal(data, t) != nil || t.State == "" {
		return nil
	}
	return t
}

func (v *visit) keepTrip(t *trip) error {
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	value := base64.RawURLEncoding.EncodeToString(data)
	if len(value) > maxTripBytes {
		return refusal(http.StatusBadRequest, "The note or the address is too long to keep while you sign in.")
	}
	v.dropOldTrips(maxAllTripBytes - len(value))
	v.setCookie(tripCookie+t.State, value, tripCookieLife)
	return nil
}

// dropOldTrips keeps as many of the newest trips as fit. A browser sends cookies of one path oldest first.
func (v *visit) dropOldTrips(room int) {
	for _, cookie := range slices.Backward(v.r.Cookies()) {
		state, isTrip := strings.CutPrefix(cookie.Name, v.cookieName(tripCookie))
		if !isTrip {
			continue
		}
		room -= len(cookie.String())
		if room < 0 {
			v.takeCookie(tripCookie + state)
		}
	}
}

// takeTrip returns the trip that this browser began and that the address names, once. It is nil if there is none.
func (v *visit) takeTrip() *trip {
	state := v.query("state")
	t := decodeTrip(v.takeCookie(tripCookie + state))
	if v.provider == nil || t == nil || t.State != state {
		return nil
	}
	return t
}
