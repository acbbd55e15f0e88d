package audit

import (
	"encoding/binary"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/remit-pdp/remit/store"
)

// A log's keys are 'L', one of these letters, and big-endian numbers of 8 bytes.
//
//	c size                   nothing: a checkpoint of this size was signed
//	d period segment         postings of the decisions minted in the period
//	e last index             a chunk: lines, each ended by a newline, all of one segment; it may be packed
//	h                        the head: size, then the frontier's hashes, widest first
//	i                        how many segments are indexed
//	o class oldest segment   nothing: when the segment's oldest entry of a retention class was made
//	p segment                the index of the entry that logs the segment's last pruning
//	r period segment         postings of the runs begun in the period
//	s segment                the times of the segment's earliest and latest entries
//	t tlog.StoredHashIndex   the hash of a full subtree of tileLevel or above
//	z                        the index before which the chunks are packed
//
// Appending writes only e, h and t.
const (
	signedKeys   = 'c'
	decisionKeys = 'd'
	chunkKeys    = 'e'
	headKeys     = 'h'
	indexedKeys  = 'i'
	oldestKeys   = 'o'
	prunedKeys   = 'p'
	runKeys      = 'r'
	spanKeys     = 's'
	treeKeys     = 't'
	packedKeys   = 'z'
)

const (
	// Hashes below a tile are computed from its lines when a proof needs them.
	tileLevel = 8
	tileSize  = 1 << tileLevel
	// A segment is the unit of indexing and pruning.
	segmentSize = 16 * tileSize
	// A chunk is this small, unless it is one line, because bbolt rewrites the last few on every append.
	chunkBytes = 32 << 10
)

// SystemLog is what the system's log has for a tenant's name.
const SystemLog = "$system"

// HeadKey is the only key that Append reads. It must not be changed.
var HeadKey = key(headKeys)

// Name returns what the entries and checkpoints of a space call its log.
func Name(space store.Space) string {
	if space == store.Shared {
		return SystemLog
	}
	return string(space)
}

func key(family byte, numbers ...int64) []byte {
	return appendNumbers(append(make([]byte, 0, 2+8*len(numbers)), 'L', family), numbers...)
}

func treeKey(level int, n int64) []byte { return key(treeKeys, tlog.StoredHashIndex(level, n)) }

func appendNumbers(b []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		b = binary.BigEndian.AppendUint64(b, uint64(n))
	}
	return b
}

// lastNumber returns the number that ends a key or a value, and 0 if there is none.
func lastNumber(b []byte) int64 {
	if len(b) < 8 {
		return 0
	}
	return int64(binary.BigEndian.Uint64(b[len(b)-8:]))
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: audit log: %s", store.ErrCorrupt, fmt.Sprintf(format, args...))
}
