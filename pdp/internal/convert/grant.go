package convert

import (
	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/grant"
)

// GrantSpec returns the terms of a grant. parents is empty for a root.
func GrantSpec(tenant string, parents grant.Chain, g *record.Grant) *remitv1.GrantSpec {
	spec := &remitv1.GrantSpec{
		Tenant:    tenant,
		ParentId:  g.ParentId,
		Delegator: User(g.User),
		Subject:   Agent(g.Subject),
		Tools:     grant.ToolNames(g),
		Resources: Each(g.Resources, entityRef),
		Condition: g.Condition,
		NotBefore: Timestamp(g.NotBefore),
		ExpiresAt: Timestamp(g.ExpiresAt),
		MaxHops:   g.MaxHops,
		Budgets:   Costs(g.Budgets).Map(),
		Standing:  g.Standing,
		Label:     g.Label,
		Inherit:   g.Inherit,
	}
	if len(parents) > 0 {
		spec.Delegator = Agent(parents.Leaf().Subject)
	}
	return spec
}

func entityRef(resource *record.Resource) *remitv1.EntityRef {
	return &remitv1.EntityRef{Type: resource.Type, Id: resource.Id}
}

// Grant converts one revision of a grant, without its present state and balances.
func Grant(tenant string, parents grant.Chain, g *record.Grant) *remitv1.Grant {
	return &remitv1.Grant{
		Id:             g.Id,
		Revision:       g.Revision,
		Spec:           GrantSpec(tenant, parents, g),
		RunId:          g.RunId,
		User:           User(g.User),
		CreatedAt:      Timestamp(g.CreatedAt),
		UpdatedAt:      Timestamp(g.UpdatedAt),
		UpdatedBy:      g.UpdatedBy,
		Note:           g.Note,
		Revoked:        g.Revoked,
		Profile:        g.ProfileName,
		TokenExpiresAt: Timestamp(g.Token.GetExpiresAt()),
	}
}

// LoggedGrants names each grant of a chain, with its revision, for the audit log.
func LoggedGrants(chain grant.Chain) []audit.Grant {
	return Each(chain, func(g *grant.Grant) audit.Grant { return audit.Grant{ID: g.Id, Revision: g.Revision} })
}
