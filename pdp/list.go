package pdp

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/source"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

const (
	// maxCounted bounds a count, so that it costs the same however long the list is.
	maxCounted = 1000
	// maxCountedVisits is how many records a counted request looks at, since a person waits for it.
	maxCountedVisits = 2000
	// visitsPerTenant is about what it costs to look into one more tenant.
	visitsPerTenant = 3
	maxSearchBytes  = 4096
)

// list says how to page through and count the records of one tenant, or of all that the caller covers.
type list[R any, M proto.Message] struct {
	stretch  state.Stretch
	grants   state.GrantFilter // rules out tenants, in a list of grants
	heads    []state.Head      // nil for the scope's tenant or, if it has none, all of the caller's
	maxCount int64             // 0 for maxCounted
	records  state.Records[R]
	selects  func(*state.Snapshot, R) bool
	describe func(*state.Snapshot, R) M
	finish   func(*state.Snapshot, []M) // if it is not nil, it is given the page on the same snapshot

	// countIn, if it is not nil, counts a tenant's items up to a number without reading their records.
	countIn func(tenant *state.Snapshot, most int) int
}

// listed is one page of a list.
type listed[M proto.Message] struct {
	items     []M
	nextToken string
	count     *remitv1.Count // nil unless it was asked for
}

func (l list[R, M]) read(ctx context.Context, e *Engine, scope state.Scope, p page) (found listed[M], err error) {
	if l.heads == nil {
		l.heads, err = e.state.Heads(ctx, scope, l.stretch, l.grants)
		if err != nil {
			return found, err
		}
	}
	if p.count {
		p.visits = max(p.visits-visitsPerTenant*len(l.heads), p.visits/(1+visitsPerTenant), p.size)
	}
	rest := l.stretch
	rest.After = cmp.Or(p.after, rest.After)
	err = e.state.View(ctx, scope, func(snap *state.Snapshot) error {
		visits := 0
		found.items, found.nextToken = fill(p, state.Merge(snap, l.heads, rest, l.records), func(one state.Found[R]) M {
			visits++
			return l.describeIfSelected(one)
		})
		if l.finish != nil {
			l.finish(snap, found.items)
		}
		switch {
		case !p.count:
		case p.after == "" && found.nextToken == "":
			found.count = &remitv1.Count{Items: int64(len(found.items))}
		case p.after == "" && visits >= p.visits: // Counting would give up where the page did.
			found.count = &remitv1.Count{Incomplete: true}
		case l.countIn != nil:
			found.count = l.countUnread(snap, p.visits/visitsPerTenant)
		default:
			found.count = l.count(snap, p.visits)
		}
		if found.count.GetIncomplete() {
			// Counting goes by tenant, so it may have stopped before it got to the items of this page.
			found.count.Items = max(found.count.Items, int64(len(found.items)))
		}
		return nil
	})
	return found, err
}

func (l list[R, M]) describeIfSelected(found state.Found[R]) (message M) {
	if !l.selects(found.Snapshot, found.Record) {
		return message
	}
	return l.describe(found.Snapshot, found.Record)
}

func (l list[R, M]) count(snap *state.Snapshot, maxVisits int) *remitv1.Count {
	count := &remitv1.Count{}
	visits := 0
	for _, found := range state.EachTenant(snap, l.heads, l.stretch, l.records) {
		if count.Items == cmp.Or(l.maxCount, maxCounted) || visits == maxVisits {
			count.Incomplete = true
			break
		}
		visits++
		if l.selects(found.Snapshot, found.Record) {
			count.Items++
		}
	}
	return count
}

// countUnread is count for a list that has countIn.
func (l list[R, M]) countUnread(snap *state.Snapshot, maxTenants int) *remitv1.Count {
	most := int(cmp.Or(l.maxCount, maxCounted))
	items := 0
	for visited, head := range l.heads {
		if visited == maxTenants {
			return &remitv1.Count{Items: int64(items), Incomplete: true}
		}
		items += l.countIn(snap.In(head.Tenant), most+1-items)
		if items > most {
			return &remitv1.Count{Items: int64(most), Incomplete: true}
		}
	}
	return &remitv1.Count{Items: int64(items)}
}

type tenantsRequest interface {
	GetAllTenants() bool
}

// accessList is accessTenant, but the scope has no tenant if the request asks for all of several.
func accessList(ctx context.Context, req tenantsRequest, tenant string, roles ...remitv1.Role) (state.Scope, error) {
	scope, err := access(ctx, roles...)
	if err != nil || tenant == "" && req.GetAllTenants() && onlyTenant(scope.Caller) == "" {
		return scope, err
	}
	return accessTenant(ctx, "tenant", tenant, roles...)
}

// search is the text that a request looks for, in lower case. The empty search finds everything.
type search string

func newSearch(text string) (search, error) {
	return search(strings.ToLower(text)), bounded("search", text, maxSearchBytes)
}

// in reports whether one of the texts holds what is looked for.
func (s search) in(texts ...string) bool {
	return s == "" || slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), string(s)) })
}

func (s search) inResources(resources []*record.Resource) bool {
	return slices.ContainsFunc(resources, func(resource *record.Resource) bool { return s.in(resource.Id, resource.Text) })
}

// tenantFacts keeps each tenant's entities from outside apart, since two tenants can have the same ID.
type tenantFacts map[store.Space]*source.Facts

func (f tenantFacts) entities(snap *state.Snapshot) *state.EntitySource {
	if f[snap.Tenant] == nil {
		f[snap.Tenant] = &source.Facts{}
	}
	return snap.Entities().Source(f[snap.Tenant])
}

// one yields a record, unless it is nil.
func one[R any](found *R) iter.Seq2[string, *R] {
	return func(yield func(string, *R) bool) {
		if found != nil {
			yield("", found)
		}
	}
}

// fitsName reports whether a filter is empty, or is the name.
func fitsName(filter, name string) bool { return filter == "" || filter == name }

type periodRequest interface {
	GetSince() *timestamppb.Timestamp
	GetUntil() *timestamppb.Timestamp
}

func checkPeriod(req periodRequest) error {
	since, until := req.GetSince(), req.GetUntil()
	switch {
	case since != nil && !since.IsValid():
		return fault.Invalid("since", "it is not a time")
	case until != nil && !until.IsValid():
		return fault.Invalid("until", "it is not a time")
	case since != nil && until != nil && until.AsTime().Before(since.AsTime()):
		return fault.Invalid("until", "it is before since")
	}
	return nil
}

func checkResourceFilter(resource *remitv1.EntityRef) error {
	if resource != nil && resource.Id == "" {
		return fault.Invalid("resource.id", "it is required")
	}
	return nil
}
