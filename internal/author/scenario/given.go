package scenario

import (
	"path/filepath"
	"slices"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

// Given is the state that a scenario starts from, and what a seed file holds.
type Given struct {
	Now      time.Time // zero if the file names none
	Entities []TenantEntities
	Grants   []NamedGrant // each after its parent
}

// TenantEntities are entities to store in one tenant.
type TenantEntities struct {
	Tenant string
	List   client.EntityList
}

// NamedGrant is a grant to issue. Its spec has no parent_id if Parent names the parent.
type NamedGrant struct {
	Name   string
	Parent string
	Spec   *remitv1.GrantSpec
	Node   yamlfile.Node
}

// given reads a `given` block.
func (r *reader) given(node yamlfile.Node) *Given {
	given := &Given{}
	r.addGiven(given, node)
	given.Grants = parentsFirst(given.Grants)
	return given
}

// addGiven lays a block over what it includes: its entities are stored later, and its grants replace
// those of the same name.
func (r *reader) addGiven(given *Given, node yamlfile.Node) {
	fields := node.Fields("include", "now", "entities", "grants")
	r.including = append(r.including, filepath.Clean(node.At().File))
	for _, name := range fields.Get("include").OneOrList() {
		root := r.readBeside(name)
		file := root.At().File
		if slices.Contains(r.including, file) {
			name.Errorf("%s includes itself", file)
		} else if !slices.Contains(r.included, file) {
			r.included = append(r.included, file)
			r.addGiven(given, root.Fields(fileKeys...).Need("given"))
		}
	}
	r.including = r.including[:len(r.including)-1]
	if now := fields.Get("now"); now.Present() {
		given.Now = parseClock(now)
	}
	for _, pair := range fields.Get("entities").Pairs() {
		given.Entities = append(given.Entities, TenantEntities{parseTenant(pair.Key), r.entities(pair.Value)})
	}
	grants := fields.Get("grants")
	given.Grants = slices.DeleteFunc(given.Grants, func(g NamedGrant) bool { return grants.Child(g.Name).Present() })
	given.Grants = append(given.Grants, parseGrants(grants)...)
}

// entities reads a list, or the file that holds one.
func (r *reader) entities(node yamlfile.Node) client.EntityList {
	if node.IsScalar() {
		node = r.readBeside(node)
	}
	return client.ParseEntityList(node)
}

func parseGrants(node yamlfile.Node) []NamedGrant {
	var written []NamedGrant
	for _, pair := range node.Pairs() {
		grant := parseGrant(pair.Key.String(), pair.Value, pair.Value.Fields(grantKeys...))
		if grant.Name == "" {
			pair.Key.Errorf("a grant needs a name")
		}
		if grant.Spec.ParentId != "" {
			pair.Value.Child("parent_id").Errorf("a grant's ID is not known before it is issued").Hint = "name the parent with `parent`"
		}
		written = append(written, grant)
	}
	return written
}

var grantKeys = []string{
	"tenant", "parent", "parent_id", "delegator", "subject", "tools", "resources", "condition",
	"not_before", "expires_at", "ttl", "max_hops", "budgets", "standing", "label",
}

// parseGrant reads a grant whose label is its name unless it has another. The engine says what is missing.
func parseGrant(name string, node yamlfile.Node, fields yamlfile.Fields) NamedGrant {
	grant := NamedGrant{Name: name, Parent: fields.Get("parent").String(), Spec: parseSpec(fields), Node: node}
	if !fields.Get("label").Present() {
		grant.Spec.Label = name
	}
	return grant
}

func parseSpec(fields yamlfile.Fields) *remitv1.GrantSpec {
	delegatorType := "User"
	if fields.Get("parent").Present() {
		delegatorType = "Agent"
	}
	return &remitv1.GrantSpec{
		Tenant:    parseTenant(fields.Get("tenant")),
		ParentId:  fields.Get("parent_id").String(),
		Delegator: parseEntity(fields.Get("delegator"), delegatorType),
		Subject:   parseEntity(fields.Get("subject"), "Agent"),
		Tools:     fields.Get("tools").Strings(),
		Resources: parseEntities(fields.Get("resources")),
		Condition: fields.Get("condition").String(),
		NotBefore: parseTimestamp(fields.Get("not_before")),
		ExpiresAt: parseTimestamp(fields.Get("expires_at")),
		Ttl:       parseDuration(fields.Get("ttl")),
		MaxHops:   parseHops(fields.Get("max_hops")),
		Budgets:   parseAmounts(fields.Get("budgets")),
		Standing:  fields.Get("standing").Bool(),
		Label:     fields.Get("label").String(),
	}
}

// parentsFirst keeps the file's order, except that it moves each parent ahead of its children.
func parentsFirst(written []NamedGrant) []NamedGrant {
	var names []string
	byName := map[string]NamedGrant{}
	for _, grant := range written {
		names = append(names, grant.Name)
		byName[grant.Name] = grant
	}
	var ordered []NamedGrant
	begun, placed := map[string]bool{}, map[string]bool{}
	var place func(NamedGrant)
	place = func(grant NamedGrant) {
		if begun[grant.Name] {
			return
		}
		begun[grant.Name] = true
		parent, known := byName[grant.Parent]
		switch {
		case !grant.Node.Child("parent").IsScalar(): // It is a root.
		case !known:
			grant.Node.Child("parent").Errorf("no grant is named %q", grant.Parent).Hint = diag.Suggest(grant.Parent, names)
		case begun[parent.Name] && !placed[parent.Name]:
			grant.Node.Child("parent").Errorf("grant %q is its own ancestor", grant.Name)
		default:
			place(parent)
		}
		ordered = append(ordered, grant)
		placed[grant.Name] = true
	}
	for _, grant := range written {
		place(grant)
	}
	return ordered
}
