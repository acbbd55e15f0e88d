package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/store"
)

// The queue's size, in bytes. It is filled to three levels, so that a flood leaves room for every other tenant:
//
//	up to busyBytes    by a space that holds less than spaceBytes
//	up to idleBytes    by a space that holds nothing, with one entry of any size
//	up to queueBytes   by a space that will hold no more than modestBytes
const (
	busyBytes  = 48 << 20
	idleBytes  = 56 << 20
	queueBytes = 64 << 20

	spaceBytes  = 8 << 20
	modestBytes = 64 << 10

	// batchBytes is the most that one transaction writes, unless it is one entry. Other tenants' writes wait for it.
	batchBytes = 2 << 20
)

const (
	// gatherTime leaves the store more than half of the 100 ms in which an entry is to be durable.
	gatherTime = 40 * time.Millisecond
	retryTime  = 100 * time.Millisecond
	// patience is how long a write may take, and how long Add waits for room.
	patience = 3 * time.Second
	// closePatience is how long Close goes on while no write succeeds.
	closePatience = 2 * patience
)

var (
	errClosed  = errors.New("it is closed")
	errFull    = errors.New("its queue is full")
	errStalled = errors.New("the store does not answer")
)

// Queue writes entries shortly after they are added, many at a time. Each space is written, and fails, by itself.
type Queue struct {
	// Written, if it is set before the first Add, hears of each space that entries were written to.
	Written func(store.Space)

	update  func(context.Context, []store.Space, func(*store.Tx) error) error
	logger  *slog.Logger
	ctx     context.Context // ends when Close gives up
	abandon context.CancelFunc
	writers sync.WaitGroup

	mu      sync.Mutex
	lanes   map[store.Space]*lane // a lane is here exactly while it has a writer
	bytes   int
	closed  bool
	giveUp  *time.Timer   // set by Close
	changed chan struct{} // closed and replaced when a write ends or stalls
}

// NewQueue returns an empty queue, which must be closed before the store.
func NewQueue(db *store.DB, logger *slog.Logger) *Queue {
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	q := &Queue{update: db.Update, logger: logger, lanes: map[store.Space]*lane{}, changed: make(chan struct{})}
	q.ctx, q.abandon = context.WithCancel(context.Background())
	return q
}

// Add queues an entry, and keeps no reference to it. It waits while the space has no room. Its error
// is Unavailable if no room comes in time, or the space's last write failed.
func (q *Queue) Add(ctx context.Context, space store.Space, e *Entry) error {
	b, err := encode(e)
	if err != nil {
		return fault.New(codes.ResourceExhausted, "AUDIT_ENTRY_TOO_LARGE", "%v", err)
	}
	defer b.release()
	changed, err := q.offer(space, b)
	if errors.Is(err, errFull) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		for errors.Is(err, errFull) && await(ctx, changed) {
			changed, err = q.offer(space, b)
		}
	}
	return unavailable(err)
}

func (q *Queue) offer(space store.Space, b *body) (changed <-chan struct{}, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lanes[space]
	switch {
	case q.closed:
		return nil, errClosed
	case l != nil && l.err != nil:
		return nil, l.err
	case !q.hasRoom(l, len(*b)):
		if l != nil {
			l.wake()
		}
		return q.changed, errFull
	case l == nil:
		l = &lane{space: space, hurry: make(chan struct{}, 1)}
		q.lanes[space] = l
		q.writers.Go(func() { q.drain(l) })
	}
	l.add(b)
	q.bytes += len(*b)
	return nil, nil
}

func (q *Queue) hasRoom(l *lane, size int) bool {
	held := 0
	if l != nil {
		held = l.bytes
	}
	total := q.bytes + size
	switch {
	case held+size <= modestBytes:
		return total <= queueBytes
	case held == 0:
		return total <= idleBytes
	default:
		return held < spaceBytes && total <= busyBytes
	}
}

// Flush waits until the entries added before it are durable. It fails if a space cannot be written.
func (q *Queue) Flush(ctx context.Context) error {
	q.mu.Lock()
	lanes := slices.Collect(maps.Values(q.lanes))
	q.mu.Unlock()
	return q.flush(ctx, lanes...)
}

// FlushSpace is Flush for one space.
func (q *Queue) FlushSpace(ctx context.Context, space store.Space) error {
	q.mu.Lock()
	l := q.lanes[space]
	q.mu.Unlock()
	if l == nil {
		return nil
	}
	return q.flush(ctx, l)
}

func (q *Queue) flush(ctx context.Context, lanes ...*lane) (err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	wanted := make([]int, len(lanes))
	for i, l := range lanes {
		wanted[i] = l.added
		l.wake()
	}
	for i, l := range lanes {
		for l.written < wanted[i] && l.err == nil && ctx.Err() == nil {
			changed := q.changed
			q.mu.Unlock()
			await(ctx, changed)
			q.mu.Lock()
		}
		if l.written < wanted[i] && err == nil {
			err = errors.Join(l.err, ctx.Err())
		}
	}
	return unavailable(err)
}

// Depth returns how many entries are not yet durable.
func (q *Queue) Depth() (entries int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, l := range q.lanes {
		entries += l.added - l.written
	}
	return entries
}

// Close refuses new entries and writes the rest. If the store keeps failing, it says how many are lost.
func (q *Queue) Close() error {
	giveUp := time.AfterFunc(closePatience, q.abandon)
	q.mu.Lock()
	q.closed = true
	q.giveUp = giveUp
	for _, l := range q.lanes {
		l.wake()
	}
	q.announce()
	q.mu.Unlock()
	q.writers.Wait()
	giveUp.Stop()
	q.abandon()
	if lost := q.Depth(); lost > 0 {
		return fmt.Errorf("%d audit entries could not be written", lost)
	}
	return nil
}

// announce wakes everyone who waits for room or for a write. The caller holds the lock.
func (q *Queue) announce() {
	close(q.changed)
	q.changed = make(chan struct{})
}

func await(ctx context.Context, event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-ctx.Done():
		return false
	}
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(codes.Unavailable, "AUDIT_UNAVAILABLE", "the audit log cannot be written: %v", err)
}
