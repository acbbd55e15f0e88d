package symbolic

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/value/canon"
)

// Call is a tool call under a chain of grants that cover the whole tenant.
type Call struct {
	Tool      string
	User      string
	Agents    []string // the subject of each grant, the caller last
	Arguments string   // JSON
	Tainted   bool
	Now       time.Time
	IsTimed   bool // it relies on Now

	Workspace, Home string            // "" if the enforcement point sends none
	Links           map[string]string // a path to where it leads
}

// maxExampleHops bounds the chain of an example.
const maxExampleHops = 64

// calls describes the call that the last bundle sees. The other adds the arguments that only it reads.
func (x *example) calls(calls []*call) []Request {
	c := calls[len(calls)-1]
	if c == nil {
		return nil
	}
	made := Call{
		Tool:    c.contract.Name,
		User:    string(x.uid(c.user).ID),
		Agents:  []string{string(x.uid(c.agent).ID)},
		Tainted: x.model.Holds(c.tainted()),
		IsTimed: x.model.Has(c.now()),
	}
	made.Now = time.UnixMilli(x.model.Value(c.now()).Int.Int64()).UTC()
	for range min(x.model.Value(c.depth()).Int.Int64(), maxExampleHops) {
		made.Agents = append(made.Agents, string(x.uid(c.caller).ID))
	}
	if c.contract.Workspace {
		made.Workspace = x.text(c.site().workspace)
		if x.model.Holds(c.site().hasHome) {
			made.Home = x.text(c.site().home)
		}
	}
	arguments, found := c.contract.Example()
	if !found {
		arguments = c.input.rules.Example()
	}
	for _, one := range calls {
		if one != nil {
			arguments = x.withMembers(arguments, one.input)
		}
	}
	var requests []Request
	for _, variant := range x.withTargets(x.withScanned(arguments, c), calls, &made) {
		one := made
		one.Arguments = variant.JSON()
		requests = append(requests, Request{Call: &one})
	}
	if made.IsTimed && c.isRead("local") { // The zone's offset may be another than usual.
		for _, shift := range []time.Duration{-time.Hour, time.Hour} {
			one := *requests[0].Call
			one.Now = one.Now.Add(shift)
			requests = append(requests, Request{Call: &one})
		}
	}
	return requests
}

// withMembers writes into an object the members that the formula speaks of.
func (x *example) withMembers(object canon.Value, a *argument) canon.Value {
	if object.Kind != canon.Object {
		object = canon.Value{Kind: canon.Object}
	}
	for _, m := range a.order {
		name := m.path[len(m.path)-1]
		current, has := object.Get(name)
		isNull := x.model.Holds(m.isNull) || m.rules.Required && m.rules.MayBeNull() && m.rules.Default == nil
		switch {
		case !x.model.Has(m.given) && !has:
		case x.model.Has(m.given) && !x.model.Holds(m.given) && isNull:
			object = object.With(name, canon.Value{})
		case x.model.Has(m.given) && !x.model.Holds(m.given):
			object = object.Without(name)
		case has:
			object = object.With(name, x.argumentValue(m, current))
		default:
			object = object.With(name, x.argumentValue(m, m.rules.Example()))
		}
	}
	return object
}

func (x *example) argumentValue(a *argument, usual canon.Value) canon.Value {
	switch sent := a.sent.(type) {
	case nil:
		if a.shape != nil && a.shape.Kind == contract.Record {
			return x.withMembers(usual, a)
		}
		if usual.Kind == canon.Null {
			return canon.Value{Kind: canon.String, Text: "text"}
		}
		return usual
	case scalar:
		if !x.model.Holds(a.inexact) && !x.model.Has(sent.term) {
			return usual
		}
	}
	if x.model.Holds(a.inexact) {
		return a.inexactValue()
	}
	v := policy.ArgumentJSON(x.value(a.sent))
	for least, _ := a.rules.Items(); len(v.Items) > 0 && len(v.Items) < min(least, policy.MaxListMembers); {
		v.Items = append(v.Items, v.Items[0])
	}
	return v
}

func jsonText(text string) canon.Value { return canon.Value{Kind: canon.String, Text: text} }

// withScanned writes a text in which the scan finds what the reading relies on.
func (x *example) withScanned(arguments canon.Value, c *call) canon.Value {
	if len(c.contract.Scan) == 0 || !x.isRead("scan") {
		return arguments
	}
	var words []string
	found := x.value(c.scan()).(types.Record).Map()
	for _, name := range []types.String{"link_hosts", "link_domains"} {
		for _, host := range policy.ArgumentJSON(found[name]).Items {
			words = append(words, "https://"+host.Text+"/")
		}
	}
	if found["markup"] == types.True {
		words = append(words, "<b>bold</b>")
	}
	if found["shell"] == types.True {
		words = append(words, "$(date)")
	}
	if len(words) == 0 {
		return arguments
	}
	return put(arguments, c.contract.Scan[0], c.input.rules, jsonText(strings.Join(words, " ")))
}

