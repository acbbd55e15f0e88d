package state

import (
	"hash/crc32"
	"slices"

	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/value/ident"
)

// maxOutlinedKeys bounds the keys of the index of grants that an outline sums up. A search always looks into a tenant
// that has more.
const maxOutlinedKeys = 2048

// outline is what the overview knows of one tenant.
type outline struct {
	version tenantVersion
	firsts  [seriesCount]string
	grants  grantFields
}

// tenantVersion changes with every write to a tenant that could add to a series.
type tenantVersion struct {
	changedAt   int64
	logSize     int64
	grantsStamp uint64
}

func versionOf(s *Snapshot) tenantVersion {
	size, err := audit.Size(s.tx, s.Tenant)
	s.Fail(err)
	return tenantVersion{s.latestChange(s.Tenant), size, s.tenant.GetGrantsStamp()}
}

// newOutline returns nil if the tenant holds nothing. previous may be nil.
func newOutline(s *Snapshot, previous *outline) *outline {
	if !s.TenantExists() {
		return nil
	}
	o := &outline{version: versionOf(s)}
	for series := range seriesCount {
		o.firsts[series] = series.first(s)
	}
	o.grants = readGrantFields(s, previous)
	return o
}

// grantFields says by which labels, users and agents a tenant's grants can be found.
type grantFields struct {
	hashes  []uint32 // in order
	tooMany bool
}

func readGrantFields(s *Snapshot, previous *outline) (fields grantFields) {
	if previous != nil && previous.grants.tooMany {
		return previous.grants
	}
	keys := 0
	for key := range s.list(listing{space: s.Tenant, prefix: grantIndexPrefix}) {
		keys++
		if keys > maxOutlinedKeys {
			return grantFields{tooMany: true}
		}
		// A key has the letter of its section, the field, and the grant's serial.
		fields.hashes = append(fields.hashes, hashField(key[1:max(len(key)-ident.SerialChars, 1)]))
	}
	slices.Sort(fields.hashes)
	return grantFields{hashes: slices.Clone(slices.Compact(fields.hashes))}
}

func hashField(field string) uint32 { return crc32.ChecksumIEEE([]byte(field)) }

// mayHave is false only if the tenant has no grant for one of the fields.
func (f grantFields) mayHave(wanted []uint32) bool {
	return f.tooMany || !slices.ContainsFunc(wanted, func(hash uint32) bool {
		_, found := slices.BinarySearch(f.hashes, hash)
		return !found
	})
}

// fieldHashes returns what an outline has if the filter selects one of its tenant's grants.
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
