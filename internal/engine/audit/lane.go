package audit

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/remit-pdp/remit/store"
)

// lane is one space's part of the queue. The queue's lock guards it.
type lane struct {
	space          store.Space
	hurry          chan struct{}
	waiting        []*batch // oldest first; only the last one still grows
	spare          []byte   // the buffer of a batch that was written
	bytes          int      // waiting or being written
	added, written int
	err            error // why the current batch is not yet written
}

func (l *lane) add(b *body) {
	last := len(l.waiting) - 1
	if last >= 0 && len(l.waiting[last].bodies)+len(*b) <= batchBytes {
		bodies := withRoom(l.waiting[last].bodies, len(*b))
		l.waiting[last].bodies = append(bodies, *b...)
	} else {
		l.waiting = append(l.waiting, &batch{space: l.space, bodies: l.firstBodies(b)})
		last++
	}
	l.bytes += len(*b)
	l.added++
	l.waiting[last].through = l.added
	if last > 0 || len(*b) >= batchBytes {
		l.wake() // A batch is full.
	}
}

// firstBodies returns the buffer of a batch that starts with b. It does not copy a large entry, because every tenant
// waits for the queue's lock meanwhile.
func (l *lane) firstBodies(b *body) []byte {
	if !b.isReusable() {
		return b.keep()
	}
	bodies := append(l.spare, *b...)
	l.spare = nil
	return bodies
}

// withRoom doubles a buffer that is too small. Append would copy a large one five times as often.
func withRoom(buffer []byte, n int) []byte {
	if len(buffer)+n <= cap(buffer) {
		return buffer
	}
	return slices.Grow(buffer, max(n, len(buffer)))
}

func (l *lane) wake() {
	select {
	case l.hurry <- struct{}{}:
	default:
	}
}

// drain writes a lane's entries until it is idle.
func (q *Queue) drain(l *lane) {
	due := time.Now().Add(gatherTime)
	for {
		select {
		case <-l.hurry:
		case <-time.After(time.Until(due)):
		}
		due = time.Now().Add(gatherTime)
		batches := q.take(l)
		if len(batches) == 0 {
			return
		}
		for i, b := range batches {
			batches[i] = nil // Its memory stops counting as soon as it is written.
			if !q.persist(l, b) {
				return
			}
		}
	}
}

// take returns what is waiting. If nothing is, it removes the lane.
func (q *Queue) take(l *lane) []*batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	batches := l.waiting
	l.waiting = nil
	if len(batches) == 0 {
		delete(q.lanes, l.space)
	}
	if q.closed {
		l.wake()
	}
	return batches
}

// persist tries until the batch is durable, the store is closed or Close gives up.
func (q *Queue) persist(l *lane, b *batch) bool {
	for {
		stall := time.AfterFunc(patience, func() { q.fail(l, b, errStalled) })
		err := q.update(q.ctx, []store.Space{l.space}, b.write)
		stall.Stop()
		if q.Written != nil {
			q.Written(l.space)
		}
		if err == nil {
			q.succeed(l, b)
			return true
		}
		q.fail(l, b, err)
		if q.ctx.Err() != nil || errors.Is(err, store.ErrClosed) {
			return false
		}
		time.Sleep(retryTime)
	}
}

func (q *Queue) succeed(l *lane, b *batch) {
	q.mu.Lock()
	recovered := l.err != nil
	l.written = b.through
	l.err = nil
	if len(b.bodies) <= batchBytes {
		l.spare = b.bodies[:0]
	}
	l.bytes -= len(b.bodies)
	q.bytes -= len(b.bodies)
	if q.closed {
		q.giveUp.Reset(closePatience)
	}
	q.announce()
	q.mu.Unlock()
	if recovered {
		q.logger.Info("the audit log is being written again", "tenant", Name(l.space))
	}
}

func (q *Queue) fail(l *lane, b *batch, err error) {
	q.mu.Lock()
	isFirstFailure := l.written < b.through && l.err == nil
	if l.written < b.through {
		l.err = err
		q.announce()
	}
	q.mu.Unlock()
	if isFirstFailure {
		q.logger.Error("the audit log cannot be written, so decisions are refused", "tenant", Name(l.space), "error", err)
	}
}

// batch is the entries of one transaction.
type batch struct {
	space   store.Space
	bodies  []byte
	through int  // how many entries the lane had been given, up to this batch's last
	last    line // as the latest attempt wrote it
}

// write appends the batch once: an attempt whose reply was lost may have been applied.
func (b *batch) write(tx *store.Tx) error {
	if b.last.text != nil {
		found, err := entryAt(tx, b.space, b.last.index)
		if err != nil || bytes.Equal(found, b.last.text) {
			return err
		}
	}
	last, err := appendBodies(tx, b.space, b.bodies)
	b.last = last
	return err
}
