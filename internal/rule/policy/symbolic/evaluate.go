package symbolic

import (
	"math"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/remit-pdp/remit/internal/rule/policy"
)

// request is what Cedar is asked.
type request struct {
	principal, action, resource entity
	context                     record
	running                     *command // nil unless the resource is a command of a shell line
	mayBeMissing                bool     // a missing entity is no problem, as in stock Cedar
}

// evaluation is one policy's run on a request, in the order in which cedar-go evaluates.
type evaluation struct {
	*side
	request
	policy *policy.Policy

	reached term // the run has taken the branches that lead to the expression at hand
	failed  term // it has met an error
	doubted term // before any error, it has looked up an entity on which it cannot rely
}

func (e *evaluation) failIf(condition term) { e.failed = e.Or(e.failed, e.And(e.reached, condition)) }

func (e *evaluation) doubtIf(condition term) {
	e.doubted = e.Or(e.doubted, e.And(e.reached, e.Not(e.failed), condition))
}

func (e *evaluation) lookUp(what entity) { e.doubtIf(e.isDoubtful(what, e.policy, e.mayBeMissing)) }

// under runs a step that is taken only on a condition. It returns nil if that is never so.
func (e *evaluation) under(condition term, step func() value) value {
	outer := e.reached
	defer func() { e.reached = outer }()
	e.reached = e.And(outer, condition)
	if e.reached == e.False {
		return nil
	}
	return step()
}

func (e *evaluation) valueUnder(condition term, n ast.IsNode) value {
	return e.under(condition, func() value { return e.value(n) })
}

// as checks a value's type. Validation has ruled out any other in a branch that can be taken.
func as[T value](e *evaluation, v value) (T, bool) {
	typed, ok := v.(T)
	if !ok && v != nil {
		e.cannotExpress("an operand of an unexpected type in policy " + e.policy.ID)
	}
	return typed, ok
}

func (e *evaluation) termOf(v value, want kind) (term, bool) {
	s, ok := as[scalar](e, v)
	if ok && s.kind != want {
		e.cannotExpress("an operand of an unexpected type in policy " + e.policy.ID)
	}
	return s.term, ok && s.kind == want
}

// truth is false for what always fails.
func (e *evaluation) truth(v value) term {
	if t, ok := e.termOf(v, boolKind); ok {
		return t
	}
	return e.False
}

func boolean(t term) value { return scalar{boolKind, t} }

func (e *evaluation) value(n ast.IsNode) value {
	switch n := n.(type) {
	case ast.NodeValue:
		return e.constant(n.Value)
	case ast.NodeTypeVariable:
		return e.variable(n.Name)
	case ast.NodeTypeAnd:
		left := e.truth(e.value(n.Left))
		return boolean(e.And(left, e.truth(e.valueUnder(left, n.Right))))
	case ast.NodeTypeOr:
		left := e.truth(e.value(n.Left))
		return boolean(e.Or(left, e.truth(e.valueUnder(e.Not(left), n.Right))))
	case ast.NodeTypeNot:
		return boolean(e.Not(e.truth(e.value(n.Arg))))
	case ast.NodeTypeIfThenElse:
		condition := e.truth(e.value(n.If))
		return e.choose(condition, e.valueUnder(condition, n.Then), e.valueUnder(e.Not(condition), n.Else))
	case ast.NodeTypeEquals:
		return boolean(e.equals(n.BinaryNode))
	case ast.NodeTypeNotEquals:
		return boolean(e.Not(e.equals(n.BinaryNode)))
	case ast.NodeTypeAccess:
		return e.need(e.member(n.StrOpNode))
	case ast.NodeTypeHas:
		present, _ := e.member(n.StrOpNode)
		return boolean(present)
	case ast.NodeTypeGetTag:
		return e.need(e.readTag(n.BinaryNode))
	case ast.NodeTypeHasTag:
		present, _ := e.readTag(n.BinaryNode)
		return boolean(present)
	case ast.NodeTypeLike:
		if text, ok := e.termOf(e.value(n.Arg), stringKind); ok {
			return boolean(e.like(text, policy.PatternLiterals(n.Value)))
		}
		return nil
	case ast.NodeTypeIs:
		left, ok := as[entity](e, e.value(n.Left))
		return boolean(e.Truth(ok && left.kind == n.EntityType))
	case ast.NodeTypeIsIn:
		if left, ok := as[entity](e, e.value(n.Left)); ok && left.kind == n.EntityType {
			return e.in(left, e.value(n.Entity))
		}
		return boolean(e.False)
	case ast.NodeTypeIn:
		if left, ok := as[entity](e, e.value(n.Left)); ok {
			return e.in(left, e.value(n.Right))
		}
		return nil
	case ast.NodeTypeRecord:
		return e.recordLiteral(n)
	case ast.NodeTypeExtensionCall:
		return e.extensionCall(n)
	}
	return e.operation(n)
}

