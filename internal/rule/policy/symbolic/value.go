package symbolic

import (
	"maps"
	"math/big"
	"net/netip"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
)

// value is a scalar, an entity, an address, a record or a set. nil is the value of what always fails.
type value any

type kind uint8

const (
	boolKind kind = iota
	longKind
	stringKind
	decimalKind  // in ten-thousandths
	datetimeKind // in milliseconds
	durationKind // in milliseconds
)

const decimalScale = 10_000

type scalar struct {
	kind kind
	term term
}

// entity has a type that is known, as it is in every validated policy.
type entity struct {
	kind types.EntityType
	id   term
}

// address is an ipaddr.
type address struct{ isV6, number, prefix term }

// record makes its attributes only when they are read, since a context has many that no policy reads.
type record struct {
	names []string
	field func(name string) (present term, v value) // only for one of names
}

// get gives a nil value for an attribute that is never there.
func (q *Question) get(r record, name string) (present term, v value) {
	if !slices.Contains(r.names, name) {
		return q.False, nil
	}
	return r.field(name)
}

// recordOf has all of its attributes.
func (q *Question) recordOf(fields map[string]value) record {
	return record{slices.Sorted(maps.Keys(fields)), func(name string) (term, value) { return q.True, fields[name] }}
}

func (q *Question) entityOf(uid types.EntityUID) entity {
	return entity{uid.Type, q.Text(string(uid.ID))}
}

func (q *Question) stringOf(text string) scalar { return scalar{stringKind, q.Text(text)} }

func (q *Question) constant(v types.Value) value {
	switch v := v.(type) {
	case types.Boolean:
		return scalar{boolKind, q.Truth(bool(v))}
	case types.Long:
		return scalar{longKind, q.Number(int64(v))}
	case types.String:
		return q.stringOf(string(v))
	case types.Decimal:
		return scalar{decimalKind, q.BigNumber(scaled(v.String(), decimalScale).Num())}
	case types.Datetime:
		return scalar{datetimeKind, q.Number(v.Milliseconds())}
	case types.Duration:
		return scalar{durationKind, q.Number(v.ToMilliseconds())}
	case types.EntityUID:
		return q.entityOf(v)
	case types.IPAddr:
		return q.addressOf(v.Prefix())
	case types.Set:
		members := v.Slice()
		slices.SortFunc(members, func(a, b types.Value) int { return strings.Compare(a.String(), b.String()) })
		var listed set
		for _, one := range members {
			listed.members = append(listed.members, member{q.True, q.constant(one)})
		}
		return listed
	case types.Record:
		fields := map[string]value{}
		for _, name := range slices.Sorted(v.Keys()) {
			attribute, _ := v.Get(name)
			fields[string(name)] = q.constant(attribute)
		}
		return q.recordOf(fields)
	}
	return nil
}

// scaled multiplies a number that is spelt in decimal digits.
func scaled(number string, scale int64) *big.Rat {
	exact, _ := new(big.Rat).SetString(number)
	return exact.Mul(exact, big.NewRat(scale, 1))
}

func (q *Question) addressOf(p netip.Prefix) address {
	return address{q.Truth(p.Addr().Is6()), q.BigNumber(new(big.Int).SetBytes(p.Addr().AsSlice())), q.Number(int64(p.Bits()))}
}

// equal is Cedar's ==, which is false for values of different types.
func (s *side) equal(a, b value) term {
	switch a := a.(type) {
	case scalar:
		if b, ok := b.(scalar); ok && a.kind == b.kind && a.kind == stringKind {
			return s.sameText(a.term, b.term)
		} else if ok && a.kind == b.kind {
			return s.Equal(a.term, b.term)
		}
	case entity:
		if b, ok := b.(entity); ok && a.kind == b.kind {
			return s.sameText(a.id, b.id)
		}
	case address:
		if b, ok := b.(address); ok {
			return s.And(s.Equal(a.isV6, b.isV6), s.Equal(a.number, b.number), s.Equal(a.prefix, b.prefix))
		}
	case set:
		if b, ok := b.(set); ok {
			return s.And(s.containsAll(a, b), s.containsAll(b, a))
		}
	case record:
		if b, ok := b.(record); ok {
			return s.equalRecords(a, b)
		}
	}
	return s.False
}

func (s *side) equalRecords(a, b record) term {
	var alike []term
	for _, name := range union(a.names, b.names) {
		inA, ofA := s.get(a, name)
		inB, ofB := s.get(b, name)
		alike = append(alike, s.Equal(inA, inB), s.Implies(inA, s.equal(ofA, ofB)))
	}
	return s.And(alike...)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// choose is if-then-else. A nil value is never the one that counts.
func (q *Question) choose(condition term, then, otherwise value) value {
	if condition == q.True || otherwise == nil {
		return then
	}
	if condition == q.False || then == nil {
		return otherwise
	}
	switch a := then.(type) {
	case scalar:
		if b, ok := otherwise.(scalar); ok && a.kind == b.kind {
			return scalar{a.kind, q.If(condition, a.term, b.term)}
		}
	case entity:
		if b, ok := otherwise.(entity); ok && a.kind == b.kind {
			return entity{a.kind, q.If(condition, a.id, b.id)}
		}
	case address:
		if b, ok := otherwise.(address); ok {
			return address{q.If(condition, a.isV6, b.isV6), q.If(condition, a.number, b.number), q.If(condition, a.prefix, b.prefix)}
		}
	case set:
		if b, ok := otherwise.(set); ok {
			return q.chooseSet(condition, a, b)
		}
	case record:
		if b, ok := otherwise.(record); ok {
			return record{union(a.names, b.names), func(name string) (term, value) {
				inA, ofA := q.get(a, name)
				inB, ofB := q.get(b, name)
				return q.If(condition, inA, inB), q.choose(condition, ofA, ofB)
			}}
		}
	}
	q.cannotExpress("an `if` whose branches have different types")
	return then
}
