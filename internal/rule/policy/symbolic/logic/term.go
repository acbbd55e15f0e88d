// Package logic builds formulas without quantifiers, writes them in SMT-LIB, and evaluates them under a solver's answer.
//
// Texts are a sort of their own, of which the solver knows only that different literals differ. Functions and literals
// are numbered when they are written, so no name or text of a user's ever reaches the solver.
package logic

import (
	"encoding/binary"
	"math/big"
	"slices"
)

// Sort is the type of a term.
type Sort uint8

// The sorts.
const (
	Bool Sort = iota
	Int
	Text
)

// Op says how a term is made of its arguments.
type Op uint8

// The operators.
const (
	Constant Op = iota
	Apply       // a function about which nothing is known; with no arguments, a variable
	Not
	And
	Or
	If
	Equal
	AtMost
	Add
	Multiply
	Divide // rounds down, and only by a positive constant
)

// Value is what a term stands for. Only the field of its sort is set.
type Value struct {
	Bool bool
	Int  *big.Int
	Text string
}

// Term is a node of a formula. Within one Builder, terms that are built alike are the same pointer.
type Term struct {
	Op    Op
	Sort  Sort
	Args  []*Term
	Name  string // of an Apply's function
	Value Value  // of a Constant
	ID    int    // its place among the builder's terms; its arguments come before it
}

// Literal returns the text of a constant text.
func (t *Term) Literal() (string, bool) { return t.Value.Text, t.Op == Constant && t.Sort == Text }

// Builder makes terms, and simplifies what is plain to see.
type Builder struct {
	True, False *Term

	byKey map[string]*Term
	key   []byte
}

// NewBuilder returns a builder that has only true and false.
func NewBuilder() *Builder {
	b := &Builder{byKey: map[string]*Term{}}
	b.False = b.intern(Term{Sort: Bool}, "false")
	b.True = b.intern(Term{Sort: Bool, Value: Value{Bool: true}}, "true")
	return b
}

func (b *Builder) intern(t Term, spelling string) *Term {
	b.key = append(b.key[:0], byte(t.Op), byte(t.Sort))
	b.key = binary.AppendUvarint(b.key, uint64(len(t.Args)))
	for _, arg := range t.Args {
		b.key = binary.AppendUvarint(b.key, uint64(arg.ID))
	}
	b.key = append(b.key, spelling...)
	if known := b.byKey[string(b.key)]; known != nil {
		return known
	}
	made := &Term{Op: t.Op, Sort: t.Sort, Args: slices.Clone(t.Args), Name: t.Name, Value: t.Value, ID: len(b.byKey)}
	b.byKey[string(b.key)] = made
	return made
}

func (b *Builder) node(op Op, sort Sort, args ...*Term) *Term {
	t := Term{Op: op, Sort: sort, Args: args}
	if slices.ContainsFunc(args, func(arg *Term) bool { return arg.Op != Constant }) {
		return b.intern(t, "")
	}
	return b.Constant(sort, compute(&t, func(arg *Term) Value { return arg.Value }))
}

// Constant returns the term for a value.
func (b *Builder) Constant(sort Sort, value Value) *Term {
	switch sort {
	case Bool:
		return b.Truth(value.Bool)
	case Int:
		return b.BigNumber(value.Int)
	}
	return b.Text(value.Text)
}

// Truth returns True or False.
func (b *Builder) Truth(value bool) *Term {
	if value {
		return b.True
	}
	return b.False
}

// Number returns a constant.
func (b *Builder) Number(n int64) *Term { return b.BigNumber(big.NewInt(n)) }

// BigNumber returns a constant. It keeps n.
func (b *Builder) BigNumber(n *big.Int) *Term {
	return b.intern(Term{Sort: Int, Value: Value{Int: n}}, n.String())
}

// Text returns a literal.
func (b *Builder) Text(text string) *Term {
	return b.intern(Term{Sort: Text, Value: Value{Text: text}}, text)
}

