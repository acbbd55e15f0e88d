package audit

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"slices"

	"github.com/remit-pdp/remit/store"
)

// segmentsAtOnce keeps one log's backlog from holding up the work on others.
const segmentsAtOnce = 512

// ErrUnfinished means that Index, Pack or Prune did a share of its work, and should be called again.
var ErrUnfinished = errors.New("more segments are waiting")

// Index summarizes the segments that have filled since it last ran. Lookups read what it has not reached.
func (g Log) Index(ctx context.Context) error {
	for range segmentsAtOnce {
		var s *summary
		err := g.DB.View(ctx, func(tx *store.Tx) (err error) {
			s = nil
			indexed, size, err := progress(tx, g.Space)
			if err == nil && indexed < size/segmentSize {
				s, err = summarize(tx, g.Space, indexed)
			}
			return err
		})
		if err != nil || s == nil {
			return err
		}
		if err := g.update(ctx, s.addNext); err != nil {
			return err
		}
	}
	return ErrUnfinished
}

// progress returns how many segments are indexed, and the log's size.
func progress(tx *store.Tx, space store.Space) (indexed, size int64, err error) {
	marker, err := tx.Get(space, key(indexedKeys))
	if err != nil {
		return 0, 0, err
	}
	size, err = Size(tx, space)
	return lastNumber(marker), size, err
}

// A term is where an ID's postings are. A posting is 28 bits of the ID's hash, then its tile within the segment.
//
// IDs that were minted in the same 65 ms share a key, so a busy log adds few keys, nearly in order.
type term struct {
	family byte
	period int64
}

const tileMask = segmentSize/tileSize - 1

func termOf(family byte, quotedID []byte) (t term, hash uint32) {
	var period [8]byte // the start of the ID's serial
	copy(period[:], quotedID[bytes.LastIndexByte(quotedID, '_')+1:])
	return term{family, lastNumber(period[:])}, crc32.Checksum(quotedID, castagnoli) &^ tileMask
}

// summary is what the index holds about one segment. It follows from the segment's entries alone.
type summary struct {
	space            store.Space
	segment          int64
	earliest, latest int64
	oldest           map[class]int64
	postings         map[term][]uint32
}

func newSummary(space store.Space, segment int64) *summary {
	return &summary{
		space:    space,
		segment:  segment,
		earliest: math.MaxInt64,
		oldest:   map[class]int64{},
		postings: map[term][]uint32{},
	}
}

func summarize(tx *store.Tx, space store.Space, segment int64) (*summary, error) {
	s := newSummary(space, segment)
	return s, scanLines(tx, space, segment*segmentSize, (segment+1)*segmentSize, func(l line) (bool, error) {
		if !l.gap {
			s.note(l.index, readFront(l.text))
		}
		return true, nil
	})
}

func (s *summary) note(index int64, f front) {
	when, class := micros(f.time), classOf(f)
	s.earliest = min(s.earliest, when)
	s.latest = max(s.latest, when)
	if oldest, ok := s.oldest[class]; class != keptForEver && (!ok || when < oldest) {
		s.oldest[class] = when
	}
	s.post(decisionKeys, f.decision, index)
	s.post(runKeys, f.run, index)
}

func (s *summary) post(family byte, quotedID []byte, index int64) {
	if quotedID == nil {
		return
	}
	t, hash := termOf(family, quotedID)
	posting := hash | uint32(index/tileSize)&tileMask
	if list := s.postings[t]; len(list) == 0 || list[len(list)-1] != posting {
		s.postings[t] = append(list, posting)
	}
}

// records yields the summary's keys and values.
func (s *summary) records(yield func(key, value []byte)) {
	if s.earliest <= s.latest {
		yield(key(spanKeys, s.segment), appendNumbers(nil, s.earliest, s.latest))
	}
	for class, oldest := range s.oldest {
		yield(key(oldestKeys, int64(class), oldest, s.segment), []byte{})
	}
	for t, postings := range s.postings {
		var value []byte
		for _, posting := range slices.Compact(slices.Sorted(slices.Values(postings))) {
			value = binary.BigEndian.AppendUint32(value, posting)
		}
		yield(key(t.family, t.period, s.segment), value)
	}
}

func (s *summary) put(to writer) {
	s.records(func(key, value []byte) { to.Put(s.space, key, value) })
}

func (s *summary) remove(from writer) {
	s.records(func(key, _ []byte) { from.Delete(s.space, key) })
}

// addNext stores the summary, unless another replica was first.
func (s *summary) addNext(tx *store.Tx) error {
	indexed, _, err := progress(tx, s.space)
	if err == nil && indexed == s.segment {
		s.put(tx)
		tx.Put(s.space, key(indexedKeys), appendNumbers(nil, indexed+1))
	}
	return err
}

// tilesWith returns a bit for each tile in which postings place a hash.
func tilesWith(postings []byte, hash uint32) (tiles uint16) {
	for ; len(postings) >= 4; postings = postings[4:] {
		if posting := binary.BigEndian.Uint32(postings); posting&^tileMask == hash {
			tiles |= 1 << (posting & tileMask)
		}
	}
	return tiles
}
