package symbolic

import (
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
	"github.com/remit-pdp/remit/internal/value/canon"
)

// argument is one place in a call's arguments. The unknowns stand for what the agent sends, so that two bundles with
// different defaults see different values.
type argument struct {
	*call
	path     canon.Pointer
	name     string // of its unknowns
	rules    contract.Rules
	shape    *contract.Shape // nil if the schema does not declare it
	declared resolved.IsType

	given    term  // a value other than null is sent
	isNull   term  // null is sent
	present  term  // it has a value once defaults are filled in, if its object has
	there    term  // the same, and so have the objects around it
	inexact  term  // what is sent is more than Cedar can hold, or has another type than its shape
	sent     value // nil for an object
	value    value
	defaults string // is the same in two bundles only if they fill in the same value here

	members map[string]*argument
	order   []*argument // of members
}

func (c *call) newInput(declared resolved.IsType) *argument {
	root := &argument{call: c, name: "input", rules: c.contract.Rules(), shape: c.contract.Shape, declared: declared}
	root.given, root.isNull, root.present, root.there, root.inexact = c.True, c.False, c.True, c.True, c.False
	root.value = root.asRecord()
	return root
}

func (a *argument) asRecord() record {
	r := record{field: func(name string) (term, value) { return a.member(name).present, a.member(name).value }}
	for _, field := range a.shape.Fields {
		r.names = append(r.names, field.Name)
	}
	return r
}

func (a *argument) member(name string) *argument {
	if known := a.members[name]; known != nil {
		return known
	}
	m := &argument{call: a.call, path: append(slices.Clip(a.path), name), rules: a.rules.Member(name)}
	m.name = a.name + "." + strconv.Quote(name)
	if i := slices.IndexFunc(a.shape.Fields, func(f contract.Field) bool { return f.Name == name }); i >= 0 {
		m.shape = a.shape.Fields[i].Shape
		m.declared = a.declared.(resolved.RecordType)[types.String(name)].Type
	}
	m.define(a)
	if a.members == nil {
		a.members = map[string]*argument{}
	}
	a.members[name] = m
	a.order = append(a.order, m)
	return m
}

// at returns nil if the pointer leads through a list, or through something that a policy cannot read.
func (a *argument) at(pointer canon.Pointer) *argument {
	for _, step := range pointer {
		if a.shape == nil || a.shape.Kind != contract.Record || step == canon.Each {
			return nil
		}
		a = a.member(step)
	}
	return a
}

func (a *argument) define(parent *argument) {
	filled, isSimple := a.simpleDefault()
	if !isSimple {
		// The unknowns then stand for the value with its defaults filled in, which only the same schema is sure to share.
		a.name += " under " + a.schemaDigest()
	}
	a.defaults = a.name
	a.given = a.Apply("given "+a.name, logic.Bool)
	a.isNull = a.False
	if a.rules.MayBeNull() && filled != nil {
		a.isNull = a.flag("null "+a.name, false)
	}
	a.present = a.given
	isNeverAbsent := (a.rules.Required || a.rules.Default != nil) && !a.rules.MayBeNull()
	switch {
	case filled != nil:
		a.present = a.Or(a.given, a.Not(a.isNull))
		a.defaults += " or " + a.rules.Default.JSON()
		a.prefer(a.Not(a.given))
	case isNeverAbsent:
		a.fact(a.Implies(a.And(parent.there, a.Not(parent.inexact)), a.given))
		a.present = a.True
	default:
		a.prefer(a.Not(a.given))
	}
	a.there = a.And(parent.there, a.present)
	a.defineValue(a.And(parent.there, a.Not(parent.inexact), a.given))
	if filled != nil {
		a.value = a.choose(a.given, a.sent, filled)
	}
}

// simpleDefault returns the default as a policy reads it, or nil. isSimple is false if defaults may do more here than that.
func (a *argument) simpleDefault() (filled value, isSimple bool) {
	switch fallback := a.rules.Default; {
	case !a.contract.HasDefaults():
		return nil, true
	case !a.rules.DefaultIsSure:
		return nil, false
	case a.shape == nil:
		return nil, true
	case a.shape.Kind == contract.Opaque || a.shape.Kind == contract.Set && !isScalar(a.shape.Element):
		return nil, false
	case fallback == nil || fallback.Kind == canon.Null:
		return nil, true
	}
	filled = a.convert(*a.rules.Default, a.shape)
	return filled, filled != nil
}

