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
	Size   int // of the stored record, if it was decoded

	tools []grantedTool // Tools again, close together in memory, since every decision searches them
}

type grantedTool struct {
	name    string
	version int64
	class   uint32
}

// Decode reads a stored grant.
func Decode(data []byte) (*Grant, error) {
	stored := &record.Grant{}
	if err := proto.Unmarshal(data, stored); err != nil {
		return nil, err
	}
	g := New(stored)
	g.Size = len(data)
	return g, nil
}

// New wraps a record, which must not change afterwards.
func New(stored *record.Grant) *Grant {
	g := &Grant{Grant: stored, tools: make([]grantedTool, len(stored.Tools))}
	names := strings.Join(ToolNames(stored), "")
	for i, tool := range stored.Tools {
		g.tools[i], names = grantedTool{names[:len(tool.Name)], tool.Version, tool.Class}, names[len(tool.Name):]
	}
	for _, resource := range stored.Resources {
		g.Bounds = append(g.Bounds, types.NewEntityUID(types.EntityType(resource.Type), types.String(resource.Id)))
	}
	return g
}

// Agent returns the entity of an agent's ID.
func Agent(id string) types.EntityUID { return types.NewEntityUID(AgentType, types.String(id)) }

// User returns the entity of a user's ID.
func User(id string) types.EntityUID { return types.NewEntityUID(UserType, types.String(id)) }

func (g *Grant) find(name string) (int, bool) {
	return slices.BinarySearchFunc(g.tools, name, func(tool grantedTool, name string) int { return strings.Compare(tool.name, name) })
}

// Tool returns the terms on which a tool was granted, or nil.
func (g *Grant) Tool(name string) *record.GrantedTool {
	if i, found := g.find(name); found {
		return g.Tools[i]
	}
	return nil
}

// Covers reports whether the tool was granted at this version, and at this class or a higher one.
func (g *Grant) Covers(c *contract.Contract) bool {
	i, found := g.find(c.Name)
	return found && g.tools[i].version == c.Version && uint32(c.Class) <= g.tools[i].class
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
