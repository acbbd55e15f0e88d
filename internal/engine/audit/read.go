package audit

import (
	"bytes"
	"math"
	"slices"

	"github.com/remit-pdp/remit/store"
)

// Read calls fn for each entry that is not pruned, in order, starting at an index. The bytes die with
// the transaction.
func Read(tx *store.Tx, space store.Space, from int64, fn func(index int64, entry []byte) (more bool, err error)) error {
	return scanLines(tx, space, from, math.MaxInt64, func(l line) (bool, error) {
		if l.gap {
			return true, nil
		}
		return fn(l.index, l.text)
	})
}

// chunksFrom is the chunk that holds an index, and all later ones.
func chunksFrom(index int64) store.Range {
	chunks := store.Range{Prefix: key(chunkKeys)}
	if index > 0 {
		chunks.After = key(chunkKeys, index-1)
	}
	return chunks
}

// scanChunks calls fn with the lines of each chunk, starting with the one that holds an index.
func scanChunks(tx *store.Tx, space store.Space, from int64, fn func(end int64, chunk []byte) (more bool, err error)) error {
	return tx.Scan(space, chunksFrom(from), func(key, stored []byte) (bool, error) {
		return fn(lastNumber(key)+1, unpack(stored))
	})
}

// scanLines calls fn for each line that covers an index from from up to, but without, to.
func scanLines(tx *store.Tx, space store.Space, from, to int64, fn func(line) (more bool, err error)) error {
	return scanChunks(tx, space, from, func(end int64, chunk []byte) (bool, error) {
		lines, err := parseChunk(end, chunk)
		for _, l := range lines {
			if l.index >= to {
				return false, nil
			} else if l.end() <= from {
				continue
			}
			if more, err := fn(l); err != nil || !more {
				return false, err
			}
		}
		return end < to, err
	})
}

func parseChunk(end int64, chunk []byte) ([]line, error) {
	lines := make([]line, 0, bytes.Count(chunk, newline))
	for text := range bytes.Lines(chunk) {
		l, ok := parseLine(bytes.TrimSuffix(text, newline))
		if !ok {
			return nil, damaged("a line at or before entry %d is unreadable", end-1)
		}
		lines = append(lines, l)
	}
	return lines, nil
}

var newline = []byte{'\n'}

// entryAt returns an entry's line, or nil if there is none or it was pruned.
func entryAt(tx *store.Tx, space store.Space, index int64) (text []byte, err error) {
	err = scanLines(tx, space, index, index+1, func(l line) (bool, error) {
		if !l.gap {
			text = l.text
		}
		return false, nil
	})
	return text, err
}

// scanLinesBack is scanLines, last line first.
func scanLinesBack(tx *store.Tx, space store.Space, from, to int64, fn func(line) (more bool, err error)) error {
	chunks := store.Range{Prefix: key(chunkKeys), Reverse: true}
	err := tx.Scan(space, chunksFrom(to-1), func(last, _ []byte) (bool, error) {
		chunks.After = key(chunkKeys, lastNumber(last)+1)
		return false, nil
	})
	if err != nil {
		return err
	}
	return tx.Scan(space, chunks, func(key, stored []byte) (bool, error) {
		end := lastNumber(key) + 1
		if end <= from {
			return false, nil
		}
		lines, err := parseChunk(end, unpack(stored))
		for _, l := range slices.Backward(lines) {
			if l.end() <= from {
				return false, nil
			} else if l.index >= to {
				continue
			}
			if more, err := fn(l); err != nil || !more {
				return false, err
			}
		}
		return true, err
	})
}
