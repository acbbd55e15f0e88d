package symbolic

import (
	"maps"
	"slices"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/internal/value/canon"
)

// approval is someone's answer to a request for T3 or T4.
type approval struct {
	approver, tool, user, caller entity
	isT4                         term
	tools                        []string // those that tool can be
	call                         *call    // nil if the request can be for any call
}

// CompareApprovers asks who may answer a request for a tool that both bundles have. It returns nil if there is no such tool.
func CompareApprovers(before, after *Bundle) *Question {
	tools := slices.DeleteFunc(slices.Clone(after.tools), func(name string) bool { return before.set.Tool(name) == nil })
	if len(tools) == 0 {
		return nil
	}
	q := newQuestion(before, after)
	q.knownTool = q.text("tool", &hint{samples: tools[:1]})
	a := q.newApproval(q.knownTool, q.party("caller", agentType, "agent"), tools)
	mayBefore, ownsBefore := a.judge(q.sides[0])
	mayAfter, ownsAfter := a.judge(q.sides[1])
	q.Goal = q.Or(q.And(mayAfter, q.Not(mayBefore)), q.And(ownsAfter, q.Not(ownsBefore)))
	q.Converse = q.Or(q.And(mayBefore, q.Not(mayAfter)), q.And(ownsBefore, q.Not(ownsAfter)))
	if mayBefore == mayAfter && ownsBefore == ownsAfter {
		q.Goal, q.Converse = q.False, q.False
	}
	isAsBefore := q.Goal == q.False && q.Converse == q.False && approvalsAreWrittenAlike(before, after)
	if (before.takesClaims || after.takesClaims) && !isAsBefore && a.mayReadUser(q) {
		// The engine then asks each permit twice, with the claims and without, so even the way they are split up matters.
		q.cannotExpress("an approver's policy that reads a user to whom a token can add")
	}
	if q.Goal != q.False {
		q.fact(q.isOneOf(q.knownTool, tools))
	}
	q.describe = func(x *example) []Request { return []Request{{Approval: x.approval(a)}} }
	return q.finish()
}

// mayReadUser reports whether the policies look up a user other than the approver, who may be the call's.
func (a *approval) mayReadUser(q *Question) bool {
	for _, e := range q.about {
		if e.kind == userType && e != a.approver {
			return true
		}
	}
	return slices.ContainsFunc(q.sides, func(s *side) bool {
		return slices.ContainsFunc(q.ancestry.members, func(e entity) bool {
			return s.types[e.kind] != nil && slices.Contains(s.types[e.kind].above, userType)
		})
	})
}

// NewApproverOfCall asks for a call of a tool that both bundles have, which needs an operator under both, and for someone
// who may answer for it only under the second. It serves to find an example, and proves nothing.
func NewApproverOfCall(before, after *Bundle, tool string) *Question {
	q := newQuestion(before, after)
	calls := q.newCalls(tool)
	a := q.newApproval(q.Text(tool), calls[1].caller, []string{tool})
	a.call = calls[1]
	mayBefore, _ := a.judge(q.sides[0])
	mayAfter, _ := a.judge(q.sides[1])
	goal := []term{mayAfter, q.Not(mayBefore)}
	for _, c := range calls {
		decided := q.decide(c)
		goal = append(goal, decided.allowed, q.needs(decided, contract.T3), q.Equal(a.isT4, decided.asks[contract.T4]))
	}
	q.Goal, q.Converse = q.And(goal...), q.False
	q.describe = func(x *example) []Request {
		requests := x.calls(calls)
		for i := range requests {
			requests[i].Approval = x.approval(a)
		}
		return requests
	}
	return q.finish()
}

func (q *Question) newApproval(tool term, caller entity, tools []string) *approval {
	a := &approval{
		approver: q.party("approver", userType, "approver"),
		tool:     entity{toolType, tool},
		user:     q.party("delegator", userType, "user"),
		caller:   caller,
		isT4:     q.flag("is for T4", false),
		tools:    tools,
	}
	q.fact(q.Not(q.Equal(a.approver.id, a.user.id)))
	return a
}

// judge follows the engine's MayAnswer: at T4 an owner counts as an operator, unless more than the lack of a permit is against it.
func (a *approval) judge(s *side) (may, asOwner term) {
	ask := func(uid types.EntityUID) outcome {
		action, _ := s.set.Action(uid)
		r := request{principal: a.approver, action: s.entityOf(uid), resource: a.tool, context: a.context(s, action)}
		return s.judge(action.Enforced, r, false)
	}
	operator := ask(policy.Approve)
	isOwner := s.And(a.isT4, ask(policy.ApproveAsOwner).allowed)
	may = s.Or(operator.allowed, s.And(isOwner, operator.noPermit))
	return may, s.And(may, isOwner)
}

