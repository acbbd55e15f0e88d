package prove

import (
	"context"
	"fmt"
	"slices"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// duty is a reason why it matters which policy matches a call, even if the decision stays as it was.
type duty struct {
	symbolic.Duty
	loss string // what follows if it lapses, as a clause in lower case
}

// checkDuties is for a tool of both bundles whose decisions are no wider. It returns that result unless a duty may lapse.
func (c *comparison) checkDuties(ctx context.Context, tool string, decisions Result) (Result, error) {
	old, current := c.before.Policies.Tool(tool).Enforced(), c.after.Policies.Tool(tool).Enforced()
	duties := dutiesToNotify(old, current)
	for _, tier := range []contract.Tier{contract.T2, contract.T3} {
		if c.after.Settings.ReuseTime[tier] > 0 && !c.after.Contract(tool).Taints {
			duties = append(duties, dutiesToAskAgain(withTier(old, tier), withTier(current, tier))...)
		}
	}
	if len(duties) == 0 {
		return decisions, nil
	}
	var asked []symbolic.Duty
	for _, d := range duties {
		asked = append(asked, d.Duty)
	}
	var loss string
	confirm := func(r symbolic.Request) (example *Example) {
		example, loss = c.confirmLapse(ctx, r, duties)
		return example
	}
	result, err := c.verdict(ctx, symbolic.Lapse(c.before.encoded, c.after.encoded, tool, asked), confirm)
	switch result.Verdict {
	case Wider:
		result.Reason = diag.Printable(loss)
	case Undecided:
		result.Reason = "a policy that notifies, or that asks again after an approval, may match fewer calls: " + result.Reason
	default:
		return decisions, err
	}
	return result, err
}

func dutiesToNotify(old, current []*policy.Policy) (duties []duty) {
	for _, p := range old {
		if p.Notify == "" {
			continue
		}
		isOther := func(q *policy.Policy) bool { return q.Notify != p.Notify || refuses(q) != refuses(p) }
		heirs := slices.DeleteFunc(slices.Clone(current), isOther)
		loss := fmt.Sprintf("%s is no longer told of a call that %s matched", p.Notify, p.ID)
		duties = append(duties, duty{symbolic.Duty{Policy: p, Heirs: heirs}, loss})
	}
	return duties
}

func refuses(p *policy.Policy) bool { return p.Forbid && p.Tier == contract.T0 }

func withTier(policies []*policy.Policy, tier contract.Tier) []*policy.Policy {
	return slices.DeleteFunc(slices.Clone(policies), func(p *policy.Policy) bool { return p.Tier != tier })
}

// dutiesToAskAgain takes the policies of a tier at which an approval can cover later calls. It covers none that is matched by
// a policy which its request did not show, so one policy does not stand in for another.
func dutiesToAskAgain(old, current []*policy.Policy) (duties []duty) {
	edited, written := withoutTwins(old, current), withoutTwins(current, old)
	for _, p := range old {
		isHeir := p.SameRule
		if slices.Contains(edited, p) {
			// If only one policy was edited, it may have been renamed or split too.
			isHeir = func(q *policy.Policy) bool { return q.ID == p.ID || len(edited) == 1 && slices.Contains(written, q) }
		}
		heirs := slices.DeleteFunc(slices.Clone(current), func(q *policy.Policy) bool { return !isHeir(q) })
		loss := fmt.Sprintf("%s no longer asks for a call, so an earlier approval for another reason can cover it", p.ID)
		duties = append(duties, duty{symbolic.Duty{Policy: p, Heirs: heirs}, loss})
	}
	return duties
}

func withoutTwins(policies, others []*policy.Policy) []*policy.Policy {
	return slices.DeleteFunc(slices.Clone(policies), func(p *policy.Policy) bool { return slices.ContainsFunc(others, p.SameRule) })
}

// confirmLapse returns nil unless the engine shows that one of the duties lapses.
func (c *comparison) confirmLapse(ctx context.Context, r symbolic.Request, duties []duty) (_ *Example, loss string) {
	before, after := c.trials(r)
	if !after.isPossible() {
		return nil, ""
	}
	was, is := before.call(ctx), after.call(ctx)
	decidesNow := func(p *policy.Policy) bool { return slices.Contains(is.policies, p) }
	for _, d := range duties {
		applies := was.allowed && is.allowed || refuses(d.Policy) && !is.isOutOfScope
		if !applies || !slices.Contains(was.policies, d.Policy) || slices.ContainsFunc(d.Heirs, decidesNow) {
			continue
		}
		example := after.example(is)
		example.Before, example.BeforePolicies = was.words(), was.policyIDs()
		// A scenario can tell the two answers apart only by the policies that a decision names.
		if slices.Contains(was.namedPolicies(), d.Policy) && !slices.Contains(is.policyIDs(), d.Policy.ID) {
			was.expectsPolicies = true
			example.Scenario = after.scenario(is, was)
		}
		return example, d.loss
	}
	return nil, ""
}
