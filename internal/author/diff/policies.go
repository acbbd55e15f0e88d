package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/limit"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/value/diag"
)

var kindOfResult = map[prove.Kind]Kind{prove.Tool: Tool, prove.Action: Action, prove.Approvers: Approvers}

func (c *comparison) addProverResults(results []prove.Result) {
	edits := findEdits(c.before, c.after)
	for _, result := range results {
		kind := kindOfResult[result.Kind]
		c.subject(kind, result.Name)
		c.needsSolver = c.needsSolver || result.NeedsSolver
		isGone := kind == Tool && c.after.Contract(result.Name) == nil
		if result.Verdict == Same || isGone && result.Verdict == Narrower {
			continue
		}
		change := Change{Verdict: result.Verdict, Text: describeResult(result), Example: result.Example}
		change.At, change.Gone = c.blame(result, edits)
		c.add(kind, result.Name, change)
	}
}

func describeResult(result prove.Result) string {
	switch {
	case result.Verdict == Narrower:
		return "nothing more is allowed than before"
	case result.Verdict == Wider:
		return cmp.Or(result.Reason, "more is allowed than before")
	case result.NeedsSolver:
		return "only a solver can say what the policies now allow"
	}
	return result.Reason
}

// edits are the enforced policies that are not in both bundles alike, by ID.
type edits struct {
	written map[string]*policy.Policy // new or changed, as the new bundle has them
	removed map[string]*policy.Policy // as the old bundle has them
	first   *policy.Policy            // of all the written ones; nil if there is none
}

func findEdits(before, after *bundle.Bundle) edits {
	found := edits{written: map[string]*policy.Policy{}, removed: policiesByID(before)}
	for _, p := range after.Policies.Policies() {
		old := found.removed[p.ID]
		delete(found.removed, p.ID)
		if old != nil && old.Tier == p.Tier && old.Shadow == p.Shadow && old.Notify == p.Notify && old.SameRule(p) {
			continue
		}
		found.written[p.ID] = p
		if found.first == nil {
			found.first = p
		}
	}
	return found
}

func policiesByID(b *bundle.Bundle) map[string]*policy.Policy {
	byID := make(map[string]*policy.Policy, len(b.Policies.Policies()))
	for _, p := range b.Policies.Policies() {
		byID[p.ID] = p
	}
	return byID
}

// blame returns the place of the edit that most likely led to a result. It has no bearing on the verdict.
func (c *comparison) blame(result prove.Result, edits edits) (at diag.Position, gone bool) {
	var suspects []string
	if example := result.Example; example != nil {
		suspects = slices.Concat(example.BeforePolicies, example.Policies)
	}
	if result.Kind == prove.Tool {
		for _, p := range slices.Concat(enforced(c.after, result.Name), enforced(c.before, result.Name)) {
			suspects = append(suspects, p.ID)
		}
	}
	for _, id := range suspects {
		if p := edits.written[id]; p != nil {
			return p.At, false
		}
		if p := edits.removed[id]; p != nil {
			return p.At, true
		}
	}
	switch tool := c.after.Contract(result.Name); {
	case result.Kind == prove.Tool && tool != nil:
		return tool.At, false
	case edits.first != nil:
		return edits.first.At, false
	}
	return diag.Position{}, false
}

func enforced(b *bundle.Bundle, name string) []*policy.Policy {
	tool := b.Policies.Tool(name)
	if tool == nil {
		return nil
	}
	return tool.Enforced()
}

func (c *comparison) findWhetherTaintOnlyRestricts() bool {
	const attribute = "tainted"
	for _, profile := range c.after.Profiles {
		if strings.Contains(profile.Terms.Condition, attribute) {
			return false
		}
	}
	readsTaint := func(l *limit.Limit) bool { return strings.Contains(l.When, attribute) }
	return !slices.ContainsFunc(c.after.Settings.Limits, readsTaint) && c.after.Policies.TaintOnlyRestricts()
}

// hasConditions reports whether a limit or a profile looks at a tool's calls in Cedar, which the prover does not cover.
func (c *comparison) hasConditions(tool string) bool { return len(c.conditions(tool)) > 0 }

// conditionsMention reports whether the condition of a limit or a profile for a tool has a word in it.
func (c *comparison) conditionsMention(tool, word string) bool {
	return slices.ContainsFunc(c.conditions(tool), func(condition string) bool { return strings.Contains(condition, word) })
}

// conditions returns those of the later bundle's profiles and limits that cover a tool.
func (c *comparison) conditions(tool string) (conditions []string) {
	for _, profile := range c.after.Profiles {
		if profile.Terms.Condition != "" && profile.Terms.Tool(tool) != nil {
			conditions = append(conditions, profile.Terms.Condition)
		}
	}
	for _, l := range c.after.Limits(tool) {
		if l.When != "" {
			conditions = append(conditions, l.When)
		}
	}
	return conditions
}
