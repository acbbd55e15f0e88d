package symbolic

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
	"github.com/remit-pdp/remit/internal/value/canon"
)

// target is what one entry of a contract's resources names.
type target struct {
	entry    *contract.Resource
	key      string    // is the same in two bundles only if the entry names the same things in both
	argument *argument // nil if the pointer leads through a list
	named    term      // it names at least one thing
	usable   term      // nothing that it names gets the call refused, other than by not existing

	// first stands for any of the things that it names. Where it has to be the first of them, second stands for any other.
	first, second entity
	hasSecond     term
	expansions    []expansion
	line          *line // nil unless it is a shell line
}

// expansion is a group and, for each type that its members can have, one of them.
type expansion struct {
	group   entity
	members []touched
}

func (c *call) addTargets() {
	if len(c.contract.Resources) == 0 {
		c.touched = []touched{{present: c.True, resource: entity{toolType, c.Text(c.contract.Name)}, role: c.Text(""), isOwn: true}}
		return
	}
	var named []term
	for i := range c.contract.Resources {
		t := c.newTarget(&c.contract.Resources[i])
		c.targets = append(c.targets, t)
		c.valid = append(c.valid, t.usable)
		named = append(named, t.named)
		if t.entry.Kind == contract.Shell {
			c.addLine(t)
		} else {
			c.addNames(t, i == 0 && len(c.contract.Derive) > 0)
		}
	}
	c.valid = append(c.valid, c.Or(named...))
}

func (c *call) newTarget(entry *contract.Resource) *target {
	t := &target{entry: entry, argument: c.input.at(entry.From), hasSecond: c.False}
	t.key = fmt.Sprintf("%d %s %q %q %q %s", entry.Kind, entry.Type, entry.From, entry.Expand, entry.Dir, c.defaultsAt(entry.From))
	if entry.Dir != nil {
		t.key += c.defaultsAt(entry.Dir)
	}
	for _, name := range c.expansionTypes(entry) {
		t.key += c.types[name].digest
		if name == toolType {
			t.key += c.toolsDigest
		}
	}
	t.usable = c.flag("is usable "+t.key, true)
	a := t.argument
	if a != nil && !a.rules.MayBeList() {
		t.named = a.there
		return t
	}
	t.named = c.Apply("names "+t.key, logic.Bool)
	c.prefer(c.Not(t.named))
	if a != nil {
		c.fact(c.Implies(t.named, a.there))
		if least, _ := a.rules.Items(); least > 0 {
			c.fact(c.Implies(c.And(t.usable, a.there), t.named))
		}
	}
	return t
}

func (c *call) defaultsAt(pointer canon.Pointer) string {
	if a := c.input.at(pointer); a != nil {
		return a.defaults
	}
	return c.schemaDigest()
}

func (c *call) addNames(t *target, isDerivedFrom bool) {
	a := t.argument
	isRead := c.isRead(slices.Concat([]string{"input"}, t.entry.From)...)
	t.first = c.unknownTarget(t, "first")
	isTied := a != nil && a.shape != nil && (t.entry.Kind == contract.Entity || t.entry.Kind == contract.Path && isRead)
	isNamed := c.And(t.usable, t.named)
	switch {
	case isTied && a.shape.Kind == contract.String && a.inexact == c.False:
		c.fact(c.Implies(isNamed, c.equal(scalar{stringKind, t.first.id}, a.value)))
	case isTied && isRead && a.shape.Kind == contract.Set && a.shape.Element.Kind == contract.String:
		names := a.value.(set)
		c.fact(c.Implies(c.And(isNamed, c.Not(a.inexact)), c.contains(names, scalar{stringKind, t.first.id})))
		c.fact(c.Implies(c.And(t.usable, a.there, c.Not(a.inexact), c.Not(c.isEmpty(names))), t.named))
	}
	c.addResource(t, t.named, t.first)

	// A path also names where its links lead.
	isList := a == nil || a.rules.MayBeList()
	if t.entry.Kind == contract.Path && (isTied || isDerivedFrom) || isList && isDerivedFrom {
		t.second = c.unknownTarget(t, "second")
		t.hasSecond = c.And(t.named, c.flag("names a second "+t.key, false))
		c.addResource(t, t.hasSecond, t.second)
	}
}

func (c *call) unknownTarget(t *target, which string) entity {
	name, kind := which+" "+t.key, types.EntityType(t.entry.Type)
	h := c.hintOfType(kind)
	switch {
	case t.entry.Kind == contract.Path && c.isFolderOfLine(t.entry):
		folder := c.cleanPath(name, pathHint(rankOfRole, usualWorkspace))
		if c.contract.Workspace {
			c.shape(c.Equal(folder, c.site().workspace))
		}
		return entity{kind, folder}
	case t.entry.Kind == contract.Path:
		h.samples = append(h.samples, usualWorkspace+"/other.txt")
		return entity{kind, c.cleanPath(name, h)}
	case t.entry.Kind == contract.URL:
		return entity{kind, c.canonicalHost(name)}
	}
	if rules := c.rulesAt(t.entry.From); !rules.IsAlways(contract.String) && rules.IsAlways(contract.Long) {
		h = &hint{samples: []string{rules.Example().Text, "2", "3", "4"}, rank: rankOfArgument}
	} else if c.types[kind].IDs == nil {
		h = argumentHint(canon.Pointer{h.stem}, rules, &contract.Shape{Kind: contract.String})
		h.rank++
	}
	return entity{kind, c.text(name, h)}
}

