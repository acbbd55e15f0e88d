package policy

import (
	"errors"
	"slices"
	"time"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/types"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/shell"
	"github.com/remit-pdp/remit/internal/value/canon"
)

// Input is what is known of a call before any entity is read.
type Input struct {
	User       types.EntityUID
	Agents     []types.EntityUID // the root's subject first, the caller last
	Depth      int
	Arguments  contract.Arguments
	Conditions []*Condition      // may hold nils
	Bounds     []types.EntityUID // the resources of the grants; only a shell line needs them
	Site       *remitv1.Site     // may be nil
	Tainted    bool
	Now        time.Time
}

// Resource is one thing that a call touches.
type Resource struct {
	UID     types.EntityUID
	Role    string
	Command *shell.Command // nil unless it is a command of a shell line
}

// Call is one call on its way through Resolve, Within, Holds and Decide. Until Resolve has
// succeeded, the others deny.
type Call struct {
	Resources []Resource
	Derived   canon.Value // an object, or zero; an entity is {"type", "id"}
	// NeedApproval is set by Decide: the resources, and the named paths below them, for which a policy asks for approval.
	NeedApproval []Resource

	tool       *Tool
	world      *World
	input      Input
	targets    []contract.Target
	checked    []Resource // Resources, then the named paths below them
	derived    types.Record
	enforced   callContext
	conditions map[*Condition]*callContext
	first      [1]Resource // the storage of Resources in most calls
}

