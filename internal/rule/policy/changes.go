package policy

import (
	"bytes"
	"maps"
	"reflect"
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/remit-pdp/remit/internal/value/lazy"
)

// SameRule reports whether two policies have the same effect, scope and conditions, however they are laid out or annotated.
func (p *Policy) SameRule(other *Policy) bool {
	if p.text == other.text {
		return true
	}
	a, b := p.parseAgain().tree, other.parseAgain().tree
	a.Annotations, b.Annotations = nil, nil
	a.Position, b.Position = ast.Position{}, ast.Position{}
	return reflect.DeepEqual(a, b)
}

var anyActionScope = lazy.Regexp(`action\s*(?:,|//)`)

// Unconstrained reports whether a policy matches every request: its scope names nothing, and it has no condition but `true`.
func (p *Policy) Unconstrained() bool {
	if !anyActionScope.MatchString(p.text) {
		return false // This spares most policies from being parsed again.
	}
	parsed := p.parseAgain()
	_, anyAction := parsed.tree.Action.(ast.ScopeTypeAll)
	return anyAction && !slices.ContainsFunc(splitAtAnd(parsed.test), func(n ast.IsNode) bool {
		value, _ := literal[types.Boolean](n)
		return !bool(value)
	})
}

// Enforced returns the policies that can decide a call of the tool. The result must not be changed.
func (t *Tool) Enforced() []*Policy { return t.action.enforced.policies }

// RedeclaredTypes returns, in order, the entity types that both sets declare, and not alike.
func (s *Set) RedeclaredTypes(earlier *Set) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.schema.types)) {
		old := earlier.schema.types[name]
		if old != nil && !old.declaredLike(s.schema.types[name]) {
			names = append(names, string(name))
		}
	}
	return names
}

func (t *entityType) declaredLike(other *entityType) bool {
	a, b := t.Entity, other.Entity
	a.Annotations, b.Annotations = nil, nil
	a.ParentTypes, b.ParentTypes = slices.Sorted(slices.Values(a.ParentTypes)), slices.Sorted(slices.Values(b.ParentTypes))
	return reflect.DeepEqual(a, b) && reflect.DeepEqual(t.ids, other.ids)
}

// ChangedEntities returns, in order, the entities of the bundle that are new, gone or not as they were. Actions are left out.
func (s *Set) ChangedEntities(earlier *Set) []types.EntityUID {
	uids := slices.AppendSeq(slices.Collect(maps.Keys(s.entities)), maps.Keys(earlier.entities))
	uids = slices.DeleteFunc(uids, func(uid types.EntityUID) bool {
		return s.actions[uid] != nil || earlier.actions[uid] != nil ||
			bytes.Equal(EncodeEntity(s.entities[uid]), EncodeEntity(earlier.entities[uid]))
	})
	slices.SortFunc(uids, compareUIDs)
	return slices.Compact(uids)
}

// TaintOnlyRestricts reports whether it is plain that no policy allows more in a tainted run: each that reads taint is a
// forbid that requires it, or a permit that requires its absence.
func (s *Set) TaintOnlyRestricts() bool {
	for _, p := range s.policies {
		if p.Shadow {
			continue
		}
		for _, part := range splitAtAnd(p.parseAgain().test) {
			if readsTaint(part) && !restrictsOnTaint(p, part) {
				return false
			}
		}
	}
	return true
}

func restrictsOnTaint(p *Policy, part ast.IsNode) bool {
	if p.Forbid {
		return isTaint(part)
	}
	negation, negated := part.(ast.NodeTypeNot)
	return negated && isTaint(negation.Arg)
}

func isTaint(n ast.IsNode) bool {
	access, ok := n.(ast.NodeTypeAccess)
	return ok && access.Value == "tainted"
}

func readsTaint(n ast.IsNode) (reads bool) {
	walk(n, func(n ast.IsNode) bool {
		reads = reads || isTaint(n)
		return !reads
	})
	return reads
}

// splitAtAnd returns the parts that all have to hold.
func splitAtAnd(n ast.IsNode) []ast.IsNode {
	both, ok := n.(ast.NodeTypeAnd)
	if !ok {
		return []ast.IsNode{n}
	}
	return append(splitAtAnd(both.Left), splitAtAnd(both.Right)...)
}
