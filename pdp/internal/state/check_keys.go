package state

import (
	"bytes"

	"github.com/remit-pdp/remit/internal/value/ident"
)

// A node of the tree of keys may hold entries that a newer one has replaced. So here the check does look things up.

// readKeyNode takes a node that cannot be read for an empty one. The scan reports it.
func (s *spaceCheck) readKeyNode(key []byte) keyNode {
	value, _ := s.tx.Get(s.space, key) // An error fails the transaction.
	if node := keyNode(value); node.isWellFormed() {
		return node
	}
	return emptyNode
}

func (s *spaceCheck) keyNode(node keyNode) {
	if !node.isWellFormed() {
		s.decoded(errBadKeyNode)
		return
	}
	depth := max(len(s.key)-len(keyNodePrefix)-1, 0)
	for entry := range node.entries {
		if depth > maxTreeDepth || !bytes.Equal(s.key, entry.hash().nodeKey(depth)) {
			s.problem("it has an entry that belongs elsewhere")
			return
		}
		if call, found := findInTree(s.readKeyNode, entry.hash()); found && call == entry.call() {
			s.needs(join(callPrefix, ident.Encoding.EncodeToString(call[:])))
		}
	}
}

// needsIdempotencyKey notes that the key has to be in one of its two places.
func (s *spaceCheck) needsIdempotencyKey(key []byte) {
	if _, inTree := findInTree(s.readKeyNode, hashOfKey(key)); !inTree {
		s.needs(key)
	}
}
