package console

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client/phrase"
)

// limitsData is what a tenant's limits have left.
type limitsData struct {
	Counters     paged[counterRow]
	IDs, PerRun  []string
	Idle         []string // the limits that have counted nothing
	FullestFirst bool
}

type counterRow struct {
	*remitv1.LimitCounter
	Whose   string
	Over    string // the time that it counts over
	Balance *remitv1.Balance
}

// limits shows only the counters of one user, team or the like if name is set.
func (v *visit) limits(tenant, name string) (data limitsData, err error) {
	request := &remitv1.ListCountersRequest{Tenant: tenant, LimitId: v.query("limit"), Name: name}
	data.Counters, err = readPage(v, "limits", v.admin.ListCounters, request, func(response *remitv1.ListCountersResponse) []counterRow {
		data.IDs, data.PerRun, data.FullestFirst = response.LimitIds, response.RunLimitIds, response.FullestFirst
		return phrase.Each(response.Counters, newCounterRow)
	})
	isWhole := data.Counters.First == "" && data.Counters.Next == ""
	if isWhole && name == "" {
		data.Idle = slices.DeleteFunc(slices.Clone(data.IDs), func(id string) bool {
			isCounting := slices.ContainsFunc(data.Counters.Items, func(row counterRow) bool { return row.LimitId == id })
			return isCounting || request.LimitId != "" && request.LimitId != id
		})
	}
	return data, err
}

func newCounterRow(counter *remitv1.LimitCounter) counterRow {
	row := counterRow{LimitCounter: counter, Over: "in all"}
	row.Balance = &remitv1.Balance{
		Unit:      cmp.Or(counter.Unit, phrase.OnlyIf(counter.Denials, "denials"), "calls"),
		Limit:     counter.Max,
		Held:      counter.Held,
		Spent:     counter.Spent,
		Remaining: counter.Remaining,
	}
	row.Whose = phrase.Commas(phrase.Each(slices.Sorted(maps.Keys(counter.Per)), func(key string) string {
		if key == "arguments" {
			return "one set of arguments"
		}
		return attributeNoun(strings.TrimPrefix(key, "derived.")) + " " + counterLabel(counter.Per[key])
	}))
	if counter.Period != "" {
		row.Over = "each " + counter.Period
	} else if counter.Window != nil {
		row.Over = "in any " + phrase.Duration(counter.Window.AsDuration())
	}
	return row
}

// counterLabel spells a derived entity, whose label is its JSON, as other pages do.
func counterLabel(label string) string {
	var entity struct{ Type, ID string }
	if json.Unmarshal([]byte(label), &entity) != nil || entity.Type == "" || entity.ID == "" {
		return label
	}
	return entity.Type + " " + entity.ID
}
