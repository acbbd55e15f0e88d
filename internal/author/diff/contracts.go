package diff

import (
	"cmp"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

type tool = *contract.Contract

func contractRules() []rule[tool] {
	reworded := ifRewritten[tool](Same, "")
	forClients := ifRewritten[tool](Undecided, ", and the agent's client may act on it")
	return []rule[tool]{
		{"name", judgedElsewhere[tool]},
		{"$schema", judgedElsewhere[tool]},
		{"title", reworded},
		{"description", reworded},
		{"icons", reworded},
		{"tier_reason", reworded},
		{"undo", reworded},
		{"waive", reworded},
		{"annotations", forClients},
		{"execution", forClients},
		{"_meta", forClients},
		{"version", compareVersion},
		{"class", compareClass},
		{"tier", func(p place, old, next tool) { p.compareTier(old.Tier, next.Tier) }},
		{"inputSchema", compareInputSchema},
		{"outputSchema", compareOutputSchema},
		{"check_formats", func(p place, old, next tool) { p.compareFlag(lessIsWider, old.ChecksFormats(), next.ChecksFormats()) }},
		{"resources", compareResources},
		{"derive", ifRewritten[tool](Undecided, ", so policies, limits and the tool may get other values")},
		{"cost", compareCost},
		{"estimate", func(p place, old, next tool) { p.compareSet(Narrower, Wider, old.Estimate, next.Estimate) }},
		{"taints", compareTaints},
		{"scan", func(p place, old, next tool) { p.compareSet(Undecided, Wider, texts(old.Scan), texts(next.Scan)) }},
		// What is sensitive is kept from the log, and from whoever checks it.
		{"sensitive", func(p place, old, next tool) {
			p.compareSet(Undecided, Wider, texts(old.Sensitive), texts(next.Sensitive))
		}},
		{"immaterial", func(p place, old, next tool) {
			p.compareSet(Undecided, Narrower, texts(old.Immaterial), texts(next.Immaterial))
		}},
		{"workspace", compareWorkspace},
		{"require_key", func(p place, old, next tool) { p.compareFlag(lessIsWider, old.RequireKey, next.RequireKey) }},
		{"timeout", func(p place, old, next tool) { p.compareDuration(moreIsWider, old.Timeout, next.Timeout) }},
		{"output.max_bytes", compareMaxBytes},
		{"output.mask", func(p place, old, next tool) { p.compareSet(Narrower, Wider, old.Output.Mask, next.Output.Mask) }},
		{"output.mask_patterns", func(p place, old, next tool) {
			p.compareSet(Narrower, Wider, old.Output.MaskPatterns, next.Output.MaskPatterns)
		}},
		{"output.mask_fields", func(p place, old, next tool) {
			p.compareSet(Narrower, Wider, texts(old.Output.MaskFields), texts(next.Output.MaskFields))
		}},
		{"output.untrusted", func(p place, old, next tool) { p.compareFlag(lessIsWider, old.Output.Untrusted, next.Output.Untrusted) }},
	}
}

func (c *comparison) compareContracts() {
	rules := contractRules()
	oldEntries, newEntries := c.before.Files.Entries(), c.after.Files.Entries()
	for _, next := range c.after.Contracts {
		switch old := c.before.Contract(next.Name); {
		case old == nil:
			p := c.placeOf(Tool, next.Name, yamlfile.Node{}, newEntries.Of(next))
			noteNewTool(p, next)
			noteUnknownKeys(p, rules)
		case old.Digest != next.Digest:
			p := c.placeOf(Tool, next.Name, oldEntries.Of(old), newEntries.Of(next))
			apply(p, rules, old, next)
			if c.conditionsMention(next.Name, "contract") {
				p.note(Undecided, "its contract changed, and the condition of a limit or a profile can read its version and digest")
			}
		}
	}
	for _, old := range c.before.Contracts {
		if c.after.Contract(old.Name) == nil {
			p := c.placeOf(Tool, old.Name, oldEntries.Of(old), yamlfile.Node{})
			p.note(Narrower, "it is gone")
			noteUnknownKeys(p, rules)
		}
	}
}

func noteNewTool(p place, next tool) {
	proved := p.byTitle[subjectName{Tool, next.Name}]
	if proved != nil && (proved.Verdict == Same || proved.Verdict == Narrower) {
		p.note(Same, "it is new, of class %s, and no call of it is allowed", next.Class)
		return
	}
	p.note(Wider, "it is new, of class %s", next.Class)
}

func compareVersion(p place, old, next tool) {
	switch {
	case next.Version > old.Version:
		p.note(Narrower, "version goes from %d to %d, so the grants given so far stop covering it", old.Version, next.Version)
	case next.Version < old.Version:
		p.note(Wider, "version goes from %d to %d, so grants for that version cover it again", old.Version, next.Version)
	}
}

func compareClass(p place, old, next tool) {
	if next.Class > old.Class && p.hasConditions(next.Name) {
		p.note(Undecided, "class goes from %s to %s, which the condition of a limit or a profile can read", old.Class, next.Class)
		return
	}
	compareNumber(p, lessIsWider, old.Class, next.Class)
}

func compareTaints(p place, old, next tool) {
	if next.Taints && !old.Taints && !p.taintOnlyRestricts() {
		p.note(Undecided, "it now taints the run, and a policy or a condition may allow more in a tainted run")
		return
	}
	p.compareFlag(lessIsWider, old.Taints, next.Taints)
}

func compareWorkspace(p place, old, next tool) {
	if next.Workspace && !old.Workspace {
		p.note(Undecided, "it now has a workspace, which conditions can read")
		return
	}
	p.compareFlag(lessIsWider, old.Workspace, next.Workspace)
}

func compareCost(p place, old, next tool) {
	oldPrices, newPrices := old.Prices(), next.Prices()
	for _, unit := range keysOfBoth(oldPrices, newPrices) {
		at := p.below(unit)
		was, had := oldPrices[unit]
		is, has := newPrices[unit]
		switch {
		case !has:
			at.note(Wider, "it no longer costs %s", unit)
		case !had:
			at.note(Narrower, "it now costs %s", unit)
		case was.From == nil && is.From == nil:
			compareNumber(at, lessIsWider, was.Fixed, is.Fixed)
		case spellPrice(was) != spellPrice(is):
			at.note(Undecided, "%s goes from %s to %s", at.key, spellPrice(was), spellPrice(is))
		}
	}
}

func spellPrice(price contract.Price) string {
	return cmp.Or(price.From.String(), price.Fixed.String())
}

func compareMaxBytes(p place, old, next tool) {
	switch was, is := old.Output.MaxBytes, next.Output.MaxBytes; {
	case was == is:
	case is == 0:
		p.note(Wider, "%s is gone; it was %d", p.key, was)
	case was == 0:
		p.note(Narrower, "%s is new: %d", p.key, is)
	default:
		compareNumber(p, moreIsWider, was, is)
	}
}
