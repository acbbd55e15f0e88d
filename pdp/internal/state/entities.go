package state

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/policy"
)

// MaxUIDBytes is the most that an entity's type and ID may have together.
const MaxUIDBytes = 1024

// missingEntityBytes is about what remembering that an entity is missing costs beside its ID.
const missingEntityBytes = 100

// maxHistoryKeys is how many keys one entry of the sweeper's schedule lists, so that it can forget a large change in steps.
const maxHistoryKeys = 1000

// Entities reads a tenant's stored entities.
type Entities struct{ s *Snapshot }

// Entities returns the snapshot's entities.
func (s *Snapshot) Entities() Entities { return Entities{s} }

// Version counts the changes to the tenant's entities.
func (e Entities) Version() int64 { return e.s.tenant.GetEntitiesVersion() }

// Get returns an entity that is shared with other transactions, or nil.
func (e Entities) Get(uid types.EntityUID) *types.Entity {
	s := e.s
	caches := &s.store.caches
	stamp := e.stampOf(uid)
	if entity, found := caches.entitiesByUID.Get(tenantUID{s.Tenant, uid}, stamp); found {
		return entity
	}
	stored := s.get(s.Tenant, entityKey(uid))
	if stored == nil && s.err == nil {
		missing := types.NewEntityUID(uid.Type, ownCopy(uid.ID))
		caches.entitiesByUID.Put(tenantUID{s.Tenant, missing}, stamp, nil, len(uid.ID)+missingEntityBytes)
	}
	if stored == nil {
		return nil
	}
	entity, err := policy.DecodeEntity(stored)
	if s.isDamaged(err) || entity.UID != uid {
		return nil
	}
	// The decoded UID is the key, so that the cache does not keep the request's memory alive.
	caches.entitiesByUID.Put(tenantUID{s.Tenant, entity.UID}, stamp, &entity, len(stored))
	return &entity
}

// JSON returns an entity as it is stored, or "" if there is none.
func (e Entities) JSON(uid types.EntityUID) string {
	return string(e.s.get(e.s.Tenant, entityKey(uid)))
}

// ListedEntity is a stored entity that has not been decoded. It is good only until its transaction ends.
type ListedEntity struct {
	UID  types.EntityUID
	JSON []byte
}

// List yields the entities of one type, or of all if that is empty, by type and ID. Within one type, an entity's
// position is its ID.
func (e Entities) List(entityType, after string) iter.Seq2[string, ListedEntity] {
	within := ""
	if entityType != "" {
		within = entityType + "\x00"
	}
	return func(yield func(string, ListedEntity) bool) {
		for position, value := range e.s.list(listing{space: e.s.Tenant, prefix: entityPrefix + within, after: after}) {
			typeName, id, _ := strings.Cut(within+position, "\x00")
			if !yield(position, ListedEntity{types.NewEntityUID(types.EntityType(typeName), types.String(id)), value}) {
				return
			}
		}
	}
}

// Decode reads an entity's JSON that was stored or logged.
func (e Entities) Decode(text []byte) types.Entity {
	entity, err := policy.DecodeEntity(text)
	e.s.isDamaged(err)
	return entity
}

// EntityChange gives an entity a new value.
type EntityChange struct {
	UID  types.EntityUID
	JSON []byte // nil removes the entity
}

// EntityWriter changes a tenant's entities.
type EntityWriter struct {
	Entities
	w *Writer
}

// Entities returns the writer's entities.
func (w *Writer) Entities() EntityWriter { return EntityWriter{w.Snapshot.Entities(), w} }

// Change makes one new version of the entities, and returns those that really changed. What each was before is kept for
// as long as the log keeps the calls that saw it, so that they can be replayed.
func (e EntityWriter) Change(changes []EntityChange) (changed []types.EntityUID) {
	version := e.Version() + 1
	var history [][]byte
	for _, change := range changes {
		before := e.w.get(e.w.Tenant, entityKey(change.UID))
		if !bytes.Equal(before, change.JSON) {
			history = append(history, e.replace(change, slices.Clone(before), version))
			changed = append(changed, change.UID)
		}
	}
	if len(changed) > 0 {
		e.finishVersion(version, history, fingerprints(changed))
	}
	return changed
}

// replace stores a change, and returns the key under which it keeps what the entity was before.
func (e EntityWriter) replace(change EntityChange, before []byte, version int64) []byte {
	w := e.w
	past := withNumber(entityHistoryPrefix(change.UID), version)
	w.put(w.Tenant, past, before)
	if change.JSON == nil {
		w.delete(w.Tenant, entityKey(change.UID))
	} else {
		w.put(w.Tenant, entityKey(change.UID), change.JSON)
	}
	return past
}

func (e EntityWriter) finishVersion(version int64, history [][]byte, changed []uint64) {
	w := e.w
	w.save(w.Tenant, entityChangesKey(version), &record.EntityChanges{PreviousStamp: w.tenant.GetEntitiesStamp(), Fingerprints: changed})
	history = append(history, entityChangesKey(version))
	lists := 0
	for keys := range slices.Chunk(history, maxHistoryKeys) {
		w.keepForReplay(version, strconv.Itoa(lists), &record.KeyList{Keys: keys})
		lists++
	}
	w.uncached = true
	w.changeTenant(func(tenant *record.Tenant) {
		tenant.EntitiesVersion = version
		tenant.EntitiesStamp = newStamp()
	})
}
