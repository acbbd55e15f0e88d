package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/rule/contract"
)

// ErrTooManyResources is Resolve's error for a call that expands past the limit.
var ErrTooManyResources = fmt.Errorf("the call touches more than %d resources", contract.MaxResources)

// Resolve looks up the targets, expands them and derives values, and sets Resources and Derived.
// An error means that a resource is not granted; its text is for the log only.
func (c *Call) Resolve() error {
	resources, err := c.resolveTargets()
	if err == nil {
		err = c.derive()
	}
	if err != nil {
		return err
	}
	c.Resources = resources
	c.checked = append(slices.Clip(resources), c.pathsBelow()...)
	return nil
}

func targetUID(target contract.Target) types.EntityUID {
	return types.NewEntityUID(types.EntityType(target.Resource.Type), types.String(target.ID))
}

// resolveTargets goes on after a failure, so that the source hears of every entity that is needed.
func (c *Call) resolveTargets() ([]Resource, error) {
	if len(c.tool.Contract.Resources) == 0 {
		return []Resource{{UID: c.tool.uid}}, nil
	}
	r := resolver{call: c, resources: slices.Grow(c.first[:0], len(c.targets))}
	for _, target := range c.targets {
		uid := targetUID(target)
		if target.Resource.Expand != "" {
			r.expand(uid, target.Resource)
		} else if _, ok := r.find(uid); ok {
			r.add(resourceOf(target))
		}
	}
	if len(r.resources) == 0 {
		r.fail(errors.New("the call's targets expand to nothing"))
	}
	return r.resources, r.err
}

type resolver struct {
	call      *Call
	resources []Resource
	added     map[Resource]bool  // of resources, once there are two
	expanded  map[expansion]bool // true while its members are being expanded, which is how a cycle is found
	err       error
}

// expansion is one entity met while expanding one entry of a contract.
type expansion struct {
	uid   types.EntityUID
	entry *contract.Resource
}

func (r *resolver) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *resolver) find(uid types.EntityUID) (entry, bool) {
	e := r.call.world.find(uid)
	if !e.found {
		r.fail(fmt.Errorf("%s is not known in this tenant", uid))
	}
	return e, e.found
}

func (r *resolver) add(resource Resource) {
	if len(r.resources) == 1 {
		r.added = map[Resource]bool{r.resources[0]: true}
	}
	switch {
	case r.added[resource]:
		return
	case len(r.resources) == contract.MaxResources:
		r.fail(ErrTooManyResources)
		return
	case r.added != nil:
		r.added[resource] = true
	}
	r.resources = append(r.resources, resource)
}

// maxExpanded bounds the lookups of one call's expansions: the members, and as many groups.
const maxExpanded = 2 * contract.MaxResources

// expand replaces an entity by its members, and each member that has members by those in turn.
func (r *resolver) expand(uid types.EntityUID, entry *contract.Resource) {
	if r.expanded == nil {
		r.expanded = map[expansion]bool{}
	}
	if open, seen := r.expanded[expansion{uid, entry}]; seen {
		if open {
			r.fail(fmt.Errorf("%s is among its own %s", uid, entry.Expand))
		}
		return
	}
	if len(r.expanded) >= maxExpanded {
		r.fail(ErrTooManyResources)
		return
	}
	r.expanded[expansion{uid, entry}] = true
	for _, member := range r.members(uid, entry) {
		r.expand(member, entry)
	}
	r.expanded[expansion{uid, entry}] = false
}

// members returns an entity's members in a fixed order. One that has no such attribute is a
// resource itself.
func (r *resolver) members(uid types.EntityUID, entry *contract.Resource) []types.EntityUID {
	e, ok := r.find(uid)
	if !ok {
		return nil
	}
	value, has := e.entity.Attributes.Get(types.String(entry.Expand))
	if slices.Contains(e.outdated, entry.Expand) {
		r.fail(fmt.Errorf("the %s of %s do not fit the schema", entry.Expand, uid))
		return nil
	}
	if _, expands := r.call.world.set.schema.memberType(uid.Type, entry.Expand); !has || !expands {
		r.add(Resource{UID: uid, Role: entry.As})
		return nil
	}
	members := entitiesIn(value)
	if len(members) == 0 {
		r.fail(fmt.Errorf("%s has no %s", uid, entry.Expand))
	}
	return members
}

func entitiesIn(value types.Value) []types.EntityUID {
	values := []types.Value{value}
	if set, ok := value.(types.Set); ok {
		values = set.Slice()
	}
	var uids []types.EntityUID
	for _, value := range values {
		uid, _ := value.(types.EntityUID) // the zero UID is never found
		uids = append(uids, uid)
	}
	slices.SortFunc(uids, compareUIDs)
	return uids
}

// derive reads from the first target of the contract's first resource, before it is expanded.
func (c *Call) derive() error {
	spec := c.tool.Contract
	if len(spec.Derive) == 0 {
		return nil
	}
	first := c.tool.uid
	if len(spec.Resources) > 0 {
		i := slices.IndexFunc(c.targets, func(t contract.Target) bool { return t.Resource == &spec.Resources[0] })
		if i < 0 {
			return errors.New("the call does not name the resource that values are derived from")
		}
		first = targetUID(c.targets[i])
	}
	values := types.RecordMap{}
	for _, d := range spec.Derive {
		value := c.world.follow(first, d.Attributes)
		if !c.world.set.schema.fits(value, c.tool.derived[types.String(d.Name)].Type) {
			const cause = "an attribute or an entity on the way is missing or does not fit the schema"
			return fmt.Errorf("%s cannot be derived from %s: %s", d.Name, first, cause)
		}
		values[types.String(d.Name)] = value
	}
	c.derived = types.NewRecord(values)
	c.Derived = toJSON(c.derived, false)
	return nil
}

// follow reads a chain of attributes, and returns nil if one is not there.
func (w *World) follow(value types.Value, names []string) types.Value {
	for _, name := range names {
		record, _ := value.(types.Record)
		if uid, ok := value.(types.EntityUID); ok {
			record = w.find(uid).entity.Attributes
		}
		value, _ = record.Get(types.String(name))
	}
	return value
}
