package state

import (
	"context"
	"slices"

	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/store"
)

// upgradeBatch is how many records one transaction of an upgrade indexes.
const upgradeBatch = 2000

// Upgrade builds what an earlier version's store lacks: the index of grants, each run's list of open requests, the index
// of their deadlines, and the histories of limits.
// Each transaction stores how far it got, so an upgrade that is cut off goes on at the next start, and several replicas
// may run it at once. Nothing else may use the store until it returns.
func (s *Store) Upgrade(ctx context.Context) error {
	spaces, err := s.db.Spaces(ctx)
	if err != nil {
		return fault.Status(err)
	}
	for done := false; !done; {
		err := s.Update(ctx, Scope{Also: store.System, NoBundle: true}, func(w *Writer) error {
			w.inheritLimits()
			stored := w.systemRecord()
			done = stored.GetIndexed() && stored.GetDeadlinesIndexed()
			if !done {
				w.ChangeSystem(func(system *record.System) { w.indexBatch(system, spaces) })
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// indexBatch goes on from the position in the system's record, and moves that position.
func (w *Writer) indexBatch(system *record.System, spaces []store.Space) {
	budget := upgradeBatch
	for _, space := range spaces {
		if space == store.System || space == store.Shared || string(space) < system.IndexedSpace {
			continue
		}
		if string(space) != system.IndexedSpace {
			system.IndexedSpace = string(space)
			system.IndexedKey = nil
		}
		tenant := &Writer{Snapshot: w.Snapshot}
		tenant.Tenant = space
		// Only the tenant's stored time is sure never to go back, and a grant that is indexed as ended stays so.
		tenant.Now = w.latestChange(space)
		system.IndexedKey, budget = tenant.indexRecords(tenant.missingIndexes(system), system.IndexedKey, budget)
		w.Fail(tenant.err)
		if budget == 0 {
			return
		}
	}
	// An earlier version may have begun the first round, so the deadlines have a round of their own.
	system.DeadlinesIndexed = system.Indexed
	system.Indexed = true
	system.IndexedSpace = ""
	system.IndexedKey = nil
}

// indexer indexes the records under one prefix.
type indexer struct {
	prefix string
	index  func(value []byte)
}

// missingIndexes returns the work of the upgrade's present round, in the order of the keys.
func (w *Writer) missingIndexes(system *record.System) []indexer {
	if system.Indexed {
		return []indexer{{approvalPrefix, w.indexStoredDeadlines}}
	}
	return []indexer{{grantPrefix, w.indexStoredGrant}, {approvalPrefix, w.indexStoredApproval}}
}

// indexRecords indexes up to budget records of the tenant that come after a key. It returns the last key that it
// reached, and what is left of the budget.
func (w *Writer) indexRecords(indexers []indexer, after []byte, budget int) (last []byte, left int) {
	for _, kind := range indexers {
		for key, value := range w.scan(w.Tenant, store.Range{Prefix: []byte(kind.prefix), After: after}) {
			kind.index(value)
			budget--
			if budget == 0 {
				return slices.Clone(key), 0
			}
		}
	}
	return nil, budget
}

// indexStoredApproval also deletes the key by which format 1 found the request.
func (w *Writer) indexStoredApproval(value []byte) {
	request := &record.Approval{}
	if w.unmarshal(value, request) && !request.Closed {
		w.delete(w.Tenant, join(runPrefix, ident.SerialOf(request.RunId), approvalPrefix, string(request.Binding)))
		w.listInRun(request)
	}
}

func (w *Writer) indexStoredDeadlines(value []byte) {
	request := &record.Approval{}
	if w.unmarshal(value, request) {
		w.moveDeadlines(request.Id, deadlines{}, deadlinesOf(request))
	}
}

func (w *Writer) indexStoredGrant(value []byte) {
	stored := &record.Grant{}
	if !w.unmarshal(value, stored) {
		return
	}
	topmost := true
	if stored.ParentId != "" {
		parent := w.Grants().bySerial(ident.SerialOf(stored.ParentId))
		topmost = parent == nil || parent.Subject != stored.Subject
	}
	w.Grants().index(stored, topmost)
}
