package state

import (
	"bytes"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/tally"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/store"
)

// bucketNumbers is how many numbers a tally stores for each bucket of holds or of spending.
const bucketNumbers = 3

func (s *spaceCheck) budget(rest string, value []byte) {
	serial, _ := cutSerial(rest)
	if bytes.Equal(s.key, inFlightCountKey(serial)) {
		s.stores(count, s.number(value))
		return
	}
	// No call of a grant can have been tidied away until the grant is as old as ended calls are kept.
	issuedAt := ident.ID{Body: serial}.Time().UnixMicro()
	if s.latestSince(issuedAt) < issuedAt+callRetention.Microseconds() {
		s.tally(value, 0)
	} else {
		s.tally(value, unbounded)
	}
}

// tally checks a budget or a counter. tidied is the most that calls which are no longer stored can have spent of it.
func (s *spaceCheck) tally(value []byte, tidied int64) {
	stored := &tally.Tally{}
	if !s.decode(value, &stored.Tally) {
		return
	}
	if len(stored.Holds)%bucketNumbers != 0 || len(stored.Spends)%bucketNumbers != 0 {
		s.problem("it cannot be decoded: its amounts and their times do not pair up")
		return
	}
	s.needsDeadline(stored.DueAt)
	s.stores(held, int64(stored.Held()))
	s.findings.Add(newSum(s.space, s.key, spent), Amounts{Stored: int64(stored.Spent()), Most: tidied}, "")
}

func (s *spaceCheck) call(value []byte) {
	s.stores(existence, 1)
	call := &Call{Call: &record.Call{}}
	if !s.decode(value, call.Call) || !s.hasID(callPrefix, ident.Decision, call.DecisionId) {
		return
	}
	s.needsDeadline(call.DueAt)
	s.refersToBlobs(call.Apart)
	for _, charge := range call.Charges {
		s.charge(call, charge)
	}
	s.callUsage(call)
	if call.indexes().inFlight {
		s.callInFlight(call)
	}
	attempted := call.WasCommitted() && call.Outcome != int32(remitv1.Outcome_OUTCOME_NOT_ATTEMPTED)
	remembered := call.State != Settled || s.latestSince(call.CommittedAt) < call.DueAt
	if len(call.IdempotencyKey) > 0 && attempted && remembered {
		s.needsIdempotencyKey(call.IdempotencyKey)
	}
}

// charge notes what a call accounts for on one tally. The tally must have it, unless it may have forgotten it.
func (s *spaceCheck) charge(call *Call, charge *record.Charge) {
	space := s.chargedSpace(charge)
	measure := spent
	chargedAt := call.CommittedAt
	forgotten := charge.Window != 0 && chargedAt+charge.Window <= s.latestOfTally(space, chargedAt)
	if call.State == Reserved {
		measure = held
		chargedAt = call.ReservedAt
		forgotten = call.DueAt <= s.latestOfTally(space, chargedAt)
	}
	// A new bundle may have dropped a limit, or shortened its window.
	limitMayDiffer := !bytes.HasPrefix(charge.Key, []byte(budgetPrefix)) && chargedAt <= s.activatedAt
	least := charge.Amount
	if forgotten || limitMayDiffer || !s.grantsOutlast(chargedAt) {
		least = 0
	}
	s.implies(space, charge.Key, measure, least, charge.Amount)
}

func (s *spaceCheck) callInFlight(call *Call) {
	serial := ident.SerialOf(call.DecisionId)
	var grantSerials []byte
	for _, grantID := range call.GrantIds {
		id, ok := ident.Parse(ident.Grant, grantID)
		if !ok {
			s.problem("one of its grants has no valid ID")
			return
		}
		grantSerials = append(grantSerials, id.Serial()...)
		if serial > s.tenant.GetLastCountedCall() {
			continue
		}
		least := int64(0)
		if s.grantsOutlast(call.CommittedAt) {
			least = 1
		}
		s.implies(s.space, inFlightCountKey(id.Serial()), count, least, 1)
	}
	entry := fingerprint(grantSerials)
	s.implies(s.space, join(inFlightPrefix, serial), indexEntry, entry, entry)
}

func (s *spaceCheck) inFlightEntry(value []byte) { s.stores(indexEntry, fingerprint(value)) }

// chargedSpace is the space of the tally that a charge is on.
func (s *spaceCheck) chargedSpace(charge *record.Charge) store.Space {
	if charge.Shared {
		return store.Shared
	}
	return s.space
}
