package decide

import (
	"errors"
	"fmt"
	"time"

	"github.com/cedar-policy/cedar-go/types"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/secret"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/pdp/internal/convert"
)

func (a *Authority) checkArguments() *Refusal {
	if a.argumentsProblem != nil {
		return invalidArguments(a.argumentsProblem)
	}
	if err := a.findCost(); err != nil {
		return invalidArguments(err)
	}
	input, refusal := a.policyInput()
	if refusal != nil {
		return refusal
	}
	if _, err := a.snapshot.call.Prepare(a.tool, &a.snapshot.world, input); err != nil {
		return invalidArguments(err)
	}
	a.snapshot.hasCall = true
	return nil
}

func (a *Authority) findCost() (err error) {
	if a.asked != nil {
		return nil // The call was made already, so it needs no cost and no idempotency key.
	}
	a.cost, err = a.tool.Contract.Cost(a.arguments, a.ExtraCosts)
	if a.tool.Contract.RequireKey && a.IdempotencyKey == "" {
		return errors.New("this tool needs an idempotency key")
	}
	return err
}

func invalidArguments(problem error) *Refusal {
	return Deny(remitv1.Reason_REASON_INVALID_ARGUMENTS, "The call is not valid: "+problem.Error(), problem.Error())
}

// policyInput is refused if a grant's condition does not compile under the bundle.
func (a *Authority) policyInput() (policy.Input, *Refusal) {
	input := policy.Input{
		User:      grant.User(a.user()),
		Agents:    make([]types.EntityUID, len(a.chain)),
		Depth:     a.chain.Hops(),
		Arguments: a.arguments,
		Site:      a.Site,
		Tainted:   a.tainted(),
		Now:       time.UnixMicro(a.now).UTC(),
	}
	for i, g := range a.chain {
		input.Agents[i] = grant.Agent(g.Subject)
		if a.tool != nil && a.tool.TakesShell() { // A list of tools has no one tool.
			input.Bounds = append(input.Bounds, g.Bounds...)
		}
		if g.Condition == "" {
			continue
		}
		condition, err := a.bundle.Policies.Condition(g.Condition)
		if err != nil {
			return input, conditionFailed(g, err)
		}
		if input.Conditions == nil {
			input.Conditions = make([]*policy.Condition, len(a.chain))
		}
		input.Conditions[i] = condition
	}
	a.conditions = input.Conditions
	input.Conditions = append(input.Conditions, a.limitConditions()...)
	return input, nil
}

func conditionFailed(g *grant.Grant, err error) *Refusal {
	detail := fmt.Sprintf("the condition of %s does not hold: %s", g.Id, g.Condition)
	if err != nil {
		detail = fmt.Sprintf("the condition of %s could not be evaluated: %v", g.Id, err)
	}
	return Deny(remitv1.Reason_REASON_CONDITION_FAILED, "The call does not meet the grant's condition.", detail).by(g)
}

// checkResources tells the agent the same of a resource that is missing, another tenant's, or outside the grant.
func (a *Authority) checkResources() *Refusal {
	const message = "The grant does not cover a resource of this call, or it does not exist."
	call := &a.snapshot.call
	err := call.Resolve()
	if errors.Is(err, policy.ErrTooManyResources) {
		return invalidArguments(err)
	}
	if err != nil {
		return Deny(remitv1.Reason_REASON_RESOURCE_NOT_GRANTED, message, err.Error())
	}
	a.resources = convert.Each(call.Resources, resourceRecord)
	if call.Derived.Kind == canon.Object {
		a.derived = call.Derived.JSON()
	}
	for _, g := range a.chain {
		if outside, ok := call.Within(g.Bounds); !ok {
			detail := fmt.Sprintf("%s is in none of the resources of %s", outside, g.Id)
			a.blamePart(outside)
			return Deny(remitv1.Reason_REASON_RESOURCE_NOT_GRANTED, message, detail).by(g)
		}
	}
	a.callDigest = a.digestOfCall(a.arguments.JSON, a.IdempotencyKey)
	if a.ticket != nil && !a.ticket.Matches(secret.Whole, a.callDigest) {
		const changed = "What the call refers to has changed; authorize it again."
		return Deny(remitv1.Reason_REASON_CALL_CHANGED, changed, "its resources or derived values changed after Authorize")
	}
	return nil
}

func (a *Authority) checkConditions() *Refusal {
	for i, condition := range a.conditions {
		if condition == nil {
			continue
		}
		g := a.chain[i]
		holds, err := a.snapshot.call.Holds(condition, grant.Agent(g.Subject))
		if !holds || err != nil {
			return conditionFailed(g, err)
		}
	}
	return nil
}

func (a *Authority) checkPolicies() *Refusal {
	a.outcome = a.Options.Observe(a.snapshot.call.Decide())
	a.judged = true
	refusal := PolicyRefusal(a.outcome)
	if refusal == nil {
		return a.checkUnknownParts()
	}
	refusal.Detail = "for " + a.outcome.Agent.String() + " on " + a.outcome.Resource.String()
	nameCommand(refusal, a.outcome)
	if a.outcome.Detail != "" {
		refusal.Detail += ": " + a.outcome.Detail
	}
	return refusal
}
