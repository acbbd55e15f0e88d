package policy

import (
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"

	"github.com/remit-pdp/remit/internal/rule/contract"
)

// IsPermitted reports whether some enforced permit can apply to the tool.
func (t *Tool) IsPermitted() bool { return t.action.permitted }

// HasApprover reports whether some permit could let anyone answer a request of this tier for the tool, as an operator or
// as an owner. It knows only the tool, its class and the tier, so it errs towards true.
func (t *Tool) HasApprover(tier contract.Tier, asOwner bool) bool {
	a := t.set.actions[Approve]
	if asOwner {
		a = t.set.actions[ApproveAsOwner]
	}
	known := types.RecordMap{"tier": types.String(tier.String()), "class": types.String(t.Contract.Class.String())}
	env := eval.Env{Entities: types.EntityMap{}, Action: a.uid, Resource: t.uid, Context: types.NewRecord(known)}
	return slices.ContainsFunc(a.enforced.policies, func(p *Policy) bool {
		return !p.Forbid && truthIn(env, p.program().test)&canBeTrue != 0
	})
}

// truthIn decides the comparisons that env has all the parts of, and leaves every other test open.
func truthIn(env eval.Env, n ast.IsNode) truth {
	switch n := n.(type) {
	case ast.NodeTypeAnd:
		left, right := truthIn(env, n.Left), truthIn(env, n.Right)
		return left&right&canBeTrue | (left|right)&canBeFalse
	case ast.NodeTypeOr:
		left, right := truthIn(env, n.Left), truthIn(env, n.Right)
		return (left|right)&canBeTrue | left&right&canBeFalse
	case ast.NodeTypeNot:
		return truthIn(env, n.Arg).negated()
	case ast.NodeValue, ast.NodeTypeEquals, ast.NodeTypeNotEquals, ast.NodeTypeContains:
		if usesVariable(n, "principal") {
			return either
		}
		value, err := eval.Eval(n, env)
		if err == nil {
			return truthOf(value.Equal(types.True))
		}
	}
	return either
}
