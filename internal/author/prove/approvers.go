package prove

import (
	"context"
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// maxToolsTried bounds the search for a call that a new approver could approve.
const maxToolsTried = 8

func (c *comparison) approvers(ctx context.Context) (Result, error) {
	if symbolic.ApproversAreUnchanged(c.before.encoded, c.after.encoded) {
		return Result{Verdict: Same}, nil
	}
	question := symbolic.CompareApprovers(c.before.encoded, c.after.encoded)
	if question == nil { // Every tool is new or gone, and has a verdict of its own.
		return Result{Verdict: Same}, nil
	}
	result, err := c.verdict(ctx, question, c.confirmApprover)
	if err != nil || result.Verdict != Wider {
		return result, err
	}
	// Only an example that has a call can be saved as a scenario.
	for _, tool := range c.toolsWithOperators() {
		question := symbolic.NewApproverOfCall(c.before.encoded, c.after.encoded, tool)
		confirm := func(r symbolic.Request) *Example { return c.confirmApproverOfCall(ctx, r) }
		found, err := c.solver.inquire(ctx, question, confirm, nil)
		if err != nil || found.example != nil {
			return Result{Verdict: Wider, Example: found.example}, err
		}
	}
	return result, nil
}

func (c *comparison) toolsWithOperators() (tools []string) {
	asksOperator := func(p *policy.Policy) bool { return p.Tier >= contract.T3 }
	for _, tool := range c.after.Contracts {
		mayAsk := tool.Tier >= contract.T3 || slices.ContainsFunc(c.after.Policies.Tool(tool.Name).Enforced(), asksOperator)
		if mayAsk && c.before.Contract(tool.Name) != nil && len(tools) < maxToolsTried {
			tools = append(tools, tool.Name)
		}
	}
	return tools
}

// standing is what a bundle lets one person do about one request for approval.
type standing struct {
	may, asOwner bool
	policies     []string
}

func (t trial) standing() standing {
	question := *t.request.Approval
	question.Class = t.bundle.Contract(question.Tool).Class
	operator := t.bundle.Policies.MayApprove(t.world(), question)
	var owner policy.Outcome
	if question.Tier == contract.T4 {
		question.AsOwner = true
		owner = t.bundle.Policies.MayApprove(t.world(), question)
	}
	isOwner := owner.Result == policy.Allowed
	may := policy.MayAnswer(operator.Result, isOwner)
	return standing{may: may, asOwner: may && isOwner, policies: slices.Concat(answerOf(operator).policyIDs(), answerOf(owner).policyIDs())}
}

func (s standing) words() string {
	words := "is refused"
	if s.asOwner {
		words = "counts as an owner's approval"
	} else if s.may {
		words = "counts as an operator's approval"
	}
	if len(s.policies) == 0 {
		return words + " (nothing permits it)"
	}
	return diag.Printable(words + " (" + strings.Join(s.policies, ", ") + ")")
}

func (c *comparison) confirmApprover(r symbolic.Request) *Example {
	before, after := c.trials(r)
	isKnown := c.before.Contract(r.Approval.Tool) != nil && c.after.Contract(r.Approval.Tool) != nil
	if !isKnown || r.Approval.Approver == r.Approval.Delegator || !after.isPossible() {
		return nil
	}
	was, is := before.standing(), after.standing()
	if isWider := is.may && !was.may || is.asOwner && !was.asOwner; !isWider {
		return nil
	}
	return &Example{
		Request:        after.requestInWords(),
		Given:          after.givenInWords(),
		Before:         was.words(),
		After:          is.words(),
		BeforePolicies: was.policies,
		Policies:       is.policies,
	}
}

func (c *comparison) confirmApproverOfCall(ctx context.Context, r symbolic.Request) *Example {
	before, after := c.trials(r)
	was, is := before.call(ctx), after.call(ctx)
	if !is.needs(contract.T3) || !slices.Equal(was.tiers(), is.tiers()) {
		return nil
	}
	asked := r.Approval
	asked.Tier, asked.Cost, asked.Resources = contract.T3, is.cost, nil
	if is.needs(contract.T4) {
		asked.Tier = contract.T4
	}
	for _, resource := range is.resources {
		asked.Resources = append(asked.Resources, resource.UID)
	}
	example := c.confirmApprover(r)
	if example == nil || before.standing().may {
		return nil
	}
	example.Scenario = after.scenario(is, is)
	return example
}
