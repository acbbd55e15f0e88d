// Package symbolic says in logic what package policy does, for every request at once, and reads a solver's model back
// into a request.
//
// Every real request, with its entities, gives a model of the formulas. So if a goal has no model, no request meets it.
// The converse need not hold: whatever is not known exactly is left open, and an example must be tried on the engine.
//
// Both bundles of a comparison are put in one formula. They share an unknown wherever its name is the same, so a name must
// hold everything of a bundle on which the unknown's real value depends.
package symbolic

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/value/canon"
)

const (
	agentType  types.EntityType = "Agent"
	userType   types.EntityType = "User"
	tenantType types.EntityType = "Tenant"
	toolType   types.EntityType = "Tool"
	pathType   types.EntityType = "Path"
)

// Bundle is a policy.Set, arranged for many questions. It is not for concurrent use.
type Bundle struct {
	set    *policy.Set
	tools  []string
	types  map[types.EntityType]*entityType
	shared map[types.EntityUID]types.Entity

	takesClaims bool // a token can add to what is stored of the call's user

	worldDigest string // of the entity types, the shared entities, the groups of actions and the time zone
	toolsDigest string // of the tools' names and classes
	namedDigest string // of the paths that a subtree is checked for
}

// entityType is a declaration with what follows from it.
type entityType struct {
	*policy.Declaration
	shared []types.Entity
	above  []types.EntityType // the types that an ancestor can have, sorted
	digest string             // of the declaration and the shared entities

	// Two bundles in which these are equal agree on:
	ladder    string // which types can be above which
	hierarchy string // an entity's ancestors, given the tenant's entities
	gaps      string // whether an ancestor is missing
}

// NewBundle takes the Set that was compiled with these contracts, and the bundle's reading of users' tokens.
func NewBundle(set *policy.Set, contracts []*contract.Contract, identity policy.Identity) *Bundle {
	b := &Bundle{set: set, types: map[types.EntityType]*entityType{}, shared: map[types.EntityUID]types.Entity{}}
	b.takesClaims = identity.AddsToUsers()
	var classes []string
	for _, c := range contracts {
		b.tools = append(b.tools, c.Name)
		classes = append(classes, c.Class.String()+c.Name)
	}
	b.toolsDigest = digest(classes...)
	for name, declaration := range set.Declarations() {
		b.types[name] = &entityType{Declaration: declaration}
	}
	world := []string{set.Timezone().String()}
	for _, shared := range set.SharedEntities() {
		b.shared[shared.UID] = shared
		if t := b.types[shared.UID.Type]; t != nil {
			t.shared = append(t.shared, shared)
		} else {
			world = append(world, string(policy.EncodeEntity(shared))) // There is no schema.
		}
	}
	for _, t := range b.types {
		t.digest = b.digestOfType(t)
	}
	for _, name := range slices.Sorted(maps.Keys(b.types)) {
		b.describeHierarchy(b.types[name])
		world = append(world, b.types[name].digest)
	}
	for _, uid := range set.Actions() {
		action, _ := set.Action(uid)
		world = append(world, fmt.Sprint(uid, action.Within))
	}
	b.worldDigest = digest(world...)
	paths, patterns := set.NamedPaths()
	named := slices.Clone(paths)
	for _, pattern := range patterns {
		named = append(named, string(pattern.MarshalCedar()))
	}
	b.namedDigest = digest(slices.Compact(slices.Sorted(slices.Values(named)))...)
	return b
}

func digest(texts ...string) string {
	sum := canon.Digest(texts...)
	return hex.EncodeToString(sum[:16])
}

func (b *Bundle) digestOfType(t *entityType) string {
	parts := []string{fmt.Sprint(t.Kind, slices.Sorted(slices.Values(t.ParentTypes))), b.spell(resolved.EntityType(t.Name)), b.spell(t.Shape)}
	parts = append(parts, b.spell(t.Tags))
	for _, shared := range t.shared {
		parts = append(parts, string(policy.EncodeEntity(shared)))
	}
	return digest(parts...)
}

func (b *Bundle) describeHierarchy(t *entityType) {
	t.above = slices.Clone(t.ParentTypes)
	for i := 0; i < len(t.above); i++ {
		for _, parent := range b.types[t.above[i]].ParentTypes {
			if !slices.Contains(t.above, parent) {
				t.above = append(t.above, parent)
			}
		}
	}
	slices.Sort(t.above)
	var ladder, edges, gaps []string
	for _, name := range slices.Concat([]types.EntityType{t.Name}, t.above) {
		rung := b.types[name]
		takesStoredParents := rung.Kind == contract.Entity || rung.Storable
		ladder = append(ladder, fmt.Sprint(name, rung.Kind, takesStoredParents, slices.Sorted(slices.Values(rung.ParentTypes))))
		gaps = append(gaps, fmt.Sprint(rung.Storable))
		if name == toolType {
			gaps = append(gaps, b.tools...)
		}
		for _, shared := range rung.shared {
			if rung.Storable {
				gaps = append(gaps, shared.UID.String())
			}
			if len(rung.ParentTypes) > 0 {
				edges = append(edges, string(policy.EncodeEntity(types.Entity{UID: shared.UID, Parents: shared.Parents})))
			}
		}
	}
	t.ladder = digest(ladder...)
	t.hierarchy = digest(t.ladder, digest(edges...))
	t.gaps = digest(t.hierarchy, digest(gaps...))
}

// isBare reports whether there is nothing to look up for an entity of the type.
func (t *entityType) isBare() bool { return !t.Storable && t.Kind == contract.Entity }

// spell writes a type, so that types which have the same values are spelt alike. nil is no type.
func (b *Bundle) spell(t resolved.IsType) string {
	switch t := t.(type) {
	case resolved.SetType:
		return "Set<" + b.spell(t.Element) + ">"
	case resolved.RecordType:
		var fields strings.Builder
		for _, name := range slices.Sorted(maps.Keys(t)) {
			fmt.Fprintf(&fields, "%q %t %s,", string(name), t[name].Optional, b.spell(t[name].Type))
		}
		return "{" + fields.String() + "}"
	case resolved.EntityType:
		if declared := b.types[types.EntityType(t)]; declared != nil && declared.IDs != nil {
			return fmt.Sprintf("entity %s %q", t, declared.IDs)
		}
		return "entity " + string(t)
	case resolved.ExtensionType:
		return string(t)
	case resolved.StringType:
		return "String"
	case resolved.LongType:
		return "Long"
	case resolved.BoolType:
		return "Bool"
	}
	return ""
}

// PlainActions returns the actions that are neither a tool's nor Remit's own.
func (b *Bundle) PlainActions() []types.EntityUID {
	return slices.DeleteFunc(b.set.Actions(), func(uid types.EntityUID) bool {
		action, _ := b.set.Action(uid)
		return !action.Plain
	})
}
