package store

import (
	"slices"
	"time"
)

// batch is updates that run one after another in one session.
type batch struct {
	session session
	updates []*update
	writes  overlay
	written map[Space]int // bytes, by the updates' owner
	heavy   []Space       // the owners that have written their share of the batch
	busy    time.Duration // spent running its updates and committing them
	err     error         // valid once done is closed
	done    chan struct{}
}

func newBatch(s session) *batch {
	// The error stays if a function ends the goroutine before the batch has an outcome.
	return &batch{session: s, written: map[Space]int{}, err: errBatchExited, done: make(chan struct{})}
}

func (b *batch) full() bool {
	return b.writes.size >= maxBatchBytes || len(b.updates) >= maxBatchUpdates
}

// accepts reports whether the limits on bytes let the update run in this batch.
func (b *batch) accepts(u *update) bool {
	return b.writes.size < maxBatchBytes && !slices.Contains(b.heavy, u.owner)
}

// run runs updates on top of the earlier batch's writes, and returns those that must wait for the next batch.
func (b *batch) run(updates []*update, earlier *overlay) (left []*update, err error) {
	// All of them belong to the batch until the loop ends, so that each is answered if the batch fails.
	before := len(b.updates)
	b.updates = append(b.updates, updates...)
	defer b.session.pause()
	if err := b.session.admit(updates); err != nil {
		return nil, err
	}
	began := time.Now()
	ran := updates[:0]
	for _, u := range updates {
		if b.accepts(u) {
			b.runOne(u, earlier)
			ran = append(ran, u)
		} else {
			left = append(left, u)
		}
	}
	b.busy += time.Since(began)
	b.updates = append(b.updates[:before], ran...)
	return left, nil
}

func (b *batch) runOne(u *update, earlier *overlay) {
	before := b.writes.size
	u.run(b.session, earlier, &b.writes)
	b.written[u.owner] += b.writes.size - before
	// System has no share, since its large updates, such as those of a restore, are the operator's own.
	if b.written[u.owner] >= maxOwnerBytes && u.owner != System {
		b.heavy = append(b.heavy, u.owner)
	}
}

func (b *batch) commit() {
	began := time.Now()
	b.err = b.session.commit(&b.writes)
	b.busy += time.Since(began)
}

// finish answers every update. The batch's error replaces a function's own, which may rest on
// writes that were never committed.
func (b *batch) finish() {
	for _, u := range b.updates {
		if b.err != nil {
			u.err = b.err
		}
		if u.counter != nil {
			u.counter.Add(1)
		}
		close(u.done)
	}
	// The next batch's transactions point to this one, so its updates would keep alive every batch before it.
	b.updates = nil
	b.session.release()
	close(b.done)
}
