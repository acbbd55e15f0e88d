package state

import (
	"maps"
	"slices"

	"github.com/remit-pdp/remit/internal/gen/record"
)

// Usages reads a tenant's usage.
type Usages struct {
	s        *Snapshot
	unsummed map[dimensionAndDay]UsageSums // what the sweeper has not got to
}

type dimensionAndDay struct {
	dimension string
	day       Day
}

// Usages reads the calls that the sweeper has not summed, once for any number of queries.
func (s *Snapshot) Usages() Usages {
	u := Usages{s: s, unsummed: map[dimensionAndDay]UsageSums{}}
	for _, call := range s.callsToSum() {
		u.addUnsummed(usageOf(call).change(call))
	}
	for _, noted := range s.usageNotes() {
		for _, change := range noted.Changes {
			u.addUnsummed(change)
		}
	}
	return u
}

func (u Usages) addUnsummed(change *record.UsageChange) {
	if change == nil {
		return
	}
	for dimension, name := range namesIn(change) {
		key := dimensionAndDay{dimension, Day(change.Day)}
		if u.unsummed[key] == nil {
			u.unsummed[key] = UsageSums{}
		}
		u.unsummed[key].Add(name, change.Usage)
	}
}

// UsageQuery selects usage from one day up to, but without, another.
type UsageQuery struct {
	Dimension    string
	Since, Until Day
	Name         string // only this one's, if it is set
	After        string // only names that sort after this
	Most         int    // if it is set, only so many names, which are the first
}

// ByName adds up the tenant's calls by name. Calls that have no value for an attribute are left out. Its cost follows the
// number of names that it returns, and not the number of calls. A name's sum can be zero.
func (u Usages) ByName(q UsageQuery) UsageSums {
	sums := UsageSums{}
	firstMonth := min((q.Since - 1).FirstOfNextMonth(), q.Until)
	afterMonths := max(q.Until.FirstOfMonth(), firstMonth)
	add := func(_ Day, name string, used *record.Usage) { sums.Add(name, used) }
	u.stored(q, daySum, q.Since, firstMonth, add)
	u.stored(q, monthSum, firstMonth, afterMonths, add)
	u.stored(q, daySum, afterMonths, q.Until, add)
	u.visitUnsummed(q, add)
	if q.Most > 0 && len(sums) > q.Most {
		// Each span gave its own first names, so only the first of all are sure to be complete.
		for _, name := range slices.Sorted(maps.Keys(sums))[q.Most:] {
			delete(sums, name)
		}
	}
	return sums
}

// ByDay adds up the same calls by the day, which is named as Day.String does.
func (u Usages) ByDay(q UsageQuery) UsageSums {
	sums := UsageSums{}
	u.VisitDaily(q, func(day Day, _ string, used *record.Usage) { sums.Add(day.String(), used) })
	return sums
}

// VisitDaily visits amounts that add up to each name's usage on each day.
func (u Usages) VisitDaily(q UsageQuery, visit usageVisitor) {
	u.stored(q, daySum, q.Since, q.Until, visit)
	u.visitUnsummed(q, visit)
}

type usageVisitor func(day Day, name string, used *record.Usage)

// stored visits the sums of the days or the months that begin from since up to until.
func (u Usages) stored(q UsageQuery, span string, since, until Day, visit usageVisitor) {
	for since < until {
		since = u.storedFrom(q, span, since, until, visit)
	}
}

// storedFrom reads on until it has to skip names, and returns the day at which to begin again.
func (u Usages) storedFrom(q UsageQuery, span string, since, until Day, visit usageVisitor) (next Day) {
	if q.Name != "" {
		if stored := load[record.Usage](u.s, u.s.Tenant, usageKey(span, q.Dimension, since, q.Name)); stored != nil {
			visit(since, q.Name, stored)
		}
		if span == monthSum {
			return since.FirstOfNextMonth()
		}
		return since + 1
	}
	// A position is a day and a name. No name is empty, so each of the first day's comes after the bare day.
	after := string(withNumber(nil, int64(since))) + q.After
	from := listing{space: u.s.Tenant, prefix: string(usageSeries(span, q.Dimension)), after: after}
	names := 0
	for position, stored := range listRecords[record.Usage](u.s, from) {
		day := Day(numberIn([]byte(position)))
		name := position[min(len(position), numberBytes):]
		if day >= until || name <= q.After {
			return max(day, since+1)
		}
		if day != since {
			since, names = day, 0
		}
		visit(day, name, stored)
		names++
		if names == q.Most {
			return day + 1
		}
	}
	return until
}

func (u Usages) visitUnsummed(q UsageQuery, visit usageVisitor) {
	for key, sums := range u.unsummed {
		if key.dimension != q.Dimension || key.day < q.Since || key.day >= q.Until {
			continue
		}
		for name, used := range sums {
			if name > q.After && (q.Name == "" || q.Name == name) {
				visit(key.day, name, used)
			}
		}
	}
}