func (a *approval) context(s *side, action policy.Action) record {
	names := []string{"caller", "class", "cost", "delegator", "resources", "tenant", "tier"}
	return record{names, func(name string) (term, value) {
		switch name {
		case "caller":
			return s.True, a.caller
		case "class":
			return s.True, scalar{stringKind, a.class(s)}
		case "cost":
			return s.True, a.cost(s, action)
		case "delegator":
			return s.True, a.user
		case "resources":
			return s.True, a.resources(s, action)
		case "tenant":
			return s.True, s.tenant
		}
		return s.True, scalar{stringKind, s.If(a.isT4, s.Text(contract.T4.String()), s.Text(contract.T3.String()))}
	}}
}

func (a *approval) class(s *side) term {
	byClass := map[contract.Class][]string{}
	for _, name := range a.tools {
		class := s.set.Tool(name).Contract.Class
		byClass[class] = append(byClass[class], name)
	}
	class := s.Text("")
	for _, one := range slices.Sorted(maps.Keys(byClass)) {
		class = s.If(s.isOneOf(a.tool.id, byClass[one]), s.Text(one.String()), class)
	}
	return class
}

// cost is any amount of each unit that is not negative.
func (a *approval) cost(s *side, action policy.Action) record {
	units := s.unknownRecord(place{name: "cost"}, contextOf(action, "cost"))
	return record{units.names, func(unit string) (term, value) {
		_, v := units.field(unit)
		cost := v.(scalar).term
		s.law(s.AtMost(s.Number(0), cost))
		if a.call != nil {
			s.fact(a.call.costs(unit, cost))
		}
		return s.True, v
	}}
}

// costs ties an amount to what the contract says of a unit, where that is a constant or one number among the arguments.
func (c *call) costs(unit string, cost term) term {
	definition, _ := canon.Parse(c.contract.Definition) // It was written as canonical JSON, so it parses.
	prices, _ := definition.Get("cost")
	price, isPriced := prices.Get(unit)
	if !isPriced {
		return c.Equal(cost, c.Number(0))
	}
	amount := c.convert(price, &contract.Shape{Kind: contract.Decimal})
	if pointer, err := canon.ParsePointer(price.Text); err == nil && c.input.at(pointer) != nil {
		amount = c.input.at(pointer).value
	}
	switch number, _ := amount.(scalar); number.kind {
	case decimalKind:
		return c.Equal(cost, number.term)
	case longKind:
		return c.Equal(cost, c.Multiply(c.Number(decimalScale), number.term))
	}
	return c.True
}

func (a *approval) resources(s *side, action policy.Action) record {
	byType := s.unknownRecord(place{name: "resources"}, contextOf(action, "resources"))
	if a.call == nil {
		return byType
	}
	return record{byType.names, func(name string) (term, value) {
		var listed set
		for _, one := range a.call.touched {
			if one.isOwn && string(one.resource.kind) == name {
				listed.members = append(listed.members, member{one.present, one.resource})
			}
		}
		return s.True, listed
	}}
}

func (x *example) approval(a *approval) *policy.Approval {
	s := x.sides[1]
	action, _ := s.set.Action(policy.Approve)
	asked := &policy.Approval{
		Approver:  x.uid(a.approver),
		Tool:      x.text(a.tool.id),
		Delegator: x.uid(a.user),
		Caller:    x.uid(a.caller),
		Tier:      contract.T3,
	}
	if x.model.Holds(a.isT4) {
		asked.Tier = contract.T4
	}
	units := s.unknownRecord(place{name: "cost"}, contextOf(action, "cost"))
	for _, unit := range units.names {
		_, v := units.field(unit)
		if cost := v.(scalar).term; x.model.Has(cost) {
			spent, _ := amount.Parse(x.value(v).String()) // A cost past the greatest becomes none, which is then not confirmed.
			asked.Cost = append(asked.Cost, amount.Cost{Unit: unit, Amount: spent})
		}
	}
	byType := a.resources(s, action)
	for _, name := range byType.names {
		_, v := byType.field(name)
		for one := range x.value(v).(types.Set).All() {
			asked.Resources = append(asked.Resources, one.(types.EntityUID))
		}
	}
	asked.Resources = sortedUIDs(asked.Resources)
	return asked
}
