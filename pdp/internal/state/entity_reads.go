package state

import (
	"hash/fnv"
	"slices"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/gen/record"
)

// EntityReads says which stored entities a snapshot was asked for. With it the writer can tell whether any of them has
// changed, at a cost that follows the changes since then and not the number of reads.
type EntityReads struct {
	version int64
	stamp   uint64
	found   []uint64 // sorted fingerprints
	missing []uint64 // likewise
}

// fingerprints returns a sorted hash of each entity. If two collide, a call is only decided again for no reason.
func fingerprints(uids []types.EntityUID) []uint64 {
	hashes := make([]uint64, len(uids))
	for i, uid := range uids {
		hashes[i] = entityFingerprint(uid)
	}
	slices.Sort(hashes)
	return hashes
}

func entityFingerprint(uid types.EntityUID) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write(entityKey(uid)) // It never fails.
	return hash.Sum64()
}

// Unchanged reports whether the entities that were read are as they were, and those that were missing still are.
func (e Entities) Unchanged(reads EntityReads) bool {
	s := e.s
	if s.tenant.GetEntitiesStamp() == reads.stamp {
		return true
	}
	// A snapshot can see a change that is rolled back afterwards, and whose version then goes to another change.
	if e.Version() <= reads.version {
		return false
	}
	for version := reads.version + 1; version <= e.Version(); version++ {
		changes := load[record.EntityChanges](s, s.Tenant, entityChangesKey(version))
		switch {
		case changes == nil:
			return false
		case version == reads.version+1 && changes.PreviousStamp != reads.stamp:
			return false
		case overlap(changes.Fingerprints, reads.found):
			return false
		case overlap(changes.Fingerprints, reads.missing):
			return false
		}
	}
	return true
}

// overlap reports whether two sorted lists share a member.
func overlap(shorter, longer []uint64) bool {
	if len(shorter) > len(longer) {
		shorter, longer = longer, shorter
	}
	return slices.ContainsFunc(shorter, func(member uint64) bool {
		_, found := slices.BinarySearch(longer, member)
		return found
	})
}
