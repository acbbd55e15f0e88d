package symbolic

import (
	"slices"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
)

// ancestry keeps the entities whose place in the hierarchy the formula asks about. The laws of a hierarchy are stated for
// these alone, which is enough: any other entity can be left out of an example.
type ancestry struct {
	members []entity
	groups  []entity
	edges   map[term][2]entity // the member and the group of each application that says one is below the other
}

// maxHierarchyLaws bounds the laws of transitivity. Leaving out a law is always safe.
const maxHierarchyLaws = 20_000

func addOnce(list []entity, e entity) []entity {
	if slices.Contains(list, e) {
		return list
	}
	return append(list, e)
}

// isBelow reports whether a group is a proper ancestor.
func (s *side) isBelow(e, group entity) term {
	t := s.types[e.kind]
	if t == nil {
		return s.actionIsBelow(e, group)
	}
	below := s.False
	if t.Kind != contract.Entity && e.kind == group.kind {
		below = s.isNested(t.Kind, e.id, group.id)
	}
	if !t.hasRecordedParents() || !slices.Contains(t.above, group.kind) {
		return below
	}
	s.ancestry.members = addOnce(s.ancestry.members, e)
	s.ancestry.groups = addOnce(s.ancestry.groups, group)
	edge := s.Apply("is below "+t.hierarchy+string(group.kind), logic.Bool, e.id, group.id)
	s.ancestry.edges[edge] = [2]entity{e, group}
	if t.Kind != contract.Entity {
		s.prefer(s.Not(edge))
	}
	return s.Or(below, edge)
}

func (t *entityType) hasRecordedParents() bool { return t.Storable || t.HasListedParents }

func (s *side) isIn(e, group entity) term { return s.Or(s.equal(e, group), s.isBelow(e, group)) }

func (s *side) actionIsBelow(e, group entity) term {
	id, isLiteral := e.id.Literal()
	action, isDeclared := s.set.Action(types.NewEntityUID(e.kind, types.String(id)))
	if !isLiteral || !isDeclared {
		s.cannotExpress("`in` on an action that is chosen as the policy runs")
		return s.False
	}
	var ids []types.String
	for uid := range action.Within {
		if uid.Type == group.kind {
			ids = append(ids, uid.ID)
		}
	}
	slices.Sort(ids)
	return s.isAmong(group.id, ids)
}

// hasGapAbove reports whether a policy would doubt one of an entity's ancestors. p may be nil.
func (s *side) hasGapAbove(e entity, p *policy.Policy, mayBeMissing bool) term {
	t := s.types[e.kind]
	if t == nil || !t.hasRecordedParents() {
		return s.False
	}
	gap := s.False
	for _, name := range t.above {
		above := s.types[name]
		if above.Storable && above.Kind == contract.Entity && !mayBeMissing {
			missing := s.flag("has a gap above "+t.gaps, false, e.id)
			s.about[missing] = e
			s.ancestry.members = addOnce(s.ancestry.members, e)
			gap = s.Or(gap, missing)
		}
		mayBeImplied := above.Kind != contract.Entity || name == tenantType || name == toolType
		if mayBeImplied && above.needsRecord(p) {
			gap = s.Or(gap, s.flag("has no record above "+t.gaps+string(name)+above.digest, false, e.id))
		}
	}
	return gap
}

// stateHierarchy says that the hierarchy is transitive, and what the bundles' own entities add to it.
func (q *Question) stateHierarchy() {
	if len(q.ancestry.members) == 0 {
		return
	}
	changed := q.changedEntities()
	members, all := q.ancestry.members, q.ancestry.groups
	for _, e := range slices.Concat(members, changed) {
		all = addOnce(all, e)
	}
	members, all = q.withSharedAncestors(members, all)
	lawsLeft := maxHierarchyLaws
	for _, s := range q.sides {
		isDeclared := func(e entity) bool { return s.types[e.kind] != nil }
		known := slices.DeleteFunc(slices.Clone(all), func(e entity) bool { return !isDeclared(e) })
		for _, e := range members {
			if isDeclared(e) && s.types[e.kind].hasRecordedParents() {
				s.stateParents(e, known)
				lawsLeft = s.stateTransitivity(e, members, known, lawsLeft)
			}
		}
	}
	if len(changed) > 0 {
		q.stateWhatIsUnchanged(members, all, changed)
	}
}

// maxChangedEntities is how many of the bundles' entities may differ for the rest of the hierarchy to be known as the same.
const maxChangedEntities = 50

