package policy

import (
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/canon"
)

// term is an expression in the forms that are evaluated directly.
type term struct {
	kind     termKind
	orders   [3]bool // the answers for less, equal and greater
	name     string
	constant types.Value
	operands []term
	path     []string
	pattern  *types.Pattern
}

type termKind uint8

const (
	unknownTerm termKind = iota
	constantTerm
	principalTerm
	resourceTerm
	actionTerm
	contextTerm
	argumentTerm
	hasArgumentTerm
	accessTerm
	hasTerm
	ifTerm
	andTerm
	orTerm
	notTerm
	isTerm
	inTerm
	likeTerm
	equalTerm
	containsTerm
	longOrderTerm
	decimalOrderTerm
)

var (
	variableTerms = map[types.String]termKind{"principal": principalTerm, "resource": resourceTerm, "action": actionTerm}
	decimalOrders = map[types.Path][3]bool{
		"lessThan": {true, false, false}, "lessThanOrEqual": {true, true, false},
		"greaterThan": {false, false, true}, "greaterThanOrEqual": {false, true, true},
	}
)

// directTerm returns nil unless every part of n has a direct form.
func directTerm(n ast.IsNode) *term {
	if t := termOf(n); t.kind != unknownTerm {
		return &t
	}
	return nil
}

func termOf(n ast.IsNode) term {
	switch n := n.(type) {
	case ast.NodeValue:
		return term{kind: constantTerm, constant: n.Value}
	case ast.NodeTypeVariable:
		return term{kind: variableTerms[n.Name]}
	case ast.NodeTypeAccess:
		return accessOf(n)
	case ast.NodeTypeHas:
		if path, isArgument := argumentPath(n.Arg); isArgument {
			return term{kind: hasArgumentTerm, path: append(path, string(n.Value))}
		}
		return term{kind: hasTerm, name: string(n.Value)}.of(n.Arg)
	case ast.NodeTypeIfThenElse:
		return term{kind: ifTerm}.of(n.If, n.Then, n.Else)
	case ast.NodeTypeAnd:
		return term{kind: andTerm}.of(n.Left, n.Right)
	case ast.NodeTypeOr:
		return term{kind: orTerm}.of(n.Left, n.Right)
	case ast.NodeTypeNot:
		return term{kind: notTerm}.of(n.Arg)
	case ast.NodeTypeIs:
		return term{kind: isTerm, name: string(n.EntityType)}.of(n.Left)
	case ast.NodeTypeIn:
		return term{kind: inTerm}.of(n.Left, n.Right)
	case ast.NodeTypeLike:
		return term{kind: likeTerm, pattern: &n.Value}.of(n.Arg)
	case ast.NodeTypeEquals:
		return term{kind: equalTerm}.of(n.Left, n.Right)
	case ast.NodeTypeNotEquals:
		return term{kind: notTerm}.of(ast.NodeTypeEquals(n))
	case ast.NodeTypeContains:
		return term{kind: containsTerm}.of(foldSet[types.Value](n.Left), n.Right)
	case ast.NodeTypeLessThan:
		return longOrder("lessThan", n.BinaryNode)
	case ast.NodeTypeLessThanOrEqual:
		return longOrder("lessThanOrEqual", n.BinaryNode)
	case ast.NodeTypeGreaterThan:
		return longOrder("greaterThan", n.BinaryNode)
	case ast.NodeTypeGreaterThanOrEqual:
		return longOrder("greaterThanOrEqual", n.BinaryNode)
	case ast.NodeTypeExtensionCall:
		return extensionTerm(n)
	}
	return term{}
}

// of gives a term its operands. If one has no direct form, neither has the term.
func (t term) of(operands ...ast.IsNode) term {
	t.name = canon.Intern(t.name)
	t.operands = make([]term, len(operands))
	for i, operand := range operands {
		t.operands[i] = termOf(operand)
		if t.operands[i].kind == unknownTerm {
			return term{}
		}
	}
	return t
}

func longOrder(name types.Path, n ast.BinaryNode) term {
	return term{kind: longOrderTerm, orders: decimalOrders[name]}.of(n.Left, n.Right)
}

func accessOf(n ast.NodeTypeAccess) term {
	if path, isArgument := argumentPath(n); isArgument {
		return term{kind: argumentTerm, path: path}
	}
	if isVariable(n.Arg, "context") {
		return term{kind: contextTerm, name: string(n.Value)}
	}
	return term{kind: accessTerm, name: string(n.Value)}.of(n.Arg)
}

// argumentPath returns what follows context.input, if n is such a chain.
func argumentPath(n ast.IsNode) ([]string, bool) {
	root, names := accessChain(n)
	if !isVariable(root, "context") || len(names) == 0 || names[0] != "input" {
		return nil, false
	}
	for i, name := range names {
		names[i] = canon.Intern(name)
	}
	return slices.Clip(names[1:]), true
}

func extensionTerm(n ast.NodeTypeExtensionCall) term {
	if orders, known := decimalOrders[n.Name]; known && len(n.Args) == 2 {
		return term{kind: decimalOrderTerm, orders: orders}.of(n.Args...)
	}
	if n.Name == "decimal" && len(n.Args) == 1 {
		text, _ := literal[types.String](n.Args[0])
		if number, err := types.ParseDecimal(string(text)); err == nil {
			return term{kind: constantTerm, constant: number}
		}
	}
	return term{}
}

// isDirect reports whether the policies can be evaluated directly. A list or a whole object among the
// arguments is converted once for the call instead, since it can be large.
func (l *policyList) isDirect(shape *contract.Shape) bool {
	needsCedar := func(p *Policy) bool { return p.program().direct == nil }
	return l.reads.field("input").onlyScalars(shape) && !slices.ContainsFunc(l.policies, needsCedar)
}

func (r *reads) onlyScalars(shape *contract.Shape) bool {
	if r == nil || r.onlyTested() {
		return true
	}
	if shape == nil || r.whole {
		return shape != nil && shape.Kind != contract.Set && shape.Kind != contract.Record
	}
	return !slices.ContainsFunc(r.fields, func(field *reads) bool { return !field.onlyScalars(fieldShape(shape, field.name)) })
}
