package prove

import (
	"cmp"
	"context"
	"slices"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic"
)

// AnyAction names the one Result that stands for the plain actions if a bundle has no schema to declare them.
const AnyAction = "any action"

// Compare returns a Result for each tool and each plain action of either bundle, by kind and name, and then one for the
// approvers if there is a tool. solver may be nil: what has not changed needs none. An error means that ctx has ended, or
// that the solver or the engine could not be started.
//
// A verdict covers the enforced policies, the Cedar schema, entities.json, the time zone, the paths that `subtree` checks,
// and a contract's class, tier, defaults, resources, derive, scan and workspace. A tool that is new is Wider if any call
// of it is allowed, and one that is gone is Narrower. A tool is also Wider if a channel is no longer told of some call, or if a
// policy no longer asks for one where approvals can be reused.
//
// It covers only arguments that both input schemas accept, so the caller must say whether a schema is looser. Nor does it
// cover costs, taint, limits, profiles, sources, other settings or other keys of a contract.
func Compare(ctx context.Context, solver *Solver, before, after *bundle.Bundle) ([]Result, error) {
	c := &comparison{solver: solver, before: newVersion(before), after: newVersion(after)}
	var results []Result
	tools := slices.Concat(before.Catalog().ToolNames(), after.Catalog().ToolNames())
	slices.Sort(tools)
	for _, name := range slices.Compact(tools) {
		result, err := c.tool(ctx, name)
		if err != nil {
			return nil, err
		}
		result.Kind, result.Name = Tool, name
		results = append(results, result)
	}
	actions, err := c.actions(ctx)
	if err != nil {
		return nil, err
	}
	results = append(results, actions...)
	if len(tools) == 0 {
		return results, nil
	}
	approvers, err := c.approvers(ctx)
	if err != nil {
		return nil, err
	}
	approvers.Kind = Approvers
	return append(results, approvers), nil
}

type comparison struct {
	solver        *Solver // may be nil
	before, after version
}

// version is one of the two bundles.
type version struct {
	*bundle.Bundle
	encoded *symbolic.Bundle
}

func newVersion(b *bundle.Bundle) version {
	return version{b, symbolic.NewBundle(b.Policies, b.Contracts, b.Identity)}
}

func (c *comparison) tool(ctx context.Context, name string) (Result, error) {
	switch {
	case c.after.Contract(name) == nil:
		return Result{Verdict: Narrower}, nil
	case symbolic.ToolIsUnchanged(c.before.encoded, c.after.encoded, name):
		return Result{Verdict: Same}, nil
	}
	question := symbolic.CompareCalls(c.before.encoded, c.after.encoded, name)
	result, err := c.decide(ctx, question, func(t trial) answer { return t.call(ctx) })
	if err != nil || result.Verdict == Wider || result.Verdict == Undecided || c.before.Contract(name) == nil {
		return result, err
	}
	return c.checkDuties(ctx, name, result)
}

func (c *comparison) actions(ctx context.Context) (results []Result, err error) {
	if !c.before.Policies.HasSchema() || !c.after.Policies.HasSchema() {
		return []Result{c.undeclaredActions()}, nil
	}
	uids := slices.Concat(c.before.encoded.PlainActions(), c.after.encoded.PlainActions())
	slices.SortFunc(uids, func(a, b types.EntityUID) int { return cmp.Compare(a.String(), b.String()) })
	for _, uid := range slices.Compact(uids) {
		result, err := c.action(ctx, uid)
		if err != nil {
			return nil, err
		}
		result.Kind, result.Name = Action, uid.String()
		results = append(results, result)
	}
	return results, nil
}

func (c *comparison) undeclaredActions() Result {
	result := Result{Kind: Action, Name: AnyAction}
	switch {
	case c.before.Policies.HasSchema() == c.after.Policies.HasSchema() && symbolic.IsUnchanged(c.before.encoded, c.after.encoded):
		result.Verdict = Same
	case len(c.after.Policies.Policies()) == 0 || c.after.Policies.HasSchema() && len(c.after.encoded.PlainActions()) == 0:
		result.Verdict = Narrower
	default:
		result.Reason = "without a schema, nothing can be proved of plain Cedar"
	}
	return result
}

// severity puts the verdicts in the order in which one outweighs another.
var severity = [...]int{Same: 0, Narrower: 1, Undecided: 2, Wider: 3}

func (c *comparison) action(ctx context.Context, uid types.EntityUID) (Result, error) {
	worst := Result{Verdict: Same}
	if symbolic.ActionIsUnchanged(c.before.encoded, c.after.encoded, uid) {
		return worst, nil
	}
	for _, question := range symbolic.ComparePlain(c.before.encoded, c.after.encoded, uid) {
		result, err := c.decide(ctx, question, trial.plain)
		if err != nil || result.Verdict == Wider {
			return result, err
		}
		if severity[result.Verdict] > severity[worst.Verdict] {
			worst = result
		}
	}
	return worst, nil
}

// decide answers a question about calls or plain requests, which ask puts to one bundle.
func (c *comparison) decide(ctx context.Context, question *symbolic.Question, ask func(trial) answer) (Result, error) {
	return c.verdict(ctx, question, func(r symbolic.Request) *Example {
		before, after := c.trials(r)
		if !after.isPossible() {
			return nil
		}
		was, is := ask(before), ask(after)
		if !is.isWiderThan(was) {
			return nil
		}
		example := after.example(is)
		example.Before, example.BeforePolicies = was.words(), was.policyIDs()
		example.Scenario = after.scenario(is, was)
		return example
	})
}

// trials gives both bundles the same entities, as a store would.
func (c *comparison) trials(r symbolic.Request) (before, after trial) {
	stored := mergeEntities(r.Stored[0], r.Stored[1])
	before = trial{bundle: c.before.Bundle, request: r, stored: stored}
	after = trial{bundle: c.after.Bundle, request: r, stored: r.Stored[1]}
	return before, after
}

func (c *comparison) verdict(ctx context.Context, question *symbolic.Question, confirm confirmer) (Result, error) {
	isPlainlySafe := question.Goal == question.False && question.Unsupported == ""
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case isPlainlySafe && question.Converse == question.False:
		return Result{Verdict: Same}, nil
	case isPlainlySafe && c.solver == nil:
		return Result{Verdict: Narrower}, nil
	case c.solver == nil:
		return Result{Reason: "it has changed, and there is no solver", NeedsSolver: true}, nil
	}
	found, err := c.solver.inquire(ctx, question, confirm, nil)
	switch {
	case err != nil:
		return Result{}, err
	case found.example != nil:
		return Result{Verdict: Wider, Example: found.example}, nil
	case found.doubt != "":
		return Result{Reason: found.doubt}, nil
	case found.lacksConverse:
		return Result{Verdict: Same}, nil
	}
	return Result{Verdict: Narrower}, nil
}
