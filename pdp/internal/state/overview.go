package state

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/store"
)

// A list across thousands of tenants cannot look into each of them for every page. So a replica that is asked for one
// keeps an overview in memory, with an outline of each tenant. The overview only says where to look: what a list shows is
// always read from the store. This replica's own writes mark an outline as outdated at once, and the sweeper finds those
// of other replicas in its next round.

const (
	// FewTenants is how many tenants a list looks into directly, which never lags behind another replica.
	FewTenants = 64
	// outlinesAtOnce is how many tenants are outlined on one snapshot.
	outlinesAtOnce = 100
)

type overview struct {
	inUse    atomic.Bool
	outdated sync.Map // its keys are tenants

	mu       sync.Mutex // is held while outlines are renewed, so that no reader overtakes a renewal
	outlines map[store.Space]*outline
	names    []store.Space // in order; nil once it lacks a tenant
	byField  tenantsByField
}

// mayHave lists the tenants whose outlines admit a grant that a filter selects. The caller holds the lock.
func (o *overview) mayHave(filter GrantFilter) []store.Space {
	wanted := filter.fieldHashes()
	if len(wanted) > 0 {
		return slices.DeleteFunc(o.byField.find(wanted[0]), func(tenant store.Space) bool {
			return !o.outlines[tenant].grants.mayHave(wanted)
		})
	}
	if o.names == nil {
		o.names = slices.Sorted(maps.Keys(o.outlines))
	}
	return o.names
}

// set puts a tenant's outline in place of its last one. The caller holds the lock.
func (o *overview) set(tenant store.Space, renewed *outline) {
	var before grantFields
	if previous := o.outlines[tenant]; previous != nil {
		before = previous.grants
	} else {
		o.names = nil
	}
	o.byField.change(tenant, before, renewed.grants)
	o.outlines[tenant] = renewed
}

// NoteWrite says that a transaction which may have changed a space has ended.
func (s *Store) NoteWrite(space store.Space) {
	if s.overview.inUse.Load() && space != "" && space != store.Shared && space != store.System {
		s.overview.outdated.LoadOrStore(space, true)
	}
}

// Tenants lists, in order, the tenants that hold anything and that a caller covers.
func (s *Store) Tenants(ctx context.Context, caller *auth.Caller) (tenants []store.Space, _ error) {
	err := s.eachTenant(ctx, caller, GrantFilter{}, func(tenant store.Space, _ *outline) { tenants = append(tenants, tenant) })
	return tenants, err
}

// Heads lists, in the order of a stretch, the tenants that may have records in it: the scope's tenant or, if it has none,
// any that its caller covers. For a series of grants, the filter rules out more of them.
func (s *Store) Heads(ctx context.Context, scope Scope, stretch Stretch, filter GrantFilter) (heads []Head, _ error) {
	if scope.Tenant != "" {
		return []Head{{Tenant: scope.Tenant}}, nil
	}
	wanted := filter.fieldHashes()
	err := s.eachTenant(ctx, scope.Caller, filter, func(tenant store.Space, known *outline) {
		if known == nil {
			heads = append(heads, Head{Tenant: tenant})
			return
		}
		switch first := known.first(stretch.Series, wanted); {
		case first == "":
		case stretch.Reversed:
			heads = append(heads, Head{Tenant: tenant})
		case !stretch.isPastEnd(first):
			heads = append(heads, Head{tenant, first})
		}
	})
	slices.SortFunc(heads, func(a, b Head) int { return stretch.compare(a.first, b.first) })
	return heads, err
}

// TenantsThatMayHave is Tenants, less those that the overview knows to have no grant that a filter selects.
func (s *Snapshot) TenantsThatMayHave(filter GrantFilter) (tenants []store.Space) {
	o := &s.store.overview
	// A renewal may be waiting for this transaction to end, so this must not wait for the renewal.
	if !o.mu.TryLock() {
		return s.Tenants()
	}
	tenants = slices.Clone(o.mayHave(filter))
	for tenant := range o.outdated.Range {
		tenants = append(tenants, tenant.(store.Space))
	}
	hasOverview := o.outlines != nil
	o.mu.Unlock()
	if !hasOverview {
		return s.Tenants()
	}
	return tenants
}

