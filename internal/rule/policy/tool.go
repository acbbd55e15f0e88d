package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// Tool is a contract with the policies that apply to its calls.
type Tool struct {
	Contract *contract.Contract

	set          *Set
	action       *action
	uid          types.EntityUID
	facts        types.Value         // context.contract
	derived      resolved.RecordType // the type of context.derived
	enforcedView func() view         // made on first use, because it compiles the policies
	shadowView   view
}

// Policies returns the policies that can apply to the tool, in source order.
func (t *Tool) Policies() []*Policy { return t.action.policies }

// TakesShell reports whether one of the tool's arguments is a shell line.
func (t *Tool) TakesShell() bool {
	return slices.ContainsFunc(t.Contract.Resources, func(r contract.Resource) bool { return r.Kind == contract.Shell })
}

func (s *Set) addTools(contracts []*contract.Contract, problems *diag.List) {
	s.tools = make(map[string]*Tool, len(contracts))
	authors := map[string]types.EntityUID{}
	for uid := range s.schema.resolved.Actions {
		authors[string(uid.ID)] = uid
	}
	for _, c := range contracts {
		if uid, taken := authors[c.Name]; taken {
			problems.Errorf(c.At, "the tool %s has the name of the schema's %s", c.Name, uid).
				Hint = "remove the action from the schema: Remit declares each tool's action"
		} else if first := s.tools[c.Name]; first != nil {
			problems.Errorf(c.At, "the tool %s already has a contract at %s", c.Name, first.Contract.At)
		} else {
			s.tools[c.Name] = s.newTool(c, problems)
		}
	}
	if len(contracts) > 0 {
		s.declareApprovals()
	}
}

func (s *Set) newTool(c *contract.Contract, problems *diag.List) *Tool {
	t := &Tool{Contract: c, set: s, uid: types.NewEntityUID(toolType, types.String(c.Name))}
	t.facts = types.NewRecord(types.RecordMap{
		"version": types.Long(c.Version), "digest": types.String(c.Digest), "class": types.String(c.Class.String()),
	})
	t.derived = s.schema.derivedType(c, problems)
	s.schema.generate(ActionUID(c.Name), &resolved.AppliesTo{
		Principals: []types.EntityType{agentType},
		Resources:  s.schema.resourceTypes(c, problems),
		Context:    callContextType(shapeType(c.Shape), t.derived, c.Workspace),
	}, ActionUID(reservedPrefix+c.Class.String()))
	return t
}

// resourceTypes returns the types that `resource` can have in a call.
func (s *schema) resourceTypes(c *contract.Contract, problems *diag.List) []types.EntityType {
	if len(c.Resources) == 0 {
		return []types.EntityType{toolType}
	}
	found := map[types.EntityType]bool{}
	var entries []*contract.Resource
	for i := range c.Resources {
		entries = append(entries, c.Resources[i].Parts()...)
	}
	for _, r := range entries {
		switch name := types.EntityType(r.Type); {
		case s.types[name] == nil:
			problem := problems.Errorf(r.At, "the tool %s has a resource of type %s, which no schema declares", c.Name, name)
			problem.Hint = cmp.Or(s.suggestType(name), "declare it in a .cedarschema file: entity "+r.Type+";")
		case s.types[name].kind != r.Kind:
			problems.Errorf(r.At, "the type %s is used for resources of different kinds", name).Hint = "give it the same kind in every contract"
		case r.Expand != "":
			s.addMemberTypes(found, r, problems)
		default:
			found[name] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// memberType returns the type of the entities that an attribute holds.
func (s *schema) memberType(owner types.EntityType, name string) (types.EntityType, bool) {
	t := s.resolved.Entities[owner].Shape[types.String(name)].Type
	if set, ok := t.(resolved.SetType); ok {
		t = set.Element
	}
	member, ok := t.(resolved.EntityType)
	return types.EntityType(member), ok && s.types[types.EntityType(member)] != nil
}

// addMemberTypes adds the types that an expansion can end in: those that can lack the attribute.
func (s *schema) addMemberTypes(found map[types.EntityType]bool, r *contract.Resource, problems *diag.List) {
	start, ends := types.EntityType(r.Type), false
	if _, ok := s.memberType(start, r.Expand); !ok {
		problems.Errorf(r.At, "expand needs an attribute that holds entities, and %s has none named %q", start, r.Expand).
			Hint = suggestOther(r.Expand, namesOf(s.types[start].Shape))
		return
	}
	seen := map[types.EntityType]bool{}
	for name := start; !seen[name]; {
		seen[name] = true
		member, expands := s.memberType(name, r.Expand)
		if !expands || s.types[name].Shape[types.String(r.Expand)].Optional {
			found[name], ends = true, true
		}
		if expands {
			name = member
		}
	}
	if !ends {
		problem := problems.Errorf(r.At, "expanding %s never ends, because every member has %q in turn", start, r.Expand)
		problem.Hint = "make the attribute optional"
	}
}

func suggestOther(word string, known []string) string {
	return diag.Suggest(word, slices.DeleteFunc(known, func(name string) bool { return name == word }))
}

func (s *schema) derivedType(c *contract.Contract, problems *diag.List) resolved.RecordType {
	derived := resolved.RecordType{}
	for _, d := range c.Derive {
		var t resolved.IsType = resolved.EntityType(toolType)
		if len(c.Resources) > 0 {
			t = resolved.EntityType(c.Resources[0].Type)
		}
		for _, name := range d.Attributes {
			attributes := s.attributesOfType(t)
			a, ok := attributes[types.String(name)]
			if !ok {
				chain := strings.Join(d.Attributes, ".")
				problems.Errorf(d.At, "%s is derived from resource.%s, but %s has no attribute %q", d.Name, chain, typeName(t), name).
					Hint = diag.Suggest(name, namesOf(attributes))
				break
			}
			t = a.Type
		}
		derived[types.String(d.Name)] = resolved.Attribute{Type: t}
	}
	return derived
}
