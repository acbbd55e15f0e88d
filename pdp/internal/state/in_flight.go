package state

import (
	"iter"
	"slices"
	"time"

	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/convert"
)

// A revocation says how many calls are in flight under its grant, without reading every open call of the tenant. Most
// calls are reported within seconds, so Commit and Report keep no count. The sweeper counts each call that stays in
// flight for longer on its grants, and the tenant's record says up to which call it has got.

const (
	// countInFlightAfter is how old a call is when the sweeper counts it.
	countInFlightAfter = 5 * time.Second
	// countInFlightBatch bounds how long that holds the writer.
	countInFlightBatch = 1000
)

// CallsInFlight counts the calls under a grant that are committed and have no known outcome. It reads the tenant's
// latest ones, so it is not for the writer.
func (g Grants) CallsInFlight(grantID string) int64 {
	s := g.s
	wanted := ident.SerialOf(grantID)
	count := numberIn(s.get(s.Tenant, inFlightCountKey(wanted)))
	for _, grantSerials := range s.uncountedCalls() {
		if hasSerial(grantSerials, wanted) {
			count++
		}
	}
	return count
}

// hasSerial reports whether a serial is among some that were joined.
func hasSerial(joined []byte, wanted string) bool {
	for serial := range slices.Chunk(joined, ident.SerialChars) {
		if string(serial) == wanted {
			return true
		}
	}
	return false
}

// uncountedCalls yields the serial of each call in flight that the sweeper has not got to, with those of its grants.
func (s *Snapshot) uncountedCalls() iter.Seq2[string, []byte] {
	return s.list(listing{space: s.Tenant, prefix: inFlightPrefix, after: s.tenant.GetLastCountedCall()})
}

// callsToCount is uncountedCalls for those that are old enough to be counted.
func (s *Snapshot) callsToCount() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for serial, grantSerials := range s.uncountedCalls() {
			age := s.Time().Sub(ident.ID{Body: serial}.Time())
			if age < countInFlightAfter || !yield(serial, grantSerials) {
				return
			}
		}
	}
}

// countCallsInFlight counts one batch of calls, and reports whether there may be more.
func (w *Writer) countCallsInFlight() (more bool) {
	counts := map[string]int64{}
	calls := 0
	last := ""
	for serial, grantSerials := range w.callsToCount() {
		for grantSerial := range slices.Chunk(grantSerials, ident.SerialChars) {
			counts[string(grantSerial)]++
		}
		last = serial
		calls++
		if calls == countInFlightBatch {
			break
		}
	}
	for grantSerial, count := range counts {
		w.addInFlight(grantSerial, count)
	}
	if last != "" {
		w.changeTenant(func(tenant *record.Tenant) { tenant.LastCountedCall = last })
	}
	return calls == countInFlightBatch
}

// setInFlight lists a call as in flight, or no longer. It keeps the counts true if the sweeper is past the call.
func (w *Writer) setInFlight(call *Call, inFlight bool) {
	serial := ident.SerialOf(call.DecisionId)
	grantSerials := convert.Each(call.GrantIds, ident.SerialOf)
	change := int64(+1)
	if inFlight {
		w.put(w.Tenant, join(inFlightPrefix, serial), join(grantSerials...))
	} else {
		w.delete(w.Tenant, join(inFlightPrefix, serial))
		change = -1
	}
	if serial <= w.tenant.GetLastCountedCall() {
		for _, grantSerial := range grantSerials {
			w.addInFlight(grantSerial, change)
		}
	}
}

func (w *Writer) addInFlight(grantSerial string, change int64) {
	key := inFlightCountKey(grantSerial)
	count := numberIn(w.get(w.Tenant, key)) + change
	if count > 0 {
		w.put(w.Tenant, key, withNumber(nil, count))
	} else {
		w.delete(w.Tenant, key)
	}
}
