package state

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/remit-pdp/remit/internal/gen/record"
)

// Usage is stored as sums for each day and each month, by user, by agent, by tool and by attribute. A Commit writes none
// of them. The sweeper goes through the calls in the order of their keys and adds each one, and only a call that changes
// after the sweeper has passed it leaves a note of that. A reader adds what the sweeper has not got to, so it is exact.

// What every call's usage is summed by. Any other dimension is the name of an attribute.
const (
	ByUser  = "user"
	ByAgent = "agent"
	ByTool  = "tool"
)

// The spans of time that have sums, as they stand in a key.
const (
	daySum   = "d"
	monthSum = "m"
)

const secondsInDay = 24 * 60 * 60

// Day is a date, counted from 1970-01-01.
type Day int32

// DayOf returns the date that a time has in its location.
func DayOf(at time.Time) Day {
	year, month, day := at.Date()
	return Day(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsInDay)
}

// Today is the date in the bundle's timezone.
func (s *Snapshot) Today() Day { return DayOf(s.Time().In(s.Bundle.Settings.Timezone)) }

func (d Day) time() time.Time { return time.Unix(int64(d)*secondsInDay, 0).UTC() }

func (d Day) String() string { return d.time().Format(time.DateOnly) }

// FirstOfMonth returns the first day of the day's month.
func (d Day) FirstOfMonth() Day { return d - Day(d.time().Day()-1) }

// FirstOfNextMonth returns the day after the last of the day's month.
func (d Day) FirstOfNextMonth() Day { return DayOf(d.FirstOfMonth().time().AddDate(0, 1, 0)) }

// UsageSums is usage by name.
type UsageSums map[string]*record.Usage

// Add adds usage to a name's. An amount stops at the largest that there is.
func (sums UsageSums) Add(name string, more *record.Usage) {
	sum := sums[name]
	if sum == nil {
		sum = &record.Usage{Spent: map[string]int64{}}
		sums[name] = sum
	}
	sum.Calls += more.GetCalls()
	for unit, spent := range more.GetSpent() {
		if spent > 0 && sum.Spent[unit] > math.MaxInt64-spent {
			sum.Spent[unit] = math.MaxInt64
		} else {
			sum.Spent[unit] += spent
		}
		if sum.Spent[unit] == 0 {
			delete(sum.Spent, unit)
		}
	}
}

// Negated returns the usage that cancels another.
func Negated(usage *record.Usage) *record.Usage {
	negated := &record.Usage{Calls: -usage.GetCalls(), Spent: map[string]int64{}}
	for unit, spent := range usage.GetSpent() {
		negated.Spent[unit] = -spent
	}
	return negated
}

// namesIn yields each dimension by which a change is summed, with the name that it has there.
func namesIn(change *record.UsageChange) iter.Seq2[string, string] {
	return func(yield func(dimension, name string) bool) {
		if !yield(ByUser, change.User) || !yield(ByAgent, change.Agent) || !yield(ByTool, change.Tool) {
			return
		}
		for _, attribute := range change.Attributes {
			if attribute.Value != "" && !yield(attribute.Name, attribute.Value) {
				return
			}
		}
	}
}

// usageSeries is what the keys of all sums of one span and one dimension start with.
func usageSeries(span, dimension string) []byte { return withField(join(usagePrefix, span), dimension) }

func usageKey(span, dimension string, first Day, name string) []byte {
	return slices.Concat(withNumber(usageSeries(span, dimension), int64(first)), []byte(name))
}
