package policy

import (
	"path"
	"slices"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/shell"
)

// Finding is what the rules say of one part of a shell line. A later one is stricter.
type Finding uint8

const (
	PartAllowed Finding = iota
	PartAsking
	PartForbidden
)

// Findings returns one for each of Resources, given what Decide returned. Decide stops at the first denial, and this goes on,
// so that a person can see all that is wrong with a line. It decides nothing, and returns nil if an entity cannot be read.
func (c *Call) Findings(decided Outcome) []Finding {
	if c.world.err != nil {
		return nil
	}
	worst := c.unknownFindings()
	if decided.Result != Allowed || len(c.NeedApproval) > 0 {
		c.addPolicyFindings(worst)
	}
	if c.world.err != nil {
		c.world.err = nil
		return nil
	}
	findings := make([]Finding, len(c.Resources))
	for i, resource := range c.Resources {
		findings[i] = worst[resource]
	}
	return findings
}

func (c *Call) unknownFindings() map[Resource]Finding {
	findings := map[Resource]Finding{}
	for _, target := range c.targets {
		if target.Command == nil || target.ID != shell.UnknownID {
			continue
		}
		findings[resourceOf(target)] = PartAsking
		if target.Resource.UnknownTier == contract.T0 {
			findings[resourceOf(target)] = PartForbidden
		}
	}
	return findings
}

// addPolicyFindings lays what is found of a named path at the door of each subtree that holds it, since the line names only those.
func (c *Call) addPolicyFindings(worst map[Resource]Finding) {
	subtrees := map[Resource]bool{}
	for _, target := range c.targets {
		if target.Resource.Subtree {
			subtrees[resourceOf(target)] = true
		}
	}
	for i, resource := range c.checked {
		finding := c.findingOf(resource)
		if i < len(c.Resources) {
			worst[resource] = max(worst[resource], finding)
			continue
		}
		for above := resource; above.UID.ID != "/" && above.UID.ID != "."; {
			above.UID.ID = types.String(path.Dir(string(above.UID.ID)))
			if subtrees[above] {
				worst[above] = max(worst[above], finding)
			}
		}
	}
}

func (c *Call) findingOf(resource Resource) Finding {
	finding := PartAllowed
	for _, agent := range c.input.Agents {
		outcome := c.judgeEnforced(agent, resource)
		if outcome.Result != Allowed {
			return PartForbidden
		}
		if outcome.needsApproval() {
			finding = PartAsking
		}
	}
	return finding
}

func (o Outcome) needsApproval() bool {
	return slices.ContainsFunc(o.Tiered, func(p *Policy) bool { return p.Tier >= contract.T2 })
}

func resourceOf(target contract.Target) Resource {
	return Resource{UID: targetUID(target), Role: target.Resource.As, Command: target.Command}
}
