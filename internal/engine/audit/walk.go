package audit

import (
	"math"
	"time"

	"github.com/remit-pdp/remit/store"
)

// Several logs are merged into one list by the positions of their entries. A position is a time, an index and the log's
// space. Queued entries are written a little late, so a log is not quite in the order of its times. An entry's position
// therefore has the earliest time among itself and all later entries, which makes positions rise with the index.

// PositionAt returns what sorts after the positions of all earlier times, and before those of this one.
func PositionAt(t time.Time) string { return string(appendNumbers(nil, micros(t))) }

// Walk calls fn for each entry whose position is below after, the last entry first. An empty after starts at the end.
// The text is nil for an entry that the filter does not select, and otherwise dies with the transaction.
func Walk(tx *store.Tx, space store.Space, filter Filter, after string, fn func(position string, text []byte) (more bool)) error {
	indexed, size, err := progress(tx, space)
	if err != nil || size == 0 {
		return err
	}
	w := walk{space: space, matcher: filter.matcher(), after: after, fn: fn, earliest: math.MaxInt64}
	err = scanLinesBack(tx, space, indexed*segmentSize, size, w.visit)
	if err != nil || w.stopped {
		return err
	}
	return tx.Scan(space, store.Range{Prefix: key(spanKeys), Reverse: true}, func(key, span []byte) (bool, error) {
		if w.canSkip(span) {
			return true, nil
		}
		start := lastNumber(key) * segmentSize
		err := scanLinesBack(tx, space, start, start+segmentSize, w.visit)
		return !w.stopped, err
	})
}

type walk struct {
	space    store.Space
	matcher  *matcher
	after    string
	fn       func(position string, text []byte) bool
	earliest int64 // of the times so far
	stopped  bool
}

// canSkip reports whether a segment with that span of times lies wholly before the walk's start.
func (w *walk) canSkip(span []byte) bool {
	earliest := min(w.earliest, lastNumber(span[:len(span)/2]))
	return w.after != "" && string(appendNumbers(nil, earliest)) >= w.after
}

func (w *walk) visit(l line) (more bool, err error) {
	if l.gap {
		return true, nil
	}
	f := readFront(l.text)
	if !f.time.IsZero() {
		w.earliest = min(w.earliest, micros(f.time))
	}
	position := string(appendNumbers(make([]byte, 0, 16), w.earliest, l.index)) + string(w.space)
	if w.after != "" && position >= w.after {
		return true, nil
	}
	match, err := w.matcher.matchesWith(l, f)
	if err != nil {
		return false, err
	}
	var text []byte
	if match {
		text = l.text
	}
	w.stopped = !w.fn(position, text)
	return !w.stopped, nil
}
