package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/rule/limit"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

type limitRule = rule[*limit.Limit]

func limitRules() []limitRule {
	elsewhere := judgedElsewhere[*limit.Limit]
	return []limitRule{
		{"id", elsewhere},
		{"max", compareMax},
		{"tools", compareCoverage},
		{"except_tools", elsewhere},
		{"when", compareWhen},
		{"per", func(p place, old, next *limit.Limit) { p.compareCounter(spellPer(old), spellPer(next)) }},
		{"unit", func(p place, old, next *limit.Limit) {
			p.compareCounter(cmp.Or(old.Unit, "none"), cmp.Or(next.Unit, "none"))
		}},
		{"count", func(p place, old, next *limit.Limit) { p.compareCounter(spellCount(old), spellCount(next)) }},
		{"window", compareSpan},
		{"period", elsewhere},
		{"warn_at", compareWarning},
		{"on_breach.halt", func(p place, old, next *limit.Limit) { p.compareGuard(old.OnBreach.Halt, next.OnBreach.Halt) }},
		{"on_breach.notify", func(p place, old, next *limit.Limit) { p.compareGuard(old.OnBreach.Notify, next.OnBreach.Notify) }},
		{"on_breach.tier", func(p place, old, next *limit.Limit) { p.compareLift(old.OnBreach.Tier, next.OnBreach.Tier) }},
	}
}

// writtenLimit is a limit with its entry in remit.yaml. The zero value is one that a bundle lacks.
type writtenLimit struct {
	*limit.Limit
	entry yamlfile.Node
}

func limitsByID(limits []*limit.Limit, list yamlfile.Node) map[string]writtenLimit {
	byID := map[string]writtenLimit{}
	for i, entry := range list.List() {
		byID[limits[i].ID] = writtenLimit{limits[i], entry}
	}
	return byID
}

func compareLimits(p place, old, next settings) {
	rules := limitRules()
	oldLimits, newLimits := limitsByID(old.Limits, p.old), limitsByID(next.Limits, p.next)
	for _, id := range keysOfBoth(oldLimits, newLimits) {
		was, is := oldLimits[id], newLimits[id]
		at := p.placeOf(Limit, id, was.entry, is.entry)
		switch {
		case is.Limit == nil:
			at.note(Wider, "it is gone; it allowed %s", spellAllowance(was.Limit))
		case was.Limit == nil:
			at.note(Narrower, "it is new, and allows %s", spellAllowance(is.Limit))
			noteUnknownKeys(at, rules)
			noteNewlyCounted(at, is.Limit, p.keptToolsOf(is.Limit))
		default:
			apply(at, rules, was.Limit, is.Limit)
		}
	}
}

// keptToolsOf returns the tools of both bundles that a limit covers.
func (c *comparison) keptToolsOf(l *limit.Limit) (names []string) {
	candidates := l.Tools
	if len(candidates) == 0 {
		candidates = c.after.Catalog().ToolNames()
	}
	for _, name := range candidates {
		_, excepted := slices.BinarySearch(l.ExceptTools, name)
		if !excepted && c.before.Contract(name) != nil && c.after.Contract(name) != nil {
			names = append(names, name)
		}
	}
	return names
}

// noteNewlyCounted is how a limit can widen: a cost that no budget and no limit counts is refused.
func noteNewlyCounted(p place, l *limit.Limit, tools []string) {
	if l.Unit == "" {
		return
	}
	if newly := p.uncountedBefore(tools, l.Unit, l.When); len(newly) > 0 {
		p.note(Wider, "a grant with no budget in %s can now spend that on %s, up to this limit", l.Unit, few(newly))
	}
}

// uncountedBefore returns those of the tools for which the old bundle had no limit in a unit, for the calls that meet when.
func (c *comparison) uncountedBefore(tools []string, unit, when string) []string {
	counts := func(l *limit.Limit) bool { return l.Unit == unit && (l.When == "" || l.When == when) }
	return slices.DeleteFunc(slices.Clone(tools), func(name string) bool { return slices.ContainsFunc(c.before.Limits(name), counts) })
}

