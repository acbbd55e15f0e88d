package diff

import (
	"slices"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/value/amount"
)

type profile = *grant.Profile

func profileRules() []rule[profile] {
	return []rule[profile]{
		{"users", func(p place, old, next profile) { p.compareSet(Wider, Narrower, texts(old.Users), texts(next.Users)) }},
		{"agents", func(p place, old, next profile) { p.compareSet(Wider, Narrower, texts(old.Agents), texts(next.Agents)) }},
		{"tools", func(p place, old, next profile) { p.compareSet(Wider, Narrower, toolsOf(old), toolsOf(next)) }},
		{"resources", compareBounds},
		{"condition", func(p place, old, next profile) { p.compareGuard(old.Terms.Condition, next.Terms.Condition) }},
		{"max_hops", func(p place, old, next profile) { compareNumber(p, moreIsWider, old.Terms.MaxHops, next.Terms.MaxHops) }},
		{"budgets", compareBudgets},
		{"ttl", compareRunTime},
		{"trust_enforcer", func(p place, old, next profile) { p.compareFlag(moreIsWider, old.TrustEnforcer, next.TrustEnforcer) }},
	}
}

func compareProfiles(p place, _, _ settings) {
	rules := profileRules()
	oldEntries, newEntries := childrenOf(p.old), childrenOf(p.next)
	for _, name := range keysOfBoth(p.before.Profiles, p.after.Profiles) {
		old, next := p.before.Profiles[name], p.after.Profiles[name]
		at := p.placeOf(Profile, name, oldEntries[name], newEntries[name])
		switch {
		case old == nil:
			at.note(Wider, "it is new, and gives %s to %s with %s", few(toolsOf(next)), few(texts(next.Users)), few(texts(next.Agents)))
		case next == nil:
			at.note(Narrower, "it is gone")
			noteUnknownKeys(at, rules)
		default:
			apply(at, rules, old, next)
		}
	}
}

func toolsOf(p profile) []string { return phrase.Each(p.Terms.Tools, (*record.GrantedTool).GetName) }

func compareBounds(p place, old, next profile) {
	p.compareSet(Wider, Narrower, texts(old.Terms.Bounds), texts(next.Terms.Bounds))
	isTenant := func(bound types.EntityUID) bool { return bound.Type == grant.TenantType }
	if slices.ContainsFunc(old.Terms.Bounds, isTenant) && !slices.ContainsFunc(next.Terms.Bounds, isTenant) {
		p.note(Wider, "resources no longer names a tenant, so the profile is for every tenant")
	}
}

func budgetsOf(p profile) map[string]amount.Amount {
	budgets := map[string]amount.Amount{}
	for _, budget := range p.Terms.Budgets {
		budgets[budget.Unit], _ = p.Terms.Budget(budget.Unit)
	}
	return budgets
}

func compareBudgets(p place, old, next profile) {
	oldBudgets, newBudgets := budgetsOf(old), budgetsOf(next)
	for _, unit := range keysOfBoth(oldBudgets, newBudgets) {
		at := p.below(unit)
		was, had := oldBudgets[unit]
		is, has := newBudgets[unit]
		switch {
		case had && has:
			compareNumber(at, moreIsWider, was, is)
		case had:
			at.note(Wider, "its budget of %s %s is gone, so a run can spend whatever a limit allows", was, unit)
		case len(p.uncountedBefore(toolsOf(old), unit, "")) > 0:
			at.note(Wider, "it gains a budget of %s %s, which its runs could not spend before", is, unit)
		default:
			at.note(Narrower, "it gains a budget of %s %s", is, unit)
		}
	}
}

func compareRunTime(p place, old, next profile) {
	if next.TTL < old.TTL && len(next.Terms.Budgets) > 0 {
		p.note(Undecided, "ttl goes from %s to %s, so a run with fresh budgets follows sooner", spellDuration(old.TTL), spellDuration(next.TTL))
		return
	}
	p.compareDuration(moreIsWider, old.TTL, next.TTL)
}
