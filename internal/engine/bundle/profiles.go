package bundle

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cedar-policy/cedar-go/types"
	"google.golang.org/grpc/status"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/rule/limit"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/lazy"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

const defaultRunTime = 8 * time.Hour

var profileName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// readIdentity reads which claims of a user's token say what about the user.
func (b *Bundle) readIdentity(node yamlfile.Node) {
	fields := node.Fields("groups", "attributes")
	if groups := fields.Get("groups"); groups.Present() {
		keys := groups.Fields("claim", "type")
		b.Identity.GroupsClaim = keys.Need("claim").String()
		b.Identity.GroupType = types.EntityType(keys.Need("type").String())
		if keys.Get("type").IsScalar() && !b.Policies.UserCanBeIn(b.Identity.GroupType) {
			keys.Get("type").Errorf("the schema does not list %s among the parents of User", b.Identity.GroupType).Hint =
				"declare it in a .cedarschema file: entity User in [" + string(b.Identity.GroupType) + "];"
		}
	}
	b.Identity.Attributes = map[string]string{}
	for _, pair := range fields.Get("attributes").Pairs() {
		b.Identity.Attributes[pair.Key.String()] = pair.Value.String()
		if err := b.Policies.CheckClaimable(pair.Key.String()); err != nil {
			pair.Key.Errorf("%v", err)
		}
		if pair.Value.String() == "" {
			pair.Key.Errorf("name the token's claim that gives this attribute")
		}
	}
}

func (b *Bundle) readProfiles(node yamlfile.Node) {
	b.Profiles = grant.Profiles{}
	for _, pair := range node.Pairs() {
		name := pair.Key.String()
		if !profileName.MatchString(name) {
			pair.Key.Errorf("a profile's name is up to 64 letters, digits, dots, dashes and underscores")
		}
		b.Profiles[name] = b.readProfile(name, pair)
	}
}

func (b *Bundle) readProfile(name string, pair yamlfile.Pair) *grant.Profile {
	fields := pair.Value.Fields("users", "agents", "tools", "resources", "condition", "max_hops", "budgets", "ttl", "trust_enforcer")
	profile := &grant.Profile{
		Name:          name,
		Users:         b.readGroups(fields.Need("users"), grant.UserType),
		Agents:        b.readGroups(fields.Need("agents"), grant.AgentType),
		TTL:           defaultRunTime,
		TrustEnforcer: fields.Get("trust_enforcer").Bool(),
		At:            pair.Key.At(),
	}
	readDuration(fields.Get("ttl"), &profile.TTL, year)
	hops, _ := fields.Get("max_hops").IntIn(0, grant.MaxDepth-1)
	spec := &remitv1.GrantSpec{
		Condition: fields.Get("condition").String(),
		MaxHops:   int32(hops),
		Budgets:   map[string]string{},
	}
	for _, tool := range fields.Need("tools").OneOrList() {
		spec.Tools = append(spec.Tools, tool.String())
	}
	for _, member := range fields.Need("resources").OneOrList() {
		if uid, ok := readEntity(member); ok {
			spec.Resources = append(spec.Resources, &remitv1.EntityRef{Type: string(uid.Type), Id: string(uid.ID)})
		}
	}
	for _, budget := range fields.Get("budgets").Pairs() {
		spec.Budgets[budget.Key.String()] = budget.Value.Amount().String()
	}
	if err := profile.SetTerms(spec, b.Catalog()); err != nil {
		// The error is the API's, and starts with the field, as in "spec.resources[2]: ".
		field, problem, _ := strings.Cut(strings.TrimPrefix(status.Convert(err).Message(), "spec."), ": ")
		key, _, _ := strings.Cut(field, "[")
		if fields.Get(key).Present() {
			fields.Get(key).Errorf("%s", problem)
		}
	}
	return profile
}

// readGroups reads the entities that a user or an agent has to be, or be in.
func (b *Bundle) readGroups(node yamlfile.Node, member types.EntityType) (groups []types.EntityUID) {
	members := node.OneOrList()
	if node.Present() && len(members) == 0 {
		node.Errorf("name at least one; an empty list never means any")
	}
	for _, entry := range members {
		uid, ok := readEntity(entry)
		if ok && !b.Policies.CanBeIn(member, uid.Type) {
			entry.Errorf("the schema lets no %s be in %s", member, uid)
		}
		groups = append(groups, uid)
	}
	return groups
}

func readEntity(node yamlfile.Node) (types.EntityUID, bool) {
	uid, err := policy.ParseUID(node.String())
	if err != nil && node.IsScalar() {
		node.Errorf(`expected an entity written as Type::"id", found %q`, diag.Shorten(node.String(), 60))
	}
	return uid, err == nil
}

// warnOfUnboundedBudgets names each budget that can be had again by opening another run.
func (b *Bundle) warnOfUnboundedBudgets(problems *diag.List) {
	for _, name := range slices.Sorted(maps.Keys(b.Profiles)) {
		profile := b.Profiles[name]
		for _, unit := range b.UnboundedUnits(profile) {
			problems.Warnf(profile.At, "the profile %q gives each new run a budget in %s, and no limit bounds that unit", name, unit).Hint =
				"add a limit such as {id: daily, unit: " + unit + ", per: [user], period: day, max: …}"
		}
	}
}

// UnboundedUnits returns the units of a profile's budgets that no limit bounds across runs.
func (b *Bundle) UnboundedUnits(profile *grant.Profile) (units []string) {
	for _, budget := range profile.Terms.Budgets {
		bounds := func(l *limit.Limit) bool { return l.Unit == budget.Unit && !l.PerRun() && l.When == "" }
		if !slices.ContainsFunc(b.Settings.Limits, bounds) {
			units = append(units, budget.Unit)
		}
	}
	return units
}
