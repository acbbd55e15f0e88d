package store

import (
	"errors"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A batch takes what is waiting and never waits for more. These bound how long it holds its locks.
const (
	maxBatchUpdates = 256
	maxBatchBytes   = 8 << 20
	maxBatchRounds  = 3 // how often it takes in updates that came while it ran
)

var errBatchExited = errors.New("store: the function of an Update ended its goroutine")

// committer groups concurrent updates into batches, each of which is one durable commit.
type committer struct {
	backend  backend
	patience time.Duration
	closed   atomic.Bool
	workers  sync.WaitGroup

	mu    sync.Mutex
	lanes map[string][]*update // the waiting updates; a lane is here exactly while it has a worker
}

func newCommitter(b backend, patience time.Duration) *committer {
	return &committer{backend: b, patience: patience, lanes: map[string][]*update{}}
}

func (c *committer) submit(u *update) error {
	if !c.enqueue(c.backend.lane(u.locks), u) {
		return ErrClosed
	}
	return u.wait(c.patience)
}

func (c *committer) enqueue(lane string, u *update) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed.Load() {
		return false
	}
	queue, working := c.lanes[lane]
	if len(queue) == cap(queue) {
		// While the disk stalls, callers that have given up must not pile up here.
		queue = slices.DeleteFunc(queue, func(u *update) bool { return u.ctx.Err() != nil })
		queue = slices.Grow(queue, len(queue))
	}
	c.lanes[lane] = append(queue, u)
	if !working {
		c.workers.Go(func() { c.work(lane) })
	}
	return true
}

// work commits batches until the lane is empty.
func (c *committer) work(lane string) {
	debug.SetPanicOnFault(true)
	retired := false
	defer func() {
		if !retired { // runtime.Goexit in an update's function
			c.workers.Go(func() { c.work(lane) })
		}
	}()
	for !retired {
		c.commitBatch(lane)
		retired = c.retire(lane)
	}
}

func (c *committer) commitBatch(lane string) {
	b := batch{session: c.backend.newSession()}
	err := errBatchExited
	defer func() { b.finish(err) }()
	err = c.fill(&b, lane)
	if err == nil && len(b.updates) > 0 {
		err = b.session.commit(&b.writes)
	}
}

func (c *committer) fill(b *batch, lane string) error {
	for round := 0; round < maxBatchRounds && !b.full(); round++ {
		updates := c.take(lane, maxBatchUpdates-len(b.updates))
		if len(updates) == 0 {
			break
		}
		left, err := b.run(updates)
		if err != nil {
			return err
		}
		c.putBack(lane, left)
	}
	return nil
}

func (c *committer) take(lane string, most int) []*update {
	c.mu.Lock()
	defer c.mu.Unlock()
	queue := c.lanes[lane]
	n := min(most, len(queue))
	taken := slices.Clone(queue[:n])
	c.lanes[lane] = slices.Delete(queue, 0, n)
	return taken
}

func (c *committer) putBack(lane string, updates []*update) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lanes[lane] = slices.Insert(c.lanes[lane], 0, updates...)
}

// retire removes the lane if nothing waits in it.
func (c *committer) retire(lane string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.lanes[lane]) > 0 {
		return false
	}
	delete(c.lanes, lane)
	return true
}

// close refuses new updates, waits for the others, and reports whether it was the first to do so.
func (c *committer) close() bool {
	c.mu.Lock()
	first := !c.closed.Swap(true)
	c.mu.Unlock()
	c.workers.Wait()
	return first
}

// batch is updates that run one after another in one session.
type batch struct {
	session session
	updates []*update
	writes  overlay
}

func (b *batch) full() bool { return b.writes.size >= maxBatchBytes }

// run runs updates until the batch is full, and returns the rest.
func (b *batch) run(updates []*update) (left []*update, err error) {
	earlier := len(b.updates)
	b.updates = append(b.updates, updates...)
	if err := b.session.admit(updates); err != nil {
		return nil, err
	}
	for i, u := range updates {
		if b.full() {
			b.updates = b.updates[:earlier+i]
			return updates[i:], nil
		}
		u.run(b.session, &b.writes)
	}
	return nil, nil
}

// finish answers every update. The batch's error replaces a function's own, which may rest on
// writes that were never committed.
func (b *batch) finish(err error) {
	for _, u := range b.updates {
		if err != nil {
			u.err = err
		}
		close(u.done)
	}
	b.session.release()
}
