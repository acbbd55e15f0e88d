package state

import (
	"encoding/binary"
	"iter"
	"time"

	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/value/ident"
)

// Series is a list that each tenant has, and whose positions can be compared across tenants.
type Series int

// The series, each with its usual order.
const (
	NewestGrants Series = iota
	NewestApprovals
	SoonestPending
	SoonestReuses
	NewestNotices
	NewestCalls
	OldestInFlight
	WidestHalts
	NewestEntries
	seriesCount
)

// falls reports whether positions get smaller along the series.
func (series Series) falls() bool {
	switch series {
	case SoonestPending, SoonestReuses, OldestInFlight, WidestHalts:
		return false
	}
	return true
}

// first returns the position at which a tenant's series begins, or "" if it is empty. Until the tenant is written to,
// that can only move on.
func (series Series) first(s *Snapshot) string {
	switch series {
	case NewestGrants:
		return firstPosition(s.list(listing{space: s.Tenant, prefix: grantPrefix, newestFirst: true}))
	case NewestApprovals:
		return firstPosition(s.Approvals().List(""))
	case SoonestPending:
		return firstPosition(s.Approvals().Unanswered(""))
	case SoonestReuses:
		return firstPosition(s.Approvals().Reused(""))
	case NewestNotices:
		return firstPosition(s.Notices(""))
	case NewestCalls:
		return firstPosition(s.Calls().List("", NewestFirst))
	case OldestInFlight:
		return firstPosition(s.Calls().InFlight("", OldestFirst))
	case WidestHalts:
		return firstPosition(s.Halts().WidestFirst(""))
	}
	return firstPosition(s.Entries(audit.Filter{}, ""))
}

func firstPosition[R any](records iter.Seq2[string, R]) string {
	for position := range records {
		return position
	}
	return ""
}

// Direction is the order of records whose positions are serials.
type Direction bool

// The directions.
const (
	NewestFirst Direction = true
	OldestFirst Direction = false
)

// SerialAt returns what sorts after the serials of all earlier times, and before those of this one.
func SerialAt(t time.Time) string {
	const latest = 1<<56 - 1
	var serial ident.Serial
	binary.BigEndian.PutUint64(serial[:], uint64(min(max(t.UnixMicro(), 0), latest))<<8)
	return ident.Encoding.EncodeToString(serial[:])
}

// Entries yields the position of each entry of the tenant's log, newest first, with its text if the filter selects it.
// The text is good only until the transaction ends.
func (s *Snapshot) Entries(filter audit.Filter, after string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		if s.mayRead(s.Tenant) {
			s.Fail(audit.Walk(s.tx, s.Tenant, filter, after, yield))
		}
	}
}
