package policy

import (
	"slices"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/internal/value/canon"
)

// The actions of approving.
var (
	Approve        = ActionUID("remit:approve")
	ApproveAsOwner = ActionUID("remit:approve_as_owner")
)

func isApproval(uid types.EntityUID) bool { return uid == Approve || uid == ApproveAsOwner }

// Approval asks whether a user may approve a call, as an operator or as an owner.
type Approval struct {
	Approver  types.EntityUID
	AsOwner   bool
	Tool      string
	Delegator types.EntityUID
	Caller    types.EntityUID
	Tier      contract.Tier
	Class     contract.Class
	Cost      amount.Costs
	Resources []types.EntityUID
}

// MayAnswer joins what the policies say of a user as an operator and as an owner. An owner counts as an operator, unless
// more than the lack of a permit is against it.
func MayAnswer(asOperator Result, isOwner bool) bool {
	return asOperator == Allowed || isOwner && asOperator == NoPermit
}

// declareApprovals adds the two actions of approving. Their context has a set of resources for each type, because the
// members of a Cedar set must all have the same type.
func (s *Set) declareApprovals() {
	cost, resources := resolved.RecordType{}, resolved.RecordType{}
	for name, tool := range s.tools {
		for _, unit := range costUnits(tool.Contract) {
			cost[types.String(unit)] = resolved.Attribute{Type: decimalType}
		}
		for _, t := range s.schema.resolved.Actions[ActionUID(name)].AppliesTo.Resources {
			resources[types.String(t)] = resolved.Attribute{Type: resolved.SetType{Element: resolved.EntityType(t)}}
		}
	}
	context := resolved.RecordType{
		"delegator": entityAttribute(userType),
		"caller":    entityAttribute(agentType),
		"tenant":    entityAttribute(tenantType),
		"tier":      stringAttribute,
		"class":     stringAttribute,
		"cost":      {Type: cost},
		"resources": {Type: resources},
	}
	to := &resolved.AppliesTo{Principals: []types.EntityType{userType}, Resources: []types.EntityType{toolType}, Context: context}
	s.schema.generate(Approve, to)
	s.schema.generate(ApproveAsOwner, to)
}

func costUnits(c *contract.Contract) []string {
	definition, _ := canon.Parse(c.Definition) // It was written as canonical JSON, so it parses.
	cost, _ := definition.Get("cost")
	return append(cost.Keys, c.Estimate...)
}

// MayApprove decides on the policies that name the approval's action. As in a tool call, a missing
// entity denies. What a token says of the call's user counts for the forbids, and never makes a permit hold.
func (s *Set) MayApprove(w *World, request Approval) Outcome {
	a := s.actions[Approve]
	if request.AsOwner {
		a = s.actions[ApproveAsOwner]
	}
	if a == nil || request.Approver.Type != userType {
		return Outcome{Agent: request.Approver}
	}
	question := cedar.Request{
		Principal: request.Approver,
		Action:    a.uid,
		Resource:  types.NewEntityUID(toolType, types.String(request.Tool)),
		Context: types.NewRecord(types.RecordMap{
			"delegator": request.Delegator,
			"caller":    request.Caller,
			"tenant":    w.tenant,
			"tier":      types.String(request.Tier.String()),
			"class":     types.String(request.Class.String()),
			"cost":      costRecord(request.Cost, s.schema.attributesOfType(a.appliesTo.Context["cost"].Type)),
			"resources": resourceRecord(request.Resources, s.schema.attributesOfType(a.appliesTo.Context["resources"].Type)),
		}),
	}
	outcome := w.decide(rules{}, a, question)
	if w.claims == nil {
		return outcome
	}
	stored := w.withoutClaims()
	without := stored.judge(rules{}, a.enforced.policies, question)
	if without.Result == Forbidden {
		return without
	}
	// A policy that reads a user who is not stored has no answer without the token, so each permit is asked by itself.
	holds := func(permit *Policy) bool { return stored.judge(rules{}, []*Policy{permit}, question).Result == Allowed }
	if outcome.Result != Allowed || slices.ContainsFunc(outcome.Policies, holds) {
		return outcome
	}
	return Outcome{Result: NoPermit, Agent: question.Principal, Resource: question.Resource}
}

// costRecord rounds up to a decimal's four places, so that no cost slips under a ceiling.
func costRecord(costs amount.Costs, units resolved.RecordType) types.Record {
	const step = amount.One / 10_000
	record := types.RecordMap{}
	for unit := range units {
		cost, _ := costs.Get(string(unit))
		steps := cost / step
		if cost%step > 0 {
			steps++
		}
		record[unit], _ = types.NewDecimal(int64(steps), -4) // Every amount is in a decimal's range.
	}
	return types.NewRecord(record)
}

func resourceRecord(resources []types.EntityUID, declared resolved.RecordType) types.Record {
	byType := map[types.String][]types.Value{}
	for _, uid := range resources {
		byType[types.String(uid.Type)] = append(byType[types.String(uid.Type)], uid)
	}
	record := types.RecordMap{}
	for name := range declared {
		record[name] = types.NewSet(byType[name]...)
	}
	return types.NewRecord(record)
}
