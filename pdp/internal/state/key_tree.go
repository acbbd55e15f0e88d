package state

import (
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/remit-pdp/remit/internal/value/ident"
)

// The tree of keys maps the hashes of idempotency keys to calls. Stored one by one, each random key would have bbolt write
// a leaf and its branches. Here a change is added to the root, which a whole batch shares. A node that has filled passes
// all its entries down to its children at once, each by the next four bits of its hash.
//
// So the entry nearest to the root is the newest, and the one that counts. A removal is an entry too, until it gets to a
// node without children.

const (
	// Every keyed call copies the root, so that is smaller than the other nodes.
	maxRootEntries = 64
	maxNodeEntries = 128
	treeFanOut     = 16

	keyHashBytes  = 16
	keyEntryBytes = keyHashBytes + len(ident.Serial{})
	maxTreeDepth  = 2 * keyHashBytes
)

type keyHash [keyHashBytes]byte

func hashOfKey(key []byte) keyHash {
	sum := sha256.Sum256(key)
	return keyHash(sum[:])
}

// branch returns the child of a node at that depth under which the hash belongs.
func (h keyHash) branch(depth int) byte {
	if depth%2 == 0 {
		return h[depth/2] >> 4
	}
	return h[depth/2] & 0x0f
}

// nodeKey is the key of the node at a depth on the way to the hash. The depth comes first, so that siblings share pages.
func (h keyHash) nodeKey(depth int) []byte {
	if depth == 0 {
		return join(keyRootKey)
	}
	key := append(join(keyNodePrefix), byte(depth))
	for above := range depth {
		key = append(key, h.branch(above))
	}
	return key
}

// keyEntry is a hash and then the serial of a call, which is all zeros in a removal.
type keyEntry [keyEntryBytes]byte

func newKeyEntry(hash keyHash, call ident.Serial) (entry keyEntry) {
	copy(entry[:], hash[:])
	copy(entry[keyHashBytes:], call[:])
	return entry
}

func (e keyEntry) hash() keyHash { return keyHash(e[:]) }

func (e keyEntry) call() ident.Serial { return ident.Serial(e[keyHashBytes:]) }

func (e keyEntry) isRemoval() bool { return e.call() == ident.Serial{} }

// keyNode is a node as it is stored: one byte for its kind, and then its entries in any order.
type keyNode []byte

const (
	childless   = 0
	hasChildren = 1
)

func (n keyNode) isWellFormed() bool { return len(n)%keyEntryBytes == 1 && n[0] <= hasChildren }

func (n keyNode) count() int { return len(n) / keyEntryBytes }

func (n keyNode) entries(yield func(keyEntry) bool) {
	for entry := range slices.Chunk(n[1:], keyEntryBytes) {
		if !yield(keyEntry(entry)) {
			return
		}
	}
}

// offsetOf returns where the hash's entry starts, or -1.
func (n keyNode) offsetOf(hash keyHash) int {
	for offset := 1; offset < len(n); offset += keyEntryBytes {
		if keyHash(n[offset:]) == hash {
			return offset
		}
	}
	return -1
}

// with returns a copy of the node that has newer entries too.
func (n keyNode) with(entries []keyEntry) keyNode {
	n = append(make(keyNode, 0, len(n)+len(entries)*keyEntryBytes), n...)
	for _, entry := range entries {
		if offset := n.offsetOf(entry.hash()); offset >= 0 {
			n = slices.Delete(n, offset, offset+keyEntryBytes)
		}
		if !entry.isRemoval() || n[0] == hasChildren {
			n = append(n, entry[:]...)
		}
	}
	return n
}

// findInTree returns the call that the tree has for a hash. read returns a well-formed node.
func findInTree(read func(key []byte) keyNode, hash keyHash) (call ident.Serial, found bool) {
	for depth := range maxTreeDepth + 1 {
		node := read(hash.nodeKey(depth))
		if offset := node.offsetOf(hash); offset >= 0 {
			entry := keyEntry(node[offset:])
			return entry.call(), !entry.isRemoval()
		}
		if node[0] == childless {
			break
		}
	}
	return ident.Serial{}, false
}

var errBadKeyNode = errors.New("it is no node of the tree of idempotency keys")

// emptyNode stands for a node that is not stored.
var emptyNode = keyNode{childless}

func (s *Snapshot) keyNode(key []byte) keyNode {
	node := keyNode(s.get(s.Tenant, key))
	if node == nil {
		return emptyNode
	}
	if !node.isWellFormed() {
		s.isDamaged(errBadKeyNode)
		return emptyNode
	}
	if node[0] == hasChildren && !s.store.hasKeyNodes.Load() {
		s.store.hasKeyNodes.Store(true)
	}
	return node
}

// addToTree adds entries to the one node at that depth under which they all belong.
func (w *Writer) addToTree(depth int, entries ...keyEntry) {
	key := entries[0].hash().nodeKey(depth)
	node := w.keyNode(key).with(entries)
	if node.count() > maxNodeEntries || depth == 0 && node.count() > maxRootEntries {
		w.passDown(depth, node)
		node = keyNode{hasChildren}
	}
	if slices.Equal(node, emptyNode) {
		w.delete(w.Tenant, key)
	} else {
		w.put(w.Tenant, key, node)
	}
}

func (w *Writer) passDown(depth int, node keyNode) {
	var byChild [treeFanOut][]keyEntry
	for entry := range node.entries {
		child := entry.hash().branch(depth)
		byChild[child] = append(byChild[child], entry)
	}
	for _, entries := range byChild {
		if len(entries) > 0 {
			w.addToTree(depth+1, entries...)
		}
	}
}