// Apply applies the function of that name. One name must always be used with the same sorts.
func (b *Builder) Apply(name string, sort Sort, args ...*Term) *Term {
	return b.intern(Term{Op: Apply, Sort: sort, Name: name, Args: args}, name)
}

// Not negates a term.
func (b *Builder) Not(t *Term) *Term {
	if t.Op == Not {
		return t.Args[0]
	}
	return b.node(Not, Bool, t)
}

// And is true for no terms.
func (b *Builder) And(terms ...*Term) *Term { return b.join(And, b.True, terms) }

// Or is false for no terms.
func (b *Builder) Or(terms ...*Term) *Term { return b.join(Or, b.False, terms) }

// join sorts its terms, so that their order makes no difference.
func (b *Builder) join(op Op, neutral *Term, terms []*Term) *Term {
	decisive := b.Truth(!neutral.Value.Bool)
	kept := make([]*Term, 0, 8)
	for _, t := range terms {
		if t == decisive {
			return decisive
		}
		if t != neutral {
			kept = append(kept, t)
		}
	}
	slices.SortFunc(kept, byID)
	kept = slices.Compact(kept)
	for _, t := range kept {
		if t.Op != Not {
			continue
		}
		if _, hasOpposite := slices.BinarySearchFunc(kept, t.Args[0], byID); hasOpposite {
			return decisive
		}
	}
	switch len(kept) {
	case 0:
		return neutral
	case 1:
		return kept[0]
	}
	return b.intern(Term{Op: op, Sort: Bool, Args: kept}, "")
}

func byID(a, b *Term) int { return a.ID - b.ID }

// Implies is false only if the condition holds and the consequence does not.
func (b *Builder) Implies(condition, consequence *Term) *Term {
	return b.Or(b.Not(condition), consequence)
}

// If chooses between two terms of one sort.
func (b *Builder) If(condition, then, otherwise *Term) *Term {
	switch {
	case condition == b.True || then == otherwise:
		return then
	case condition == b.False:
		return otherwise
	case then.Sort == Bool:
		return b.Or(b.And(condition, then), b.And(b.Not(condition), otherwise))
	}
	return b.node(If, then.Sort, condition, then, otherwise)
}

// Equal compares two terms of one sort.
func (b *Builder) Equal(x, y *Term) *Term {
	switch {
	case x == y:
		return b.True
	case x.Sort == Bool:
		return b.If(x, y, b.Not(y))
	case x.ID > y.ID:
		x, y = y, x
	}
	return b.node(Equal, Bool, x, y)
}

// AtMost is x <= y.
func (b *Builder) AtMost(x, y *Term) *Term { return b.node(AtMost, Bool, x, y) }

// Less is x < y.
func (b *Builder) Less(x, y *Term) *Term { return b.Not(b.AtMost(y, x)) }

// Between includes both ends.
func (b *Builder) Between(least int64, x *Term, most int64) *Term {
	return b.And(b.AtMost(b.Number(least), x), b.AtMost(x, b.Number(most)))
}

// Add never overflows.
func (b *Builder) Add(x, y *Term) *Term { return b.node(Add, Int, x, y) }

// Subtract never overflows.
func (b *Builder) Subtract(x, y *Term) *Term { return b.Add(x, b.Multiply(b.Number(-1), y)) }

// Multiply never overflows. If neither term is constant, the solver may not find an answer.
func (b *Builder) Multiply(x, y *Term) *Term { return b.node(Multiply, Int, x, y) }

// Divide rounds down. The divisor must be positive.
func (b *Builder) Divide(x *Term, divisor *big.Int) *Term {
	return b.node(Divide, Int, x, b.BigNumber(divisor))
}

// RoundDown returns the greatest multiple of a positive step that is at most x.
func (b *Builder) RoundDown(x *Term, step int64) *Term {
	return b.Multiply(b.Number(step), b.Divide(x, big.NewInt(step)))
}