// Prepare starts a call in c, which it overwrites and returns. It finds the call's targets and converts the arguments that
// are read. An error means that the arguments are invalid, and is safe to show the agent.
func (c *Call) Prepare(t *Tool, w *World, in Input) (*Call, error) {
	*c = Call{tool: t, world: w, input: in}
	if len(in.Agents) == 0 {
		return nil, errors.New("the call has no agent")
	}
	setting := contract.Setting{Site: in.Site}
	if t.TakesShell() {
		setting.HasSubcommands = hasSubcommands(t, in)
	}
	targets, err := t.Contract.Targets(in.Arguments, setting)
	if err != nil {
		return nil, err
	}
	if err := checkDepths(targets); err != nil {
		return nil, err
	}
	c.targets = targets
	if err := c.prepare(&c.enforced, t.enforcedView()); err != nil {
		return nil, err
	}
	for _, condition := range in.Conditions {
		if err := c.prepareCondition(condition); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Call) prepareCondition(condition *Condition) error {
	if condition == nil || c.conditions[condition] != nil {
		return nil
	}
	if c.conditions == nil {
		c.conditions = map[*Condition]*callContext{}
	}
	c.conditions[condition] = &callContext{}
	return c.prepare(c.conditions[condition], condition.bind(c.tool).view)
}

// JudgedArguments returns the names and values of the arguments that the enforced policies read, other than numbers.
func (c *Call) JudgedArguments() []string {
	return appendRead(nil, c.enforced.view.input, c.input.Arguments.Value)
}

func appendRead(found []string, read *reads, value canon.Value) []string {
	switch {
	case read == nil || value.Kind == canon.Number:
		return found
	case read.whole:
		return append(found, value.JSON())
	}
	for _, field := range read.fields {
		if member, ok := value.Get(field.name); ok {
			found = appendRead(append(found, field.name), field, member)
		}
	}
	return found
}

// Within reports whether every resource is in one of the bounds, and if not, which is outside.
// The world's own Tenant covers everything, and a tool that has no resources needs no bound.
func (c *Call) Within(bounds []types.EntityUID) (outside types.EntityUID, ok bool) {
	if c.Resources == nil {
		return outside, false
	}
	if len(c.tool.Contract.Resources) == 0 || slices.Contains(bounds, c.world.tenant) {
		return outside, true
	}
	var inBounds *search
	if len(bounds) > maxSeparateBounds {
		inBounds = searchFor(bounds...)
	}
	for _, resource := range c.Resources {
		if !c.world.within(resource.UID, bounds, inBounds) {
			return resource.UID, false
		}
	}
	return outside, true
}

// Bounded returns a test of whether an entity is in one of a grant's resources, as Call.Within has it.
func (w *World) Bounded(bounds []types.EntityUID) func(types.EntityUID) bool {
	if slices.Contains(bounds, w.tenant) {
		return func(types.EntityUID) bool { return true }
	}
	inBounds := searchFor(bounds...)
	return func(uid types.EntityUID) bool { return w.isInAny(uid, inBounds) }
}

// maxSeparateBounds is how many bounds are tried one by one, which needs no memory in a small hierarchy.
const maxSeparateBounds = 4

// within reports whether an entity is in one of the bounds. inBounds, if it is not nil, searches for all of them at once.
func (w *World) within(uid types.EntityUID, bounds []types.EntityUID, inBounds *search) bool {
	if inBounds != nil {
		return w.isInAny(uid, inBounds)
	}
	if slices.Contains(bounds, uid) || slices.ContainsFunc(bounds, w.parents(uid).Contains) {
		return true // No other entity had to be read.
	}
	return slices.ContainsFunc(bounds, func(bound types.EntityUID) bool { return w.isIn(uid, bound) })
}

// Decide asks Cedar about every resource, with each agent as the principal in turn. The first
// denial is the outcome.
func (c *Call) Decide() Outcome {
	outcome := c.enforce()
	outcome.Shadow = c.observe()
	return outcome
}

func (c *Call) enforce() Outcome {
	var all Outcome
	c.NeedApproval = nil
	for i, resource := range c.checked {
		needsApproval := false
		for _, agent := range c.input.Agents {
			one := c.judgeEnforced(agent, resource)
			if one.Result != Allowed {
				if i >= len(c.Resources) && one.Detail == "" {
					one.Detail = "the call covers a whole subtree, and is not allowed for " + resource.UID.String() + " in it"
				}
				one.Command = resource.Command
				return one
			}
			all.Result = Allowed
			all.Policies = union(all.Policies, one.Policies)
			needsApproval = needsApproval || one.needsApproval()
			all.Tiered = union(all.Tiered, one.Tiered)
		}
		if needsApproval {
			c.NeedApproval = append(c.NeedApproval, resource)
		}
	}
	return all
}

func (c *Call) judgeEnforced(agent types.EntityUID, resource Resource) Outcome {
	if c.enforced.view.direct {
		c.world.turnTo(resource)
		if outcome, sure := c.judgeDirectly(agent, resource); sure && c.world.err == nil {
			return outcome
		}
	}
	return c.judge(c.tool.action.enforced.policies, &c.enforced, agent, resource)
}

// observe runs the shadow policies on a context of their own, so that an argument which only they
// read cannot make the call invalid.
func (c *Call) observe() []*Policy {
	policies := c.tool.action.shadow.policies
	if len(policies) == 0 {
		return nil
	}
	var context callContext
	if c.prepare(&context, c.tool.shadowView) != nil {
		return nil
	}
	var matched []*Policy
	for _, resource := range c.checked {
		c.world.turnTo(resource)
		for _, agent := range c.input.Agents {
			matched = union(matched, c.world.observe(rules{tool: c.tool}, policies, c.request(&context, agent, resource)))
		}
	}
	return matched
}

func (c *Call) judge(policies []*Policy, context *callContext, agent types.EntityUID, resource Resource) Outcome {
	c.world.turnTo(resource)
	return c.world.judge(rules{tool: c.tool}, policies, c.request(context, agent, resource))
}

func (c *Call) request(context *callContext, agent types.EntityUID, resource Resource) cedar.Request {
	return cedar.Request{Principal: agent, Action: c.tool.action.uid, Resource: resource.UID, Context: c.record(context, resource.Role)}
}
