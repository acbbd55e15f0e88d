package symbolic

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
)

// place names an unknown value, which is a function of the arguments.
type place struct {
	name string
	args []term
	hint *hint // for a text, or the texts in a set; nil for the usual one of its type
}

func (p place) field(name string) place {
	return place{name: p.name + "." + strconv.Quote(name), args: p.args, hint: &hint{stem: name}}
}

// unknown returns a value of which only the type is known.
func (s *side) unknown(p place, t resolved.IsType) value {
	if fields, isRecord := t.(resolved.RecordType); isRecord {
		return s.unknownRecord(p, fields)
	}
	p.name += " " + s.spell(t)
	switch t := t.(type) {
	case resolved.BoolType:
		return scalar{boolKind, s.Apply(p.name, logic.Bool, p.args...)}
	case resolved.StringType:
		return scalar{stringKind, s.text(p.name, p.hint, p.args...)}
	case resolved.LongType:
		return scalar{longKind, s.unknownNumber(p, 1, 1)}
	case resolved.EntityType:
		return s.unknownEntity(p, types.EntityType(t))
	case resolved.SetType:
		return set{parts: []part{{s.True, &unknownSet{place: p, element: t.Element, side: s}}}}
	case resolved.ExtensionType:
		return s.unknownExtension(p, t)
	}
	return nil
}

func (s *side) unknownRecord(p place, fields resolved.RecordType) record {
	r := record{field: func(name string) (term, value) { return s.unknownField(p, name, fields[types.String(name)]) }}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		r.names = append(r.names, string(name))
	}
	return r
}

func (s *side) unknownField(owner place, name string, declared resolved.Attribute) (present term, v value) {
	p := owner.field(name)
	present = s.True
	if declared.Optional {
		present = s.Apply("has "+p.name, logic.Bool, p.args...)
	}
	return present, s.unknown(p, declared.Type)
}

// unknownNumber fits in 64 bits. Examples prefer a small, whole number of units, and start from one.
func (q *Question) unknownNumber(p place, unit, usual int64) term {
	n := q.Apply(p.name, logic.Int, p.args...)
	q.usual[p.name] = logic.Value{Int: big.NewInt(usual)}
	q.law(q.Between(math.MinInt64, n, math.MaxInt64))
	q.prefer(q.Between(0, n, usual+1_000_000*unit), q.Between(usual, n, usual+1000*unit))
	if unit > 1 {
		q.prefer(q.Equal(n, q.RoundDown(n, unit/100)), q.Equal(n, q.RoundDown(n, unit)))
	}
	q.prefer(q.Equal(n, q.Number(usual)))
	return n
}

func (s *side) unknownExtension(p place, t resolved.ExtensionType) value {
	switch t {
	case "decimal":
		return scalar{decimalKind, s.unknownNumber(p, decimalScale, decimalScale)}
	case "datetime":
		return scalar{datetimeKind, s.unknownNumber(p, hourMillis, UsualNow.UnixMilli())}
	case "duration":
		return scalar{durationKind, s.unknownNumber(p, hourMillis, hourMillis)}
	}
	a := address{
		isV6:   s.flag(p.name+" v6", false, p.args...),
		number: s.Apply(p.name, logic.Int, p.args...),
		prefix: s.Apply(p.name+" prefix", logic.Int, p.args...),
	}
	s.usual[p.name] = logic.Value{Int: big.NewInt(0xc0000201)} // 192.0.2.1
	s.usual[a.prefix.Name] = logic.Value{Int: big.NewInt(32)}
	bits := s.If(a.isV6, s.Number(128), s.Number(32))
	end := s.If(a.isV6, s.BigNumber(powerOfTwo(128)), s.BigNumber(powerOfTwo(32)))
	fits := s.And(s.AtMost(s.Number(0), a.number), s.Less(a.number, end), s.AtMost(s.Number(0), a.prefix), s.AtMost(a.prefix, bits))
	s.law(fits)
	for _, part := range []term{a.isV6, a.number, a.prefix} {
		s.definitions[part] = fits
	}
	s.prefer(s.Equal(a.prefix, bits), s.Equal(a.number, s.BigNumber(s.usual[p.name].Int)))
	return a
}

func powerOfTwo(exponent int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(exponent)) }

func (s *side) unknownEntity(p place, name types.EntityType) entity {
	e := entity{name, s.text(p.name, s.hintOfType(name), p.args...)}
	if t := s.types[name]; t != nil && t.IDs != nil {
		s.definitions[e.id] = s.isAmong(e.id, t.IDs)
		s.law(s.definitions[e.id])
	}
	return e
}

func (q *Question) isAmong(id term, ids []types.String) term {
	tests := make([]term, len(ids))
	for i, one := range ids {
		tests[i] = q.sameText(id, q.Text(string(one)))
	}
	return q.Or(tests...)
}

func (b *Bundle) hintOfType(name types.EntityType) *hint {
	t := b.types[name]
	switch {
	case t != nil && t.IDs != nil:
		return &hint{samples: []string{string(t.IDs[0])}}
	case t != nil && t.Kind == contract.Path:
		return pathHint(rankOfType, usualWorkspace+"/file.txt", "/data/file.txt")
	case t != nil && t.Kind == contract.URL:
		return hostHint()
	}
	return &hint{stem: strings.ToLower(string(name[strings.LastIndexByte(string(name), ':')+1:]))}
}
