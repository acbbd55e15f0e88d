package console

import (
	"fmt"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/value/amount"
)

type grantsData struct {
	Tenants    tenantChoice
	Grants     paged[*remitv1.Grant]
	AgentUsage []*remitv1.UsageRow // by tenant, if the list is of one agent
}

// grantsPage is a flat list, since a page of a tree would part children from their parents. Each row links to both.
func (v *visit) grantsPage() (err error) {
	var data grantsData
	data.Tenants, err = v.tenantChoice()
	if err != nil {
		return err
	}
	request := &remitv1.ListGrantsRequest{
		Tenant:       v.query("tenant"),
		AllTenants:   true,
		Search:       v.query("q"),
		User:         v.userFilter(),
		Subject:      v.agentFilter(),
		IncludeEnded: v.query("ended") != "",
		NewestFirst:  true,
		InForce:      true,
	}
	seen := map[string]bool{}
	data.Grants, err = readPage(v, "grants", v.grants.ListGrants, request, func(response *remitv1.ListGrantsResponse) []*remitv1.Grant {
		for _, row := range response.SubjectUsage {
			if !seen[row.Name] {
				seen[row.Name] = true
				data.AgentUsage = append(data.AgentUsage, row)
			}
		}
		return response.Grants
	})
	if err != nil {
		return err
	}
	return v.show("grants", "Grants", data)
}

// grantsInForce reads a list of grants of any tenant, newest first, each with its terms in force.
func (v *visit) grantsInForce(name string, request *remitv1.ListGrantsRequest) (paged[*remitv1.Grant], error) {
	request.AllTenants = true
	request.NewestFirst = true
	request.InForce = true
	return readPage(v, name, v.grants.ListGrants, request, (*remitv1.ListGrantsResponse).GetGrants)
}

// maxRowTools is how many tools a grant's row names.
const maxRowTools = 8

func someTools(tools []string) string {
	if len(tools) <= maxRowTools {
		return phrase.Commas(tools)
	}
	named := tools[:maxRowTools-1]
	return fmt.Sprintf("%s and %d more", phrase.Commas(named), len(tools)-len(named))
}

// bar is a budget in hundredths of its width.
type bar struct{ Spent, Held float64 }

func newBar(balance *remitv1.Balance) bar {
	size := func(text string) float64 {
		parsed, _ := amount.Parse(text) // The API wrote it.
		return float64(parsed)
	}
	spent, held := size(balance.Spent), size(balance.Held)
	whole := max(size(balance.Limit), spent+held, 1)
	return bar{100 * spent / whole, 100 * held / whole}
}

// balanceOf is the budget or the limit that bounds what a grant can spend.
func balanceOf(s *remitv1.Spendable) *remitv1.Balance {
	return &remitv1.Balance{Unit: s.Unit, Limit: s.Max, Held: s.Held, Spent: s.Spent, Remaining: s.Remaining}
}
