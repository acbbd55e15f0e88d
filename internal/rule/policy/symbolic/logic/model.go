package logic

import (
	"math/big"
	"slices"
	"strconv"
)

// Model gives every term a value.
type Model struct {
	// Unknown gives the value of a function at arguments for which none was set. It is asked once for each.
	Unknown func(application *Term) Value

	table  map[string]Value // by function and arguments
	values map[*Term]Value
}

// NewModel returns a model in which no function has a value yet.
func NewModel(unknown func(application *Term) Value) *Model {
	return &Model{Unknown: unknown, table: map[string]Value{}, values: map[*Term]Value{}}
}

// Zero is false, 0 or the empty text.
func Zero(*Term) Value { return Value{Int: new(big.Int)} }

// Key spells a value, so that equal values of one sort have equal keys.
func (v Value) Key(sort Sort) string {
	switch sort {
	case Bool:
		return strconv.FormatBool(v.Bool)
	case Int:
		return v.Int.String()
	}
	return strconv.Itoa(len(v.Text)) + ":" + v.Text
}

// Point spells a function and the values of an application's arguments.
func Point(application *Term, valueOf func(*Term) Value) string {
	point := strconv.Itoa(len(application.Name)) + ":" + application.Name
	for _, arg := range application.Args {
		point += " " + valueOf(arg).Key(arg.Sort)
	}
	return point
}

// Set gives a function its value at a Point, unless it has one there.
func (m *Model) Set(point string, value Value) {
	if _, has := m.table[point]; !has {
		m.table[point] = value
	}
}

// Has reports whether an application has been given a value.
func (m *Model) Has(application *Term) bool {
	_, has := m.table[Point(application, m.Value)]
	return has
}

// Holds evaluates a term of the sort Bool.
func (m *Model) Holds(t *Term) bool { return m.Value(t).Bool }

// Value evaluates a term.
func (m *Model) Value(t *Term) Value {
	if t.Op == Constant {
		return t.Value
	}
	value, known := m.values[t]
	if known {
		return value
	}
	if t.Op == Apply {
		point := Point(t, m.Value)
		value, known = m.table[point]
		if !known {
			value = m.Unknown(t)
			m.table[point] = value
		}
	} else {
		value = compute(t, m.Value)
	}
	m.values[t] = value
	return value
}

// compute takes any term but a Constant or an Apply.
func compute(t *Term, valueOf func(*Term) Value) Value {
	switch t.Op {
	case Not:
		return Value{Bool: !valueOf(t.Args[0]).Bool}
	case And:
		return Value{Bool: !slices.ContainsFunc(t.Args, func(arg *Term) bool { return !valueOf(arg).Bool })}
	case Or:
		return Value{Bool: slices.ContainsFunc(t.Args, func(arg *Term) bool { return valueOf(arg).Bool })}
	case If:
		if valueOf(t.Args[0]).Bool {
			return valueOf(t.Args[1])
		}
		return valueOf(t.Args[2])
	}
	x, y := valueOf(t.Args[0]), valueOf(t.Args[1])
	switch {
	case t.Args[0].Sort == Text:
		return Value{Bool: x.Text == y.Text}
	case t.Op == Equal:
		return Value{Bool: x.Int.Cmp(y.Int) == 0}
	case t.Op == AtMost:
		return Value{Bool: x.Int.Cmp(y.Int) <= 0}
	case t.Op == Add:
		return Value{Int: new(big.Int).Add(x.Int, y.Int)}
	case t.Op == Multiply:
		return Value{Int: new(big.Int).Mul(x.Int, y.Int)}
	}
	return Value{Int: new(big.Int).Div(x.Int, y.Int)}
}

// Reasons returns terms whose values in the model are enough to give the roots theirs, each after its arguments. Of an
// `or` that is true it takes one true part. An application that has a definition also needs the reasons for that.
func (m *Model) Reasons(roots []*Term, definitions map[*Term]*Term) []*Term {
	var reasons []*Term
	seen := map[*Term]bool{}
	var visit func(*Term)
	visit = func(t *Term) {
		if seen[t] {
			return
		}
		seen[t] = true
		for _, part := range m.decisiveParts(t, seen) {
			visit(part)
		}
		reasons = append(reasons, t)
		if definition := definitions[t]; definition != nil {
			visit(definition)
		}
	}
	for _, root := range roots {
		visit(root)
	}
	return reasons
}

func (m *Model) decisiveParts(t *Term, seen map[*Term]bool) []*Term {
	switch {
	case t.Op == If && m.Holds(t.Args[0]):
		return t.Args[:2]
	case t.Op == If:
		return []*Term{t.Args[0], t.Args[2]}
	case t.Op != And && t.Op != Or || m.Holds(t) != (t.Op == Or):
		return t.Args
	}
	decides := func(part *Term) bool { return m.Holds(part) == (t.Op == Or) }
	i := slices.IndexFunc(t.Args, func(part *Term) bool { return seen[part] && decides(part) })
	if i < 0 {
		i = slices.IndexFunc(t.Args, decides)
	}
	return t.Args[i : i+1]
}
