package symbolic

import (
	"maps"
	"slices"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/glob"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
)

// maxListedEntities is how many shared entities of one type are spelt out for an entity whose ID is not known. Past it,
// their attributes are left open.
const maxListedEntities = 200

func (q *Question) isStored(e entity) term {
	stored := q.flag("is stored "+string(e.kind), true, e.id)
	q.about[stored] = e
	return stored
}

// sharedAs returns the bundle's entities that an entity may be. If all is false they are left open, since there are too
// many to list or a token can add to them.
func (s *side) sharedAs(e entity) (candidates []types.Entity, all bool) {
	if s.takesClaims && e.kind == userType && len(s.types[e.kind].shared) > 0 {
		return nil, false
	}
	if id, isLiteral := e.id.Literal(); isLiteral {
		if shared, ok := s.shared[types.NewEntityUID(e.kind, types.String(id))]; ok {
			candidates = append(candidates, shared)
		}
		return candidates, true
	}
	candidates = s.types[e.kind].shared
	return candidates, len(candidates) <= maxListedEntities
}

// isRecorded reports whether the bundle or the tenant has the entity.
func (s *side) isRecorded(e entity) term {
	candidates, all := s.sharedAs(e)
	if !all {
		return s.Or(s.flag("is shared "+s.types[e.kind].digest, false, e.id), s.isStored(e))
	}
	tests := []term{}
	for _, shared := range candidates {
		tests = append(tests, s.equal(e, s.entityOf(shared.UID)))
	}
	if isShared := s.Or(tests...); isShared == s.True {
		return isShared
	}
	return s.Or(append(tests, s.isStored(e))...)
}

// isImplied reports whether an entity exists without being recorded.
func (s *side) isImplied(e entity) term {
	t := s.types[e.kind]
	id, isLiteral := e.id.Literal()
	switch {
	case t.Kind != contract.Entity:
		return s.True
	case e.kind == tenantType:
		return s.Or(s.equal(e, s.tenant), s.isAmong(e.id, t.IDs))
	case e.kind == toolType && (e.id == s.knownTool || isLiteral && s.set.Tool(id) != nil):
		return s.True
	case e.kind == toolType && !isLiteral:
		return s.Or(s.isOneOf(e.id, s.tools), s.isAmong(e.id, t.IDs))
	}
	return s.isAmong(e.id, t.IDs)
}

func (q *Question) isOneOf(t term, texts []string) term {
	ids := make([]types.String, len(texts))
	for i, text := range texts {
		ids[i] = types.String(text)
	}
	return q.isAmong(t, ids)
}

func (s *side) exists(e entity) term {
	implied := s.isImplied(e)
	if implied == s.True || s.types[e.kind].IDs != nil {
		return implied
	}
	return s.Or(implied, s.isRecorded(e))
}

// needsRecord reports whether a policy mentions a required attribute, which an entity that is only implied lacks. p may be nil.
func (t *entityType) needsRecord(p *policy.Policy) bool {
	for name, declared := range t.Shape {
		if _, isMadeUp := t.MadeUp[name]; p != nil && !isMadeUp && !declared.Optional && p.Mentions(string(name)) {
			return true
		}
	}
	return false
}

// isDoubtful reports whether a policy's answer is not trusted once it has looked the entity up. p may be nil.
func (s *side) isDoubtful(e entity, p *policy.Policy, mayBeMissing bool) term {
	t := s.types[e.kind]
	if t == nil || t.isBare() {
		return s.False
	}
	doubtful := s.False
	if !mayBeMissing {
		doubtful = s.Not(s.exists(e))
	}
	if implied := s.isImplied(e); implied != s.False && t.needsRecord(p) {
		doubtful = s.Or(doubtful, s.And(implied, s.Not(s.isRecorded(e))))
	}
	return doubtful
}

