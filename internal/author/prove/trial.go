package prove

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/cedar-policy/cedar-go/types"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/ident"
)

// trial puts a request that the solver proposed to the code with which the engine decides it, under a grant that covers
// everything and with no limit in the way. It needs no store.
type trial struct {
	bundle  *bundle.Bundle
	request symbolic.Request
	stored  []types.Entity
}

// Entity implements policy.Source.
func (t trial) Entity(uid types.EntityUID) (types.Entity, bool, error) {
	i := slices.IndexFunc(t.stored, func(e types.Entity) bool { return e.UID == uid })
	if i < 0 {
		return types.Entity{}, false, nil
	}
	return t.stored[i], true, nil
}

func (t trial) world() *policy.World { return t.bundle.Policies.World(t.request.Tenant, t) }

// mergeEntities adds to the entities of the later schema what only the earlier one declares, and so only that bundle reads.
func mergeEntities(earlier, later []types.Entity) []types.Entity {
	merged := slices.Clone(later)
	for _, old := range earlier {
		i := slices.IndexFunc(merged, func(e types.Entity) bool { return e.UID == old.UID })
		if i < 0 {
			merged = append(merged, old)
			continue
		}
		attributes := types.RecordMap{}
		maps.Insert(attributes, old.Attributes.All())
		maps.Insert(attributes, merged[i].Attributes.All())
		merged[i].Attributes = types.NewRecord(attributes)
	}
	return merged
}

// isPossible reports whether an engine would store the entities and issue the grants.
func (t trial) isPossible() bool {
	encoded := make([][]byte, len(t.stored))
	for i, entity := range t.stored {
		encoded[i] = policy.EncodeEntity(entity)
	}
	var problems diag.List
	t.bundle.Policies.ParseEntities("", slices.Concat([]byte("["), bytes.Join(encoded, []byte(",")), []byte("]")), &problems)
	if problems.Err() != nil || ident.CheckTenant(t.request.Tenant) != nil {
		return false
	}
	call := t.request.Call
	return call == nil || call.User != "" && !slices.Contains(call.Agents, "") && len(call.Agents) <= grant.MaxDepth
}

// estimates is what an example's caller expects to spend, of each unit that the contract asks about.
func estimates(c *contract.Contract) (costs amount.Costs) {
	for _, unit := range c.Estimate {
		costs = append(costs, amount.Cost{Unit: unit, Amount: amount.One})
	}
	return costs
}

func (t trial) input(arguments contract.Arguments) policy.Input {
	call := t.request.Call
	input := policy.Input{
		User:      grant.User(call.User),
		Depth:     len(call.Agents) - 1,
		Arguments: arguments,
		Site:      &remitv1.Site{Workspace: call.Workspace, Home: call.Home, Links: call.Links},
		Tainted:   call.Tainted,
		Now:       call.Now,
	}
	for _, agent := range call.Agents {
		input.Agents = append(input.Agents, grant.Agent(agent))
	}
	return input
}

func (t trial) call(ctx context.Context) answer {
	tool := t.bundle.Policies.Tool(t.request.Call.Tool)
	if tool == nil {
		return answer{cause: "there is no such tool"}
	}
	arguments, err := tool.Contract.Arguments(ctx, t.request.Call.Arguments)
	if err != nil {
		return answer{cause: err.Error(), isOutOfScope: true}
	}
	cost, err := tool.Contract.Cost(arguments, estimates(tool.Contract))
	if err != nil {
		return answer{cause: err.Error(), isOutOfScope: true}
	}
	call, err := new(policy.Call).Prepare(tool, t.world(), t.input(arguments))
	if err == nil {
		err = call.Resolve()
	}
	if err != nil {
		return answer{cause: err.Error()}
	}
	got := answerOf(call.Decide())
	if !got.allowed {
		return got
	}
	got.cost, got.resources = cost, call.Resources
	if tool.Contract.Tier != contract.T0 {
		got.rules = append(got.rules, rule{tier: tool.Contract.Tier, name: "its contract"})
	}
	for _, part := range call.UnknownParts() {
		if part.Tier == contract.T0 {
			return answer{cause: "its contract denies what is unknown of a line"}
		}
		got.rules = append(got.rules, rule{tier: part.Tier, name: "an unknown part"})
	}
	return got
}

// meets returns an error if the arguments are not valid or the condition cannot be evaluated.
func (t trial) meets(ctx context.Context, condition *policy.Condition) (bool, error) {
	tool := t.bundle.Policies.Tool(t.request.Call.Tool)
	arguments, err := tool.Contract.Arguments(ctx, t.request.Call.Arguments)
	if err != nil {
		return false, err
	}
	input := t.input(arguments)
	input.Conditions = []*policy.Condition{condition}
	call, err := new(policy.Call).Prepare(tool, t.world(), input)
	if err == nil {
		err = call.Resolve()
	}
	if err != nil {
		return false, err
	}
	return call.Meets(condition)
}

func (t trial) plain() answer {
	question, err := t.bundle.Policies.Read(*t.request.Plain)
	if err != nil {
		return answer{cause: err.Error()}
	}
	outcome, _ := t.world().Answer(question)
	return answerOf(outcome)
}
