package pep

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// Reservation is a call whose cost is held for later. It can go through a queue as JSON, to any
// worker whose credential has the same name. It is no permission: DoReserved decides again.
type Reservation struct {
	DecisionID string    `json:"decision_id"`
	Call       Call      `json:"call"`
	ExpiresAt  time.Time `json:"expires_at"`
}

// Reserve authorizes a call and holds its cost for ttl; zero means the bundle's default, 5 minutes
// unless it is set. Its errors are those of [Client.Do].
func (c *Client) Reserve(ctx context.Context, call Call, ttl time.Duration) (Reservation, error) {
	allow, err := c.authorize(ctx, call)
	if err != nil {
		return Reservation{}, err
	}
	unheld := Reservation{DecisionID: allow.GetId(), Call: call}
	held, err := c.Extend(ctx, unheld, ttl)
	if mayBeHeld(err) {
		_ = c.Release(context.WithoutCancel(ctx), unheld) // Otherwise the hold runs out by itself.
	}
	return held, err
}

// mayBeHeld reports whether a Reserve that ended in this error may have been applied even so.
func mayBeHeld(err error) bool {
	if denied, ok := errors.AsType[*DeniedError](err); ok {
		return !isKnownRefusal(denied.Decision)
	}
	_, unanswered := errors.AsType[*UnavailableError](err)
	return unanswered
}

// Extend decides again and keeps the hold for ttl from now, up to 24 hours from when it began.
func (c *Client) Extend(ctx context.Context, r Reservation, ttl time.Duration) (Reservation, error) {
	request := &remitv1.ReserveRequest{DecisionId: r.DecisionID, Call: r.Call.message()}
	if ttl != 0 {
		request.Ttl = durationpb.New(ttl)
	}
	response, err := send(ctx, c, c.decisions.Reserve, request)
	if err == nil {
		err = refusal(response.GetDecision())
	}
	if err == nil {
		r.ExpiresAt = response.GetDecision().GetExpiresAt().AsTime()
	}
	return r, err
}

// DoReserved is [Client.Do] for a reservation. Of all the workers that are handed one, at most one runs the effect.
// After an [*UnavailableError] the reservation may have ended, so make the call afresh.
func (c *Client) DoReserved(ctx context.Context, r Reservation, effect Effect) (Result, error) {
	return c.commitAndAct(ctx, r.DecisionID, r.Call, effect)
}

// Release gives a reservation's hold back. It fails once the call is committed.
func (c *Client) Release(ctx context.Context, r Reservation) error {
	_, err := send(ctx, c, c.decisions.Release, &remitv1.ReleaseRequest{DecisionId: r.DecisionID})
	return err
}
