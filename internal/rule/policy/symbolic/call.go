package symbolic

import (
	"fmt"
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
)

// call is one bundle's view of a tool call.
//
// A real call can have any number of resources and agents. If it is wider, some one resource with some one agent is why. So
// it is enough to have that pair, and beside it one resource for each other entry of the contract: leaving out the rest can
// only make a call look more allowed than it is.
type call struct {
	*side
	contract *contract.Contract
	action   policy.Action
	context  resolved.RecordType

	agent, caller, user entity
	input               *argument
	targets             []*target
	touched             []touched
	derived             map[string]value
	valid               []term // all hold unless the call is refused before the policies are asked
	unknownParts        []unknownPart
	schema              string // see schemaDigest
}

// touched is a resource for which the policies are asked, if it is present.
type touched struct {
	present  term
	resource entity
	role     term
	running  *command
	isOwn    bool // it is not a named path below a subtree
}

// CompareCalls asks about a tool that at least one of the bundles has.
func CompareCalls(before, after *Bundle, tool string) *Question {
	q := newQuestion(before, after)
	calls := q.newCalls(tool)
	q.compare(q.decide(calls[0]), q.decide(calls[1]))
	return q.finish()
}

// Never asks for an allowed call that meets a condition and, unless without is T0, does not need that tier. A condition
// that cannot be evaluated counts as met, as in a forbid.
func Never(b *Bundle, tool string, when *policy.Condition, without contract.Tier) *Question {
	q := newQuestion(b)
	q.reads = append(q.reads, when.Reads())
	c := q.newCalls(tool)[0]
	decided := q.decide(c)
	var holds, mayHold []term
	for _, one := range c.touched {
		if one.isOwn {
			matches, failed, doubted := c.run(when.AsPolicy(), c.request(one, c.agent))
			holds = append(holds, q.And(one.present, matches, q.Not(doubted)))
			mayHold = append(mayHold, q.And(one.present, q.Or(matches, failed, doubted)))
		}
	}
	isInexact := q.False
	if when.Reads().Field("input").Any() {
		isInexact = c.input.isRefused(when.Reads().Field("input"))
	}
	q.Goal = q.And(decided.allowed, q.Or(mayHold...), q.Not(q.needs(decided, without)))
	q.Converse = q.And(q.And(c.valid...), q.Not(isInexact), q.Or(holds...))
	q.prefer(q.Or(holds...))
	return q.finish()
}

// newCalls returns a call for each side, which is nil if its bundle has no such tool.
func (q *Question) newCalls(tool string) []*call {
	calls := make([]*call, len(q.sides))
	for i, s := range q.sides {
		if t := s.set.Tool(tool); t != nil {
			action, _ := s.set.Action(policy.ActionUID(tool))
			calls[i] = &call{side: s, contract: t.Contract, action: action, context: action.AppliesTo.Context}
			q.reads = append(q.reads, action.Reads)
		}
	}
	for _, c := range calls {
		if c != nil {
			c.prepare()
		}
	}
	q.describe = func(x *example) []Request { return x.calls(calls) }
	return calls
}

func (q *Question) party(name string, kind types.EntityType, sample string) entity {
	return entity{kind, q.text(name, &hint{samples: []string{sample}, stem: sample, rank: rankOfRole})}
}

func (c *call) prepare() {
	c.user = c.party("delegator", userType, "user")
	c.agent = c.party("agent", agentType, "agent")
	c.caller = c.agent
	if c.isRead("caller") {
		c.caller = c.party("caller", agentType, "subagent")
		c.shape(c.equal(c.agent, c.caller))
		// Only a run under a standing grant has two agents and no hop, and examples have no such grant.
		c.assume(c.Or(c.equal(c.agent, c.caller), c.Less(c.Number(0), c.depth())))
	}
	c.input = c.newInput(c.context["input"].Type)
	if reads := c.action.Reads.Field("input"); reads.Any() {
		c.valid = append(c.valid, c.Not(c.input.isRefused(reads)))
	}
	if c.action.Reads.Field("scan").Any() && len(c.contract.Scan) > 0 {
		c.valid = append(c.valid, c.Not(c.flag("has too many links "+c.scanPlace().name, false)))
	}
	if c.contract.Workspace {
		c.valid = append(c.valid, c.flag("has a workspace", true))
	}
	c.addTargets()
	c.derive()
}

// schemaDigest is the same in two bundles only if they fill in the same defaults everywhere.
func (c *call) schemaDigest() string {
	if c.schema == "" && c.contract.HasDefaults() {
		c.schema = digest(c.contract.InputSchema)
	}
	return c.schema
}

// decide takes nil for a tool that the bundle does not have.
func (q *Question) decide(c *call) outcome {
	all := q.denial()
	if c == nil {
		return all
	}
	allowed := slices.Clone(c.valid)
	var asks [contract.T4 + 1][]term
	asks[c.contract.Tier] = []term{q.True}
	for _, part := range c.unknownParts {
		asks[part.tier] = append(asks[part.tier], part.present)
		if part.tier == contract.T0 {
			allowed = append(allowed, q.Not(part.present))
		}
	}
	for _, one := range c.touched {
		for _, agent := range slices.Compact([]entity{c.agent, c.caller}) {
			judged := c.judge(c.action.Enforced, c.request(one, agent), true)
			allowed = append(allowed, q.Implies(one.present, judged.allowed))
			for tier := range asks {
				asks[tier] = append(asks[tier], q.And(one.present, judged.asks[tier]))
			}
		}
	}
	all.allowed = q.And(allowed...)
	for tier := contract.T1; tier <= contract.T4; tier++ {
		all.asks[tier] = q.Or(asks[tier]...)
	}
	return all
}

