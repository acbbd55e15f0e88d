package usage

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/rule/limit"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// maxCounterVisits bounds the work of a page whose counters have mostly emptied.
const maxCounterVisits = 20_000

// CounterQuery asks for one page of the counters that are not per run. An empty filter fits all.
type CounterQuery struct {
	LimitID    string
	Name       string // one of the values of the limit's per
	AllTenants bool   // the caller may see the counters that tenants share
	After      string // a position
	Size       int    // 0 leaves only the limit in bytes
	bytes      int    // that the page has already
}

// afterRank starts the position of a page that is sorted by fullness. No position of a counter starts so.
const afterRank = "#"

// ListCounters returns one page, and the position of its end unless it is the last. If the counters are few, it sorts them.
func ListCounters(snap *state.Snapshot, q CounterQuery) (_ *remitv1.ListCountersResponse, end string) {
	response := &remitv1.ListCountersResponse{}
	response.LimitIds, response.RunLimitIds = limitIDs(snap, q.AllTenants)
	start := CounterQuery{LimitID: q.LimitID, Name: q.Name, AllTenants: q.AllTenants}
	first, unread := counters(snap, start, maxCounted)
	response.Count = &remitv1.Count{Items: int64(len(first)), Incomplete: unread != ""}
	rank, ranked := strings.CutPrefix(q.After, afterRank)
	switch {
	case ranked || q.After == "" && unread == "":
		response.FullestFirst = unread == ""
		slices.SortStableFunc(first, func(a, b *remitv1.LimitCounter) int { return cmp.Compare(shareLeft(a), shareLeft(b)) })
		from, _ := strconv.Atoi(rank) // Anything but a number gives the first page.
		from = min(max(from, 0), len(first))
		to := min(from+q.Size, len(first))
		response.Counters = first[from:to]
		if to < len(first) {
			end = afterRank + strconv.Itoa(to)
		}
	case q.After == "":
		response.Counters, end = counters(snap, q, maxCounted)
	default:
		response.Counters, end = counters(snap, q, maxCounterVisits)
	}
	return response, end
}

// shareLeft is only for sorting, so it need not be exact.
func shareLeft(counter *remitv1.LimitCounter) float64 {
	left, _ := strconv.ParseFloat(counter.Remaining, 64)
	most, _ := strconv.ParseFloat(counter.Max, 64)
	if most == 0 {
		return 0
	}
	return left / most
}

// counters returns those that count something and the one counter of each limit that has no per, with the position of the
// page's end unless it is the last.
func counters(snap *state.Snapshot, q CounterQuery, maxVisits int) (found []*remitv1.LimitCounter, end string) {
	add := func(counter *state.Tally, l *limit.Limit) {
		shown := describeCounter(counter, l)
		if q.Name == "" || slices.Contains(slices.Collect(maps.Values(shown.Per)), q.Name) {
			found = append(found, shown)
			q.bytes += proto.Size(shown)
		}
	}
	split := map[uint64]*limit.Limit{} // the limits that can have many counters, by fingerprint
	for _, l := range snap.Bundle.Settings.Limits {
		switch {
		case !isShown(l, q.AllTenants) || q.LimitID != "" && q.LimitID != l.ID:
		case len(l.Per) > 0:
			split[l.Fingerprint()] = l
		case q.After == "":
			only := l.Counters(&limit.Call{}, snap.System.FirstWindow(l))[0]
			counter := snap.Tally(state.CounterID(l, "", only), 0)
			snap.Follow(counter, l)
			add(counter, l)
		}
	}
	if len(split) == 0 {
		return found, ""
	}
	visits := 0
	for position, counter := range snap.Counters(q.After) {
		if l := split[counter.Limit]; l != nil {
			snap.Follow(counter, l)
			if counter.Spent() > 0 || counter.Held() > 0 {
				add(counter, l)
			}
		}
		visits++
		if visits == maxVisits || q.bytes >= maxPageBytes || q.Size > 0 && len(found) >= q.Size {
			return found, position
		}
	}
	return found, ""
}

// limitIDs names the limits whose counters a caller can be shown, and those that are per run.
func limitIDs(snap *state.Snapshot, allTenants bool) (shown, perRun []string) {
	for _, l := range snap.Bundle.Settings.Limits {
		if isShown(l, allTenants) {
			shown = append(shown, l.ID)
		} else if l.PerRun() {
			perRun = append(perRun, l.ID)
		}
	}
	return shown, perRun
}

func isShown(l *limit.Limit, allTenants bool) bool { return !l.PerRun() && (allTenants || !l.System) }

func describeCounter(counter *state.Tally, l *limit.Limit) *remitv1.LimitCounter {
	most := counter.MaxUnder(l)
	shown := &remitv1.LimitCounter{
		LimitId:   l.ID,
		Per:       map[string]string{},
		System:    l.System,
		Unit:      l.Unit,
		Denials:   l.Denials,
		Max:       most.String(),
		Held:      counter.Held().String(),
		Spent:     counter.Spent().String(),
		Remaining: counter.Remaining(most).String(),
		Period:    string(l.Period),
		ResetsAt:  convert.Timestamp(counter.PeriodEnd()),
		Warning:   l.Warns(counter.Spent(), most),
	}
	if l.Window != 0 {
		shown.Window = durationpb.New(l.Window)
	}
	for i, label := range counter.Labels[:min(len(counter.Labels), len(l.Per))] {
		shown.Per[l.Per[i]] = label
	}
	return shown
}
