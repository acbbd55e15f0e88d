package usage

import (
	"cmp"
	"strings"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/limit"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

const (
	maxPageRows = 1000
	// maxDays bounds a request that reads day by day.
	maxDays = 400
)

// query is a request with its defaults filled in.
type query struct {
	state.UsageQuery
	attribute    limit.Attribute // the dimension, if it is one
	size         int             // 0 for as many rows as fit
	daily        bool
	count        bool
	largestFirst string // "calls" or a unit; empty for the order of the names
}

// sizeOf is what largestFirst compares.
func (q query) sizeOf(used *record.Usage) int64 {
	if q.largestFirst == "calls" {
		return used.Calls
	}
	return used.Spent[q.largestFirst]
}

// overall selects every call of the same days. Each call has a tool, and tools are few.
func (q query) overall() state.UsageQuery {
	return state.UsageQuery{Dimension: state.ByTool, Since: q.Since, Until: q.Until}
}

// holders selects the same days by whoever has the attribute.
func (q query) holders() state.UsageQuery {
	holders := state.UsageQuery{Dimension: state.ByUser, Since: q.Since, Until: q.Until}
	if q.attribute.OfAgent() {
		holders.Dimension = state.ByAgent
	}
	return holders
}

func parseQuery(snap *state.Snapshot, req *remitv1.GetUsageRequest) (q query, err error) {
	q.Dimension, q.attribute, err = parseBy(snap, req.GetBy())
	if err != nil {
		return q, err
	}
	zone := snap.Bundle.Settings.Timezone
	q.Until = snap.Today().FirstOfNextMonth()
	if req.GetUntil() != "" {
		until, err := parseTime("until", req.Until, zone)
		if err != nil {
			return q, err
		}
		q.Until = state.DayOf(until.Add(-time.Nanosecond)) + 1
	}
	q.Since = (q.Until - 1).FirstOfMonth()
	if req.GetSince() != "" {
		since, err := parseTime("since", req.Since, zone)
		if err != nil {
			return q, err
		}
		q.Since = state.DayOf(since)
	}
	if q.Since >= q.Until {
		return q, fault.Invalid("since", "%s is not before until, %s, which is the first day to leave out", q.Since, q.Until)
	}
	if req.GetPageSize() < 0 {
		return q, fault.Invalid("page_size", "it cannot be negative")
	}
	q.size = min(int(req.GetPageSize()), maxPageRows)
	q.Name = req.GetName()
	q.daily = req.GetDaily()
	q.count = req.GetCount()
	q.largestFirst = req.GetLargestFirst()
	if (q.daily || q.Name != "") && q.Until-q.Since > maxDays {
		return q, fault.Invalid("since", "with daily or name, there may be at most %d days", maxDays)
	}
	return q, nil
}

// parseTime returns a time whose location gives it the date that is meant.
func parseTime(field, text string, zone *time.Location) (time.Time, error) {
	at, err := time.Parse(time.DateOnly, text)
	if err != nil {
		at, err = time.Parse(time.RFC3339Nano, text)
		at = at.In(zone)
	}
	if err != nil || at.Year() < 1970 {
		const problem = "expected a day such as 2030-01-31 or a time such as 2030-01-31T09:00:00Z, from 1970 on; found %q"
		return at, fault.Invalid(field, problem, diag.Shorten(text, 60))
	}
	return at, nil
}

func parseBy(snap *state.Snapshot, text string) (by string, attribute limit.Attribute, err error) {
	switch by = strings.ToLower(cmp.Or(text, state.ByUser)); by {
	case "delegator":
		return state.ByUser, "", nil
	case state.ByUser, state.ByAgent, state.ByTool:
		return by, "", nil
	}
	attribute, spelledInFull := limit.ParseAttribute(text)
	if !spelledInFull {
		attribute = limit.Attribute("delegator." + text)
	}
	declared, err := snap.Bundle.Policies.AttributeType(attribute.Holder("", "").Type, attribute.Path())
	if err != nil {
		return "", "", fault.Invalid("by", "it is not user, agent or tool, and %v", err)
	}
	if !declared.Single {
		return "", "", fault.Invalid("by", "%s has the type %s, and a row needs one value", attribute, declared.Name)
	}
	return string(attribute), attribute, nil
}
