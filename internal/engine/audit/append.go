package audit

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/remit-pdp/remit/store"
)

// Append adds an entry to the log of a space that the transaction has locked: a tenant's, or
// store.Shared for the system's. It keeps no reference to e.
//
// For a prepared entry it makes three passes: a copy, the CRC and SHA-256. The last two cannot be done ahead of
// time, because a line starts with its index.
func Append(tx *store.Tx, space store.Space, e *Entry) error {
	var head frontier
	if err := head.load(tx, space); err != nil {
		return err
	}
	b := newBody(e)
	defer b.release()
	*b = openLine(*b, head.size)
	*b = appendTenant(*b, space)
	if err := b.members(e); err != nil {
		return err
	}
	*b = appendSeal(*b, *b)
	head.addEntry(tx, space, *b)
	b.add("\n")
	tx.Put(space, key(chunkKeys, head.size-1), b.keep())
	head.save(tx, space)
	return nil
}

// appendBodies adds an entry for each of the bodies, which end in newlines. It returns the last line.
func appendBodies(tx *store.Tx, space store.Space, bodies []byte) (last line, err error) {
	var head frontier
	if err := head.load(tx, space); err != nil {
		return last, err
	}
	tenant := appendTenant(nil, space)
	frameBytes := len(indexMember) + maxIndexDigits + len(tenant) + sealBytes
	chunks := chunker{tx: tx, space: space}
	bytesLeft := len(bodies)
	for members := range bytes.Lines(bodies) {
		start := chunks.reserve(frameBytes+len(members), frameBytes+bytesLeft)
		bytesLeft -= len(members)
		data := openLine(chunks.data, head.size)
		data = append(data, tenant...)
		data = append(data, bytes.TrimSuffix(members, newline)...)
		data = appendSeal(data, data[start:])
		last = line{text: data[start:], index: head.size}
		head.addEntry(tx, space, last.text)
		chunks.endLine(data, head.size)
	}
	chunks.flush()
	head.save(tx, space)
	return last, nil
}

func appendTenant(b []byte, space store.Space) []byte {
	b = append(b, tenantMember...)
	b, _ = jsontext.AppendQuote(b, Name(space)) // A tenant's name is ASCII.
	return b
}

// chunker joins consecutive lines into stored values.
type chunker struct {
	tx    *store.Tx
	space store.Space
	data  []byte
	end   int64 // the index that follows data
}

// reserve makes room for a line, and returns where it will start. The caller expects to add so many bytes in all.
func (c *chunker) reserve(size, expected int) int {
	if len(c.data)+size > cap(c.data) {
		c.flush()
		if expected > size {
			size = max(size, min(2*expected, chunkBytes))
		}
		c.data = make([]byte, 0, size)
	}
	return len(c.data)
}

// endLine takes data back, with a line appended to it.
func (c *chunker) endLine(data []byte, end int64) {
	c.data = append(data, '\n')
	c.end = end
	if end%segmentSize == 0 {
		c.flush()
	}
}

func (c *chunker) flush() {
	if len(c.data) > 0 {
		c.tx.Put(c.space, key(chunkKeys, c.end-1), c.data)
	}
	c.data = nil
}
