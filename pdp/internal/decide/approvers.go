package decide

import (
	"slices"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/approval"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// Approvers says who may answer an approval request under a bundle. It runs Cedar, so it is not for the writer.
type Approvers struct {
	Bundle  *bundle.Bundle
	World   *policy.World
	Options *Options
}

// ApproversOf returns who may answer a stored request. They know what the last token of its run said of its user.
func ApproversOf(snap *state.Snapshot, request *state.Approval, entities *state.EntitySource, options *Options) Approvers {
	world := entities.World()
	if chain := snap.Grants().Chain(request.GrantId); chain != nil {
		world.AddClaims(chain[0].Claims)
	}
	return Approvers{Bundle: snap.Bundle, World: world, Options: options}
}

// MayAnswer says whether a person may answer a whole request for a tier, and whether as an owner. At T4 an owner counts
// as an operator unless a policy forbids them to approve.
func (p Approvers) MayAnswer(request *record.Approval, user string, tier uint32) (may, owner bool) {
	isOwnCall := user == request.User
	switch {
	case user == "" || !slices.Contains(request.Tiers, tier):
		return false, false
	case tier == approval.User:
		return isOwnCall, false
	case isOwnCall:
		return false, false
	}
	question := policy.Approval{
		Approver:  grant.User(user),
		Tool:      request.Tool,
		Delegator: grant.User(request.User),
		Caller:    grant.Agent(convert.Last(request.Agents)),
		Tier:      contract.Tier(tier),
		Class:     contract.Class(request.Class),
		Cost:      convert.Costs(request.Cost),
		Resources: convert.Each(request.Resources, resourceUID),
	}
	asOperator := p.ask(question)
	if tier == approval.Two {
		question.AsOwner = true
		owner = p.ask(question) == policy.Allowed
	}
	return policy.MayAnswer(asOperator, owner), owner
}

func (p Approvers) ask(question policy.Approval) policy.Result {
	return p.Options.Observe(p.Bundle.Policies.MayApprove(p.World, question)).Result
}

// ApprovedUntil counts the votes on a whole request again, leaving out those that the bundle would not take now. It
// returns how long the rest satisfy every tier, or 0 if they do not.
func (p Approvers) ApprovedUntil(request *record.Approval) int64 {
	settings := &p.Bundle.Settings
	var counted []*record.Vote
	for _, vote := range request.Votes {
		may, owner := p.MayAnswer(request, vote.User, vote.Tier)
		proven := vote.Tier != approval.User || !settings.StepUp || vote.SteppedUp
		if vote.InClient {
			proven = settings.ClientMayAsk(request.Tool, request.Tiers)
		}
		if may && proven {
			until := min(vote.ValidUntil, vote.Time+settings.TierTime[vote.Tier].Microseconds())
			counted = append(counted, &record.Vote{User: vote.User, Tier: vote.Tier, Approved: vote.Approved, ValidUntil: until, Owner: owner})
		}
	}
	return approval.ApprovedUntil(request.Tiers, counted)
}

func resourceUID(resource *record.Resource) types.EntityUID {
	return types.NewEntityUID(types.EntityType(resource.Type), types.String(resource.Id))
}
