// Package grant holds the rules of delegation: a chain of grants only ever narrows, and a call is
// held against every grant of it. Times are Unix microseconds.
package grant

import (
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"google.golang.org/protobuf/proto"

	"github.com/remit-pdp/remit/internal/amount"
	"github.com/remit-pdp/remit/internal/contract"
	"github.com/remit-pdp/remit/internal/gen/record"
)

// The entity types of a chain.
const (
	AgentType  = "Agent"
	UserType   = "User"
	TenantType = "Tenant"
)

// Grant is a stored grant, made ready for deciding. It is shared: never change one.
type Grant struct {
	*record.Grant
	Bounds []types.EntityUID
}

// Decode reads a stored grant.
func Decode(data []byte) (*Grant, error) {
	stored := &record.Grant{}
	if err := proto.Unmarshal(data, stored); err != nil {
		return nil, err
	}
	return New(stored), nil
}

// New wraps a record, which must not change afterwards.
func New(stored *record.Grant) *Grant {
	g := &Grant{Grant: stored}
	for _, resource := range stored.Resources {
		g.Bounds = append(g.Bounds, types.NewEntityUID(types.EntityType(resource.Type), types.String(resource.Id)))
	}
	return g
}

// Agent returns the entity of an agent's ID.
func Agent(id string) types.EntityUID { return types.NewEntityUID(AgentType, types.String(id)) }

// User returns the entity of a user's ID.
func User(id string) types.EntityUID { return types.NewEntityUID(UserType, types.String(id)) }

// Tool returns the terms on which a tool was granted, or nil.
func (g *Grant) Tool(name string) *record.GrantedTool {
	i, found := slices.BinarySearchFunc(g.Tools, name, func(tool *record.GrantedTool, name string) int {
		return strings.Compare(tool.Name, name)
	})
	if !found {
		return nil
	}
	return g.Tools[i]
}

// Covers reports whether the tool was granted at this version, and at this class or a higher one.
func (g *Grant) Covers(c *contract.Contract) bool {
	tool := g.Tool(c.Name)
	return tool != nil && tool.Version == c.Version && uint32(c.Class) <= tool.Class
}

// Budget returns the grant's own budget in a unit.
func (g *Grant) Budget(unit string) (amount.Amount, bool) {
	for _, budget := range g.Budgets {
		if budget.Unit == unit {
			return amount.Amount(budget.Amount), true
		}
	}
	return 0, false
}
