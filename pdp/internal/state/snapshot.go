package state

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/engine/secret"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/store"
)

// Snapshot is the state at one moment, with one bundle and one time. It is good only until its transaction ends.
//
// Its reads return no errors. The first failure is kept, later reads find nothing, and the transaction fails with it
// whatever its function returns. So a failure cannot pass for an answer.
type Snapshot struct {
	Scope
	Now int64 // in Unix microseconds; never before the tenant's latest change
	// ClockLead is how far the latest time that was seen or stored is ahead of the clock. It is nearly always 0.
	ClockLead time.Duration
	System    *System
	Bundle    *bundle.Bundle

	store  *Store
	tx     *store.Tx
	tenant *record.Tenant // nil if the tenant holds nothing
	locked bool           // this is a Writer's snapshot, which may read only the spaces that it has locked
	// uncached is set once the transaction has changed what the caches hold, so that it neither uses nor fills them.
	uncached bool
	shards   *shardStamps // nil until an entity is read
	lastKey  keyLookup
	err      error
	outer    *Snapshot // the one that In made this from; nil for any other
}

// System is the record of the whole installation, with the keys that are derived from it. Never change one.
type System struct {
	*record.System
	Keyring *secret.Keyring
}

// SameSecrets reports whether both sign and check decision IDs alike.
func (s *System) SameSecrets(other *System) bool {
	sameSecret := func(a, b *record.Secret) bool { return proto.Equal(a, b) }
	return s == other || bytes.Equal(s.Epoch, other.Epoch) && slices.EqualFunc(s.Secrets, other.Secrets, sameSecret)
}

func (s *Snapshot) begin() {
	if !s.NoBundle {
		s.System = decodeCached(s, s.store.caches.systems, store.System, []byte(systemKey))
		if s.System == nil {
			s.Fail(errors.New("its system record is missing"))
			return
		}
		s.store.clock.follow(s.System.ClockResets)
		s.Bundle = s.activeBundle()
	}
	s.tenant = decodeCached(s, s.store.caches.tenants, s.Tenant, []byte(tenantKey))
	s.setTime()
	if s.System != nil {
		s.store.lastSeen.noteBeginning(s)
	}
}

// Time is Now as a time.
func (s *Snapshot) Time() time.Time { return time.UnixMicro(s.Now).UTC() }

// After returns the time that is d after Now.
func (s *Snapshot) After(d time.Duration) int64 { return s.Now + d.Microseconds() }

// Fail makes the transaction fail, unless err is nil.
func (s *Snapshot) Fail(err error) {
	for ; err != nil && s != nil; s = s.outer {
		if s.err == nil {
			s.err = err
		}
	}
}

// Err returns the failure that the transaction will end with, or nil.
func (s *Snapshot) Err() error { return s.err }

// JSON spells a message for an audit entry.
func (s *Snapshot) JSON(message proto.Message) string {
	text, err := convert.JSON(message)
	s.Fail(err)
	return text
}

// TenantExists reports whether the scope's tenant holds anything.
func (s *Snapshot) TenantExists() bool { return s.tenant != nil }

// Tenants lists, in order, the tenants that hold anything.
func (s *Snapshot) Tenants() []store.Space {
	spaces, err := s.tx.Spaces()
	s.Fail(err)
	return slices.DeleteFunc(spaces, func(space store.Space) bool { return space == store.System || space == store.Shared })
}

// NewDecisionID returns an ID that is good only for finding a decision in the log.
func (s *Snapshot) NewDecisionID() string {
	if !s.TenantExists() {
		return ident.New(ident.Decision, "", s.Time())
	}
	return ident.New(ident.Decision, string(s.Tenant), s.Time())
}

// LogSpace is where an entry that records no change goes. A tenant that holds nothing has no log, so that a made-up ID
// cannot create one.
func (s *Snapshot) LogSpace() store.Space {
	if !s.TenantExists() {
		return store.Shared
	}
	return s.Tenant
}

// Attribute gives an entry the transaction's time and caller, where it has none of its own, and returns it.
func (s *Snapshot) Attribute(entry *audit.Entry) *audit.Entry {
	if entry.Time.IsZero() {
		entry.Time = s.Time()
	}
	if s.Caller == nil {
		return entry
	}
	entry.TraceID = s.Caller.TraceID
	if entry.Actor == "" || entry.Actor == s.Caller.Who() {
		entry.Actor = s.Caller.Name
		entry.ActorUser = s.Caller.ProviderUser()
	}
	return entry
}