func isScalar(shape *contract.Shape) bool {
	return shape.Kind >= contract.String && shape.Kind <= contract.Bool
}

// convert returns nil for an object, and for what Cedar cannot hold exactly.
func (q *Question) convert(v canon.Value, shape *contract.Shape) value {
	switch {
	case shape.Kind == contract.String && v.Kind == canon.String:
		return q.stringOf(v.Text)
	case shape.Kind == contract.Bool && v.Kind == canon.Bool:
		return boolean(q.Truth(v.Text == "true"))
	case (shape.Kind == contract.Long || shape.Kind == contract.Decimal) && v.Kind == canon.Number:
		of, scale := scaleOf(shape)
		if number := scaled(v.Text, scale); number.IsInt() && number.Num().IsInt64() {
			return scalar{of, q.BigNumber(number.Num())}
		}
	case shape.Kind == contract.Set && v.Kind == canon.Array && len(v.Items) <= policy.MaxListMembers:
		var listed set
		for _, item := range v.Items {
			converted := q.convert(item, shape.Element)
			if converted == nil {
				return nil
			}
			listed.members = append(listed.members, member{q.True, converted})
		}
		return listed
	}
	return nil
}

func scaleOf(shape *contract.Shape) (kind, int64) {
	if shape.Kind == contract.Decimal {
		return decimalKind, decimalScale
	}
	return longKind, 1
}

// defineValue takes the condition under which the schema has checked a value here.
func (a *argument) defineValue(isChecked term) {
	a.inexact = a.False
	if a.shape == nil {
		return
	}
	if mayBeInexact(a.rules, a.shape) {
		a.inexact = a.flag("inexact "+a.name+" "+a.spell(a.declared), false)
	}
	if a.shape.Kind == contract.Record || a.shape.Kind == contract.Opaque {
		a.value = a.asRecord()
		return
	}
	a.sent = a.unknown(place{name: a.name, hint: argumentHint(a.path, a.rules, a.shape)}, a.declared)
	a.value = a.sent
	a.fact(a.Implies(a.And(isChecked, a.Not(a.inexact)), a.keepsTo(a.sent, a.rules, a.shape)))
}

func argumentHint(path canon.Pointer, rules contract.Rules, shape *contract.Shape) *hint {
	if shape.Kind == contract.Set {
		rules = rules.Element()
	}
	h := &hint{stem: path[len(path)-1], rank: rankOfArgument, accepts: rules.MayAccept}
	if !rules.MayAccept(h.stem+"-1") || rules.Choices() != nil {
		sample := []rune(rules.Example().Text)
		h.samples = []string{string(sample)}
		for _, last := range "23456789bcdef" {
			h.samples = append(h.samples, string(sample[:max(len(sample)-1, 0)])+string(last))
		}
	}
	return h
}

// mayBeInexact errs towards true. Of an object it speaks only of the type, and not of the members.
func mayBeInexact(rules contract.Rules, shape *contract.Shape) bool {
	if shape.Kind == contract.Opaque || !rules.IsAlways(shape.Kind) {
		return true
	}
	switch shape.Kind {
	case contract.Long, contract.Decimal:
		_, scale := scaleOf(shape)
		fits := func(number string) bool {
			return scaled(number, scale).IsInt() && scaled(number, scale).Num().IsInt64()
		}
		for _, choices := range rules.Choices() {
			if !slices.ContainsFunc(choices, func(v canon.Value) bool { return v.Kind == canon.Number && !fits(v.Text) }) {
				return false
			}
		}
		isBounded := func(above bool) bool {
			return slices.ContainsFunc(rules.Bounds(), func(b contract.Bound) bool { return b.Above == above && fits(b.Limit) })
		}
		return shape.Kind == contract.Decimal || !isBounded(true) || !isBounded(false)
	case contract.Set:
		_, most := rules.Items()
		element := rules.Element()
		return most > policy.MaxListMembers || element.MayBeNull() || !isScalar(shape.Element) || mayBeInexact(element, shape.Element)
	}
	return false
}

