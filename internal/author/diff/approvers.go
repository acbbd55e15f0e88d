package diff

import (
	"maps"
	"slices"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
)

// compareWhatApproversSee is for changes that ask more of a call, but may hand its approval to other people. The prover
// compares the approvers only for the same cost and tier.
func (c *comparison) compareWhatApproversSee() {
	readsCost, readsTier := c.approversRead("cost"), c.approversRead("tier")
	for _, next := range c.after.Contracts {
		old := c.before.Contract(next.Name)
		if old == nil {
			continue
		}
		if readsCost && !costsAlike(old, next) && c.mayAsk(next, contract.T3) {
			const text = "its cost changed, and who may approve a call depends on that"
			c.add(Tool, next.Name, Change{Verdict: Undecided, Text: text, At: next.At})
		}
		if readsTier && c.mayRiseToT4(old, next) {
			const text = "a call may go from T3 to T4, and who may approve it depends on the tier"
			c.add(Tool, next.Name, Change{Verdict: Undecided, Text: text, At: next.At})
		}
	}
}

func (c *comparison) approversRead(part string) bool {
	return slices.ContainsFunc([]types.EntityUID{policy.Approve, policy.ApproveAsOwner}, func(uid types.EntityUID) bool {
		action, isDeclared := c.after.Policies.Action(uid)
		return isDeclared && action.Reads.Field(part).Any()
	})
}

func costsAlike(old, next tool) bool {
	isAlike := func(a, b contract.Price) bool { return spellPrice(a) == spellPrice(b) }
	return maps.EqualFunc(old.Prices(), next.Prices(), isAlike) && slices.Equal(sortedSet(old.Estimate), sortedSet(next.Estimate))
}

// mayAsk reports whether anything in the new bundle can ask for a tier, or a higher one, for a tool.
func (c *comparison) mayAsk(t tool, least contract.Tier) bool {
	return slices.ContainsFunc(askers(c.after, t), func(a asker) bool { return a.tier >= least })
}

func (c *comparison) mayRiseToT4(old, next tool) bool {
	was := askers(c.before, old)
	isNewT4 := func(a asker) bool { return a.tier == contract.T4 && !slices.Contains(was, a) }
	asksT3 := func(a asker) bool { return a.tier == contract.T3 }
	return slices.ContainsFunc(was, asksT3) && slices.ContainsFunc(askers(c.after, next), isNewT4)
}

// asker is something that can ask for a tier. Two that are equal ask for the same calls.
type asker struct {
	tier contract.Tier
	text string
}

func askers(b *bundle.Bundle, t tool) []asker {
	all := []asker{{t.Tier, "the contract"}}
	for _, r := range t.Resources {
		all = append(all, asker{r.UnknownTier, "an unknown part of " + r.From.String()})
	}
	for _, p := range enforced(b, t.Name) {
		all = append(all, asker{p.Tier, p.Text()})
	}
	for _, l := range b.Limits(t.Name) {
		all = append(all, asker{l.OnBreach.Tier, "a limit of " + spellAllowance(l) + " when " + l.When})
	}
	return all
}
