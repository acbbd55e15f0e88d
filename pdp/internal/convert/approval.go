package convert

import (
	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/gen/record"
)

// Approval returns the part of an approval request that never changes, which is what its digest covers.
func Approval(tenant string, request *record.Approval) *remitv1.Approval {
	return &remitv1.Approval{
		Id:            request.Id,
		Tenant:        tenant,
		Digest:        request.Digest,
		Tiers:         Tiers(request.Tiers),
		Tool:          request.Tool,
		Title:         request.Title,
		Description:   request.Description,
		Class:         Class(request.Class),
		Undo:          request.Undo,
		ArgumentsJson: request.Arguments,
		Immaterial:    request.Immaterial,
		Resources:     Resources(request.Resources),
		AskingParts:   request.AskingParts,
		DerivedJson:   request.Derived,
		Cost:          Costs(request.Cost).Map(),
		Delegator:     User(request.User),
		Agents:        Each(request.Agents, Agent),
		GrantId:       request.GrantId,
		RunId:         request.RunId,
		Purpose:       request.Purpose,
		Taint:         Taint(request.Taint),
		Rules:         Each(request.Rules, approvalRule),
		CreatedAt:     Timestamp(request.CreatedAt),
	}
}

func approvalRule(rule *record.ApprovalRule) *remitv1.ApprovalRule {
	converted := &remitv1.ApprovalRule{Tier: Tier(rule.Tier), LimitId: rule.LimitId, Message: rule.Message, UnknownPart: rule.UnknownPart}
	if rule.PolicyId != "" {
		converted.Policy = &remitv1.PolicyRef{Id: rule.PolicyId, File: rule.File, Line: rule.Line}
	}
	return converted
}

// Vote converts one person's stored answer.
func Vote(vote *record.Vote) *remitv1.Vote {
	return &remitv1.Vote{
		User:      User(vote.User),
		Tier:      Tier(vote.Tier),
		Approved:  vote.Approved,
		Time:      Timestamp(vote.Time),
		Note:      vote.Note,
		SteppedUp: vote.SteppedUp,
		Tell:      vote.Tell,
		InClient:  vote.InClient,
	}
}

// LoggedApprover converts one person's stored answer for the audit log.
func LoggedApprover(request *record.Approval, vote *record.Vote) audit.Approver {
	return audit.Approver{User: vote.User, Tier: uint8(vote.Tier), Shown: request.Digest, InClient: vote.InClient}
}

// Reuse converts a stored answer that allows later calls.
func Reuse(reuse *record.Reuse) *remitv1.Reuse {
	return &remitv1.Reuse{User: User(reuse.User), Tier: Tier(reuse.Tier), ExpiresAt: Timestamp(reuse.Until), Within: Within(reuse.Within)}
}

// Within converts the folder or command prefix of a reuse, which may be nil.
func Within(within *record.Resource) *remitv1.EntityRef {
	if within == nil {
		return nil
	}
	return &remitv1.EntityRef{Type: within.Type, Id: within.Id}
}

// ApprovalEntry starts an audit entry about an approval request.
func ApprovalEntry(kind audit.Kind, request *record.Approval) *audit.Entry {
	return &audit.Entry{
		Kind:       kind,
		ApprovalID: request.Id,
		RunID:      request.RunId,
		User:       request.User,
		Agents:     request.Agents,
		Tool:       request.Tool,
		Tier:       HighestTier(request.Tiers),
	}
}