// eachTenant visits those of a caller's tenants that a filter does not rule out, and for the empty filter it does so in
// order. If the caller's tenants are few, it visits all of them and gives no outlines.
func (s *Store) eachTenant(ctx context.Context, caller *auth.Caller, filter GrantFilter, visit func(store.Space, *outline)) error {
	o := &s.overview
	if !o.inUse.Load() || hasFewTenants(caller) {
		tenants, err := s.storedTenants(ctx, caller)
		if err != nil {
			return err
		}
		if len(tenants) <= FewTenants {
			for _, tenant := range tenants {
				visit(tenant, nil)
			}
			return nil
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := s.renewOverview(ctx); err != nil {
		return err
	}
	for _, tenant := range o.mayHave(filter) {
		if caller.Covers(string(tenant)) {
			visit(tenant, o.outlines[tenant])
		}
	}
	return nil
}

func hasFewTenants(caller *auth.Caller) bool {
	return len(caller.Tenants) <= FewTenants && !caller.Covers(auth.AllTenants)
}

func (s *Store) storedTenants(ctx context.Context, caller *auth.Caller) (tenants []store.Space, _ error) {
	err := s.View(ctx, Scope{NoBundle: true}, func(snap *Snapshot) error {
		if !hasFewTenants(caller) {
			tenants = slices.DeleteFunc(snap.Tenants(), func(tenant store.Space) bool { return !caller.Covers(string(tenant)) })
			return nil
		}
		tenants = nil
		for _, name := range slices.Compact(slices.Sorted(slices.Values(caller.Tenants))) {
			if snap.In(store.Space(name)).TenantExists() {
				tenants = append(tenants, store.Space(name))
			}
		}
		return nil
	})
	return tenants, err
}

// renewOverview outlines the tenants that are marked as outdated, which at first are all. The caller holds the lock.
func (s *Store) renewOverview(ctx context.Context) error {
	o := &s.overview
	if o.outlines == nil {
		o.inUse.Store(true) // It comes first, so that no write falls between the list of tenants and the marks.
		spaces, err := s.db.Spaces(ctx)
		if err != nil {
			return fault.Status(err)
		}
		o.outlines = map[store.Space]*outline{}
		o.byField = tenantsByField{}
		for _, space := range spaces {
			s.NoteWrite(space)
		}
	}
	var outdated []store.Space
	for tenant := range o.outdated.Range {
		outdated = append(outdated, tenant.(store.Space))
	}
	for tenants := range slices.Chunk(outdated, outlinesAtOnce) {
		if err := s.renewOutlines(ctx, tenants); err != nil {
			return err
		}
	}
	return nil
}

// renewOutlines takes the tenants' marks off before it reads them, so that a write meanwhile leaves a new one.
func (s *Store) renewOutlines(ctx context.Context, tenants []store.Space) error {
	o := &s.overview
	for _, tenant := range tenants {
		o.outdated.Delete(tenant)
	}
	renewed := make([]*outline, len(tenants))
	err := s.View(ctx, Scope{NoBundle: true}, func(snap *Snapshot) error {
		for i, tenant := range tenants {
			renewed[i] = newOutline(snap.In(tenant), o.outlines[tenant])
		}
		return nil
	})
	for i, tenant := range tenants {
		switch {
		case err != nil:
			s.NoteWrite(tenant)
		case renewed[i] != nil:
			o.set(tenant, renewed[i])
		}
	}
	return err
}

// sweepOutline renews a tenant's outline if anybody has written to the tenant since it was made.
func (s *Store) sweepOutline(ctx context.Context, tenant store.Space) error {
	o := &s.overview
	if !o.inUse.Load() {
		return nil
	}
	var current tenantVersion
	err := s.View(ctx, Scope{Tenant: tenant, NoBundle: true}, func(snap *Snapshot) error {
		current = versionOf(snap)
		return nil
	})
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if known := o.outlines[tenant]; o.outlines == nil || known != nil && known.version == current {
		return nil
	}
	return s.renewOutlines(ctx, []store.Space{tenant})
}