// put writes values at a pointer: one of them, or all where the schema takes a list.
func put(into canon.Value, pointer canon.Pointer, rules contract.Rules, values ...canon.Value) canon.Value {
	switch {
	case len(pointer) == 0 && !rules.IsAlways(contract.Set):
		return values[0]
	case len(pointer) == 0:
		pointer = canon.Pointer{canon.Each}
	}
	_, isIndex := canon.Index(pointer[0])
	isElement := pointer[0] == canon.Each || isIndex && rules.IsAlways(contract.Set)
	if !isElement {
		current, has := into.Get(pointer[0])
		if !has {
			current = rules.Member(pointer[0]).Example()
		}
		if into.Kind != canon.Object {
			into = canon.Value{Kind: canon.Object}
		}
		return into.With(pointer[0], put(current, pointer[1:], rules.Member(pointer[0]), values...))
	}
	list := canon.Value{Kind: canon.Array}
	least, _ := rules.Items()
	for i := range max(len(values), min(least, policy.MaxListMembers)) {
		list.Items = append(list.Items, put(rules.Element().Example(), pointer[1:], rules.Element(), values[i%len(values)]))
	}
	return list
}

// withTargets names the resources in the arguments. It returns several variants if there is a shell line to write.
func (x *example) withTargets(arguments canon.Value, calls []*call, made *Call) []canon.Value {
	asRead := arguments
	var line *target
	var of *call
	for _, c := range calls {
		if c == nil {
			continue
		}
		for _, t := range c.targets {
			if t.line == nil {
				arguments = x.withTarget(arguments, c, t, made)
			} else if x.model.Holds(t.named) {
				line, of = t, c
			}
		}
	}
	if line == nil {
		return slices.CompactFunc([]canon.Value{arguments, asRead}, canon.Value.Equal)
	}
	if folder, err := line.entry.Folder(arguments); line.entry.Dir != nil && (err != nil || folder == "") {
		arguments = put(arguments, line.entry.Dir, of.input.rules, jsonText(cmp.Or(made.Workspace, usualWorkspace)))
	}
	var variants []canon.Value
	for _, text := range x.lines(line.line) {
		variants = append(variants, put(arguments, line.entry.From, of.input.rules, jsonText(text)))
	}
	return append(variants, arguments)
}

func (x *example) withTarget(arguments canon.Value, c *call, t *target, made *Call) canon.Value {
	if !x.model.Holds(t.named) {
		return arguments
	}
	names := []entity{t.first}
	if x.model.Holds(t.hasSecond) && t.entry.Kind == contract.Path {
		made.Links = map[string]string{x.text(t.first.id): x.text(t.second.id)}
	} else if x.model.Holds(t.hasSecond) {
		names = append(names, t.second)
	}
	var values []canon.Value
	for _, e := range names {
		uid := x.uid(e)
		x.require(uid)
		id := jsonText(string(uid.ID))
		if number, err := canon.ParseNumber(id.Text); err == nil && !c.rulesAt(t.entry.From).IsAlways(contract.String) {
			id = number
		} else if t.entry.Kind == contract.URL {
			id.Text = urlOf(id.Text)
		}
		values = append(values, id)
	}
	for _, one := range t.expansions {
		x.expand(c, t.entry, one)
	}
	a := t.argument
	if a != nil && a.rules.Default != nil && x.model.Has(a.given) && !x.model.Holds(a.given) && a.rules.Default.Equal(values[0]) {
		return arguments
	}
	if a != nil && a.shape != nil && a.shape.Kind == contract.Set && x.isRead(slices.Concat([]string{"input"}, a.path)...) {
		for _, other := range policy.ArgumentJSON(x.value(a.value)).Items {
			if !slices.ContainsFunc(values, other.Equal) {
				values = append(values, other)
				x.require(types.NewEntityUID(t.first.kind, types.String(other.Text)))
			}
		}
	}
	return put(arguments, t.entry.From, c.input.rules, values...)
}

func urlOf(host string) string {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return "https://" + host + "/"
}

// expand makes the group hold one member, through a made-up entity of each type that lies between them.
func (x *example) expand(c *call, entry *contract.Resource, e expansion) {
	i := slices.IndexFunc(e.members, func(one touched) bool { return x.model.Holds(one.present) })
	if i < 0 {
		return
	}
	group, last := x.uid(e.group), x.uid(e.members[i].resource)
	for range c.expansionTypes(entry) {
		if group == last {
			return
		}
		next := last
		if kind := c.memberType(group.Type, entry.Expand); kind == "" {
			return
		} else if kind != last.Type {
			next = types.NewEntityUID(kind, "group")
		}
		x.impose(c.side, group, entry.Expand, next)
		group = next
	}
}
