package phrase

import (
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
)

// GrantState is one word for whether a grant can be used, such as "active", "revoked" or "halted". It counts the terms in
// force, if the grant has them.
func GrantState(grant *remitv1.Grant) string {
	terms := grant.InForce
	switch {
	case terms == nil:
	case terms.End != nil && !terms.End.Revoked:
		return "expired"
	case terms.End != nil:
		return "revoked"
	case terms.Halted:
		return "halted"
	case terms.Unusable != "" || len(terms.Tools) == 0:
		return "unusable"
	}
	return client.EnumName(grant.State)
}

// PartlyHalted reports whether a halt stops some of a grant's tools, and not all.
func PartlyHalted(terms *remitv1.GrantInForce) bool {
	isHalted := func(lost *remitv1.LostTool) bool { return lost.Cause == remitv1.ToolLoss_TOOL_LOSS_HALTED }
	return !terms.GetHalted() && slices.ContainsFunc(terms.GetLostTools(), isHalted)
}

// toolLoss says why a grant cannot call a tool. For a withdrawn one, the ancestor's name has to follow.
func toolLoss(cause remitv1.ToolLoss) string {
	switch cause {
	case remitv1.ToolLoss_TOOL_LOSS_WITHDRAWN:
		return "no longer granted by"
	case remitv1.ToolLoss_TOOL_LOSS_CONTRACT_CHANGED:
		return "the contract has a new version or a higher class than was granted"
	case remitv1.ToolLoss_TOOL_LOSS_NO_CONTRACT:
		return "the bundle has no contract any more"
	case remitv1.ToolLoss_TOOL_LOSS_HALTED:
		return "halted"
	}
	return "not allowed"
}

// ToolsLost is the tools that a grant has lost for one cause.
type ToolsLost struct {
	Tools []string
	Why   string
	By    *remitv1.GrantName // the ancestor that has withdrawn them; nil for any other cause
}

// LostTools groups a grant's lost tools by their cause.
func LostTools(terms *remitv1.GrantInForce) (groups []*ToolsLost) {
	for _, lost := range terms.GetLostTools() {
		group := &ToolsLost{Why: toolLoss(lost.Cause)}
		if lost.Cause == remitv1.ToolLoss_TOOL_LOSS_WITHDRAWN {
			group.By = lost.From
		}
		i := slices.IndexFunc(groups, func(other *ToolsLost) bool { return other.Why == group.Why && other.By.GetId() == group.By.GetId() })
		if i < 0 {
			groups = append(groups, group)
		} else {
			group = groups[i]
		}
		group.Tools = append(group.Tools, lost.Name)
	}
	return groups
}
