package console

import (
	"context"
	"net/http"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client/phrase"
)

// The values of the form's scope, beside "" for one call.
const (
	sameScope  = "same"
	widerScope = "wider"
)

// reuseChoice is what a person chose about later calls. It is short, since it may have to go through a cookie.
type reuseChoice struct{ Scope, For string }

// reuseOffer is what the form lets a person choose about later calls.
type reuseOffer struct {
	Same, Wider string // the scopes in words; Wider may be empty
	Durations   []string
	Ends        string
}

// offerReuse is nil if the request can be approved only once.
func offerReuse(request *remitv1.Approval) *reuseOffer {
	if request.ReuseLimit == nil {
		return nil
	}
	offer := &reuseOffer{Same: phrase.ReuseScope(request, nil), Ends: phrase.ReuseEnds}
	if request.SuggestedWithin != nil {
		offer.Wider = phrase.ReuseScope(request, request.SuggestedWithin)
	}
	most := request.ReuseLimit.AsDuration()
	for _, duration := range []time.Duration{10 * time.Minute, 30 * time.Minute, time.Hour, 4 * time.Hour} {
		if duration < most {
			offer.Durations = append(offer.Durations, phrase.Duration(duration))
		}
	}
	offer.Durations = append(offer.Durations, phrase.Duration(most))
	return offer
}

// reuseTerms is nil if the person approves one call.
func (v *visit) reuseTerms(ctx context.Context, answer *pendingAnswer) (*remitv1.ReuseTerms, error) {
	choice := answer.Reuse
	if choice.Scope == "" {
		return nil, nil
	}
	duration, err := time.ParseDuration(choice.For)
	if err != nil || choice.Scope != sameScope && choice.Scope != widerScope {
		return nil, refusal(http.StatusBadRequest, "Choose which later calls to allow, and for how long.")
	}
	terms := &remitv1.ReuseTerms{Duration: durationpb.New(duration)}
	if choice.Scope == sameScope {
		return terms, nil
	}
	// A request's suggestion never changes, so this is the one that was shown.
	response, err := v.approvals.GetApproval(ctx, &remitv1.GetApprovalRequest{ApprovalId: answer.ID, SkipNeeded: true})
	terms.Within = response.GetApproval().GetSuggestedWithin()
	return terms, err
}

func (v *visit) withdrawReuse(id string) error {
	response, err := v.approvals.WithdrawReuse(v.ctx, &remitv1.WithdrawReuseRequest{ApprovalId: id, Submission: v.submission()})
	if err != nil {
		return err
	}
	const standing = "Later calls need an approval of their own."
	return v.finish(response.Receipt, "Withdrawn. "+standing, standing)
}
