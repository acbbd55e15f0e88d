package state

import (
	"iter"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/ident"
)

// Calls reads a tenant's calls.
type Calls struct{ s *Snapshot }

// Calls returns the snapshot's calls.
func (s *Snapshot) Calls() Calls { return Calls{s} }

// Get returns the call with exactly this decision ID, or nil.
func (c Calls) Get(decisionID string) *Call {
	id, ok := ident.Parse(ident.Decision, decisionID)
	if !ok {
		return nil
	}
	call := c.Of(id)
	if call == nil || call.DecisionId != decisionID {
		return nil
	}
	return call
}

// Of returns the call that has the serial of an ID which is known to be genuine, or nil.
func (c Calls) Of(id ident.ID) *Call { return c.bySerial(id.Serial()) }

func (c Calls) bySerial(serial string) *Call {
	return storedCall(load[record.Call](c.s, c.s.Tenant, join(callPrefix, serial)))
}

// WithKey returns the call that holds an agent's idempotency key for a user, or nil. It is one that was committed, or
// else the one that has the key's hold.
func (c Calls) WithKey(user, agent, key string) *Call {
	return c.keyHolder(c.s.serialWithKey(idempotencyKey(user, agent, key)))
}

func (c Calls) keyHolder(serial string) *Call {
	if serial == "" {
		return nil
	}
	call := c.bySerial(serial)
	switch {
	case call == nil:
		return nil
	case !call.WasCommitted() && call.StateAt(c.s.Now) != Reserved:
		return nil
	case call.State == Settled && c.s.Now >= call.DueAt:
		return nil
	}
	return call
}

// List yields every call with its position.
func (c Calls) List(after string, direction Direction) iter.Seq2[string, *Call] {
	from := listing{space: c.s.Tenant, prefix: callPrefix, after: after, newestFirst: direction == NewestFirst}
	return func(yield func(string, *Call) bool) {
		for serial, stored := range listRecords[record.Call](c.s, from) {
			if !yield(serial, storedCall(stored)) {
				return
			}
		}
	}
}

// InFlight is List for the calls that are committed and not settled.
func (c Calls) InFlight(after string, direction Direction) iter.Seq2[string, *Call] {
	from := listing{space: c.s.Tenant, prefix: inFlightPrefix, after: after, newestFirst: direction == NewestFirst}
	return func(yield func(string, *Call) bool) {
		for serial := range c.s.list(from) {
			call := c.bySerial(serial)
			if call != nil && !yield(serial, call) {
				return
			}
		}
	}
}

// InFlightUnder is InFlight for one grant. It yields nil for the calls of other grants, which it does not read.
func (c Calls) InFlightUnder(grantID, after string, direction Direction) iter.Seq2[string, *Call] {
	from := listing{space: c.s.Tenant, prefix: inFlightPrefix, after: after, newestFirst: direction == NewestFirst}
	return func(yield func(string, *Call) bool) {
		id, ok := ident.Parse(ident.Grant, grantID)
		if !ok {
			return
		}
		wanted := id.Serial()
		for serial, grantSerials := range c.s.list(from) {
			var call *Call
			if hasSerial(grantSerials, wanted) {
				call = c.bySerial(serial)
			}
			if !yield(serial, call) {
				return
			}
		}
	}
}

// Details reads a call's arguments, resources and result in full, which is too slow for the writer.
func (c Calls) Details(call *Call) Details {
	small := Details{
		Arguments:       call.Arguments,
		SealedArguments: call.SealedArguments,
		Resources:       call.Resources,
		Result:          call.Result,
		Site:            call.Site,
	}
	return c.s.unpack(small, call.Apart)
}

// Resources is Details for the resources alone.
func (c Calls) Resources(call *Call) []*record.Resource {
	return c.s.unpack(Details{Resources: call.Resources}, &record.Apart{Resources: call.Apart.GetResources()}).Resources
}

// Result is Details for the result alone.
func (c Calls) Result(call *Call) string {
	return c.s.unpack(Details{Result: call.Result}, &record.Apart{Result: call.Apart.GetResult()}).Result
}

// CallWriter changes a tenant's calls.
type CallWriter struct {
	Calls
	w *Writer
}

// Calls returns the writer's calls.
func (w *Writer) Calls() CallWriter { return CallWriter{w.Snapshot.Calls(), w} }

// Save stores a call and brings every index in line with it.
func (c CallWriter) Save(call *Call) {
	w := c.w
	key := idKey(callPrefix, call.DecisionId)
	indexes := call.indexes()
	w.reschedule(w.Tenant, key, call.saved.dueAt, indexes.dueAt)
	w.replaceBlobs(call.saved.blobs, indexes.blobs, call.blobs)
	if indexes.inFlight != call.saved.inFlight {
		w.setInFlight(call, indexes.inFlight)
	}
	if w.isSummed(call) {
		w.noteUsage(call, call.saved.usage, indexes.usage)
	}
	if call.State == Released || call.State == Expired || call.Outcome == int32(remitv1.Outcome_OUTCOME_NOT_ATTEMPTED) {
		c.freeKey(call)
	} else {
		c.takeKey(call)
	}
	w.save(w.Tenant, key, call.Call)
	call.saved = indexes
}

// takeKey gives a call its idempotency key, unless another call was committed with that while it was free.
func (c CallWriter) takeKey(call *Call) {
	if len(call.IdempotencyKey) == 0 {
		return
	}
	own := ident.SerialOf(call.DecisionId)
	serial := c.w.serialWithKey(call.IdempotencyKey)
	if serial == own {
		return
	}
	if holder := c.keyHolder(serial); holder == nil || !holder.WasCommitted() {
		c.w.storeKey(call.IdempotencyKey, own)
	}
}

// freeKey deletes a call's idempotency key, unless another call has taken it since.
func (c CallWriter) freeKey(call *Call) {
	if len(call.IdempotencyKey) == 0 {
		return
	}
	if c.w.serialWithKey(call.IdempotencyKey) == ident.SerialOf(call.DecisionId) {
		c.w.removeKey(call.IdempotencyKey)
	}
}

// tidy deletes a call that ended long enough ago, and passes on one whose hold or time to report has run out.
func (c CallWriter) tidy(serial string, overdue func(*Writer, *Call)) {
	call := c.bySerial(serial)
	if call == nil {
		return
	}
	switch call.State {
	case Reserved, Committed:
		overdue(c.w, call)
	case Released, Expired, Settled:
		if !c.w.isSummed(call) {
			c.w.noteUsage(call, callUsage{}, call.saved.usage)
		}
		c.freeKey(call)
		c.w.replaceBlobs(call.saved.blobs, nil, nil)
		c.w.delete(c.w.Tenant, join(callPrefix, serial))
	}
}
