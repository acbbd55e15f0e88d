package state

import "github.com/remit-pdp/remit/store"

// In returns the same moment of a View for another tenant. A failure there fails this snapshot too. It does not check
// that the caller covers the tenant.
func (s *Snapshot) In(tenant store.Space) *Snapshot {
	if tenant == s.Tenant {
		return s
	}
	other := &Snapshot{Scope: s.Scope, System: s.System, Bundle: s.Bundle, store: s.store, tx: s.tx, locked: s.locked, err: s.err, outer: s}
	other.Tenant = tenant
	other.tenant = decodeCached(other, s.store.caches.tenants, tenant, []byte(tenantKey))
	other.setTime()
	return other
}
