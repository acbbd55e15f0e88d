package grant

import (
	"slices"
	"time"

	"github.com/cedar-policy/cedar-go/types"
	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// Profile is a standing grant for everyone in a group, which the bundle holds.
type Profile struct {
	Name          string
	Users, Agents []types.EntityUID // the user has to be in one of the first, and the agent in one of the second
	TTL           time.Duration     // of a run
	TrustEnforcer bool              // a stored user needs no token
	Terms         *Grant            // only its tools, resources, condition, hops and budgets are set
	At            diag.Position
}

// Profiles are a bundle's, by name.
type Profiles map[string]*Profile

// SetTerms checks what a run of the profile may do. Its errors are API errors that name the field.
func (p *Profile) SetTerms(spec *remitv1.GrantSpec, catalog Catalog) error {
	draft := Draft{Grant: &record.Grant{ExpiresAt: 1}, Catalog: catalog}
	err := draft.Apply(spec, []string{"tools", "resources", "condition", "max_hops", "budgets"})
	p.Terms = New(draft.Grant)
	return err
}

// IsFor reports whether the profile is for a tenant. One that names tenants among its resources is only for those.
func (p *Profile) IsFor(tenant string) bool {
	isTenant := func(bound types.EntityUID) bool { return bound.Type == TenantType }
	return !slices.ContainsFunc(p.Terms.Bounds, isTenant) ||
		slices.Contains(p.Terms.Bounds, types.NewEntityUID(TenantType, types.String(tenant)))
}

// Fits reports whether the profile is for a user and an agent of a tenant.
func (p *Profile) Fits(world *policy.World, tenant, user, agent string) bool {
	return p.IsFor(tenant) && world.Within(Agent(agent), p.Agents) && world.Within(User(user), p.Users)
}

// InForce returns the chain with the terms that hold now. A run of a profile has the profile's, and a grant that inherits
// has its parent's tools and resources.
func (c Chain) InForce(profiles Profiles) Chain {
	current := slices.Clone(c)
	for i, g := range c {
		switch {
		case g.ProfileName != "":
			current[i] = g.under(profiles[g.ProfileName])
		case g.Inherit && i > 0:
			current[i] = g.withToolsOf(current[i-1])
		}
	}
	return current
}

// IsUnder reports whether InForce would find the profile that the chain has.
func (c Chain) IsUnder(profiles Profiles) bool {
	return c[0].ProfileName == "" || c[0].Profile == profiles[c[0].ProfileName]
}

// Stored returns the grant's own record, without the terms that it takes from elsewhere.
func (g *Grant) Stored() *record.Grant {
	if g.stored != nil {
		return g.stored
	}
	return g.Grant
}

func (g *Grant) withToolsOf(source *Grant) *Grant {
	derived := *g
	derived.stored = g.Stored()
	derived.Grant = proto.CloneOf(derived.stored)
	derived.Tools, derived.tools = source.Tools, source.tools
	derived.Resources, derived.Bounds = source.Resources, source.Bounds
	return &derived
}

// under gives a run whose profile is gone no tools.
func (g *Grant) under(profile *Profile) *Grant {
	if profile == nil {
		run := g.withToolsOf(New(&record.Grant{}))
		run.Profile = nil
		return run
	}
	run := g.withToolsOf(profile.Terms)
	run.Profile = profile
	run.Condition = profile.Terms.Condition
	run.MaxHops = profile.Terms.MaxHops
	run.Budgets = profile.Terms.Budgets
	run.ExpiresAt = min(run.ExpiresAt, run.CreatedAt+profile.TTL.Microseconds())
	return run
}

// TokenLapsed reports whether the run was opened with a user's token, and the last one has expired.
func (g *Grant) TokenLapsed(now int64) bool { return g.Token != nil && now >= g.Token.ExpiresAt }

func decodeClaims(stored *record.Grant) (*policy.Claims, error) {
	if stored.Token == nil {
		return nil, nil
	}
	return policy.DecodeClaims(stored.Token.Claims)
}