func compareCoverage(p place, old, next *limit.Limit) {
	if slices.Equal(old.Tools, next.Tools) && slices.Equal(old.ExceptTools, next.ExceptTools) {
		return
	}
	was, is := p.keptToolsOf(old), p.keptToolsOf(next)
	if dropped := without(was, is); len(dropped) > 0 {
		p.note(Wider, "it no longer counts %s", few(dropped))
	}
	if added := without(is, was); len(added) > 0 {
		p.note(Narrower, "it now counts %s too", few(added))
		noteNewlyCounted(p, next, added)
	}
	if old.Denials && len(old.Tools) == 0 && len(next.Tools) > 0 {
		p.note(Wider, "it no longer counts the calls of tools that do not exist")
	}
}

func compareMax(p place, old, next *limit.Limit) {
	switch {
	case old.MaxFrom != next.MaxFrom:
		p.note(Undecided, "max goes from %s to %s", spellMax(old), spellMax(next))
	case next.Denials && next.Max < old.Max:
		// Only the denial that fills a counter is a breach.
		p.note(Undecided, "max goes from %s to %s, and a counter that is past that already sets off no breach", old.Max, next.Max)
	default:
		compareNumber(p, moreIsWider, old.Max, next.Max)
	}
}

// compareWhen finds a dropped condition undecided, since a call for which it could not be evaluated was denied.
func compareWhen(p place, old, next *limit.Limit) {
	switch {
	case old.When == next.When:
	case old.When == "":
		p.note(Wider, "it now counts only the calls that meet %s", quote(next.When))
	case next.When == "":
		p.note(Undecided, "when is gone, so it counts every call, and no longer denies one for which %s failed", quote(old.When))
	default:
		p.note(Undecided, "when goes from %s to %s", quote(old.When), quote(next.When))
	}
}

func (p place) compareCounter(old, next string) {
	if old != next {
		p.note(Wider, "%s goes from %s to %s, so the count starts afresh", p.key, old, next)
	}
}

func compareSpan(p place, old, next *limit.Limit) {
	if old.Window == next.Window && old.Period == next.Period {
		return
	}
	verdict := Wider
	switch {
	case !spansFitInto(old, next):
	case next.Denials:
		verdict = Undecided // A counter that stays full for longer sets off fewer breaches.
	default:
		verdict = Narrower
	}
	p.note(verdict, "it counts %s, and did %s", spellSpan(next), spellSpan(old))
}

// spansFitInto reports whether each window or period of one limit lies within one of the other's.
func spansFitInto(old, next *limit.Limit) bool {
	switch {
	case next.Span() == 0 || old.Span() == 0:
		return next.Span() == 0
	case next.Period != "":
		return old.Period == limit.Day // A week or a window can lie across the start of any period.
	}
	return next.Window >= old.Span()
}

func compareWarning(p place, old, next *limit.Limit) {
	switch {
	case old.WarnAt == next.WarnAt:
	case next.WarnAt == 0:
		p.note(Wider, "it no longer warns at %d%%", old.WarnAt)
	case old.WarnAt == 0:
		p.note(Narrower, "it now warns at %d%%", next.WarnAt)
	default:
		p.note(moreIsWider.verdict(next.WarnAt > old.WarnAt), "warn_at goes from %d%% to %d%%", old.WarnAt, next.WarnAt)
	}
}

func spellMax(l *limit.Limit) string { return cmp.Or(string(l.MaxFrom), l.Max.String()) }

func spellAllowance(l *limit.Limit) string {
	perKeys := phrase.OnlyIf(len(l.Per) > 0, " per "+strings.Join(l.Per, " and "))
	return spellMax(l) + " " + l.Measure() + perKeys + " " + spellSpan(l)
}

func spellSpan(l *limit.Limit) string {
	switch {
	case l.Period != "":
		return "in each " + string(l.Period)
	case l.Window != 0:
		return "in any " + spellDuration(l.Window)
	}
	return "in all"
}

func spellPer(l *limit.Limit) string {
	scope := "tenant"
	if l.System {
		scope = "system"
	}
	if len(l.Per) == 0 || l.System {
		return "[" + phrase.Commas(append(slices.Clone(l.Per), scope)) + "]"
	}
	return "[" + phrase.Commas(l.Per) + "]"
}

func spellCount(l *limit.Limit) string {
	if l.Denials {
		return "denials"
	}
	return "calls"
}
