package policy

import (
	"maps"
	"slices"
	"time"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/rule/contract"
)

// This file shows a Set to package symbolic, which says in logic what the rest of this package does. Nothing that it
// returns may be changed.

// Declaration is an entity type as decisions treat it.
type Declaration struct {
	resolved.Entity
	IDs    []types.String // sorted; nil unless it is an enumeration
	Kind   contract.ResourceKind
	MadeUp resolved.RecordType // the attributes that follow from the ID
	// Storable says that a stored entity of it can say more than that it exists.
	Storable bool
	// HasListedParents says that the bundle gives some entity of it a parent.
	HasListedParents bool
}

// Declarations returns every entity type.
func (s *Set) Declarations() map[types.EntityType]*Declaration {
	all := make(map[types.EntityType]*Declaration, len(s.schema.types))
	for name, t := range s.schema.types {
		all[name] = &Declaration{
			Entity:           t.Entity,
			IDs:              slices.Sorted(maps.Keys(t.ids)),
			Kind:             t.kind,
			MadeUp:           madeUpAttributes[t.kind],
			Storable:         t.storable,
			HasListedParents: t.hasListedParents,
		}
	}
	return all
}

// HasSchema is false for plain Cedar with no schema, whose policies are not validated.
func (s *Set) HasSchema() bool { return !s.schema.absent }

// Timezone is that of context.local.
func (s *Set) Timezone() *time.Location { return s.timezone }

// SharedEntities returns the entities that every tenant sees, without the actions.
func (s *Set) SharedEntities() []types.Entity {
	var shared []types.Entity
	for uid, entity := range s.entities {
		if s.actions[uid] == nil {
			shared = append(shared, entity)
		}
	}
	slices.SortFunc(shared, func(a, b types.Entity) int { return compareUIDs(a.UID, b.UID) })
	return shared
}

// Action is a declared action, or a group of them.
type Action struct {
	AppliesTo *resolved.AppliesTo      // nil for a group
	Within    map[types.EntityUID]bool // itself and its groups
	Enforced  []*Policy
	Reads     Reads // of the context, by the enforced policies
	Plain     bool  // it is neither a tool's, nor one of approving, nor a group
}

// Action returns false if the schema does not declare the action.
func (s *Set) Action(uid types.EntityUID) (Action, bool) {
	a := s.actions[uid]
	if a == nil {
		return Action{}, false
	}
	return Action{
		AppliesTo: a.appliesTo,
		Within:    a.within,
		Enforced:  a.enforced.policies,
		Reads:     Reads{a.enforced.reads},
		Plain:     a.isPlain(),
	}, true
}

// Actions returns the actions and groups that the author's schema and Remit declare, less the tools', sorted.
func (s *Set) Actions() []types.EntityUID {
	var uids []types.EntityUID
	for uid, a := range s.actions {
		if uid != everyAction && a.tool == nil {
			uids = append(uids, uid)
		}
	}
	slices.SortFunc(uids, compareUIDs)
	return uids
}

// Reads is the part of a value that expressions can observe. The zero Reads observes nothing.
type Reads struct{ of *reads }

// Any reports whether the value is read, or its presence is tested.
func (r Reads) Any() bool { return r.of != nil }

// Whole reports whether the value is used as a whole.
func (r Reads) Whole() bool { return r.of != nil && r.of.whole }

// Field returns what is read of one attribute.
func (r Reads) Field(name string) Reads {
	if r.of == nil {
		return r
	}
	return Reads{r.of.field(name)}
}

// Fields returns the attributes that are read or tested by name, sorted.
func (r Reads) Fields() (names []string) {
	if r.of == nil {
		return nil
	}
	for _, field := range r.of.fields {
		names = append(names, field.name)
	}
	slices.Sort(names)
	return names
}

// Text returns the policy as it is written.
func (p *Policy) Text() string { return p.text }

// Test returns the principal, the resource and the conditions as the one expression that is evaluated.
func (p *Policy) Test() ast.IsNode { return p.program().test }

// Mentions reports whether the policy reads or tests an attribute of this name, of any entity or record.
func (p *Policy) Mentions(attribute string) bool { return p.program().attributes[attribute] }

// AsPolicy returns a permit that matches where the condition holds.
func (c *Condition) AsPolicy() *Policy { return c.parsed.Policy }

// Reads returns what the condition may read of the context.
func (c *Condition) Reads() Reads { return Reads{readsOf(c.parsed.test)} }

// NamedPaths returns what a call on a subtree is also checked for.
func (s *Set) NamedPaths() (paths []string, patterns []PathPattern) {
	return s.named.paths, s.named.patterns
}

// CommandsWithSubcommands returns the commands below which a policy or a shared entity names another.
func (s *Set) CommandsWithSubcommands() map[string]bool { return s.named.withSubcommands }

// Ancestors returns the folders of a path, the domains of a host or the commands that a command is in, the nearest first.
func Ancestors(kind contract.ResourceKind, id string) []string {
	return slices.Collect(madeUpAncestors(kind, id))
}

// MadeUpAttributes returns the attributes that follow from the ID of a path, a host or a command.
func MadeUpAttributes(kind contract.ResourceKind, id string) types.Record {
	return makeUp(kind, types.Entity{UID: types.NewEntityUID(pathType, types.String(id))}).Attributes
}

// PatternLiterals returns the texts before, between and after a pattern's wildcards. Each may be empty.
func PatternLiterals(pattern types.Pattern) []string {
	literals := []string{""}
	for _, part := range patternParts(pattern) {
		if literal, ok := part.Get("Literal"); ok {
			literals[len(literals)-1] += literal.Text
		} else {
			literals = append(literals, "")
		}
	}
	return literals
}

// Meets reports whether a condition of the call's Input is true for one of the call's own
// resources with some agent as the principal. Unlike HoldsForAny it leaves out the named paths below a subtree.
func (c *Call) Meets(condition *Condition) (bool, error) {
	own := *c
	own.checked = c.Resources
	return own.HoldsForAny(condition)
}

// JSON writes a value as a plain request's context or an entity's attribute takes it.
func JSON(value types.Value) string { return toJSON(value, true).JSON() }
