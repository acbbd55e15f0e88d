package symbolic

import (
	"slices"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
)

// Duty is a policy of the earlier bundle that does something by matching, besides its part in the decision.
type Duty struct {
	Policy *policy.Policy
	Heirs  []*policy.Policy // of the later bundle; any of them does the same by matching
}

// Lapse asks for a call of a tool that a duty's policy matched, and that none of its heirs matches. A plain forbid has
// its duty in any call, and another policy only in a call that both bundles allow.
func Lapse(before, after *Bundle, tool string, duties []Duty) *Question {
	q := newQuestion(before, after)
	calls := q.newCalls(tool)
	areValid := q.And(slices.Concat(calls[0].valid, calls[1].valid)...)
	areAllowed := q.And(q.decide(calls[0]).allowed, q.decide(calls[1]).allowed)
	var lapses []term
	for _, duty := range duties {
		applies := areAllowed
		if duty.Policy.Forbid && duty.Policy.Tier == contract.T0 {
			applies = areValid
		}
		if matched, matches := calls[0].matchesAny(duty.Policy), calls[1].matchesAny(duty.Heirs...); matched != matches {
			lapses = append(lapses, q.And(applies, matched, q.Not(matches)))
		}
	}
	q.Goal, q.Converse = q.Or(lapses...), q.False
	return q.finish()
}

// matchesAny reports whether one of the policies matches some resource with some agent.
func (c *call) matchesAny(policies ...*policy.Policy) term {
	var cases []term
	for _, one := range c.touched {
		for _, agent := range slices.Compact([]entity{c.agent, c.caller}) {
			for _, p := range policies {
				matches, _, doubted := c.run(p, c.request(one, agent))
				cases = append(cases, c.And(one.present, matches, c.Not(doubted)))
			}
		}
	}
	return c.Or(cases...)
}