// operation is value for the operators on numbers and on sets.
func (e *evaluation) operation(n ast.IsNode) value {
	switch n := n.(type) {
	case ast.NodeTypeLessThan:
		return e.compare(n.BinaryNode, e.Less)
	case ast.NodeTypeLessThanOrEqual:
		return e.compare(n.BinaryNode, e.AtMost)
	case ast.NodeTypeGreaterThan:
		return e.compare(n.BinaryNode, func(a, b term) term { return e.Less(b, a) })
	case ast.NodeTypeGreaterThanOrEqual:
		return e.compare(n.BinaryNode, func(a, b term) term { return e.AtMost(b, a) })
	case ast.NodeTypeAdd:
		return e.calculate(n.BinaryNode, e.Add)
	case ast.NodeTypeSub:
		return e.calculate(n.BinaryNode, e.Subtract)
	case ast.NodeTypeMult:
		return e.calculate(n.BinaryNode, e.Multiply)
	case ast.NodeTypeNegate:
		return e.calculate(ast.BinaryNode{Left: ast.NodeValue{Value: types.Long(0)}, Right: n.Arg}, e.Subtract)
	case ast.NodeTypeSet:
		return e.setLiteral(n)
	case ast.NodeTypeIsEmpty:
		if all, ok := as[set](e, e.value(n.Arg)); ok {
			return boolean(e.isEmpty(all))
		}
		return nil
	case ast.NodeTypeContains:
		all, ok := as[set](e, e.value(n.Left))
		if wanted := e.value(n.Right); ok && wanted != nil {
			return boolean(e.contains(all, wanted))
		}
		return nil
	case ast.NodeTypeContainsAll:
		return e.compareSets(n.BinaryNode, e.containsAll)
	case ast.NodeTypeContainsAny:
		return e.compareSets(n.BinaryNode, e.containsAny)
	}
	e.cannotExpress("an operator in policy " + e.policy.ID)
	return nil
}

func (e *evaluation) variable(name types.String) value {
	switch name {
	case "principal":
		return e.principal
	case "action":
		return e.action
	case "resource":
		return e.resource
	}
	return e.context
}

func (e *evaluation) equals(n ast.BinaryNode) term {
	left := e.value(n.Left)
	return e.equal(left, e.value(n.Right))
}

// need fails where an attribute or a tag is absent.
func (e *evaluation) need(present term, v value) value {
	e.failIf(e.Not(present))
	return v
}

func (e *evaluation) member(n ast.StrOpNode) (present term, v value) {
	owner := e.value(n.Arg)
	if fields, isRecord := owner.(record); isRecord {
		return e.get(fields, string(n.Value))
	}
	what, ok := as[entity](e, owner)
	if !ok {
		return e.False, nil
	}
	e.lookUp(what)
	return e.attribute(what, string(n.Value), e.running)
}

func (e *evaluation) readTag(n ast.BinaryNode) (present term, v value) {
	what, isEntity := as[entity](e, e.value(n.Left))
	key, isText := e.termOf(e.value(n.Right), stringKind)
	if !isEntity || !isText {
		return e.False, nil
	}
	e.lookUp(what)
	return e.tag(what, key)
}

