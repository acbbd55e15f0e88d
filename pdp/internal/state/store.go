// Package state is everything that the engine stores, as typed records. Nothing else knows a key, an index or a cache.
//
// A [Snapshot] can only read. A [Writer] is a snapshot that can also write, and only [Store.Update] hands one out. All
// tenants share one writer on bbolt, so work whose cost a caller chooses belongs in the first half of
// [Store.ViewThenUpdate].
package state

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/engine/notify"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/store"
)

// maxRuns bounds how often one transaction is run.
const maxRuns = 24

// ErrChanged is what the second half of ViewThenUpdate returns when something that the first half read has changed.
var ErrChanged = errors.New("the state kept changing during the transaction")

// Options are what New takes beside the database.
type Options struct {
	// Now is the clock. Nil means time.Now.
	Now func() time.Time
	// Courier delivers the notices that transactions make.
	Courier *notify.Courier
	// Noticed, if not nil, hears of every notice that a transaction makes, which may yet be discarded.
	Noticed func(tenant, noticeID string)
	// TakeTurn waits until a tenant may do large work. It is needed only if a View can be Large.
	TakeTurn func(context.Context, store.Space) (end func(), err error)
	// BeforeUpdate, if not nil, runs between the two halves of ViewThenUpdate.
	BeforeUpdate func()
}

// Store runs transactions. It is safe for concurrent use. Its errors are API errors.
type Store struct {
	db       *store.DB
	options  Options
	caches   caches
	lastSeen *lastSeen
	clock    clock
	overview overview
	// hasKeyNodes is set once a tree of keys is seen to be more than its root.
	hasKeyNodes atomic.Bool

	// Bundles holds the compiled bundles that transactions use.
	Bundles BundleCache
}

// New returns a Store with empty caches.
func New(db *store.DB, options Options) *Store {
	if options.Now == nil {
		options.Now = time.Now
	}
	s := &Store{db: db, options: options, caches: newCaches(), lastSeen: newLastSeen(), clock: clock{wall: options.Now}}
	s.clock.resets.Store(unknownResets)
	return s
}

// Scope says whom a transaction is for, and what it is known to need.
type Scope struct {
	Caller *auth.Caller // nil for the engine's own work
	Tenant store.Space  // empty if the transaction is about no tenant
	// Also is store.Shared or store.System if an Update is expected to write there too. An Update that turns out to
	// need one of them runs again with it.
	Also store.Space
	// NoBundle leaves Snapshot.Bundle nil, so that the transaction also works on a new store, or on one whose active
	// bundle this server cannot use.
	NoBundle bool
	// Timed refuses the transaction while the clock is too far behind to tell what has expired.
	Timed bool
	// Guess lets ViewThenUpdate try its first half on the caches alone, before it takes a snapshot.
	Guess bool
	// Large makes each run of a View wait for a turn. A View that turns out to read many entities runs again with it.
	Large bool
}

// View runs fn on one snapshot, without waiting for the disk. fn may run again, and only its last run counts.
func (s *Store) View(ctx context.Context, scope Scope, fn func(*Snapshot) error) error {
	return fault.Status(repeat(ctx, func() error {
		if scope.Large {
			endTurn, err := s.options.TakeTurn(ctx, scope.Tenant)
			if err != nil {
				return err
			}
			defer endTurn()
		}
		err := s.db.View(ctx, func(tx *store.Tx) error {
			snap := &Snapshot{Scope: scope, store: s, tx: tx}
			snap.begin()
			if snap.err != nil {
				return snap.err
			}
			err := fn(snap)
			return cmp.Or(snap.err, err)
		})
		if errors.Is(err, errLarge) {
			scope.Large = true
			return runAgain(nil)
		}
		return err
	}))
}

// Update runs fn with the scope locked. Nil means that all it read and wrote is durable. fn may run again.
func (s *Store) Update(ctx context.Context, scope Scope, fn func(*Writer) error) error {
	return fault.Status(s.update(ctx, scope, fn))
}

func (s *Store) update(ctx context.Context, scope Scope, fn func(*Writer) error) error {
	defer s.NoteWrite(scope.Tenant)
	return repeat(ctx, func() error {
		err := s.db.Update(ctx, scope.spaces(), func(tx *store.Tx) error {
			w := &Writer{Snapshot: Snapshot{Scope: scope, store: s, tx: tx, locked: true}}
			return w.run(fn)
		})
		if lacking, ok := errors.AsType[lacksLock](err); ok {
			scope.Also = lacking.space
			return runAgain(nil)
		}
		return err
	})
}

// Prepare is the first half of ViewThenUpdate.
type Prepare func(*Snapshot) (Write, error)

// Write is the second half of ViewThenUpdate.
type Write func(*Writer) error

// ViewThenUpdate keeps slow work out of the writer. prepare does that work on a snapshot, and returns what is left to
// do in an Update, or nil if nothing is. If that returns ErrChanged, both halves run again.
func (s *Store) ViewThenUpdate(ctx context.Context, scope Scope, prepare Prepare) error {
	for run := range maxRuns {
		var write Write
		if run == 0 && scope.Guess && !scope.Large {
			write = s.guess(scope, prepare)
		}
		if write == nil {
			err := s.View(ctx, scope, func(snap *Snapshot) (err error) {
				write, err = prepare(snap)
				return err
			})
			if err != nil || write == nil {
				return err
			}
		}
		if s.options.BeforeUpdate != nil {
			s.options.BeforeUpdate()
		}
		if err := s.update(ctx, scope, write); !errors.Is(err, ErrChanged) {
			return fault.Status(err)
		}
	}
	return fault.Status(ErrChanged)
}

func (s Scope) spaces() []store.Space {
	spaces := make([]store.Space, 0, 2)
	if s.Tenant != "" {
		spaces = append(spaces, s.Tenant)
	}
	if s.Also != "" {
		spaces = append(spaces, s.Also)
	}
	return spaces
}

// runAgain ends a transaction that lacks something. The function, if not nil, gets it before the next run.
type runAgain func(context.Context) error

func (runAgain) Error() string { return ErrChanged.Error() }

// errLarge ends a View that turns out to be large, and has no turn.
var errLarge = errors.New("the transaction has to wait for a turn")

// lacksLock ends an Update that has to use a space which it has not locked.
type lacksLock struct{ space store.Space }

func (l lacksLock) Error() string { return "the transaction has not locked " + string(l.space) }

func repeat(ctx context.Context, transaction func() error) error {
	for runs := 1; ; runs++ {
		err := transaction()
		fetch, again := errors.AsType[runAgain](err)
		if !again || runs == maxRuns {
			return err
		}
		if fetch == nil {
			continue
		}
		if err := fetch(ctx); err != nil {
			return err
		}
	}
}
