package symbolic

import (
	"maps"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
)

// ToolIsUnchanged reports whether all that decides a tool's calls is written alike in both bundles. It builds no formula.
func ToolIsUnchanged(before, after *Bundle, name string) bool {
	old, current := before.set.Tool(name), after.set.Tool(name)
	if old == nil || current == nil || old.Contract.Digest != current.Contract.Digest || before.worldDigest != after.worldDigest {
		return false
	}
	hasSubtree := slices.ContainsFunc(current.Contract.Resources, func(r contract.Resource) bool { return r.Subtree })
	if (hasSubtree || current.TakesShell()) && before.namedDigest != after.namedDigest {
		return false
	}
	if current.TakesShell() && !maps.Equal(before.set.CommandsWithSubcommands(), after.set.CommandsWithSubcommands()) {
		return false
	}
	if !slices.EqualFunc(old.Policies(), current.Policies(), isWrittenAlike) {
		return false
	}
	// A policy can also depend on which other tools there are, and on their classes.
	return before.toolsDigest == after.toolsDigest || !after.mayNameOtherTools(current)
}

// mayNameOtherTools errs towards true.
func (b *Bundle) mayNameOtherTools(tool *policy.Tool) bool {
	namesActions := func(p *policy.Policy) bool { return strings.Count(p.Text(), "Action") > 1 }
	return b.types[toolType].Storable || slices.ContainsFunc(tool.Policies(), namesActions) ||
		slices.ContainsFunc(tool.Contract.Resources, func(r contract.Resource) bool { return r.Type == string(toolType) || r.Expand != "" })
}

// ActionIsUnchanged is ToolIsUnchanged for a plain action.
func ActionIsUnchanged(before, after *Bundle, uid types.EntityUID) bool {
	old, _ := before.set.Action(uid)
	current, _ := after.set.Action(uid)
	if !old.Plain || !current.Plain || before.worldDigest != after.worldDigest || before.toolsDigest != after.toolsDigest {
		return false
	}
	return slices.Equal(old.AppliesTo.Principals, current.AppliesTo.Principals) &&
		slices.Equal(old.AppliesTo.Resources, current.AppliesTo.Resources) &&
		before.spell(old.AppliesTo.Context) == after.spell(current.AppliesTo.Context) &&
		slices.EqualFunc(old.Enforced, current.Enforced, isWrittenAlike)
}

// ApproversAreUnchanged is ToolIsUnchanged for the two actions of approving.
func ApproversAreUnchanged(before, after *Bundle) bool {
	old, _ := before.set.Action(policy.Approve)
	current, _ := after.set.Action(policy.Approve)
	return before.worldDigest == after.worldDigest && before.toolsDigest == after.toolsDigest && len(after.tools) > 0 &&
		before.spell(old.AppliesTo.Context) == after.spell(current.AppliesTo.Context) && approvalsAreWrittenAlike(before, after)
}

func approvalsAreWrittenAlike(before, after *Bundle) bool {
	return !slices.ContainsFunc([]types.EntityUID{policy.Approve, policy.ApproveAsOwner}, func(uid types.EntityUID) bool {
		old, _ := before.set.Action(uid)
		current, _ := after.set.Action(uid)
		return !slices.EqualFunc(old.Enforced, current.Enforced, isWrittenAlike)
	})
}

// IsUnchanged reports whether two bundles have the same policies, entity types and shared entities.
func IsUnchanged(before, after *Bundle) bool {
	return before.worldDigest == after.worldDigest && slices.EqualFunc(before.set.Policies(), after.set.Policies(), isWrittenAlike)
}

func isWrittenAlike(p, q *policy.Policy) bool { return p.Text() == q.Text() }
