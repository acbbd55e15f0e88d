package state

import (
	"fmt"
	"hash"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/store"
)

// A check reads each record once, in the order of the keys, and looks up only idempotency keys. What a record implies about another
// it notes as a Sum, and the sums are compared at the end. So its memory does not grow with the store.

// Findings takes what a Checker learns.
type Findings interface {
	// Problem reports what is wrong with one record.
	Problem(space store.Space, record, problem string)
	// Add adds amounts to a sum. source names the record that they come from, if that is not the sum's own.
	Add(sum Sum, amounts Amounts, source string)
}

// Checker reads the records of a store, space by space. Give it store.System first and store.Shared second, since the
// tenants are checked against those.
type Checker struct {
	findings    Findings
	system      *record.System // nil until it is read
	activatedAt int64          // when the active bundle became so
	sharedClock int64
}

// NewChecker returns a checker that has read nothing.
func NewChecker(findings Findings) *Checker { return &Checker{findings: findings} }

// spaceCheck is the check of one space.
type spaceCheck struct {
	*Checker
	tx     *store.Tx
	space  store.Space
	clock  int64          // of the space's latest change
	tenant *record.Tenant // sorts before the calls that need it
	key    []byte         // of the record that is being read

	blobName string // whose pieces are being read
	blobHash hash.Hash
}

// Space checks the records of one space, but not its audit log, and returns how many keys it has.
func (c *Checker) Space(tx *store.Tx, space store.Space) (keys int64, err error) {
	clock, err := tx.Get(space, []byte(clockKey))
	if err != nil {
		return 0, err
	}
	s := &spaceCheck{Checker: c, tx: tx, space: space, clock: numberIn(clock)}
	switch space {
	case store.System:
		c.findings.Add(newSum(space, []byte(systemKey), existence), Amounts{Least: 1}, "every server")
	case store.Shared:
		c.sharedClock = s.clock
	}
	err = tx.Scan(space, store.Range{}, func(key, value []byte) (bool, error) {
		keys++
		s.key = key
		s.record(value)
		return true, nil
	})
	if err != nil {
		return keys, err
	}
	s.endBlob()
	return keys, nil
}

// StoredSystem returns the system's record with its keys, or nil if the store has none.
func StoredSystem(tx *store.Tx) (*System, error) {
	stored, err := tx.Get(store.System, []byte(systemKey))
	if err != nil || stored == nil {
		return nil, err
	}
	return decodeSystem(stored)
}

func (s *spaceCheck) problem(format string, args ...any) {
	s.findings.Problem(s.space, describeKey(s.space, s.key), fmt.Sprintf(format, args...))
}

// decoded reports the record if err, which came from decoding it, is not nil.
func (s *spaceCheck) decoded(err error) bool {
	if err != nil {
		s.problem("it cannot be decoded: %v", err)
	}
	return err == nil
}

func (s *spaceCheck) decode(value []byte, message proto.Message) bool {
	return s.decoded(proto.Unmarshal(value, message))
}

func (s *spaceCheck) number(value []byte) int64 {
	if len(value) != numberBytes {
		s.problem("it cannot be decoded: a number has %d bytes, and this has %d", numberBytes, len(value))
	}
	return numberIn(value)
}

// stores notes what the record that is being read holds.
func (s *spaceCheck) stores(measure measure, amount int64) {
	s.findings.Add(newSum(s.space, s.key, measure), Amounts{Stored: amount}, "")
}

// implies notes that the record which is being read accounts for between least and most of what a key holds.
func (s *spaceCheck) implies(space store.Space, key []byte, measure measure, least, most int64) {
	s.findings.Add(newSum(space, key, measure), Amounts{Least: least, Most: most}, describeKey(s.space, s.key))
}

// needs notes that the record which is being read depends on a key.
func (s *spaceCheck) needs(key []byte) { s.implies(s.space, key, existence, 1, 0) }

// needsDeadline notes that the sweeper has to come to the record which is being read.
func (s *spaceCheck) needsDeadline(at int64) {
	if at != never {
		s.needs(dueKey(at, s.key))
	}
}

// latestSince returns the latest time that the space has had since the given one. Nothing was tidied away by a later time.
func (s *spaceCheck) latestSince(at int64) int64 {
	if s.wasReset() && at <= s.system.ClockResetHorizon {
		return math.MaxInt64 // The clock has since been ahead by an unknown time.
	}
	return s.clock
}

func (s *spaceCheck) wasReset() bool { return s.system.GetClockResets() > 0 }

// latestOfTally is latestSince for a tally, which may be shared.
func (s *spaceCheck) latestOfTally(space store.Space, since int64) int64 {
	if space == store.Shared {
		return max(s.sharedClock, s.latestSince(since))
	}
	return s.latestSince(since)
}

// grantsOutlast reports whether the grants that were live at a time are sure not to have been tidied away.
func (s *spaceCheck) grantsOutlast(at int64) bool {
	return s.latestSince(at) < at+longRetention.Microseconds()
}
