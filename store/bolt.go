package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Most inserts append to one of several key ranges, so a page that splits stays nearly full.
// The rest is for records that grow in place.
const fillPercent = 0.9

// boltBackend keeps each space in a bucket of its name.
type boltBackend struct {
	db        *bbolt.DB
	temporary bool
	snapshots snapshots
	// broken is set once what the file holds can no longer be told from what is durable.
	broken atomic.Pointer[error]
	// lastCommit is the ID of the latest commit that is known to be durable.
	lastCommit atomic.Int64
	wrote      atomic.Bool
	// If both meta pages go bad, bbolt's Begin panics with its locks held. Then wedged is set, and bbolt is not
	// called again. Callers queue at beginning rather than at those locks, so that they learn of it.
	beginning sync.Mutex
	wedged    atomic.Bool
}

func (b *boltBackend) view(ctx context.Context, fn func(*Tx) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer catchFault(&err)
	reader, phase := b.snapshots.take()
	if reader == nil {
		reader = &boltReader{}
		if err := reader.begin(b); err != nil {
			return err
		}
	}
	defer b.snapshots.giveBack(reader, phase)
	return (&Tx{ctx: ctx, base: reader}).run(fn)
}

func (b *boltBackend) begin(writable bool) (*bbolt.Tx, error) {
	b.beginning.Lock()
	defer b.beginning.Unlock()
	if broken := b.broken.Load(); broken != nil {
		return nil, *broken
	}
	last := b.lastCommit.Load()
	var tx *bbolt.Tx
	err := guarded(func() (err error) {
		tx, err = b.db.Begin(writable)
		return err
	})
	switch {
	case errors.Is(err, bolterrors.ErrDatabaseNotOpen):
		return nil, ErrClosed
	case errors.Is(err, ErrCorrupt):
		b.wedged.Store(true)
		return nil, b.stop(err)
	case err != nil:
		return nil, err
	}
	// bbolt goes back to the commit before, in silence, when the newer meta page goes bad.
	if writable {
		last++
	}
	if int64(tx.ID()) < last {
		b.end(tx)
		return nil, b.stop(damaged("the meta page of the last commit has gone bad"))
	}
	return tx, nil
}

// end ends a transaction, unless it was committed.
func (b *boltBackend) end(tx *bbolt.Tx) {
	if !b.wedged.Load() {
		_ = tx.Rollback()
	}
}

// stop makes every later transaction fail.
func (b *boltBackend) stop(cause error) error {
	err := fmt.Errorf("the store has stopped until it is opened again: %w", cause)
	b.broken.Store(&err)
	return err
}

// lane is the same for all, since bbolt has one writer.
func (b *boltBackend) lane(lockSet) string { return "" }

func (b *boltBackend) newSession() session { return &boltSession{backend: b} }

func (b *boltBackend) close() error {
	b.snapshots.suspend()
	if b.wedged.Load() {
		return *b.broken.Load()
	}
	if b.wrote.Load() && !b.temporary {
		// After one more commit, either meta page leads to everything that was acknowledged. Nothing is lost if it fails.
		_ = guarded(func() error { return b.commit(&overlay{}) })
	}
	path := b.db.Path()
	err := b.db.Close()
	if b.temporary {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

// boltSession reads from snapshots, and takes bbolt's one write transaction only to commit. So the
// next batch can run while this one waits for the disk.
type boltSession struct {
	boltReader
	backend *boltBackend
}

func (s *boltSession) admit([]*update) error {
	s.copies = true
	return s.begin(s.backend)
}

// pause ends the snapshot, for which a writer that must grow the map would wait.
func (s *boltSession) pause() {
	s.release()
	s.boltReader = boltReader{}
}

func (s *boltSession) overlaps() bool { return true }

// commit has nothing to do for a batch without writes: every earlier batch is synced by now.
func (s *boltSession) commit(writes *overlay) error {
	if writes.empty() {
		return nil
	}
	s.backend.snapshots.suspend()
	defer s.backend.snapshots.resume()
	return s.backend.commit(writes)
}

func (b *boltBackend) commit(writes *overlay) error {
	tx, err := b.begin(true)
	if err != nil {
		return err
	}
	defer b.end(tx)
	id := tx.ID()
	if id%forgetAllocationsEvery == 0 {
		forgetAllocations(tx)
	}
	err = commitWrites(tx, writes)
	if err == nil {
		b.lastCommit.Store(int64(id))
		b.wrote.Store(true)
		return nil
	}
	// A full disk leaves the last commit in place, and the next may succeed. A failed last sync
	// leaves this one visible though perhaps not durable.
	if errors.Is(err, ErrCorrupt) || b.visible(id) {
		return b.stop(err)
	}
	return err
}

// visible reports whether readers may see the transaction with that ID.
func (b *boltBackend) visible(id int) bool {
	tx, err := b.begin(false)
	if err != nil {
		return true
	}
	defer b.end(tx)
	return tx.ID() >= id
}
