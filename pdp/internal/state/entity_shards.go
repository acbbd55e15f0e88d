package state

import (
	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/store"
)

// A change to one entity must not drop all the others from the cache. So entities fall into shards by their fingerprints,
// and are cached under the stamp of their shard.

const (
	entityShards = 512
	// maxChangesFollowed is how many versions back a snapshot looks for shards that are known.
	maxChangesFollowed = 8
)

// shardStamps has, for each shard, a stamp of the tenant's entities at which that shard was just as it is now.
type shardStamps [entityShards]uint64

const shardStampsBytes = entityShards * numberBytes

// stampOf returns the stamp under which an entity is cached.
func (e Entities) stampOf(uid types.EntityUID) uint64 {
	s := e.s
	stamp := s.entitiesStamp()
	if stamp == noStamp {
		return noStamp
	}
	if s.shards == nil {
		s.shards = e.shardsAt(stamp)
	}
	return s.shards[entityFingerprint(uid)%entityShards]
}

type tenantStamp struct {
	tenant store.Space
	stamp  uint64
}

func (e Entities) shardsAt(stamp uint64) *shardStamps {
	s := e.s
	cache := s.store.caches.shards
	if shards := cache.Guess(tenantStamp{s.Tenant, stamp}); shards != nil {
		return shards
	}
	shards := new(shardStamps)
	earlier, changed := e.earlierShards()
	if earlier == nil {
		for i := range shards {
			shards[i] = stamp
		}
	} else {
		*shards = *earlier
	}
	for _, entity := range changed {
		shards[entity%entityShards] = stamp
	}
	if s.err == nil {
		cache.Put(tenantStamp{ownCopy(s.Tenant), stamp}, anyStamp, shards, shardStampsBytes)
	}
	return shards
}

// earlierShards returns the shards of a recent version, and the fingerprints of what has changed since. It returns nil if
// it knows of none.
func (e Entities) earlierShards() (earlier *shardStamps, changed []uint64) {
	s := e.s
	for version := e.Version(); version > max(0, e.Version()-maxChangesFollowed); version-- {
		changes := load[record.EntityChanges](s, s.Tenant, entityChangesKey(version))
		if changes == nil || len(changes.Fingerprints) > entityShards {
			break
		}
		changed = append(changed, changes.Fingerprints...)
		if earlier := s.store.caches.shards.Guess(tenantStamp{s.Tenant, changes.PreviousStamp}); earlier != nil {
			return earlier, changed
		}
	}
	return nil, nil
}
