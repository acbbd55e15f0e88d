package audit

import (
	"time"

	"github.com/remit-pdp/remit/store"
)

// prunePlan is the pruning of one segment, worked out from a snapshot. A segment of large entries can hold
// gigabytes, which must not be read and hashed in the store's writer, where every tenant would wait for it.
type prunePlan struct {
	space   store.Space
	segment int64
	now     time.Time
	pruning pruning
	writes  writeList

	// What the snapshot showed. Appending and signing change nothing else that the plan relies on.
	wasFull bool
	version segmentVersion
}

// planPruning returns nil if nothing can be pruned now.
func planPruning(tx *store.Tx, space store.Space, cutoffs Cutoffs, now time.Time) (*prunePlan, error) {
	segment, err := dueSegment(tx, space, cutoffs)
	if err != nil || segment < 0 {
		return nil, err
	}
	indexed, size, err := progress(tx, space)
	if err != nil {
		return nil, err
	}
	p := &prunePlan{space: space, segment: segment, now: now, wasFull: segment < size/segmentSize}
	if p.wasFull && segment >= indexed {
		return nil, nil // Someone may be summarizing it.
	}
	p.version, err = versionOf(tx, space, segment)
	if err != nil {
		return nil, err
	}
	p.pruning, err = prunedSoFar(tx, space, segment)
	if err != nil {
		return nil, err
	}
	err = p.dropDue(tx, cutoffs)
	if err != nil || p.pruning.Dropped == 0 {
		return nil, err
	}
	return p, nil
}

// dropDue collects the writes that turn the due entries into gaps, and take them out of the index.
func (p *prunePlan) dropDue(tx *store.Tx, cutoffs Cutoffs) error {
	before := newSummary(p.space, p.segment)
	after := newSummary(p.space, p.segment)
	err := compact(tx, &p.writes, p.space, p.segment, func(l line) bool {
		f := readFront(l.text)
		before.note(l.index, f)
		if !cutoffs.due(f) {
			after.note(l.index, f)
			return false
		}
		p.pruning.add(l.index, p.now.Sub(f.time))
		return true
	})
	if p.wasFull {
		before.remove(&p.writes)
		after.put(&p.writes)
	}
	return err
}

// apply does nothing if the segment has filled, or been pruned or packed, since the snapshot. Prune then plans again.
func (p *prunePlan) apply(tx *store.Tx) error {
	size, err := Size(tx, p.space)
	if err != nil {
		return err
	}
	version, err := versionOf(tx, p.space, p.segment)
	if err != nil {
		return err
	}
	isFull := p.segment < size/segmentSize
	if isFull != p.wasFull || version != p.version {
		return nil
	}
	p.writes.apply(tx)
	return logPruning(tx, p.space, p.pruning, p.now)
}
