package state

import (
	"bytes"
	"crypto/sha256"
	"strings"

	"github.com/remit-pdp/remit/internal/engine/notify"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/value/ident"
)

// runSuffix follows the run in the key of its own record.
const runSuffix = "t"

// record checks the value of the current key. Each kind of key in keys.go needs a case here.
func (s *spaceCheck) record(value []byte) {
	prefix, rest := splitKey(s.key)
	switch prefix {
	case systemKey:
		s.systemRecord(value)
	case tenantKey:
		s.tenantRecord(value)
	case restoreKey:
		s.problem("a restore into this store has not finished")
	case clockKey, keyUsePrefix:
		s.number(value)
	case apiKeyPrefix:
		s.apiKey(value)
	case haltPrefix:
		s.halt(value)
	case bundlePrefix:
		s.stores(existence, 1)
		s.decode(value, &record.Bundle{})
	case activationPrefix:
		s.activation(value)
	case limitHistoriesKey:
		s.decode(value, &record.LimitHistories{})
	case counterScanKey:
		s.decode(value, &record.CounterScan{})
	case partPrefix:
		s.decode(value, &record.BundlePart{})
	case sessionPrefix:
		s.session(value)
	case receiptPrefix:
		s.receipt(value)
	case entityPrefix:
		s.entity(value)
	case historyPrefix:
		s.pastEntity(value)
	case entityChangesPrefix:
		s.decode(value, &record.EntityChanges{})
	case grantPrefix:
		s.grant(value)
	case revisionPrefix:
		_, err := grant.Decode(value)
		s.decoded(err)
	case grantIndexPrefix:
		s.grantIndexEntry(rest)
	case requestPrefix:
		s.requestID(value)
	case runNamePrefix:
		s.runName(value)
	case blobPrefix:
		s.blobHead(value)
	case blobPiecePrefix:
		s.blobPiece(rest, value)
	case budgetPrefix:
		s.budget(rest, value)
	case counterPrefix:
		s.tally(value, unbounded)
	case runPrefix:
		s.runRecord(rest, value)
	case approvalPrefix:
		s.approval(value)
	case deadlinePrefix:
		s.stores(indexEntry, 1)
	case callPrefix:
		s.call(value)
	case inFlightPrefix:
		s.inFlightEntry(value)
	case idempotencyPrefix:
		s.stores(existence, 1)
		s.needs(join(callPrefix, string(value)))
	case keyRootKey, keyNodePrefix:
		s.keyNode(value)
	case usagePrefix:
		s.usageSum(rest, value)
	case usageNotePrefix:
		s.usageNote(value)
	case duePrefix:
		s.stores(existence, 1)
		s.decode(value, &record.KeyList{})
	case noticePrefix:
		s.decoded(notify.CheckRecord(s.key, value))
	case auditPrefix:
		// The log has a check of its own.
	default:
		s.problem("Remit stores nothing under such a key")
	}
}

// hasID reports the record unless it is stored under its own ID.
func (s *spaceCheck) hasID(prefix string, kind ident.Kind, id string) bool {
	parsed, ok := ident.Parse(kind, id)
	if !ok || !bytes.Equal(s.key, join(prefix, parsed.Serial())) {
		s.problem("its ID does not agree with its key")
		return false
	}
	return true
}

func (s *spaceCheck) systemRecord(value []byte) {
	s.stores(existence, 1)
	system, err := decodeSystem(value)
	if !s.decoded(err) {
		return
	}
	s.system = system.System
	s.needs(join(bundlePrefix, system.BundleDigest))
	s.haltCounts(system.Halts)
}

func (s *spaceCheck) tenantRecord(value []byte) {
	s.stores(existence, 1)
	s.tenant = &record.Tenant{}
	if s.decode(value, s.tenant) {
		s.haltCounts(s.tenant.Halts)
	}
}

// haltCounts matters because a decision does not look for a kind of halt whose count is 0.
func (s *spaceCheck) haltCounts(counts map[string]int64) {
	for kind, halts := range counts {
		s.findings.Add(newSum(s.space, join(haltPrefix, kind), count), Amounts{Stored: halts}, "")
	}
}

func (s *spaceCheck) halt(value []byte) {
	halt := &record.Halt{}
	if !s.decode(value, halt) {
		return
	}
	if !bytes.Equal(s.key, haltKey(halt.Kind, halt.Name)) {
		s.problem("its target does not agree with its key")
	}
	s.implies(s.space, join(haltPrefix, halt.Kind), count, 1, 1)
}

func (s *spaceCheck) apiKey(value []byte) {
	key := &record.Key{}
	if s.decode(value, key) {
		s.hasID(apiKeyPrefix, ident.Key, key.Id)
	}
}

func (s *spaceCheck) activation(value []byte) {
	activation := &record.Activation{}
	if s.decode(value, activation) {
		s.activatedAt = max(s.activatedAt, activation.Time)
		s.needs(join(bundlePrefix, activation.Digest))
	}
}

func (s *spaceCheck) session(value []byte) {
	session := &record.Session{}
	if s.decode(value, session) {
		s.needsDeadline(session.ExpiresAt)
	}
}

func (s *spaceCheck) entity(value []byte) {
	entity, err := policy.DecodeEntity(value)
	if s.decoded(err) && !bytes.Equal(s.key, entityKey(entity.UID)) {
		s.problem("its ID does not agree with its key")
	}
}

func (s *spaceCheck) pastEntity(value []byte) {
	if len(value) == 0 {
		return // The entity did not exist yet.
	}
	_, err := policy.DecodeEntity(value)
	s.decoded(err)
}

