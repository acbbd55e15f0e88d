// Package inforce works out what a grant allows now, from the same rules that a decision applies: its ancestors' terms,
// the contracts, the halts, and what is left of budgets and limits.
package inforce

import (
	"slices"

	"github.com/cedar-policy/cedar-go/types"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/decide"
	"github.com/remit-pdp/remit/pdp/internal/halts"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

const maxCountedChildren = 100

type terms struct {
	*remitv1.GrantInForce
	snap  *state.Snapshot
	chain grant.Chain
	world *policy.World
}

// Describe returns the terms of the leaf of a chain. It reads entities, so it is not for the writer.
func Describe(snap *state.Snapshot, chain grant.Chain) *remitv1.GrantInForce {
	world, refusal := decide.StoredWorld(snap, chain)
	t := terms{GrantInForce: &remitv1.GrantInForce{}, snap: snap, chain: chain, world: world}
	t.addFamily()
	t.addTimes()
	t.addEnd()
	t.addHops()
	t.addConditions()
	t.addResources()
	if t.End == nil {
		t.addUnusable(refusal)
		t.addHalts()
		t.addTools()
	}
	t.addSpending()
	return t.GrantInForce
}

// nameOf returns nil for the leaf itself.
func (t terms) nameOf(g *grant.Grant) *remitv1.GrantName {
	i := slices.Index(t.chain, g)
	if i == len(t.chain)-1 {
		return nil
	}
	name := &remitv1.GrantName{Id: g.Id, Delegator: g.User, Subject: g.Subject, Label: g.Label}
	if i > 0 {
		name.Delegator = t.chain[i-1].Subject
	}
	return name
}

func (t terms) addFamily() {
	if len(t.chain) > 1 {
		t.Parent = t.nameOf(t.chain[len(t.chain)-2])
	}
	delegated := state.GrantFilter{ParentID: t.chain.Leaf().Id, IncludeEnded: true}
	children := t.snap.Grants().CountIndexed(delegated, maxCountedChildren+1)
	t.Children = &remitv1.Count{Items: int64(min(children, maxCountedChildren)), Incomplete: children > maxCountedChildren}
}

// addTimes names an ancestor only where it is stricter than the grants below it.
func (t terms) addTimes() {
	begins, expires := t.chain.Leaf(), t.chain.Leaf()
	for _, g := range slices.Backward(t.chain) {
		if g.NotBefore > begins.NotBefore {
			begins = g
		}
		if g.ExpiresAt < expires.ExpiresAt {
			expires = g
		}
	}
	t.NotBefore = convert.Timestamp(begins.NotBefore)
	t.NotBeforeFrom = t.nameOf(begins)
	t.ExpiresAt = convert.Timestamp(expires.ExpiresAt)
	t.ExpiresFrom = t.nameOf(expires)
}

// addEnd finds the first revocation or expiry. Nothing revises a revoked grant, so its last revision is its revocation.
func (t terms) addEnd() {
	if !t.chain.Ended(t.snap.Now) {
		return
	}
	first := t.chain.ExpiresAt()
	t.End = &remitv1.GrantEnd{Time: t.ExpiresAt, From: t.ExpiresFrom}
	expired := first <= t.snap.Now
	for _, g := range t.chain {
		if g.Revoked && (g.UpdatedAt < first || !expired && !t.End.Revoked) {
			first = g.UpdatedAt
			t.End = &remitv1.GrantEnd{Time: convert.Timestamp(first), Revoked: true, RevokedBy: g.UpdatedBy, Note: g.Note, From: t.nameOf(g)}
		}
	}
}

func (t terms) addHops() {
	left, tightest := t.chain.HopsLeft()
	t.HopsLeft = int32(max(left, 0))
	if left < int(t.chain.Leaf().MaxHops) {
		t.HopsFrom = t.nameOf(tightest)
	}
}

func (t terms) addConditions() {
	for _, g := range t.chain {
		if g.Condition != "" {
			t.Conditions = append(t.Conditions, &remitv1.GrantCondition{Condition: g.Condition, From: t.nameOf(g)})
		}
	}
}

// addResources looks at the ancestors' resources too: one that lies inside a resource of the leaf is what is left of that.
func (t terms) addResources() {
	covers := convert.Each(t.chain, func(g *grant.Grant) func(types.EntityUID) bool { return t.world.Bounded(g.Bounds) })
	seen := map[types.EntityUID]bool{}
	var whole []types.EntityUID
	for _, g := range slices.Backward(t.chain) {
		isListed := t.world.Bounded(whole)
		for _, bound := range g.Bounds {
			if seen[bound] {
				continue
			}
			seen[bound] = true
			lacking := slices.IndexFunc(covers, func(covered func(types.EntityUID) bool) bool { return !covered(bound) })
			switch {
			case lacking < 0 && !isListed(bound):
				whole = append(whole, bound)
			case lacking >= 0 && g == t.chain.Leaf():
				narrowed := &remitv1.NarrowedResource{Resource: entityRef(bound), From: t.nameOf(t.chain[lacking])}
				t.NarrowedResources = append(t.NarrowedResources, narrowed)
			}
		}
	}
	t.Resources = convert.Each(whole, entityRef)
}

func entityRef(uid types.EntityUID) *remitv1.EntityRef {
	return &remitv1.EntityRef{Type: string(uid.Type), Id: string(uid.ID)}
}

func (t terms) addUnusable(profileRefusal *decide.Refusal) {
	left, _ := t.chain.HopsLeft()
	switch {
	case profileRefusal != nil:
		t.Unusable = profileRefusal.Message
	case left < 0:
		t.Unusable = "An ancestor no longer allows this many delegations."
	}
}

func (t terms) addHalts() {
	for _, halt := range t.snap.Halts().Over(t.chain, grant.ToolNames(t.chain.Leaf().Grant)) {
		tool := t.snap.Bundle.Contract(halt.Name)
		if halt.Kind == state.HaltTool && halt.WritesOnly && tool != nil && !tool.Class.Writes() {
			continue
		}
		t.Halts = append(t.Halts, halts.Describe(t.snap, halt))
		t.Halted = t.Halted || halt.Kind != state.HaltTool && !halt.WritesOnly
	}
}

func (t terms) addTools() {
	for _, granted := range t.chain.Leaf().Tools {
		lost := t.loss(granted.Name)
		switch {
		case lost != nil:
			t.LostTools = append(t.LostTools, lost)
		case t.Unusable == "":
			t.Tools = append(t.Tools, granted.Name)
		}
	}
	isHalted := func(lost *remitv1.LostTool) bool { return lost.Cause == remitv1.ToolLoss_TOOL_LOSS_HALTED }
	if len(t.Tools) == 0 && slices.ContainsFunc(t.LostTools, isHalted) {
		t.Halted = true
	}
}

// loss returns nil if the chain can call the tool.
func (t terms) loss(name string) *remitv1.LostTool {
	tool := t.snap.Bundle.Contract(name)
	if tool == nil {
		return &remitv1.LostTool{Name: name, Cause: remitv1.ToolLoss_TOOL_LOSS_NO_CONTRACT}
	}
	lacking := t.chain.Lacking(tool)
	switch {
	case lacking != nil && lacking.Tool(name) == nil:
		return &remitv1.LostTool{Name: name, Cause: remitv1.ToolLoss_TOOL_LOSS_WITHDRAWN, From: t.nameOf(lacking)}
	case lacking != nil:
		return &remitv1.LostTool{Name: name, Cause: remitv1.ToolLoss_TOOL_LOSS_CONTRACT_CHANGED, From: t.nameOf(lacking)}
	case t.snap.Halts().Covering(t.chain, name, tool.Class.Writes()) != nil:
		return &remitv1.LostTool{Name: name, Cause: remitv1.ToolLoss_TOOL_LOSS_HALTED}
	}
	return nil
}
