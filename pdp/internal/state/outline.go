package state

import "github.com/remit-pdp/remit/internal/engine/audit"

// outline is what the overview knows of one tenant.
type outline struct {
	version tenantVersion
	firsts  [seriesCount]string
	grants  grantFields
}

// first returns a position before which the tenant has no record of a series, or "" if it has none at all. A series of
// grants begins no sooner than the newest grant with each of the wanted fields.
func (o *outline) first(series Series, wanted []uint32) string {
	first := o.firsts[series]
	for _, hash := range wanted {
		if newest, known := o.grants[hash]; known {
			first = min(first, newest)
		}
	}
	return first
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
