package prove

import (
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// answer is what one bundle says to one request.
type answer struct {
	allowed  bool             // perhaps only with an approval
	rules    []rule           // that ask for a tier
	policies []*policy.Policy // that decided: the permits or forbids, after any with a tier
	cause    string           // of a denial

	isOutOfScope bool // the input schema or the cost refuses the arguments, of which a verdict does not speak

	expectsPolicies bool // a scenario that expects this answer also expects its namedPolicies

	cost      amount.Costs
	resources []policy.Resource
}

type rule struct {
	tier contract.Tier
	name string
}

func answerOf(outcome policy.Outcome) answer {
	a := answer{allowed: outcome.Result == policy.Allowed, policies: slices.Concat(outcome.Tiered, outcome.Policies)}
	for _, p := range outcome.Tiered {
		a.rules = append(a.rules, rule{p.Tier, p.ID})
	}
	switch outcome.Result {
	case policy.Allowed:
	case policy.NoPermit:
		a.cause = "nothing permits it"
	case policy.Forbidden:
		a.cause = strings.Join(a.policyIDs(), ", ")
	default:
		a.cause = strings.Join(a.policyIDs(), ", ") + " cannot be evaluated: " + outcome.Detail
	}
	return a
}

// needs reports whether a tier is asked for. T4 covers T3, and neither covers T2.
func (a answer) needs(tier contract.Tier) bool {
	return slices.ContainsFunc(a.rules, func(r rule) bool { return r.tier == tier || r.tier == contract.T4 && tier == contract.T3 })
}

// tiers leaves out T3 beside T4, as a decision does.
func (a answer) tiers() (names []string) {
	for tier := contract.T1; tier <= contract.T4; tier++ {
		if a.needs(tier) && (tier != contract.T3 || !a.needs(contract.T4)) {
			names = append(names, tier.String())
		}
	}
	return names
}

func (a answer) needsAnswer() bool { return a.needs(contract.T2) || a.needs(contract.T3) }

func (a answer) isWiderThan(before answer) bool {
	isDropped := func(r rule) bool { return !a.needs(r.tier) }
	return a.allowed && !before.isOutOfScope && (!before.allowed || slices.ContainsFunc(before.rules, isDropped))
}

func (a answer) policyIDs() (ids []string) {
	for _, p := range a.policies {
		ids = append(ids, p.ID)
	}
	return ids
}

// namedPolicies returns those that a decision names: the ones that ask, if it waits for them, and otherwise the rest.
func (a answer) namedPolicies() []*policy.Policy {
	hasTier := func(p *policy.Policy) bool { return p.Tier != contract.T0 }
	waits := a.needsAnswer() && slices.ContainsFunc(a.policies, hasTier)
	return slices.DeleteFunc(slices.Clone(a.policies), func(p *policy.Policy) bool { return hasTier(p) != waits })
}

func (a answer) words() string {
	switch {
	case !a.allowed:
		return diag.Printable("is denied (" + a.cause + ")")
	case len(a.rules) == 0:
		return diag.Printable("is allowed (" + strings.Join(a.policyIDs(), ", ") + ")")
	}
	var names []string
	for _, r := range a.rules {
		if !slices.Contains(names, r.name) {
			names = append(names, r.name)
		}
	}
	tiers := strings.Join(a.tiers(), " and ")
	if !a.needsAnswer() {
		return diag.Printable("is allowed at " + tiers + " (" + strings.Join(names, ", ") + ")")
	}
	return diag.Printable("needs " + tiers + " (" + strings.Join(names, ", ") + ")")
}