// changedEntities returns the shared entities whose parents may differ between the bundles, or none if they are too many.
func (q *Question) changedEntities() (changed []entity) {
	if len(q.sides) < 2 || q.sides[0].worldDigest == q.sides[1].worldDigest {
		return nil
	}
	for i, s := range q.sides {
		for _, shared := range s.set.SharedEntities() {
			other, isInBoth := q.sides[1-i].shared[shared.UID]
			if !isInBoth || !other.Parents.Equal(shared.Parents) {
				changed = addOnce(changed, q.entityOf(shared.UID))
			}
			if len(changed) > maxChangedEntities {
				return nil
			}
		}
	}
	return changed
}

// withSharedAncestors makes a member of each shared entity that is named, and adds its parents in turn.
func (q *Question) withSharedAncestors(members, all []entity) (_, _ []entity) {
	for i := 0; i < len(all); i++ {
		id, isLiteral := all[i].id.Literal()
		for _, s := range q.sides {
			shared, isShared := s.shared[types.NewEntityUID(all[i].kind, types.String(id))]
			if !isLiteral || !isShared {
				continue
			}
			members = addOnce(members, all[i])
			for _, parent := range sortedUIDs(shared.Parents.Slice()) {
				members = addOnce(members, q.entityOf(parent))
				all = addOnce(all, q.entityOf(parent))
			}
		}
	}
	return members, all
}

func (s *side) stateParents(e entity, groups []entity) {
	if s.types[e.kind].Kind != contract.Entity {
		return // It also has the parents that follow from its ID, and theirs.
	}
	gap := s.hasGapAbove(e, nil, false)
	recorded := s.isRecorded(e)
	s.assume(s.Not(s.isBelow(e, e))) // It is no law, since entities from different places can form a cycle.
	s.law(s.Implies(gap, recorded))
	for _, group := range groups {
		below := s.isBelow(e, group)
		s.law(s.Implies(below, recorded))
		if below != s.False && gap != s.False {
			s.law(s.Implies(s.And(below, s.Or(s.isDoubtful(group, nil, false), s.hasGapAbove(group, nil, false))), gap))
		}
	}
	candidates, _ := s.sharedAs(e)
	if _, isLiteral := e.id.Literal(); isLiteral && len(candidates) == 1 {
		s.stateSharedParents(e, candidates[0], groups)
	}
}

func (s *side) stateSharedParents(e entity, shared types.Entity, groups []entity) {
	throughParents := func(test func(parent entity) term) term {
		var tests []term
		for _, parent := range sortedUIDs(shared.Parents.Slice()) {
			tests = append(tests, test(s.entityOf(parent)))
		}
		return s.Or(tests...)
	}
	define := func(what, meaning term) {
		s.law(s.Equal(what, meaning))
		if what.Op == logic.Apply {
			s.definitions[what] = meaning
		}
	}
	for _, group := range groups {
		define(s.isBelow(e, group), throughParents(func(parent entity) term { return s.isIn(parent, group) }))
	}
	define(s.hasGapAbove(e, nil, false), throughParents(func(parent entity) term {
		return s.Or(s.isDoubtful(parent, nil, false), s.hasGapAbove(parent, nil, false))
	}))
}

func (s *side) stateTransitivity(e entity, members, groups []entity, lawsLeft int) int {
	for _, between := range members {
		if lawsLeft < 0 || s.types[between.kind] == nil || s.isBelow(e, between) == s.False {
			continue
		}
		lawsLeft -= len(groups)
		for _, group := range groups {
			s.law(s.Implies(s.And(s.isBelow(e, between), s.isBelow(between, group)), s.isBelow(e, group)))
		}
	}
	return lawsLeft
}

// stateWhatIsUnchanged says that an entity which is in none of the changed ones has the same ancestors under both bundles.
func (q *Question) stateWhatIsUnchanged(members, groups, changed []entity) {
	before, after := q.sides[0], q.sides[1]
	for _, e := range members {
		old, current := before.types[e.kind], after.types[e.kind]
		if old == nil || current == nil || old.ladder != current.ladder {
			continue
		}
		var touched []term
		for _, one := range changed {
			touched = append(touched, before.isIn(e, one))
		}
		isUntouched := q.Not(q.Or(touched...))
		for _, group := range groups {
			// An example that relies on a difference has to put the entity in one that changed.
			q.fact(q.Implies(isUntouched, q.Equal(before.isBelow(e, group), after.isBelow(e, group))))
		}
		isLookedUpAlike := func(name types.EntityType) bool {
			return name != toolType && before.types[name].Storable == after.types[name].Storable
		}
		if !slices.ContainsFunc(old.above, func(name types.EntityType) bool { return !isLookedUpAlike(name) }) {
			q.law(q.Implies(isUntouched, q.Equal(before.hasGapAbove(e, nil, false), after.hasGapAbove(e, nil, false))))
		}
	}
}
