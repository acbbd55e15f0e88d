package state

import (
	"iter"
	"slices"
	"strings"

	"github.com/remit-pdp/remit/store"
)

// Stretch is a part of a series.
type Stretch struct {
	Series   Series
	Reversed bool   // it runs against the usual order
	After    string // the position after which it begins; empty for the series' beginning
	End      string // the position at which it stops; empty for the series' end
}

// compare is negative if position a comes before b. The empty position comes before all.
func (s Stretch) compare(a, b string) int {
	if a != "" && b != "" && s.Series.falls() != s.Reversed {
		return strings.Compare(b, a)
	}
	return strings.Compare(a, b)
}

func (s Stretch) isPastEnd(position string) bool {
	return s.End != "" && s.compare(position, s.End) > 0
}

// Head is a tenant that may have records in a stretch.
type Head struct {
	Tenant store.Space
	first  string // no record comes before this position; empty if that is not known
}

// Found is a record, with the snapshot of its tenant.
type Found[R any] struct {
	Snapshot *Snapshot
	Record   R
}

// Records yields a tenant's records in the order of a stretch, each with its position.
type Records[R any] func(tenant *Snapshot, after string) iter.Seq2[string, R]

// EachTenant yields the records of a stretch for one tenant after another.
func EachTenant[R any](snap *Snapshot, heads []Head, stretch Stretch, records Records[R]) iter.Seq2[string, Found[R]] {
	return func(yield func(string, Found[R]) bool) {
		for _, head := range heads {
			tenant := snap.In(head.Tenant)
			for position, record := range records(tenant, stretch.After) {
				if stretch.isPastEnd(position) {
					break
				}
				if !yield(position, Found[R]{tenant, record}) {
					return
				}
			}
		}
	}
}

// Merge yields the records of several tenants in the order of a stretch. It reads nothing of a tenant until the list has
// reached its head, so the start of a list costs the same however many tenants there are. Heads must be in order.
func Merge[R any](snap *Snapshot, heads []Head, stretch Stretch, records Records[R]) iter.Seq2[string, Found[R]] {
	if len(heads) == 1 {
		return EachTenant(snap, heads, stretch, records)
	}
	return func(yield func(string, Found[R]) bool) {
		m := merger[R]{stretch: stretch}
		defer m.stop()
		unread := heads
		for snap.err == nil {
			if len(unread) > 0 && !m.hasRecordBefore(unread[0].first) {
				next, stop := iter.Pull2(EachTenant(snap, unread[:1], stretch, records))
				m.advance(&cursor[R]{next: next, stop: stop})
				unread = unread[1:]
				continue
			}
			if len(m.cursors) == 0 || !yield(m.front().position, m.front().found) {
				return
			}
			m.advance(m.pop())
		}
	}
}

// cursor is the next record of one tenant.
type cursor[R any] struct {
	position string
	found    Found[R]
	next     func() (string, Found[R], bool)
	stop     func()
}

type merger[R any] struct {
	stretch Stretch
	cursors []*cursor[R] // the one whose record comes first is last
}

func (m *merger[R]) front() *cursor[R] { return m.cursors[len(m.cursors)-1] }

func (m *merger[R]) pop() *cursor[R] {
	front := m.front()
	m.cursors = m.cursors[:len(m.cursors)-1]
	return front
}

func (m *merger[R]) hasRecordBefore(position string) bool {
	return len(m.cursors) > 0 && m.stretch.compare(m.front().position, position) < 0
}

// advance moves a cursor to its next record and puts it in its place, unless it has no more.
func (m *merger[R]) advance(c *cursor[R]) {
	var more bool
	c.position, c.found, more = c.next()
	if !more {
		return
	}
	place, _ := slices.BinarySearchFunc(m.cursors, c.position, func(other *cursor[R], position string) int {
		return m.stretch.compare(position, other.position)
	})
	m.cursors = slices.Insert(m.cursors, place, c)
}

func (m *merger[R]) stop() {
	for _, c := range m.cursors {
		c.stop()
	}
}
