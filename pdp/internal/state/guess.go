package state

import (
	"errors"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/memo"
	"github.com/remit-pdp/remit/store"
)

// The writer checks all that the first half of ViewThenUpdate has read, so that half may as well read what the last
// transactions saw. That spares a Commit one of its two transactions, which on PostgreSQL is a round trip. A guess reads
// only the caches, and is given up at the first thing that they do not have.

const guessCacheBytes = 256 << 10

var errNotCached = errors.New("a guess cannot read the store")

// lastSeen is what the latest transactions have read. Any of it may be out of date.
type lastSeen struct {
	system         atomic.Pointer[System]
	tenants        *memo.Stamped[store.Space, *record.Tenant]
	runsWithRecord *memo.Stamped[string, bool]
}

// anyStamp stands in for a stamp in lastSeen, whose entries are only ever guessed.
const anyStamp = 1

func newLastSeen() *lastSeen {
	return &lastSeen{
		tenants:        memo.NewStamped[store.Space, *record.Tenant](guessCacheBytes),
		runsWithRecord: memo.NewStamped[string, bool](guessCacheBytes),
	}
}

func (l *lastSeen) noteBeginning(s *Snapshot) {
	if l.system.Load() != s.System {
		l.system.Store(s.System)
	}
	if s.tenant != nil && l.tenants.Guess(s.Tenant) != s.tenant {
		l.tenants.Put(ownCopy(s.Tenant), anyStamp, s.tenant, len(s.Tenant)+proto.Size(s.tenant))
	}
}

func (l *lastSeen) noteRun(runID string, hasRecord bool) {
	if l.runsWithRecord.Guess(runID) != hasRecord {
		l.runsWithRecord.Put(runID, anyStamp, hasRecord, len(runID))
	}
}

// IsGuess reports whether the snapshot has only what the caches hold.
func (s *Snapshot) IsGuess() bool { return s.tx == nil }

// guess runs prepare on what was last seen. It returns nil if that was not enough, or if prepare left nothing for the
// writer to check.
func (s *Store) guess(scope Scope, prepare Prepare) Write {
	snap := &Snapshot{Scope: scope, store: s, Now: s.Now(), System: s.lastSeen.system.Load()}
	snap.tenant = s.lastSeen.tenants.Guess(scope.Tenant)
	snap.Bundle = s.Bundles.Newest()
	if snap.System == nil || snap.tenant == nil || snap.Bundle.Digest != snap.System.BundleDigest {
		return nil
	}
	write, err := prepare(snap)
	if err != nil || snap.err != nil {
		return nil
	}
	return write
}
