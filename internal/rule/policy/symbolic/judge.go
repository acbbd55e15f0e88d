package symbolic

import (
	"strconv"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
)

// outcome is what a bundle says of a request.
type outcome struct {
	allowed  term // perhaps only with an approval
	noPermit term // it is denied for no other reason than that nothing permits it
	asks     [contract.T4 + 1]term
}

func (q *Question) denial() outcome {
	return outcome{allowed: q.False, noPermit: q.False, asks: [...]term{q.False, q.False, q.False, q.False, q.False}}
}

// needs reports whether a tier is asked for. T4 covers T3, and neither covers T2.
func (q *Question) needs(o outcome, tier contract.Tier) term {
	if tier == contract.T3 {
		return q.Or(o.asks[contract.T3], o.asks[contract.T4])
	}
	return o.asks[tier]
}

// widens reports whether a request is newly allowed, or is allowed without a tier that it needed.
func (q *Question) widens(before, after outcome) term {
	if before == after {
		return q.False
	}
	losses := []term{q.Not(before.allowed)}
	for tier := contract.T1; tier <= contract.T4; tier++ {
		losses = append(losses, q.And(q.needs(before, tier), q.Not(q.needs(after, tier))))
	}
	return q.And(after.allowed, q.Or(losses...))
}

func (q *Question) compare(before, after outcome) {
	q.Goal = q.widens(before, after)
	q.Converse = q.widens(after, before)
}

// run returns whether a policy matches, whether it fails, and whether its answer is not trusted.
func (s *side) run(p *policy.Policy, r request) (matches, failed, doubted term) {
	e := evaluation{side: s, request: r, policy: p, reached: s.True, failed: s.False, doubted: s.False}
	holds := e.truth(e.value(p.Test()))
	return s.And(holds, s.Not(e.failed)), e.failed, e.doubted
}

// judge follows policy's conclude. A doubt in any policy denies, and so does an error in a forbid. takesTiers is for a tool
// call, where alone an approval can lift a forbid.
func (s *side) judge(policies []*policy.Policy, r request, takesTiers bool) outcome {
	result := s.denial()
	var permits, refusals, permitErrors []term
	for _, p := range policies {
		matches, failed, doubted := s.run(p, r)
		refusals = append(refusals, doubted)
		switch {
		case !p.Forbid:
			permits = append(permits, matches)
			permitErrors = append(permitErrors, failed)
		case takesTiers && p.Tier != contract.T0:
			result.asks[p.Tier] = s.Or(result.asks[p.Tier], matches)
			refusals = append(refusals, failed)
		default:
			refusals = append(refusals, matches, failed)
		}
	}
	isClear := s.Not(s.Or(refusals...))
	result.allowed = s.And(isClear, s.Or(permits...))
	result.noPermit = s.And(isClear, s.Not(s.Or(permits...)), s.Not(s.Or(permitErrors...)))
	return result
}

// chance is an unknown that nothing else shares.
func (q *Question) chance() term {
	q.chances++
	return q.Apply("chance "+strconv.Itoa(q.chances), logic.Bool)
}
