package state

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"github.com/remit-pdp/remit/store"
)

// The sweeper only tidies. Every deadline is also checked by the transaction that depends on it, so any number of
// replicas may sweep, or none.

const (
	// never is the time at which the sweeper looks at a key that it has nothing to do with.
	never = 0
	// sweepBatch bounds how long the sweeper holds the writer.
	sweepBatch = 200
	// listBytesPerItem makes a long list of keys to delete count as several items of a batch.
	listBytesPerItem = 256
)

// reschedule moves the time at which the sweeper looks at a key.
func (w *Writer) reschedule(space store.Space, key []byte, from, to int64) {
	if from != never && from != to {
		w.delete(space, dueKey(from, key))
	}
	if to != never {
		w.put(space, dueKey(to, key), nil)
	}
}

// Sweep tidies all that is due in a tenant or in store.Shared. overdue is given each call whose hold, or whose time to
// report, has run out.
func (s *Store) Sweep(ctx context.Context, space store.Space, overdue func(*Writer, *Call)) error {
	scope := Scope{Tenant: space, Timed: true}
	if space == store.Shared {
		scope = Scope{Also: space, Timed: true}
	}
	err := s.whileAny(ctx, scope, func(snap *Snapshot) bool { return hasAny(snap.due(space)) }, func(w *Writer) bool {
		return w.sweepBatch(space, overdue)
	})
	if err == nil {
		err = s.scanCounters(ctx, scope, space)
	}
	if err != nil || space == store.Shared {
		return err
	}
	if err := s.sumUsage(ctx, scope); err != nil {
		return err
	}
	err = s.whileAny(ctx, scope, func(snap *Snapshot) bool { return hasAny(snap.callsToCount()) }, (*Writer).countCallsInFlight)
	if err != nil {
		return err
	}
	return s.sweepOutline(ctx, space)
}

// whileAny runs batch until it says that there is no more to do. It takes the writer only if a snapshot finds work.
func (s *Store) whileAny(ctx context.Context, scope Scope, hasWork func(*Snapshot) bool, batch func(*Writer) (more bool)) error {
	more := false
	err := s.View(ctx, scope, func(snap *Snapshot) error {
		more = hasWork(snap)
		return nil
	})
	for err == nil && more {
		err = s.Update(ctx, scope, func(w *Writer) error {
			more = batch(w)
			return nil
		})
	}
	return err
}

func hasAny[K, V any](items iter.Seq2[K, V]) bool {
	for range items {
		return true
	}
	return false
}

// due yields the keys of the sweeper's schedule whose time has come, with their values.
func (s *Snapshot) due(space store.Space) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for key, value := range s.scan(space, store.Range{Prefix: join(duePrefix)}) {
			if numberIn(key[len(duePrefix):]) > s.Now || !yield(slices.Clone(key), value) {
				return
			}
		}
	}
}

func (w *Writer) sweepBatch(space store.Space, overdue func(*Writer, *Call)) (more bool) {
	swept := 0
	for due, value := range w.due(space) {
		if swept >= sweepBatch {
			return true
		}
		w.delete(space, due)
		w.tidy(space, due[len(duePrefix)+numberBytes:], value, overdue)
		swept += 1 + len(value)/listBytesPerItem
	}
	return false
}

func (w *Writer) tidy(space store.Space, key, value []byte, overdue func(*Writer, *Call)) {
	if bytes.HasPrefix(key, []byte(grantPrefix)) {
		w.Grants().tidy(key)
		return
	}
	// Every other prefix that is scheduled is one byte long.
	rest := key[1:]
	switch string(key[:1]) {
	case callPrefix:
		w.Calls().tidy(string(rest), overdue)
	case approvalPrefix:
		w.Approvals().tidy(string(rest))
	case grantIndexPrefix:
		w.Grants().indexAsEnded(string(rest))
	case counterPrefix:
		w.tidyCounter(space, key)
	case historyPrefix:
		w.forgetHistory(numberIn(rest), value)
	case sessionPrefix, partPrefix, receiptPrefix:
		w.delete(space, key)
	}
}
