package policy

import (
	"strconv"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"
)

// cedar-go searches an entity's ancestors afresh for every `in`, and has no hook for doing that differently. So before it
// compiles a policy, each `in` is replaced by reading the attribute "answer" of an entity that stands for that test. When
// cedar-go looks the entity up, the World answers from what it remembers. The order of evaluation stays cedar-go's.

// membershipType is the type of the entities that stand for tests. It is not UTF-8, so no policy or entity can name it.
const membershipType types.EntityType = "\xffin"

var (
	answerYes = types.NewRecord(types.RecordMap{"answer": types.True})
	answerNo  = types.NewRecord(types.RecordMap{"answer": types.False})
)

// membership is one `entity in groups`, or `entity is onlyType in groups`.
type membership struct {
	entity   ast.IsNode
	onlyType types.EntityType // "" for a plain `in`
	groups   ast.IsNode
}

func (m *membership) hasFixedGroups() bool {
	_, isLiteral := m.groups.(ast.NodeValue)
	return isLiteral
}

// liftMemberships returns n without any `in`, and the tests that were taken out. A test inside another comes before it.
func liftMemberships(n ast.IsNode) (ast.IsNode, []*membership) {
	var lifted []*membership
	standIn := func(m *membership) ast.IsNode {
		m.groups = foldSet[types.EntityUID](m.groups)
		id := types.String(strconv.Itoa(len(lifted)))
		lifted = append(lifted, m)
		return ast.Value(types.NewEntityUID(membershipType, id)).Access("answer").AsIsNode()
	}
	n = rewrite(n, func(n ast.IsNode) ast.IsNode {
		switch n := n.(type) {
		case ast.NodeTypeIn:
			return standIn(&membership{entity: n.Left, groups: n.Right})
		case ast.NodeTypeIsIn:
			return standIn(&membership{entity: n.Left, onlyType: n.EntityType, groups: n.Entity})
		}
		return n
	})
	return n, lifted
}

// answerMembership is the lookup of an entity that stands for a test. If the test fails with an error, the entity is
// missing, which makes cedar-go fail the policy at the same point.
func (e *evaluation) answerMembership(id types.String) (types.Entity, bool) {
	all := e.memberships
	i, err := strconv.Atoi(string(id))
	if err != nil || i < 0 || i >= len(all) {
		return types.Entity{}, false
	}
	e.memberships = all[:i] // A test can only need earlier ones, so this cannot recurse without end.
	isMember, err := e.testMembership(all[i])
	e.memberships = all
	if err != nil {
		e.noteOperandError(err)
		return types.Entity{}, false
	}
	if isMember {
		return types.Entity{Attributes: answerYes}, true
	}
	return types.Entity{Attributes: answerNo}, true
}

// noteOperandError keeps a policy's first error. Later ones only say that the entity of an inner test is missing.
func (e *evaluation) noteOperandError(err error) {
	if e.operandErrors == nil {
		e.operandErrors = map[*Policy]error{}
	}
	if e.operandErrors[e.current] == nil {
		e.operandErrors[e.current] = err
	}
}

func (e *evaluation) testMembership(m *membership) (bool, error) {
	left, err := eval.Eval(m.entity, e.env)
	if err != nil {
		return false, err
	}
	uid, isEntity := left.(types.EntityUID)
	if !isEntity {
		return false, membershipTypeError(left, types.Set{})
	}
	if m.onlyType != "" && uid.Type != m.onlyType {
		return false, nil
	}
	right, err := eval.Eval(m.groups, e.env)
	if err != nil {
		return false, err
	}
	w := e.world
	failedBefore := w.failedReads
	var isMember bool
	switch groups := right.(type) {
	case types.EntityUID:
		if groups == uid {
			return true, nil
		}
		isMember = w.isIn(uid, groups)
	case types.Set:
		s := w.searchForSet(m, groups)
		if s == nil {
			return false, membershipTypeError(left, right)
		}
		if s.groups[uid] {
			return true, nil
		}
		isMember = w.isInAny(uid, s)
	default:
		return false, membershipTypeError(left, right)
	}
	e.lookUp(uid)
	if !isMember {
		e.checkAncestors(uid)
	}
	if w.failedReads != failedBefore && !e.mayBeMissing {
		e.distrust(uid, "has an ancestor that could not be read")
	}
	return isMember, nil
}

// membershipTypeError has cedar-go word the error for operands that `in` does not take.
func membershipTypeError(left, right types.Value) error {
	_, err := eval.Eval(ast.Value(left).In(ast.Value(right)).AsIsNode(), eval.Env{})
	return err
}

// checkAncestors follows a test that was false. An ancestor that is missing or outdated might have made it true.
func (e *evaluation) checkAncestors(uid types.EntityUID) {
	matters := func(problem entityProblem) bool {
		if problem.missing {
			return !e.mayBeMissing
		}
		return e.current.program().attributes[problem.attribute]
	}
	if !e.world.hasProblemAbove(uid, matters) {
		return
	}
	if e.needsNoDetail {
		e.distrust(uid, "has an ancestor that is missing or outdated")
		return
	}
	for ancestor := range e.world.lineage(uid) {
		e.lookUp(ancestor)
	}
}
