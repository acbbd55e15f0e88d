package state

import (
	"crypto/rand"
	"encoding/binary"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"google.golang.org/protobuf/proto"

	"github.com/remit-pdp/remit/internal/engine/secret"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/value/memo"
	"github.com/remit-pdp/remit/store"
)

const (
	systemCacheBytes = 16 << 10
	tenantCacheBytes = 64 << 10
	keyCacheBytes    = 256 << 10
	grantCacheBytes  = 4 << 20
	entityCacheBytes = 256 << 10
	shardCacheBytes  = 2 << 20
)

// caches spare a decision the decoding of records, and the reading of those that rarely change. They hold no verdicts,
// and what a transaction finds in them is what its own snapshot holds.
type caches struct {
	// These find a record by its stored bytes.
	systems *memo.Decoder[*System]
	tenants *memo.Decoder[*record.Tenant]
	keys    *memo.Decoder[*Key]
	grants  *memo.Decoder[*grant.Grant]

	// These find a record by its name and a stamp. A stamp is a random number in the tenant's record, which is drawn
	// anew whenever one of the tenant's grants, or entities, changes.
	chainsByLeaf  *memo.Stamped[string, grant.Chain]
	entitiesByUID *memo.Stamped[tenantUID, *types.Entity] // nil for one that is missing
	keysByID      *memo.Stamped[string, *Key]             // stamped by the store's count of updates to the system

	shards *memo.Stamped[tenantStamp, *shardStamps]
}

type tenantUID struct {
	tenant store.Space
	uid    types.EntityUID
}

func newCaches() caches {
	return caches{
		systems:       memo.New(systemCacheBytes, decodeSystem),
		tenants:       memo.New(tenantCacheBytes, decodeRecord[record.Tenant]),
		keys:          memo.New(keyCacheBytes, decodeKey),
		grants:        memo.New(grantCacheBytes, grant.NewDecoder()),
		shards:        memo.NewStamped[tenantStamp, *shardStamps](shardCacheBytes),
		chainsByLeaf:  memo.NewStamped[string, grant.Chain](grantCacheBytes),
		keysByID:      memo.NewStamped[string, *Key](keyCacheBytes),
		entitiesByUID: memo.NewStamped[tenantUID, *types.Entity](entityCacheBytes),
	}
}

func decodeRecord[T any, P recordOf[T]](data []byte) (*T, error) {
	message := new(T)
	return message, proto.Unmarshal(data, P(message))
}

func decodeSystem(data []byte) (*System, error) {
	stored, err := decodeRecord[record.System](data)
	if err != nil {
		return nil, err
	}
	keyring, err := secret.NewKeyring(stored)
	return &System{System: stored, Keyring: keyring}, err
}

// ownCopy copies a name for a cache, which must not keep a request's memory alive.
func ownCopy[Name ~string](name Name) Name { return Name(strings.Clone(string(name))) }

// noStamp matches nothing in a cache.
const noStamp = 0

func newStamp() uint64 {
	var random [numberBytes]byte
	_, _ = rand.Read(random[:]) // It never fails.
	return binary.BigEndian.Uint64(random[:]) | 1
}

func (s *Snapshot) grantsStamp() uint64 {
	if s.uncached || s.tenant == nil {
		return noStamp
	}
	// A restored store has the stamp of its backup, but not the grants that were issued after it.
	return s.tenant.GrantsStamp ^ uint64(numberIn(s.System.Epoch))
}

func (s *Snapshot) entitiesStamp() uint64 {
	if s.uncached || s.tenant == nil {
		return noStamp
	}
	return s.tenant.EntitiesStamp
}

// restampGrants goes with each change to a grant that exists already.
func (w *Writer) restampGrants() {
	w.uncached = true
	w.changeTenant(func(tenant *record.Tenant) { tenant.GrantsStamp = newStamp() })
}