// rulesAt returns the rules of the single values that a pointer names.
func (c *call) rulesAt(pointer canon.Pointer) contract.Rules {
	rules := c.input.rules
	for _, step := range pointer {
		if step == canon.Each {
			rules = rules.Element()
		} else {
			rules = rules.Member(step)
		}
	}
	if rules.IsAlways(contract.Set) {
		return rules.Element()
	}
	return rules
}

func (q *Question) canonicalHost(name string) term {
	host := q.text(name, hostHint())
	q.texts.wellMade[host] = true
	return host
}

func (c *call) addResource(t *target, present term, resource entity) {
	c.valid = append(c.valid, c.Implies(present, c.exists(resource)))
	one := touched{present: present, resource: resource, role: c.Text(t.entry.As), isOwn: true}
	if t.entry.Expand != "" {
		c.addMembers(t, one)
		return
	}
	c.touched = append(c.touched, one)
	if t.entry.Subtree {
		c.addPathsBelow(one)
	}
}

// expansionTypes returns the entry's type, that of its members, that of theirs, and so on.
func (s *side) expansionTypes(entry *contract.Resource) (names []types.EntityType) {
	for name := types.EntityType(entry.Type); entry.Expand != "" && name != "" && !slices.Contains(names, name); {
		names = append(names, name)
		name = s.memberType(name, entry.Expand)
	}
	return names
}

// memberType returns "" if the attribute holds no entities.
func (s *side) memberType(owner types.EntityType, attribute string) types.EntityType {
	t := s.types[owner].Shape[types.String(attribute)].Type
	if all, isSet := t.(resolved.SetType); isSet {
		t = all.Element
	}
	name, _ := t.(resolved.EntityType)
	if s.types[types.EntityType(name)] == nil {
		return ""
	}
	return types.EntityType(name)
}

// addMembers does not tie a member to its group's attribute, which can only add calls.
func (c *call) addMembers(t *target, group touched) {
	attribute := t.entry.Expand
	isExpanded := c.And(t.usable, group.present)
	hasMembers, _ := c.attribute(group.resource, attribute, nil)
	found := expansion{group: group.resource}
	var present []term
	for _, name := range c.expansionTypes(t.entry) {
		expands := c.memberType(name, attribute) != ""
		if expands && !c.types[name].Shape[types.String(attribute)].Optional {
			continue
		}
		key := "member " + string(name) + " of " + group.resource.id.Name
		one := group
		one.resource = c.unknownEntity(place{name: key}, name)
		one.present = c.And(isExpanded, c.Apply("has a "+key, logic.Bool))
		c.fact(c.Implies(one.present, c.exists(one.resource)))
		if expands {
			hasItsOwn, _ := c.attribute(one.resource, attribute, nil)
			c.fact(c.Implies(one.present, c.Not(hasItsOwn)))
		}
		c.fact(c.Implies(c.And(one.present, c.Not(hasMembers)), c.equal(one.resource, group.resource)))
		present = append(present, one.present)
		found.members = append(found.members, one)
		c.touched = append(c.touched, one)
	}
	c.fact(c.Implies(isExpanded, c.Or(present...)))
	t.expansions = append(t.expansions, found)
}

// addPathsBelow adds the paths that the bundle names below a subtree, each under the condition that it is below this one.
func (c *call) addPathsBelow(subtree touched) {
	folder := subtree.resource.id
	add := func(id, isChecked term) {
		below := touched{present: c.And(subtree.present, isChecked), resource: entity{subtree.resource.kind, id}, role: subtree.role}
		if below.present != c.False {
			c.touched = append(c.touched, below)
		}
	}
	paths, patterns := c.set.NamedPaths()
	for _, named := range paths {
		if path.Dir(named) != named {
			add(c.Text(named), c.isNested(contract.Path, c.Text(named), folder))
		}
	}
	checked := map[string][]term{}
	for _, pattern := range patterns {
		literals := policy.PatternLiterals(pattern.Pattern)
		for _, group := range pattern.Tails {
			noEarlier := c.True
			for _, tail := range group {
				matches := c.like(c.child(folder, tail), literals)
				checked[tail] = append(checked[tail], c.And(noEarlier, matches))
				noEarlier = c.And(noEarlier, c.Not(matches))
			}
		}
	}
	for _, tail := range slices.Sorted(maps.Keys(checked)) {
		add(c.child(folder, tail), c.Or(checked[tail]...))
	}
}
