package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/rule/approval"
	"github.com/remit-pdp/remit/internal/value/fault"
)

func awaitsMe(request *remitv1.Approval) bool {
	return request.AnswerableTier != remitv1.Tier_TIER_UNSPECIFIED
}

type approvalData struct {
	*remitv1.Approval
	Open, Signed     bool
	MayApprove       bool
	LacksProvider    bool // a second factor is needed, and cannot be had
	MayBeMasked      bool
	Offer            *reuseOffer
	SignaturesByTier []signatures
	Next             *remitv1.Approval // the request to answer after this one; nil while this one waits, or if there is none
}

// signatures are the people who have said yes for one tier.
type signatures struct {
	Tier   remitv1.Tier
	Votes  []*remitv1.Vote
	Needed *remitv1.NeededAnswer // nil unless the tier still waits
	Enough bool
}

func (v *visit) approvalPage() error {
	response, err := v.approvals.GetApproval(v.ctx, &remitv1.GetApprovalRequest{ApprovalId: v.r.PathValue("id")})
	if err != nil {
		return err
	}
	request := response.Approval
	data := approvalData{Approval: request, Open: approval.IsOpen(request.State), Signed: v.hasSigned(request), Offer: offerReuse(request)}
	data.LacksProvider = request.StepUpRequired && v.provider == nil
	data.MayApprove = awaitsMe(request) && !data.LacksProvider
	data.MayBeMasked = !request.MayReject && strings.Contains(request.ArgumentsJson, `"hmac:`)
	data.SignaturesByTier = phrase.Each(request.Tiers, func(tier remitv1.Tier) signatures {
		return signaturesFor(request, tier)
	})
	if v.me.User != "" && !awaitsMe(request) {
		data.Next, err = v.nextRequest()
		if err != nil {
			return err
		}
	}
	return v.show("approval", cmp.Or(request.Title, request.Tool), data)
}

// nextRequest is the most urgent one that waits for this person, or nil.
func (v *visit) nextRequest() (*remitv1.Approval, error) {
	request := &remitv1.ListApprovalsRequest{Answerable: true, SoonestFirst: true, AllTenants: true, PageSize: 1}
	response, err := v.approvals.ListApprovals(v.ctx, request)
	return last(response.GetApprovals()), err
}

func signaturesFor(request *remitv1.Approval, tier remitv1.Tier) signatures {
	s := signatures{Tier: tier}
	for _, vote := range request.Votes {
		if vote.Approved && vote.Tier == tier {
			s.Votes = append(s.Votes, vote)
		}
	}
	for _, needed := range request.Needed {
		if needed.Tier == tier {
			s.Needed = needed
		}
	}
	s.Enough = s.Needed == nil && (approval.IsOpen(request.State) || request.State == remitv1.ApprovalState_APPROVAL_STATE_SPENT)
	return s
}

func (v *visit) hasSigned(request *remitv1.Approval) bool {
	return slices.ContainsFunc(request.Votes, func(vote *remitv1.Vote) bool { return vote.Approved && !vote.Lapsed && v.me.Is(vote.User) })
}

func (v *visit) answer() error {
	id := v.r.PathValue("id")
	switch v.posted("answer") {
	case "approve":
		answer := &pendingAnswer{ID: id, Digest: v.posted("digest"), Note: v.posted("note"), SubmissionID: v.submission().Id}
		answer.Reuse = reuseChoice{Scope: v.posted("scope"), For: v.posted("for")}
		err := v.approve(v.ctx, answer)
		if fault.Cause(err) == "STEP_UP_REQUIRED" {
			return v.stepUp(answer)
		}
		return err
	case "withdraw":
		return v.withdrawReuse(id)
	case "reject":
		return v.reject(id)
	}
	return refusal(http.StatusBadRequest, "Choose Approve or Reject.")
}

func (v *visit) reject(id string) error {
	request := &remitv1.RejectRequest{ApprovalId: id, Note: v.posted("note"), Tell: v.posted("tell"), Submission: v.submission()}
	response, err := v.approvals.Reject(v.ctx, request)
	if err != nil {
		return err
	}
	standing := "The request is rejected." + phrase.OnlyIf(request.Tell != "", " The agent was not given your message.")
	return v.finish(response.Receipt, "Rejected. The agent cannot make this call.", standing)
}

func (v *visit) approve(ctx context.Context, answer *pendingAnswer) error {
	reuse, err := v.reuseTerms(ctx, answer)
	if err != nil {
		return err
	}
	response, err := v.approvals.Approve(ctx, &remitv1.ApproveRequest{
		ApprovalId: answer.ID,
		Digest:     answer.Digest,
		Note:       answer.Note,
		Reuse:      reuse,
		Submission: &remitv1.Submission{Id: answer.SubmissionID, Shown: answer.Digest},
	})
	if err != nil {
		return err
	}
	standing := "Your approval was not needed" + phrase.OnlyIf(reuse != nil, ", and allows no later calls") + "."
	v.tell(outcomeOf(response.Receipt, answer.Note, afterApproval(response.Approval), standing))
	return v.redirect(v.link("approvals", answer.ID))
}

// afterApproval says what a person's yes has led to. If their form was a repeat, more may have happened since.
func afterApproval(request *remitv1.Approval) string {
	switch {
	case request.State == remitv1.ApprovalState_APPROVAL_STATE_PENDING:
		return "You have signed. The request still waits for somebody else."
	case request.State == remitv1.ApprovalState_APPROVAL_STATE_SPENT:
		return "Approved. The agent has made the call."
	case !approval.IsOpen(request.State):
		return "Your approval was recorded, but the request has ended since."
	case request.Obstacles != nil:
		return "Approved, but something else stops the call."
	case len(request.Reuses) > 0:
		return "Approved. The agent may make this call, and the later ones that you chose."
	}
	return "Approved. The agent may make this call once."
}
