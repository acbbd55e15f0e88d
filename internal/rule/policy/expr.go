package policy

import (
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
)

var (
	alwaysTrue  ast.IsNode = ast.NodeValue{Value: types.True}
	alwaysFalse ast.IsNode = ast.NodeValue{Value: types.False}
)

func and(left, right ast.IsNode) ast.IsNode {
	return ast.NewNode(left).And(ast.NewNode(right)).AsIsNode()
}

func not(n ast.IsNode) ast.IsNode { return ast.Not(ast.NewNode(n)).AsIsNode() }

// walk visits n and, wherever visit returns true, the nodes below.
func walk(n ast.IsNode, visit func(ast.IsNode) bool) { ast.Inspect(ast.NewNode(n), visit) }

func children(n ast.IsNode) []ast.IsNode {
	var found []ast.IsNode
	atRoot := true
	walk(n, func(child ast.IsNode) bool {
		if atRoot {
			atRoot = false
			return true
		}
		found = append(found, child)
		return false
	})
	return found
}

// joinTest joins a policy's principal, resource and conditions with &&. As one expression, a
// `has` in one condition guards the next.
func joinTest(tree *ast.Policy) ast.IsNode {
	parts := slices.Concat(scopeTests(ast.Principal(), tree.Principal), scopeTests(ast.Resource(), tree.Resource))
	for _, condition := range tree.Conditions {
		if condition.Condition == ast.ConditionWhen {
			parts = append(parts, condition.Body)
		} else {
			parts = append(parts, not(condition.Body))
		}
	}
	if len(parts) == 0 {
		return alwaysTrue
	}
	test := parts[0]
	for _, part := range parts[1:] {
		test = and(test, part)
	}
	return test
}

func scopeTests(variable ast.Node, scope ast.IsScopeNode) []ast.IsNode {
	switch scope := scope.(type) {
	case ast.ScopeTypeEq:
		return []ast.IsNode{variable.Equal(ast.Value(scope.Entity)).AsIsNode()}
	case ast.ScopeTypeIn:
		return []ast.IsNode{variable.In(ast.Value(scope.Entity)).AsIsNode()}
	case ast.ScopeTypeIs:
		return []ast.IsNode{variable.Is(scope.Type).AsIsNode()}
	case ast.ScopeTypeIsIn:
		return []ast.IsNode{variable.Is(scope.Type).AsIsNode(), variable.In(ast.Value(scope.Entity)).AsIsNode()}
	}
	return nil
}

func isVariable(n ast.IsNode, name types.String) bool {
	variable, ok := n.(ast.NodeTypeVariable)
	return ok && variable.Name == name
}

func usesVariable(n ast.IsNode, name types.String) bool {
	return containsNode(n, func(n ast.IsNode) bool { return isVariable(n, name) })
}

func containsNode(n ast.IsNode, wanted func(ast.IsNode) bool) bool {
	found := false
	walk(n, func(n ast.IsNode) bool {
		found = found || wanted(n)
		return !found
	})
	return found
}

// literal returns the value of n if it is a literal of type T.
func literal[T types.Value](n ast.IsNode) (T, bool) {
	node, _ := n.(ast.NodeValue)
	value, ok := node.Value.(T)
	return value, ok
}

// foldSet turns a set of literals of type T into one value, so that it is not built again at each evaluation. It returns
// anything else as it is.
func foldSet[T types.Value](n ast.IsNode) ast.IsNode {
	set, isSet := n.(ast.NodeTypeSet)
	if !isSet {
		return n
	}
	members := make([]types.Value, len(set.Elements))
	for i, element := range set.Elements {
		member, isLiteral := literal[T](element)
		if !isLiteral {
			return n
		}
		members[i] = member
	}
	return ast.NodeValue{Value: types.NewSet(members...)}
}

func literalsIn[T types.Value](n ast.IsNode) []T {
	var found []T
	walk(n, func(n ast.IsNode) bool {
		if value, ok := literal[T](n); ok {
			found = append(found, value)
		}
		return true
	})
	return found
}

// accessChain splits a.b.c into a, and b and c.
func accessChain(n ast.IsNode) (root ast.IsNode, names []string) {
	for {
		access, ok := n.(ast.NodeTypeAccess)
		if !ok {
			slices.Reverse(names)
			return n, names
		}
		n, names = access.Arg, append(names, string(access.Value))
	}
}

// spell writes a chain of attributes as its author would.
func spell(n ast.IsNode) string {
	root, names := accessChain(n)
	text := "(...)"
	if variable, ok := root.(ast.NodeTypeVariable); ok {
		text = string(variable.Name)
	} else if uid, ok := literal[types.EntityUID](root); ok {
		text = uid.String()
	}
	for _, name := range names {
		text += spellStep(name)
	}
	return text
}

func spellStep(name string) string {
	if isIdentifier(name) {
		return "." + name
	}
	return "[" + string(types.String(name).MarshalCedar()) + "]"
}

func isIdentifier(name string) bool {
	_, err := types.NewPath(name)
	return err == nil && tokenLength(name) == len(name)
}

// anyTag stands for an entity's tags in a list of attribute names. No name is invalid UTF-8.
const anyTag = "\xff"

func attributesOf(n ast.IsNode) map[string]bool {
	names := map[string]bool{}
	walk(n, func(n ast.IsNode) bool {
		switch n := n.(type) {
		case ast.NodeTypeAccess:
			names[string(n.Value)] = true
		case ast.NodeTypeHas:
			names[string(n.Value)] = true
		case ast.NodeTypeGetTag, ast.NodeTypeHasTag:
			names[anyTag] = true
		}
		return true
	})
	return names
}

// comparedSides returns the operands of ==, !=, <, <=, > and >=.
func comparedSides(n ast.IsNode) (ast.BinaryNode, bool) {
	switch n := n.(type) {
	case ast.NodeTypeEquals:
		return n.BinaryNode, true
	case ast.NodeTypeNotEquals:
		return n.BinaryNode, true
	case ast.NodeTypeLessThan:
		return n.BinaryNode, true
	case ast.NodeTypeLessThanOrEqual:
		return n.BinaryNode, true
	case ast.NodeTypeGreaterThan:
		return n.BinaryNode, true
	case ast.NodeTypeGreaterThanOrEqual:
		return n.BinaryNode, true
	}
	return ast.BinaryNode{}, false
}
