package state

import (
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/store"
)

// An idempotency key is stored in one of two places, and never in both. On bbolt it goes into the tree of keys. On
// PostgreSQL, where a random key costs little and each node would cost a query, it is a record of its own, as it was in
// format 1. Both are always read, so a store can be upgraded or moved to the other back end with its keys as they are.

// keyLookup is the last idempotency key that a transaction has looked up. A Commit asks twice.
type keyLookup struct {
	tenant store.Space
	key    string
	serial string
}

// serialWithKey returns the serial of the call that an idempotency key is stored with, or "".
func (s *Snapshot) serialWithKey(key []byte) string {
	if s.lastKey.tenant == s.Tenant && s.lastKey.key == string(key) {
		return s.lastKey.serial
	}
	serial := string(s.get(s.Tenant, key))
	if serial == "" {
		serial = s.serialInTree(key)
	}
	s.lastKey = keyLookup{tenant: s.Tenant, key: string(key), serial: serial}
	return serial
}

func (s *Snapshot) serialInTree(key []byte) string {
	call, found := findInTree(s.keyNode, hashOfKey(key))
	if !found {
		return ""
	}
	return ident.Encoding.EncodeToString(call[:])
}

// storeKey stores an idempotency key with the serial of a call.
func (w *Writer) storeKey(key []byte, serial string) {
	if w.serialWithKey(key) != "" {
		w.removeKey(key)
	}
	w.lastKey = keyLookup{}
	if w.store.db.Replicated() {
		w.put(w.Tenant, key, []byte(serial))
		return
	}
	var call ident.Serial
	_, err := ident.Encoding.Decode(call[:], []byte(serial))
	w.Fail(err)
	w.addToTree(0, newKeyEntry(hashOfKey(key), call))
}

// removeKey removes an idempotency key that is stored.
func (w *Writer) removeKey(key []byte) {
	w.lastKey = keyLookup{}
	if w.get(w.Tenant, key) != nil {
		w.delete(w.Tenant, key)
	} else {
		w.addToTree(0, newKeyEntry(hashOfKey(key), ident.Serial{}))
	}
}

// prefetchedTreeDepth reaches every node of a tree with tens of millions of keys.
const prefetchedTreeDepth = 5

// keysOfLookup returns what a replica reads to look up an idempotency key. As a rule it has no tree below the root.
func (s *Store) keysOfLookup(key []byte) [][]byte {
	keys := [][]byte{key, join(keyRootKey)}
	if s.hasKeyNodes.Load() {
		hash := hashOfKey(key)
		for depth := 1; depth <= prefetchedTreeDepth; depth++ {
			keys = append(keys, hash.nodeKey(depth))
		}
	}
	return keys
}