// attribute reads an entity's attribute. running is the command that is being judged, or nil.
func (s *side) attribute(e entity, name string, running *command) (present term, v value) {
	t := s.types[e.kind]
	if t == nil {
		return s.False, nil
	}
	if _, isMadeUp := t.MadeUp[types.String(name)]; isMadeUp {
		return s.True, s.madeUpAttribute(e, name, running)
	}
	declared, isDeclared := t.Shape[types.String(name)]
	if !isDeclared {
		return s.False, nil
	}
	return s.recorded(e, func(p place) (term, value) { return s.unknownField(p, name, declared) }, func(shared types.Entity) (term, value) {
		attribute, has := shared.Attributes.Get(types.String(name))
		return s.Truth(has), s.constant(attribute)
	})
}

func storedPlace(e entity) place { return place{name: "stored " + string(e.kind), args: []term{e.id}} }

// recorded reads something of an entity: from the bundle if that has the entity, and otherwise from the tenant's.
func (s *side) recorded(e entity, ofStored func(place) (term, value), ofShared func(types.Entity) (term, value)) (term, value) {
	candidates, all := s.sharedAs(e)
	if _, isLiteral := e.id.Literal(); isLiteral && len(candidates) == 1 {
		return ofShared(candidates[0])
	}
	present, v := ofStored(storedPlace(e))
	present = s.And(s.isStored(e), present)
	if !all {
		digest := s.types[e.kind].digest
		isShared := s.flag("is shared "+digest, false, e.id)
		sharedHas, sharedValue := ofStored(place{name: "shared " + digest, args: []term{e.id}})
		return s.If(isShared, sharedHas, present), s.choose(isShared, sharedValue, v)
	}
	for _, shared := range candidates {
		isIt := s.equal(e, s.entityOf(shared.UID))
		sharedHas, sharedValue := ofShared(shared)
		present = s.If(isIt, sharedHas, present)
		v = s.choose(isIt, sharedValue, v)
	}
	return present, v
}

func (s *side) tag(e entity, key term) (present term, v value) {
	t := s.types[e.kind]
	if t == nil || t.Tags == nil {
		return s.False, nil
	}
	ofShared := func(shared types.Entity) (present term, v value) {
		present = s.False
		for _, name := range slices.Sorted(maps.Keys(shared.Tags.Map())) {
			tag, _ := shared.Tags.Get(name)
			isIt := s.sameText(key, s.Text(string(name)))
			present = s.Or(present, isIt)
			v = s.choose(isIt, s.constant(tag), v)
		}
		return present, v
	}
	return s.recorded(e, func(p place) (term, value) { return s.unknownTag(e, p, key) }, ofShared)
}

func tagFunction(p place) string { return "has tag " + p.name }

func (s *side) unknownTag(e entity, p place, key term) (present term, v value) {
	present = s.Apply(tagFunction(p), logic.Bool, e.id, key)
	s.about[present] = e
	return present, s.unknown(place{name: "tag " + p.name, args: present.Args, hint: &hint{stem: "tag"}}, s.types[e.kind].Tags)
}

func (s *side) madeUpAttribute(e entity, name string, running *command) value {
	t := s.types[e.kind]
	switch {
	case t.Kind == contract.Path && name == "name":
		return scalar{stringKind, s.partOf(e.id, glob.Name)}
	case t.Kind == contract.Path && name == "extension":
		return scalar{stringKind, s.partOf(e.id, glob.Extension)}
	case t.Kind != contract.Shell:
		return scalar{stringKind, e.id}
	case running != nil && e == running.entity:
		return running.attributes[name]
	}
	var named value
	if id, isLiteral := e.id.Literal(); isLiteral {
		attribute, _ := policy.MadeUpAttributes(t.Kind, id).Get(types.String(name))
		named = s.constant(attribute)
	} else {
		named = s.unknown(place{name: "named command", args: []term{e.id}}.field(name), t.MadeUp[types.String(name)].Type)
	}
	if running == nil {
		return named
	}
	return s.choose(s.equal(e, running.entity), running.attributes[name], named)
}
