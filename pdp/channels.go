package pdp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/mail"
	"slices"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/engine/notify"
	"github.com/remit-pdp/remit/internal/engine/source"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/letter"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

// TestChannel sends a sample notice to a channel, and says what is wrong.
func (e *Engine) TestChannel(ctx context.Context, req *remitv1.TestChannelRequest) (*remitv1.TestChannelResponse, error) {
	scope, err := accessSystem(ctx, operator)
	if err != nil {
		return nil, err
	}
	var channels map[string]bundle.Channel
	err = e.state.View(ctx, scope, func(snap *state.Snapshot) error {
		channels = snap.Bundle.Settings.Channels
		return nil
	})
	if err != nil {
		return nil, err
	}
	channel, ok := channels[req.GetChannel()]
	if !ok {
		known := cmp.Or(strings.Join(slices.Sorted(maps.Keys(channels)), ", "), "none")
		return nil, fault.NotFound("channel", "remit.yaml has no channel %.80q; it has %s", req.GetChannel(), known)
	}
	to, err := sampleRecipients(channel, req.To)
	if err != nil {
		return nil, err
	}
	sample := &notify.Letter{
		Subject: "A test from Remit",
		Summary: fmt.Sprintf("This is a test of the channel %s. There is nothing to do.", req.Channel),
		To:      to,
	}
	sample.Add("Sent by", scope.Caller.Who())
	if e.options.ConsoleURL != "" {
		sample.Links = []notify.Link{letter.ConsoleLink(e.options.ConsoleURL)}
	}
	response := &remitv1.TestChannelResponse{Type: channel.Type, To: to}
	if err := e.courier.SendSample(ctx, req.Channel, channel, sample); err != nil {
		response.Problem = strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	return response, nil
}

func sampleRecipients(channel bundle.Channel, asked string) ([]string, error) {
	isEmail := channel.Type == bundle.Email
	switch {
	case asked == "" && isEmail && len(channel.To) == 0:
		return nil, fault.Invalid("to", "name an address, since the channel has none of its own")
	case asked == "":
		return channel.To, nil
	case !isEmail:
		return nil, fault.Invalid("to", "only an email channel takes an address, and this is a %s channel", channel.Type)
	}
	parsed, err := mail.ParseAddress(asked)
	if err != nil {
		return nil, fault.Invalid("to", "%.80q is not one email address", asked)
	}
	return []string{parsed.Address}, nil
}

// channel gives the courier a channel of the newest bundle.
func (e *Engine) channel(name string) (bundle.Channel, bool) {
	channel, ok := e.state.Bundles.Newest().Settings.Channels[name]
	return channel, ok
}

// writeLetter puts a notice into words for the courier.
func (e *Engine) writeLetter(ctx context.Context, notice *remitv1.Notice, channel bundle.Channel) (*notify.Letter, error) {
	var written *notify.Letter
	facts := &source.Facts{}
	err := e.state.View(ctx, state.Scope{Tenant: store.Space(notice.Tenant)}, func(snap *state.Snapshot) error {
		writer := letter.Writer{Snapshot: snap, Entities: snap.Entities().Source(facts), Channel: channel, ConsoleURL: e.options.ConsoleURL}
		written = writer.Write(notice)
		return nil
	})
	return result(written, err)
}
