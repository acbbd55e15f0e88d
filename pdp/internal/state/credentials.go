package state

import (
	"context"
	"iter"

	"google.golang.org/protobuf/proto"

	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/store"
)

// Key is a stored API key that is shared with other transactions. Never change one.
type Key struct {
	*record.Key
	Caller *auth.Caller // whom it makes its holder
}

func decodeKey(data []byte) (*Key, error) {
	stored, err := decodeRecord[record.Key](data)
	caller := &auth.Caller{
		Name:    stored.Name,
		Tenants: stored.Tenants,
		Roles:   convert.Roles(stored.Roles),
		User:    stored.User,
		KeyID:   stored.Id,
	}
	return &Key{Key: stored, Caller: caller}, err
}

// Key is Credentials.Key outside a transaction. Every request pays for it, so on a store that no other process uses it
// reads the store only after an update that may have revoked a key.
func (s *Store) Key(ctx context.Context, keyID string) (*Key, error) {
	stamp := uint64(noStamp)
	if !s.db.Replicated() {
		stamp = 1 + s.db.SystemUpdates() // This has to be read before the key is.
	}
	if key, found := s.caches.keysByID.Get(keyID, stamp); found {
		return key, nil
	}
	var key *Key
	err := s.db.View(ctx, func(tx *store.Tx) error {
		snap := Snapshot{store: s, tx: tx}
		key = snap.Credentials().Key(keyID)
		return snap.err
	})
	if err == nil && key != nil {
		s.caches.keysByID.Put(key.Id, stamp, key, proto.Size(key.Key))
	}
	return key, fault.Status(err)
}

// Credentials reads API keys and sessions.
type Credentials struct{ s *Snapshot }

// Credentials returns the snapshot's keys and sessions.
func (s *Snapshot) Credentials() Credentials { return Credentials{s} }

// Key returns the key with exactly this ID, or nil.
func (c Credentials) Key(keyID string) *Key {
	id, ok := ident.Parse(ident.Key, keyID)
	if !ok {
		return nil
	}
	key := decodeCached(c.s, c.s.store.caches.keys, store.System, join(apiKeyPrefix, id.Serial()))
	if key == nil || key.Id != keyID {
		return nil
	}
	return key
}

// Keys yields every key with its position, oldest first.
func (c Credentials) Keys(after string) iter.Seq2[string, *record.Key] {
	return listRecords[record.Key](c.s, listing{space: store.System, prefix: apiKeyPrefix, after: after})
}

// LastUse returns the stored time at which a key was last used, or 0.
func (c Credentials) LastUse(keyID string) int64 {
	return numberIn(c.s.get(store.Shared, idKey(keyUsePrefix, keyID)))
}

// Session returns a session or a link, or nil.
func (c Credentials) Session(sessionID string) *record.Session {
	id, ok := ident.Parse(ident.Session, sessionID)
	if !ok {
		return nil
	}
	return load[record.Session](c.s, store.Shared, join(sessionPrefix, id.Serial()))
}

// CredentialWriter changes API keys and sessions.
type CredentialWriter struct {
	Credentials
	w *Writer
}

// Credentials returns the writer's keys and sessions.
func (w *Writer) Credentials() CredentialWriter { return CredentialWriter{w.Snapshot.Credentials(), w} }

// SaveKey stores a key.
func (c CredentialWriter) SaveKey(key *record.Key) {
	c.w.save(store.System, idKey(apiKeyPrefix, key.Id), key)
}

// SaveLastUse stores the time at which a key was used, unless a later one is stored.
func (c CredentialWriter) SaveLastUse(keyID string, usedAt int64) {
	if usedAt > c.LastUse(keyID) {
		c.w.put(store.Shared, idKey(keyUsePrefix, keyID), withNumber(nil, usedAt))
	}
}

// AddSession stores a session until it expires.
func (c CredentialWriter) AddSession(sessionID string, session *record.Session) {
	key := idKey(sessionPrefix, sessionID)
	c.w.save(store.Shared, key, session)
	c.w.reschedule(store.Shared, key, never, session.ExpiresAt)
}

// ReplaceSession stores a session again. Its expiry must be as it was.
func (c CredentialWriter) ReplaceSession(sessionID string, session *record.Session) {
	c.w.save(store.Shared, idKey(sessionPrefix, sessionID), session)
}

// TakeSession removes a session and returns it, or nil if another request took it first.
func (c CredentialWriter) TakeSession(sessionID string) *record.Session {
	session := c.Session(sessionID)
	if session == nil {
		return nil
	}
	key := idKey(sessionPrefix, sessionID)
	c.w.delete(store.Shared, key)
	c.w.reschedule(store.Shared, key, session.ExpiresAt, never)
	return session
}
