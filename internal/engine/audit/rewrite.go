package audit

import "github.com/remit-pdp/remit/store"

// Pruning and packing both rewrite a segment's chunks. Each collects its writes on a snapshot, and applies them only if
// the segment's version is still the same.

// segmentVersion changes whenever a segment's chunks are rewritten.
type segmentVersion struct {
	lastPruning int64
	packed      int64 // how many of its entries are
}

func versionOf(tx *store.Tx, space store.Space, segment int64) (segmentVersion, error) {
	last, err := lastPruning(tx, space, segment)
	if err != nil {
		return segmentVersion{}, err
	}
	packed, err := packedTo(tx, space)
	return segmentVersion{lastPruning: last, packed: min(max(packed-segment*segmentSize, 0), segmentSize)}, err
}

// writer is a transaction, or the writes that are collected for one.
type writer interface {
	Put(space store.Space, key, value []byte)
	Delete(space store.Space, key []byte)
}

// writeList is a writer that keeps its writes, in order, for a later transaction.
type writeList []func(*store.Tx)

func (w *writeList) Put(space store.Space, key, value []byte) {
	*w = append(*w, func(tx *store.Tx) { tx.Put(space, key, value) })
}

func (w *writeList) Delete(space store.Space, key []byte) {
	*w = append(*w, func(tx *store.Tx) { tx.Delete(space, key) })
}

func (w *writeList) apply(tx *store.Tx) {
	for _, write := range *w {
		write(tx)
	}
}