func (s *spaceCheck) runRecord(rest string, value []byte) {
	_, rest = cutSerial(rest)
	switch {
	case rest == runSuffix:
		s.run(value)
	case strings.HasPrefix(rest, counterPrefix):
		s.tally(value, unbounded)
	case strings.HasPrefix(rest, approvalPrefix):
		// Format 1 found an open request by such a key. The upgrade deletes it.
	default:
		s.problem("Remit stores nothing under such a key")
	}
}

func (s *spaceCheck) approval(value []byte) {
	request := &record.Approval{}
	if !s.decode(value, request) || !s.hasID(approvalPrefix, ident.Approval, request.Id) {
		return
	}
	s.needsDeadline(request.DueAt)
	s.refersToBlobs(request.Apart)
	s.impliesDeadlines(request)
	if request.Closed {
		return
	}
	if _, ok := ident.Parse(ident.Grant, request.RunId); !ok {
		s.problem("it names no run")
		return
	}
	openAt := request.CreatedAt
	for _, vote := range request.Votes {
		openAt = min(openAt, vote.Time) // A reset of the clock moves back only the votes.
	}
	least := int64(0)
	if s.system.GetIndexed() && s.grantsOutlast(openAt) {
		least = 1
	}
	s.implies(s.space, listedRequest(runKey(request.RunId), request.Id), indexEntry, least, 1)
}

func (s *spaceCheck) impliesDeadlines(request *record.Approval) {
	least := int64(0)
	if s.system.GetDeadlinesIndexed() {
		least = 1
	}
	for _, key := range deadlinesOf(request).keys(request.Id) {
		s.implies(s.space, key, indexEntry, least, 1)
	}
}

func (s *spaceCheck) run(value []byte) {
	run := &record.Taint{}
	if !s.decode(value, run) {
		return
	}
	for _, open := range run.Requests {
		s.findings.Add(newSum(s.space, listedRequest(s.key, open.Id), indexEntry), Amounts{Stored: 1}, "")
	}
}

// listedRequest stands for a request's place in the record of its run. It is not a stored key.
func listedRequest(runKey []byte, requestID string) []byte { return join(string(runKey), requestID) }

func (s *spaceCheck) refersToBlobs(apart *record.Apart) {
	for _, name := range blobNames(apart) {
		s.implies(s.space, join(blobPrefix, name), references, 1, 1)
	}
}

func (s *spaceCheck) blobHead(value []byte) {
	head := &record.Blob{}
	if s.decode(value, head) {
		s.stores(references, head.References)
		s.stores(pieces, head.Pieces)
	}
}

// blobPiece relies on the pieces of one blob following each other in order.
func (s *spaceCheck) blobPiece(rest string, piece []byte) {
	name := rest[:min(len(rest), sha256.Size)]
	if s.blobHash == nil || name != s.blobName {
		s.endBlob()
		s.blobName = name
		s.blobHash = sha256.New()
	}
	s.blobHash.Write(piece)
	s.implies(s.space, join(blobPrefix, name), pieces, 1, 1)
}

func (s *spaceCheck) endBlob() {
	if s.blobHash != nil && string(s.blobHash.Sum(nil)) != s.blobName {
		s.findings.Problem(s.space, describeKey(s.space, join(blobPrefix, s.blobName)), "its content does not have its hash")
	}
}

func (s *spaceCheck) requestID(value []byte) {
	s.stores(existence, 1)
	id, ok := ident.Parse(ident.Grant, string(value))
	if !ok {
		s.problem("it names no grant")
		return
	}
	s.needs(join(grantPrefix, id.Serial()))
}

func (s *spaceCheck) grant(value []byte) {
	s.stores(existence, 1)
	stored, err := grant.Decode(value)
	if !s.decoded(err) || !s.hasID(grantPrefix, ident.Grant, stored.Id) {
		return
	}
	s.needs([]byte(tenantKey))
	if len(stored.RequestKey) > 0 {
		s.needs(stored.RequestKey)
	}
	parent, hasParent := ident.Parse(ident.Grant, stored.ParentId)
	if s.wasReset() && stored.Revoked {
		// A grant that a reset has revoked keeps its times of the future, so it may be older than it seems.
		for _, budget := range stored.Budgets {
			s.implies(s.space, []byte(BudgetID(stored.Id, budget.Unit).key), spent, 0, unbounded)
		}
	} else if hasParent && s.grantsOutlast(stored.CreatedAt) {
		s.needs(join(grantPrefix, parent.Serial()))
	}
	s.impliesIndexEntries(stored.Grant)
}

// impliesIndexEntries counts a grant's entries as if they were all in the live section, since the sweeper may or may not
// have moved those of a grant that has ended.
func (s *spaceCheck) impliesIndexEntries(stored *record.Grant) {
	for _, field := range indexFields(stored, true) {
		least := int64(1)
		dependsOnParent := stored.ParentId != "" && field == byTopmost(stored.User, stored.Subject)
		if dependsOnParent || !s.system.GetIndexed() {
			least = 0
		}
		s.implies(s.space, indexKey(liveSection, field, stored.Id), indexEntry, least, 1)
	}
	if s.system.GetIndexed() && !stored.Revoked && s.latestSince(stored.CreatedAt) < endOf(stored) {
		s.needs(indexKey(liveSection, byNothing, stored.Id))
	}
}

func (s *spaceCheck) grantIndexEntry(rest string) {
	if bytes.HasPrefix(s.key, []byte(liveSection+byNothing)) {
		s.stores(existence, 1)
	}
	afterSection := rest[min(len(rest), 1):]
	s.findings.Add(newSum(s.space, join(liveSection, afterSection), indexEntry), Amounts{Stored: 1}, "")
}
