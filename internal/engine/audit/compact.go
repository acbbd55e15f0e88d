package audit

import (
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/remit-pdp/remit/store"
)

// compactor rewrites a segment, with gaps for the entries that it drops.
type compactor struct {
	packer
	drop func(line) bool
	// signed has the sizes of checkpoints. No gap spans one, or its root could not be computed again.
	signed map[int64]bool
	gaps   []line // not yet written, since the next may join them
}

// compact reads a segment from tx, and gives the writes that replace it to another writer.
func compact(tx *store.Tx, to writer, space store.Space, segment int64, drop func(line) bool) error {
	c := compactor{packer: packer{to: to, space: space}, drop: drop, signed: map[int64]bool{}}
	start, stop := segment*segmentSize, (segment+1)*segmentSize
	checkpoints := store.Range{Prefix: key(signedKeys), After: key(signedKeys, start)}
	err := tx.Scan(space, checkpoints, func(key, _ []byte) (bool, error) {
		c.signed[lastNumber(key)] = true
		return lastNumber(key) < stop, nil
	})
	if err != nil {
		return err
	}
	err = scanChunks(tx, space, start, func(end int64, chunk []byte) (bool, error) {
		if end > stop {
			return false, nil
		}
		return end < stop, c.rewrite(end, chunk)
	})
	c.finish()
	return err
}

func (c *compactor) rewrite(end int64, chunk []byte) error {
	lines, err := parseChunk(end, chunk)
	if err != nil {
		return err
	}
	hasGaps := false
	for i, l := range lines {
		if !sealed(l.text) { // It stays, as evidence.
			return damaged("entry %d was edited", l.index)
		}
		if !l.gap && c.drop(l) {
			lines[i] = line{index: l.index, gap: true, hash: l.treeHash()}
		}
		hasGaps = hasGaps || lines[i].gap
	}
	if !hasGaps {
		c.finish()
		return nil
	}
	c.to.Delete(c.space, key(chunkKeys, end-1))
	for _, l := range lines {
		if l.gap {
			c.join(l)
		} else {
			c.writeGaps()
			c.write(l)
		}
	}
	return nil
}

// join adds a gap, and makes one of two that are the halves of a subtree.
func (c *compactor) join(gap line) {
	for last := len(c.gaps) - 1; last >= 0; last-- {
		left := c.gaps[last]
		isLeftHalf := left.index>>left.level&1 == 0
		areHalves := isLeftHalf && left.level == gap.level && left.end() == gap.index
		if !areHalves || c.signed[gap.index] {
			break
		}
		gap = line{index: left.index, gap: true, level: left.level + 1, hash: tlog.NodeHash(left.hash, gap.hash)}
		c.gaps = c.gaps[:last]
	}
	c.gaps = append(c.gaps, gap)
}

func (c *compactor) writeGaps() {
	for _, gap := range c.gaps {
		c.write(gapLine(gap.index, gap.level, gap.hash))
	}
	c.gaps = c.gaps[:0]
}

func (c *compactor) write(l line) {
	c.add(slices.Concat(l.text, newline), l.end())
}

func (c *compactor) finish() {
	c.writeGaps()
	c.flush()
}
