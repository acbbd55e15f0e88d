package audit

import (
	"bytes"
	"context"

	"github.com/klauspost/compress/s2"

	"github.com/remit-pdp/remit/store"
)

// A call's entries repeat each other, and those of other calls. So once a segment is indexed, its chunks are joined into
// packs. A pack is packMark and one block of Snappy, which takes a fifth of Zstandard's time. It has the key of its last chunk,
// and reads like any other chunk.

const (
	// packBytes is the most that a pack holds, and so that is unpacked to read one entry. A longer line stays as it is.
	packBytes = 256 << 10
	// packStepBytes bounds how much one transaction replaces, and so how long it holds the store's writer.
	packStepBytes = 4 * packBytes
)

// packMark starts a pack, and no line.
const packMark = 0x01

// unpack returns the lines of a stored chunk. A damaged pack is returned as it is, so it reads as damaged lines.
func unpack(stored []byte) []byte {
	block, isPack := bytes.CutPrefix(stored, []byte{packMark})
	if !isPack {
		return stored
	}
	if size, err := s2.DecodedLen(block); err != nil || size > packBytes {
		return stored
	}
	lines, err := s2.Decode(nil, block)
	if err != nil {
		return stored
	}
	return lines
}

// packer stores consecutive lines of one segment as packs.
type packer struct {
	to    writer
	space store.Space
	lines []byte
	end   int64  // the index that follows lines
	block []byte // a buffer for compressing
}

// add takes whole lines, and the index that follows them.
func (p *packer) add(lines []byte, end int64) {
	if len(p.lines)+len(lines) > packBytes {
		p.flush()
	}
	if len(lines) > packBytes {
		p.to.Put(p.space, key(chunkKeys, end-1), bytes.Clone(lines))
		return
	}
	p.lines = append(withRoom(p.lines, len(lines)), lines...)
	p.end = end
}

func (p *packer) flush() {
	if len(p.lines) > 0 {
		p.block = s2.EncodeSnappy(p.block[:cap(p.block)], p.lines)
		p.to.Put(p.space, key(chunkKeys, p.end-1), append([]byte{packMark}, p.block...))
	}
	p.lines = p.lines[:0]
}

// Pack compresses the segments that have been indexed since it last ran. It changes no entry.
func (g Log) Pack(ctx context.Context) error {
	for range segmentsAtOnce {
		var step *packStep
		err := g.DB.View(ctx, func(tx *store.Tx) (err error) {
			step, err = planPacking(tx, g.Space)
			return err
		})
		if err != nil || step == nil {
			return err
		}
		if err := g.update(ctx, step.apply); err != nil {
			return err
		}
	}
	return ErrUnfinished
}

// packedTo returns the index before which the log is packed.
func packedTo(tx *store.Tx, space store.Space) (int64, error) {
	marker, err := tx.Get(space, key(packedKeys))
	return lastNumber(marker), err
}

// packStep is the packing of a part of one segment. It is worked out from a snapshot, so that the store's writer
// compresses nothing.
type packStep struct {
	space    store.Space
	from, to int64
	version  segmentVersion
	writes   writeList
}

// planPacking returns nil if all that is indexed is packed.
func planPacking(tx *store.Tx, space store.Space) (*packStep, error) {
	indexed, _, err := progress(tx, space)
	if err != nil {
		return nil, err
	}
	from, err := packedTo(tx, space)
	segment := from / segmentSize
	if err != nil || segment >= indexed {
		return nil, err
	}
	step := &packStep{space: space, from: from, to: (segment + 1) * segmentSize}
	step.version, err = versionOf(tx, space, segment)
	if err != nil {
		return nil, err
	}
	return step, step.packChunks(tx)
}

// packChunks collects the writes. It ends the step early if the rest of the segment is too much.
func (s *packStep) packChunks(tx *store.Tx) error {
	packs := packer{to: &s.writes, space: s.space}
	defer packs.flush()
	read := 0
	reached := s.from
	return scanChunks(tx, s.space, s.from, func(end int64, chunk []byte) (bool, error) {
		if end > s.to {
			return false, nil
		}
		startsPack := len(packs.lines)+len(chunk) > packBytes || len(packs.lines) == 0
		if startsPack && read+packBytes > packStepBytes {
			s.to = reached
			return false, nil
		}
		if len(chunk) > packBytes {
			packs.flush()
		} else {
			s.writes.Delete(s.space, key(chunkKeys, end-1))
			packs.add(chunk, end)
		}
		read += len(chunk)
		reached = end
		return end < s.to, nil
	})
}

// apply does nothing if the segment has been packed or pruned since the snapshot. Pack then plans again.
func (s *packStep) apply(tx *store.Tx) error {
	version, err := versionOf(tx, s.space, s.from/segmentSize)
	if err != nil || version != s.version {
		return err
	}
	s.writes.apply(tx)
	tx.Put(s.space, key(packedKeys), appendNumbers(nil, s.to))
	return nil
}
