package scenario

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/diag"
	"github.com/remit-pdp/remit/internal/yamlfile"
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

// parseGiven reads a `given` block. Problems is the list that the node reports to.
func parseGiven(node yamlfile.Node, problems *diag.List) *Given {
	fields := node.Fields("now", "entities", "grants")
	return &Given{
		Now:      fields.Get("now").Time(),
		Entities: parseTenantEntities(fields.Get("entities"), problems),
		Grants:   parseGrants(fields.Get("grants")),
	}
}

// parseTenantEntities reads, for each tenant, a list or the name of a file beside the node's own.
func parseTenantEntities(node yamlfile.Node, problems *diag.List) []TenantEntities {
	var all []TenantEntities
	for _, pair := range node.Pairs() {
		list := pair.Value
		if list.IsScalar() {
			list = readBeside(list, problems)
		}
		all = append(all, TenantEntities{parseTenant(pair.Key), client.ParseEntityList(list)})
	}
	return all
}

func readBeside(name yamlfile.Node, problems *diag.List) yamlfile.Node {
	file := filepath.FromSlash(name.String())
	if !filepath.IsAbs(file) {
		file = filepath.Join(filepath.Dir(name.At().File), file)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		name.Errorf("cannot read %s: %v", file, errors.Unwrap(err))
		return yamlfile.Node{}
	}
	node, _ := yamlfile.Parse(file, data, problems)
	return node
}

func parseGrants(node yamlfile.Node) []NamedGrant {
	var written []NamedGrant
	for _, pair := range node.Pairs() {
		grant := parseGrant(pair.Key.String(), pair.Value, pair.Value.Fields(grantKeys...))
		if grant.Spec.ParentId != "" {
			pair.Value.Child("parent_id").Errorf("a grant's ID is not known before it is issued").Hint = "name the parent with `parent`"
		}
		written = append(written, grant)
	}
	return parentsFirst(written)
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

// parentsFirst keeps the file's order, but for parents that come after their children.
func parentsFirst(written []NamedGrant) []NamedGrant {
	var names []string
	byName := map[string]NamedGrant{}
	for _, grant := range written {
		names, byName[grant.Name] = append(names, grant.Name), grant
	}
	var ordered []NamedGrant
	begun, placed := map[string]bool{}, map[string]bool{}
	var place func(NamedGrant)
	place = func(grant NamedGrant) {
		if begun[grant.Name] {
			return
		}
		begun[grant.Name] = true
		switch parent, known := byName[grant.Parent]; {
		case !grant.Node.Child("parent").IsScalar():
		case !known:
			grant.Node.Child("parent").Errorf("no grant is named %q", grant.Parent).Hint = diag.Suggest(grant.Parent, names)
		case begun[parent.Name] && !placed[parent.Name]:
			grant.Node.Child("parent").Errorf("grant %q is its own ancestor", grant.Name)
		default:
			place(parent)
		}
		ordered, placed[grant.Name] = append(ordered, grant), true
	}
	for _, grant := range written {
		place(grant)
	}
	return ordered
}
