package state

import (
	"hash/crc32"
	"slices"

	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/store"
)

const (
	// maxOutlinedKeys bounds the keys of the index of grants that an outline sums up. A search always looks into a tenant
	// that has more.
	maxOutlinedKeys = 2048
	// anyField stands for all the fields of such a tenant. No field has it as its hash.
	anyField = 0
)

// grantFields says by which labels, users and agents a tenant's grants can be found. For the hash of each such field it
// has the serial of the newest grant.
type grantFields map[uint32]string

func readGrantFields(s *Snapshot, previous *outline) grantFields {
	if previous != nil && previous.grants.has(anyField) {
		return previous.grants
	}
	fields := grantFields{}
	keys := 0
	for key := range s.list(listing{space: s.Tenant, prefix: grantIndexPrefix}) {
		keys++
		if keys > maxOutlinedKeys {
			return grantFields{anyField: ""}
		}
		// A key has the letter of its section, the field, and the grant's serial.
		serialAt := max(len(key)-ident.SerialChars, 1)
		hash := hashField(key[1:serialAt])
		fields[hash] = max(fields[hash], key[serialAt:])
	}
	return fields
}

func hashField(field string) uint32 { return max(crc32.ChecksumIEEE([]byte(field)), anyField+1) }

func (f grantFields) has(hash uint32) bool {
	_, found := f[hash]
	return found
}

// mayHave is false only if the tenant has no grant for one of the fields.
func (f grantFields) mayHave(wanted []uint32) bool {
	return f.has(anyField) || !slices.ContainsFunc(wanted, func(hash uint32) bool { return !f.has(hash) })
}

// fieldHashes returns what an outline has if the filter selects one of its tenant's grants. The rarest comes first.
func (f GrantFilter) fieldHashes() (hashes []uint32) {
	if f.Label != "" {
		hashes = append(hashes, hashField(byLabel(f.Label)))
	}
	if f.User != "" {
		hashes = append(hashes, hashField(byUser(f.User)))
	}
	if f.Subject != "" {
		hashes = append(hashes, hashField(bySubject(f.Subject)))
	}
	return hashes
}

// tenantsByField has, for the hash of each field, the tenants whose outlines hold it. With it a search for one label
// costs the same however many tenants there are.
type tenantsByField map[uint32][]store.Space

// find returns a new list of the tenants that may have a field.
func (t tenantsByField) find(hash uint32) []store.Space { return slices.Concat(t[hash], t[anyField]) }

// change follows the renewal of a tenant's outline.
func (t tenantsByField) change(tenant store.Space, before, after grantFields) {
	for hash := range before {
		if after.has(hash) {
			continue
		}
		t[hash] = slices.DeleteFunc(t[hash], func(other store.Space) bool { return other == tenant })
		if len(t[hash]) == 0 {
			delete(t, hash)
		}
	}
	for hash := range after {
		if !before.has(hash) {
			t[hash] = append(t[hash], tenant)
		}
	}
}