// keepsTo says what the schema's bounds and enumerations say of a value.
func (s *side) keepsTo(v value, rules contract.Rules, shape *contract.Shape) term {
	var all []term
	switch v := v.(type) {
	case set:
		if least, _ := rules.Items(); least > 0 {
			all = append(all, s.Not(s.isEmpty(v)))
		}
		if element := rules.Element(); isScalar(shape.Element) && (element.Bounds() != nil || element.Choices() != nil) {
			keeps := func(one value) term { return s.keepsTo(one, element, shape.Element) }
			all = append(all, s.forAll(v, "keep to "+keyOfTerms(keeps(s.unknown(place{name: "blank"}, v.parts[0].element))), keeps))
		}
	case scalar:
		for _, choices := range rules.Choices() {
			var tests []term
			for _, choice := range choices {
				tests = append(tests, s.equal(v, s.convert(choice, shape)))
			}
			all = append(all, s.Or(tests...))
		}
		for _, bound := range rules.Bounds() {
			if v.term.Sort == logic.Int {
				all = append(all, s.keepsBound(v.term, bound, shape))
			}
		}
	}
	return s.And(all...)
}

func (q *Question) keepsBound(number term, bound contract.Bound, shape *contract.Shape) term {
	_, scale := scaleOf(shape)
	limit := scaled(bound.Limit, scale)
	floor := q.BigNumber(new(big.Int).Div(limit.Num(), limit.Denom()))
	switch {
	case bound.Above && bound.Inclusive && limit.IsInt():
		return q.AtMost(floor, number)
	case bound.Above:
		return q.Less(floor, number)
	case !bound.Inclusive && limit.IsInt():
		return q.Less(number, floor)
	}
	return q.AtMost(number, floor)
}

// isRefused reports whether the call is invalid because policies read something here that Cedar cannot hold.
func (a *argument) isRefused(reads policy.Reads) term {
	names := reads.Fields()
	if !reads.Whole() && len(names) == 0 {
		return a.False
	}
	refusals := []term{a.And(a.given, a.inexact)}
	if a.shape.Kind != contract.Record && a.shape.Kind != contract.Opaque {
		return refusals[0]
	}
	isOpen := !a.rules.IsClosed()
	if reads.Whole() {
		names = a.asRecord().names
		if isOpen {
			refusals = append(refusals, a.flag("has other keys "+a.name+" "+a.spell(a.declared), false))
		}
	}
	for _, name := range names {
		if m := a.member(name); m.shape != nil {
			refusals = append(refusals, a.And(m.present, m.isRefused(reads.Field(name))))
		} else if isOpen {
			refusals = append(refusals, m.given)
		}
	}
	return a.Or(refusals...)
}

// inexactValue returns a value that the schema may accept, and that no policy can read.
func (a *argument) inexactValue() canon.Value {
	example := a.rules.Example()
	switch {
	case a.shape.Kind == contract.Decimal && example.Kind == canon.Number:
		number := scaled(example.Text, 1)
		isCapped := slices.ContainsFunc(a.rules.Bounds(), func(b contract.Bound) bool { return !b.Above && b.Limit == example.Text })
		step := big.NewRat(1, 100_000)
		if isCapped {
			step.Neg(step)
		}
		return canon.Value{Kind: canon.Number, Text: number.Add(number, step).FloatString(5)}
	case a.shape.Kind == contract.Long && slices.ContainsFunc(a.rules.Bounds(), func(b contract.Bound) bool { return !b.Above }):
		return canon.Value{Kind: canon.Number, Text: "-" + strconv.FormatUint(math.MaxInt64+2, 10)}
	case a.shape.Kind == contract.Long:
		return canon.Value{Kind: canon.Number, Text: strconv.FormatUint(math.MaxInt64+1, 10)}
	case a.shape.Kind == contract.Set:
		element := argument{rules: a.rules.Element(), shape: a.shape.Element}
		if isScalar(element.shape) && mayBeInexact(element.rules, element.shape) {
			return canon.Value{Kind: canon.Array, Items: []canon.Value{element.inexactValue()}}
		}
		return canon.Value{Kind: canon.Array, Items: slices.Repeat([]canon.Value{element.rules.Example()}, policy.MaxListMembers+1)}
	}
	return canon.Value{Kind: canon.Number, Text: "0"}
}