// in looks nothing up if the entity is itself one of the groups. If it is in none, its ancestors count as looked up too.
func (e *evaluation) in(what entity, right value) value {
	groups, isSet := right.(set)
	if right == nil {
		return nil
	} else if !isSet {
		groups = set{members: []member{{e.True, right}}}
	}
	s := e.side
	key := "not above " + e.keyOf(what)
	if t := s.types[what.kind]; t != nil {
		key += t.hierarchy
	} else {
		key += s.worldDigest + s.toolsDigest
	}
	isBelow := s.Not(s.forAll(groups, key, func(v value) term {
		if group, ok := as[entity](e, v); ok {
			return s.Not(s.isBelow(what, group))
		}
		return s.True
	}))
	isOne := s.contains(groups, what)
	e.under(s.Not(isOne), func() value {
		e.lookUp(what)
		e.doubtIf(s.And(s.Not(isBelow), s.hasGapAbove(what, e.policy, e.mayBeMissing)))
		return nil
	})
	return boolean(s.Or(isOne, isBelow))
}

func (e *evaluation) compare(n ast.BinaryNode, test func(a, b term) term) value {
	left, hasLeft := as[scalar](e, e.value(n.Left))
	right := e.value(n.Right)
	if !hasLeft {
		return nil
	}
	if left.kind != datetimeKind && left.kind != durationKind {
		_, hasLeft = e.termOf(left, longKind)
	}
	if other, ok := e.termOf(right, left.kind); ok && hasLeft {
		return boolean(test(left.term, other))
	}
	return nil
}

func (e *evaluation) calculate(n ast.BinaryNode, operator func(a, b term) term) value {
	left, hasLeft := e.termOf(e.value(n.Left), longKind)
	right, hasRight := e.termOf(e.value(n.Right), longKind)
	if !hasLeft || !hasRight {
		return nil
	}
	return e.checked(longKind, operator(left, right))
}

// checked fails on overflow.
func (e *evaluation) checked(of kind, number term) value {
	e.failIf(e.Not(e.Between(math.MinInt64, number, math.MaxInt64)))
	return scalar{of, number}
}

func (e *evaluation) compareSets(n ast.BinaryNode, test func(a, b set) term) value {
	left, hasLeft := as[set](e, e.value(n.Left))
	right, hasRight := as[set](e, e.value(n.Right))
	if !hasLeft || !hasRight {
		return nil
	}
	return boolean(test(left, right))
}

func (e *evaluation) setLiteral(n ast.NodeTypeSet) value {
	var listed set
	for _, element := range n.Elements {
		v := e.value(element)
		if v == nil {
			return nil
		}
		listed.members = append(listed.members, member{e.True, v})
	}
	return listed
}

// recordLiteral has to allow for any order, since cedar-go takes the attributes as a map gives them. The order matters only
// where one attribute fails and another would have raised a doubt. An unknown of this bundle's own then decides.
func (e *evaluation) recordLiteral(n ast.NodeTypeRecord) value {
	fields := map[string]value{}
	failedBefore := e.failed
	var failures, doubts []term
	for _, element := range n.Elements {
		own := *e
		own.failed, own.doubted = e.False, e.False
		fields[string(element.Key)] = own.value(element.Value)
		failures = append(failures, own.failed)
		doubts = append(doubts, own.doubted)
	}
	var quietFailures []term
	for i := range failures {
		quietFailures = append(quietFailures, e.And(failures[i], e.Not(doubts[i])))
	}
	isSpared := e.Or(quietFailures...)
	if isSpared != e.False && len(n.Elements) > 1 {
		isSpared = e.And(isSpared, e.chance())
	}
	e.doubted = e.Or(e.doubted, e.And(e.Not(failedBefore), e.Or(doubts...), e.Not(isSpared)))
	e.failed = e.Or(append(failures, failedBefore)...)
	for _, v := range fields {
		if v == nil {
			return nil
		}
	}
	return e.recordOf(fields)
}
