// Package usage answers GetUsage: what a tenant's calls add up to, and what its limits have left. Its errors are API errors.
package usage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/source"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/limit"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

const (
	// maxPageBytes keeps a page within what gRPC clients accept by default.
	maxPageBytes = 2 << 20
	maxCounted   = 1000
)

// A position is one of these, and then the last name, rank or counter that the page before had.
const (
	afterRow     = "r"
	afterCounter = "c"
)

// IsPosition reports whether Page could have returned a position.
func IsPosition(position string) bool {
	return position == "" || strings.HasPrefix(position, afterRow) || strings.HasPrefix(position, afterCounter)
}

// Page returns the page that follows a position, and the position of its end unless it is the last. allTenants says
// whether the caller may see the counters that tenants share.
func Page(snap *state.Snapshot, req *remitv1.GetUsageRequest, position string, allTenants bool) (*remitv1.GetUsageResponse, string, error) {
	q, err := parseQuery(snap, req)
	if err != nil {
		return nil, "", err
	}
	p := &page{snap: snap, GetUsageResponse: &remitv1.GetUsageResponse{
		Tenant:         string(snap.Tenant),
		By:             q.Dimension,
		Since:          q.Since.String(),
		Until:          q.Until.String(),
		Timezone:       snap.Bundle.Settings.Timezone.String(),
		ByPresentValue: q.attribute != "" && !slices.Contains(snap.Bundle.UsageAttributes, q.attribute),
	}}
	p.Attributes = attributes(snap)
	lastCounter, rowsAreDone := strings.CutPrefix(position, afterCounter)
	if !rowsAreDone {
		lastCounter = ""
		end := p.addRows(q, position)
		if end != "" || req.GetSkipCounters() {
			return p.GetUsageResponse, end, nil
		}
	}
	var end string
	p.Counters, end = counters(snap, CounterQuery{AllTenants: allTenants, After: lastCounter, bytes: p.bytes}, maxCounterVisits)
	if end != "" {
		end = afterCounter + end
	}
	return p.GetUsageResponse, end, nil
}

// page is an answer in the making.
type page struct {
	*remitv1.GetUsageResponse
	snap   *state.Snapshot
	usages state.Usages
	bytes  int
}

func (p *page) addRows(q query, position string) (end string) {
	p.usages = p.snap.Usages()
	if q.daily {
		p.addDays(q)
	}
	sums, more := p.sums(q, position)
	if q.Name == "" && q.size > 0 {
		p.Total = row("", total(p.usages.ByName(q.overall())))
	} else {
		p.Total = row("", total(sums))
	}
	if q.count {
		p.Count = p.count(q)
	}
	names := slices.Sorted(maps.Keys(sums))
	positionOf := func(i int) string { return afterRow + names[i] }
	if q.largestFirst != "" {
		slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(q.sizeOf(sums[b]), q.sizeOf(sums[a])) })
		positionOf = func(i int) string { return fmt.Sprintf("%s%012d", afterRow, i) }
	}
	for i, name := range names {
		if positionOf(i) <= position || proto.Size(sums[name]) == 0 {
			continue
		}
		added := row(name, sums[name])
		p.Rows = append(p.Rows, added)
		p.bytes += proto.Size(added)
		if p.bytes >= maxPageBytes || len(p.Rows) == q.size && i < len(names)-1 {
			return positionOf(i)
		}
	}
	if more {
		return positionOf(len(names) - 1)
	}
	return ""
}

func (p *page) count(q query) *remitv1.Count {
	q.size = maxCounted
	sums, more := p.sums(q, "")
	maps.DeleteFunc(sums, func(_ string, used *record.Usage) bool { return proto.Size(used) == 0 })
	if more {
		return &remitv1.Count{Items: int64(min(len(sums), maxCounted)), Incomplete: true}
	}
	return &remitv1.Count{Items: int64(len(sums))}
}

// sums has at least the page's names. more says that there may be names after those.
func (p *page) sums(q query, position string) (sums state.UsageSums, more bool) {
	switch {
	case p.ByPresentValue:
		return p.sumsByPresentValue(q), false
	case q.attribute != "" && q.Name == "":
		// What no value accounts for belongs to the calls that had none.
		sums = p.usages.ByName(q.UsageQuery)
		sums.Add("", state.Negated(total(sums)))
		sums.Add("", total(p.usages.ByName(q.overall())))
		return sums, false
	case q.size == 0 || q.largestFirst != "":
		return p.usages.ByName(q.UsageQuery), false
	}
	q.After = strings.TrimPrefix(position, afterRow)
	q.Most = q.size + 1 // The extra one shows whether this is the last page.
	sums = p.usages.ByName(q.UsageQuery)
	return sums, len(sums) == q.Most
}

func (p *page) sumsByPresentValue(q query) state.UsageSums {
	sums := state.UsageSums{}
	valueOf := p.presentValues(q)
	for id, used := range p.usages.ByName(q.holders()) {
		if name := valueOf(id); q.Name == "" || q.Name == name {
			sums.Add(name, used)
		}
	}
	return sums
}

// presentValues returns a function that gives the attribute of a user or an agent as it is stored now, or "".
func (p *page) presentValues(q query) func(id string) string {
	world := p.snap.Entities().Source(&source.Facts{}).World()
	return func(id string) string {
		value, err := world.Attribute(q.attribute.Holder(id, id), q.attribute.Path())
		if err != nil {
			return ""
		}
		return limit.Label(value)
	}
}

func (p *page) addDays(q query) {
	sums := p.dailySums(q)
	for day := q.Since; day < q.Until; day++ {
		p.Days = append(p.Days, row(day.String(), cmp.Or(sums[day.String()], &record.Usage{})))
	}
}

func (p *page) dailySums(q query) state.UsageSums {
	switch {
	case q.Name == "":
		return p.usages.ByDay(q.overall())
	case !p.ByPresentValue:
		return p.usages.ByDay(q.UsageQuery)
	}
	valueOf := p.presentValues(q)
	sums := state.UsageSums{}
	p.usages.VisitDaily(q.holders(), func(day state.Day, id string, used *record.Usage) {
		if valueOf(id) == q.Name {
			sums.Add(day.String(), used)
		}
	})
	return sums
}

// attributes names those that people are likely to want rows for.
func attributes(snap *state.Snapshot) []string {
	const team = "delegator.team"
	names := convert.Each(snap.Bundle.UsageAttributes, func(attribute limit.Attribute) string { return string(attribute) })
	if _, _, err := parseBy(snap, team); err == nil && !slices.Contains(names, team) {
		names = append(names, team)
	}
	return names
}

func total(sums state.UsageSums) *record.Usage {
	all := state.UsageSums{}
	for _, used := range sums {
		all.Add("", used)
	}
	return cmp.Or(all[""], &record.Usage{})
}

// OfAgentThisMonth returns what an agent's own calls have spent in the snapshot's tenant, as a row named by the tenant.
func OfAgentThisMonth(snap *state.Snapshot, agent string) *remitv1.UsageRow {
	first := snap.Today().FirstOfMonth()
	sums := snap.Usages().ByName(state.UsageQuery{Dimension: state.ByAgent, Name: agent, Since: first, Until: first.FirstOfNextMonth()})
	return row(string(snap.Tenant), total(sums))
}

func row(name string, used *record.Usage) *remitv1.UsageRow {
	spent := make(map[string]string, len(used.Spent))
	for unit, millionths := range used.Spent {
		spent[unit] = amount.Amount(millionths).String()
	}
	return &remitv1.UsageRow{Name: name, Calls: used.Calls, Spent: spent}
}
