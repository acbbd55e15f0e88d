package symbolic

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
)

// set is the union of some values and some unknown sets, each of which counts only under its condition.
type set struct {
	members []member
	parts   []part
}

type member struct {
	when  term
	value value
}

type part struct {
	when term
	*unknownSet
}

// unknownSet is a function that says of each value whether it is a member.
type unknownSet struct {
	place
	element resolved.IsType
	side    *side
}

// sets keeps what is needed to say something of all the members of an unknown set, without a quantifier.
//
// A claim about all members is made of every value that the formula ever tests for membership, and of one more unknown: the
// member that refutes the claim, if there is one. So the claim is true in a model exactly if it is true of the real set.
type sets struct {
	tested map[string][]term // the tests of membership, by the name of the set's function
	values map[term]value    // the value that each of those tests
	claims []*claim
	byKey  map[string]*claim
}

// claim says that every member of a set has a property.
type claim struct {
	holds    term
	of       *unknownSet
	property func(value) term
	cases    []term // one for each of the tested values so far
}

func newSets() sets {
	return sets{tested: map[string][]term{}, values: map[term]value{}, byKey: map[string]*claim{}}
}

func (q *Question) chooseSet(condition term, then, otherwise set) set {
	var chosen set
	add := func(from set, when term) {
		for _, m := range from.members {
			chosen.members = append(chosen.members, member{q.And(when, m.when), m.value})
		}
		for _, p := range from.parts {
			chosen.parts = append(chosen.parts, part{q.And(when, p.when), p.unknownSet})
		}
	}
	add(then, condition)
	add(otherwise, q.Not(condition))
	return chosen
}

func (s *side) contains(all set, v value) term {
	var tests []term
	for _, m := range all.members {
		tests = append(tests, s.And(m.when, s.equal(m.value, v)))
	}
	for _, p := range all.parts {
		tests = append(tests, s.And(p.when, p.has(v)))
	}
	return s.Or(tests...)
}

func (s *side) containsAll(all, wanted set) term {
	return s.forAll(wanted, "in "+s.keyOf(all), func(v value) term { return s.contains(all, v) })
}

func (s *side) containsAny(a, b set) term {
	if len(a.parts) > 0 {
		a, b = b, a // A claim about listed values needs no unknown.
	}
	return s.Not(s.forAll(a, "not in "+s.keyOf(b), func(v value) term { return s.Not(s.contains(b, v)) }))
}

func (s *side) isEmpty(all set) term {
	return s.forAll(all, "none", func(value) term { return s.False })
}

// forAll takes a key that is the same only for the same property.
func (s *side) forAll(all set, key string, property func(value) term) term {
	var cases []term
	for _, m := range all.members {
		cases = append(cases, s.Implies(m.when, property(m.value)))
	}
	for _, p := range all.parts {
		cases = append(cases, s.Implies(p.when, p.claim(key, property)))
	}
	return s.And(cases...)
}

func (u *unknownSet) claim(key string, property func(value) term) term {
	s := u.side
	key = u.key() + " all " + key
	if known := s.sets.byKey[key]; known != nil {
		return known.holds
	}
	number := strconv.Itoa(len(s.sets.claims))
	c := &claim{holds: s.Apply("claim "+number, logic.Bool), of: u, property: property}
	s.sets.byKey[key] = c
	s.sets.claims = append(s.sets.claims, c)
	u.has(s.unknown(place{name: "refutes " + number, hint: u.hint}, u.element))
	return c.holds
}

// defineQuantifiers goes round until no claim has tested a value that another has yet to cover. It makes no new values.
func (q *Question) defineQuantifiers() {
	for grew := true; grew; {
		grew = false
		for i := 0; i < len(q.sets.claims) && q.Unsupported == ""; i++ {
			c := q.sets.claims[i]
			for len(c.cases) < len(q.sets.tested[c.of.name]) {
				v := q.sets.values[q.sets.tested[c.of.name][len(c.cases)]]
				c.cases = append(c.cases, q.Implies(c.of.has(v), c.property(v)))
				grew = true
			}
		}
	}
	for _, c := range q.sets.claims {
		q.definitions[c.holds] = q.And(c.cases...)
		q.law(q.Equal(c.holds, q.definitions[c.holds]))
	}
}

func (u *unknownSet) has(v value) term {
	s := u.side
	parts, fits := s.flatten(v, u.element)
	if fits == s.False {
		return s.False
	}
	test := s.Apply(u.name, logic.Bool, slices.Concat(u.args, parts)...)
	if s.sets.values[test] == nil {
		s.sets.values[test] = v
		s.oddities = append(s.oddities, test)
		s.sets.tested[u.name] = append(s.sets.tested[u.name], test)
	}
	return s.And(fits, test)
}

// flatten returns terms that are equal exactly for equal values of a type, and whether the value has that type.
func (s *side) flatten(v value, t resolved.IsType) (parts []term, fits term) {
	switch v := v.(type) {
	case scalar:
		names := [...]string{"Bool", "Long", "String", "decimal", "datetime", "duration"}
		return []term{v.term}, s.Truth(s.spell(t) == names[v.kind])
	case entity:
		name, isEntity := t.(resolved.EntityType)
		return []term{v.id}, s.Truth(isEntity && types.EntityType(name) == v.kind)
	case address:
		return []term{v.isV6, v.number, v.prefix}, s.Truth(s.spell(t) == "ipaddr")
	case record:
		if fields, isRecord := t.(resolved.RecordType); isRecord {
			return s.flattenRecord(v, fields)
		}
	case set:
		s.cannotExpress("a set of sets that comes from an argument or an entity")
	}
	return nil, s.False
}

func (s *side) flattenRecord(r record, fields resolved.RecordType) (parts []term, fits term) {
	fits = s.True
	for _, name := range r.names {
		if _, isDeclared := fields[types.String(name)]; !isDeclared {
			present, _ := r.field(name)
			fits = s.And(fits, s.Not(present))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		present, v := s.get(r, string(name))
		blank := s.unknown(place{name: "blank"}, fields[name].Type) // It stands for every absent attribute of its type.
		own, ownFits := s.flatten(s.choose(present, v, blank), fields[name].Type)
		parts = append(append(parts, present), own...)
		fits = s.And(fits, ownFits, s.Or(present, s.Truth(fields[name].Optional)))
	}
	return parts, fits
}

func (u *unknownSet) key() string { return strconv.Quote(u.name) + keyOfTerms(u.args...) }

func keyOfTerms(terms ...term) (key string) {
	for _, t := range terms {
		key += " " + strconv.Itoa(t.ID)
	}
	return key
}

// keyOf is the same only for values that are built alike.
func (q *Question) keyOf(v value) (key string) {
	switch v := v.(type) {
	case scalar:
		key = fmt.Sprint(v.kind, keyOfTerms(v.term))
	case entity:
		key = string(v.kind) + keyOfTerms(v.id)
	case address:
		key = keyOfTerms(v.isV6, v.number, v.prefix)
	case set:
		key = "set"
		for _, m := range v.members {
			key += keyOfTerms(m.when) + q.keyOf(m.value)
		}
		for _, p := range v.parts {
			key += keyOfTerms(p.when) + p.key()
		}
	case record:
		for _, name := range v.names {
			present, attribute := v.field(name)
			key += strconv.Quote(name) + keyOfTerms(present) + q.keyOf(attribute)
		}
	}
	return "(" + key + ")"
}
