package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"
)

// action is a declared action with the policies that can apply to it.
type action struct {
	uid       types.EntityUID
	appliesTo *resolved.AppliesTo      // nil for a group
	within    map[types.EntityUID]bool // itself and its groups
	members   []*action                // the actions within it that a request can name
	tool      *Tool                    // nil unless it is a tool's
	policies  []*Policy
	enforced  policyList
	shadow    policyList
	permitted bool // some enforced permit can match
}

// policyList is policies in source order, and what they read of the context.
type policyList struct {
	policies []*Policy
	reads    *reads
}

func newAction(uid types.EntityUID, to *resolved.AppliesTo) *action {
	return &action{uid: uid, appliesTo: to, enforced: policyList{reads: &reads{}}, shadow: policyList{reads: &reads{}}}
}

func compareUIDs(a, b types.EntityUID) int {
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.ID, b.ID))
}

// everyAction is a group, under a name that no schema can declare, for an unconstrained action.
var everyAction = types.EntityUID{}

func (s *Set) addActions() {
	declared := s.schema.resolved.Actions
	s.actions = map[types.EntityUID]*action{everyAction: newAction(everyAction, nil)}
	for uid, declaration := range declared {
		s.entities[uid] = declaration.Entity
		s.actions[uid] = newAction(uid, declaration.AppliesTo)
	}
	for _, uid := range slices.SortedFunc(maps.Keys(declared), compareUIDs) {
		a := s.actions[uid]
		a.within = s.schema.within(uid)
		if a.appliesTo == nil {
			continue
		}
		for group := range a.within {
			s.actions[group].members = append(s.actions[group].members, a)
		}
		if !isApproval(uid) {
			s.actions[everyAction].members = append(s.actions[everyAction].members, a)
		}
	}
	for name, tool := range s.tools {
		tool.action = s.actions[ActionUID(name)]
		tool.action.tool = tool
	}
}

// reachable returns start and all that next leads to.
func reachable[T comparable](start T, next func(T) []T) map[T]bool {
	seen := map[T]bool{start: true}
	for queue := []T{start}; len(queue) > 0; queue = queue[1:] {
		for _, item := range next(queue[0]) {
			if !seen[item] {
				seen[item] = true
				queue = append(queue, item)
			}
		}
	}
	return seen
}

// scopeActions returns the actions and groups that a policy's scope names.
func scopeActions(p *parsedPolicy) []types.EntityUID {
	switch scope := p.tree.Action.(type) {
	case ast.ScopeTypeEq:
		return []types.EntityUID{scope.Entity}
	case ast.ScopeTypeIn:
		return []types.EntityUID{scope.Entity}
	case ast.ScopeTypeInSet:
		return scope.Entities
	}
	return nil
}

// actionsOf returns the actions that a policy applies to. An unconstrained action leaves out
// approving, except that a forbid is honoured wherever it names that.
func (s *Set) actionsOf(p *parsedPolicy) []*action {
	groups := scopeActions(p)
	switch scope := p.tree.Action.(type) {
	case ast.ScopeTypeEq:
		if s.actions[scope.Entity].appliesTo == nil {
			return nil
		}
		return []*action{s.actions[scope.Entity]}
	case ast.ScopeTypeAll:
		if p.Forbid {
			groups = slices.DeleteFunc(actionsNamedIn(p.test), func(uid types.EntityUID) bool { return !isApproval(uid) })
		}
		groups = append(groups, everyAction)
	}
	if len(groups) == 1 {
		return s.actions[groups[0]].members // They are in order already.
	}
	var actions []*action
	for _, group := range groups {
		actions = append(actions, s.actions[group].members...)
	}
	slices.SortFunc(actions, func(a, b *action) int { return compareUIDs(a.uid, b.uid) })
	return slices.Compact(actions)
}

func (a *action) add(p *Policy, read *reads) {
	list := &a.enforced
	if p.Shadow {
		list = &a.shadow
	}
	a.policies = append(a.policies, p)
	list.policies = append(list.policies, p)
	list.reads.merge(read)
}