func (c *call) request(one touched, agent entity) request {
	context := record{field: func(name string) (term, value) {
		if name == "home" {
			return c.site().hasHome, entity{pathType, c.site().home}
		}
		return c.True, c.part(name, one)
	}}
	for name := range c.context {
		context.names = append(context.names, string(name))
	}
	slices.Sort(context.names)
	action := c.entityOf(policy.ActionUID(c.contract.Name))
	return request{principal: agent, action: action, resource: one.resource, context: context, running: one.running}
}

// part returns a part of the context.
func (c *call) part(name string, one touched) value {
	switch name {
	case "input":
		return c.input.value
	case "role":
		return scalar{stringKind, one.role}
	case "delegator":
		return c.user
	case "tenant":
		return c.tenant
	case "caller":
		return c.caller
	case "depth":
		return scalar{longKind, c.depth()}
	case "derived":
		return c.recordOf(c.derived)
	case "scan":
		return c.scan()
	case "tainted":
		return boolean(c.tainted())
	case "now":
		return scalar{datetimeKind, c.now()}
	case "local":
		return c.localTime()
	case "workspace":
		return entity{pathType, c.site().workspace}
	case "contract":
		return c.recordOf(map[string]value{
			"version": scalar{longKind, c.Number(c.contract.Version)},
			"digest":  c.stringOf(c.contract.Digest),
			"class":   c.stringOf(c.contract.Class.String()),
		})
	}
	c.cannotExpress("context." + name)
	return nil
}

func (q *Question) tainted() term { return q.flag("tainted", false) }

func (q *Question) depth() term {
	const most = 1 << 32 // A grant counts its hops in 32 bits.
	depth := q.Apply("depth", logic.Int)
	q.law(q.Between(0, depth, most))
	q.prefer(q.AtMost(depth, q.Number(8)), q.AtMost(depth, q.Number(1)), q.AtMost(depth, q.Number(0)))
	return depth
}

type site struct{ workspace, home, hasHome term }

// site keeps the rule that neither the root nor a folder that holds the home folder is a workspace.
func (q *Question) site() site {
	if q.knownSite != nil {
		return *q.knownSite
	}
	s := site{
		workspace: q.cleanPath("workspace", pathHint(rankOfArgument+1, usualWorkspace)),
		home:      q.cleanPath("home", &hint{samples: []string{usualHome}, rank: rankOfArgument + 1}),
		hasHome:   q.flag("has a home", false),
	}
	q.knownSite = &s
	q.fact(q.Not(q.Equal(s.workspace, q.Text("/"))))
	q.fact(q.Not(q.And(s.hasHome, q.Or(q.Equal(s.home, s.workspace), q.isNested(contract.Path, s.home, s.workspace)))))
	q.shape(q.Equal(s.workspace, q.Text(usualWorkspace)))
	q.shape(q.Implies(s.hasHome, q.Equal(s.home, q.Text(usualHome))))
	return s
}

func (c *call) scanPlace() place {
	return place{name: fmt.Sprintf("scan %q %s", c.contract.Scan, c.schemaDigest())}
}

// scan is not tied to the arguments that are scanned, which can only add calls.
func (c *call) scan() record {
	fields := c.context["scan"].Type.(resolved.RecordType)
	unknown := c.unknownRecord(c.scanPlace(), fields)
	return record{unknown.names, func(name string) (term, value) {
		_, isSet := fields[types.String(name)].Type.(resolved.SetType)
		switch {
		case len(c.contract.Scan) == 0 && isSet:
			return c.True, set{}
		case len(c.contract.Scan) == 0:
			return c.True, boolean(c.False)
		case !isSet:
			return c.True, boolean(c.flag(c.scanPlace().field(name).name, false))
		}
		p := c.scanPlace().field(name)
		p.hint = hostHint()
		return c.True, c.unknown(p, fields[types.String(name)].Type)
	}}
}

// derive refuses the call if an entity or an attribute on the way is missing.
func (c *call) derive() {
	c.derived = map[string]value{}
	if len(c.contract.Derive) == 0 {
		return
	}
	first := entity{toolType, c.Text(c.contract.Name)}
	if len(c.targets) > 0 {
		first = c.targets[0].first
		c.valid = append(c.valid, c.targets[0].named)
	}
	for _, d := range c.contract.Derive {
		var v value = first
		for _, name := range d.Attributes {
			present := c.False
			switch owner := v.(type) {
			case entity:
				present, v = c.attribute(owner, name, nil)
			case record:
				present, v = c.get(owner, name)
			}
			c.valid = append(c.valid, present)
		}
		c.derived[d.Name] = v
	}
}
