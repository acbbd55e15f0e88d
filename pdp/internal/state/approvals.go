package state

import (
	"bytes"
	"iter"

	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/approval"
	"github.com/remit-pdp/remit/internal/value/ident"
)

// Approval is an approval request. Changing one changes nothing in the store until an ApprovalWriter saves it. Its
// large fields are empty, or cut short, until Approvals.Whole reads them.
type Approval struct {
	*record.Approval
	savedBlobs []string // that the store counts it as referring to
	blobs      blobs
	indexed    deadlines // under which the store has it
}

// NewApproval makes a whole request ready to be stored. Call it outside the writer.
func NewApproval(whole *record.Approval) (*Approval, error) {
	packed, err := Pack(approvalDetails(whole))
	request := &Approval{Approval: withDetails(whole, packed.small), blobs: packed.blobs}
	request.Apart = packed.apart
	return request, err
}

func storedApproval(stored *record.Approval) *Approval {
	if stored == nil {
		return nil
	}
	return &Approval{Approval: stored, savedBlobs: blobNames(stored.Apart), indexed: deadlinesOf(stored)}
}

func approvalDetails(request *record.Approval) Details {
	return Details{
		Arguments:       request.Arguments,
		SealedArguments: request.SealedArguments,
		Resources:       request.Resources,
		Derived:         request.Derived,
	}
}

func withDetails(request *record.Approval, details Details) *record.Approval {
	changed := proto.CloneOf(request)
	changed.Arguments = details.Arguments
	changed.SealedArguments = details.SealedArguments
	changed.Resources = details.Resources
	changed.Derived = details.Derived
	return changed
}

// Clone lets a transaction that may run again save a new request afresh each time.
func (a *Approval) Clone() *Approval {
	clone := *a
	clone.Approval = proto.CloneOf(a.Approval)
	return &clone
}

// ForgetSensitive drops the real values of the request's sensitive arguments.
func (a *Approval) ForgetSensitive() {
	a.SealedArguments = nil
	if a.Apart != nil {
		a.Apart.SealedArguments = nil
	}
}

// Close ends the request, so that its call no longer finds it.
func (a *Approval) Close() {
	a.Closed = true
	a.ForgetSensitive()
}

// Approvals reads a tenant's approval requests.
type Approvals struct{ s *Snapshot }

// Approvals returns the snapshot's approval requests.
func (s *Snapshot) Approvals() Approvals { return Approvals{s} }

// Get returns the request with exactly this ID, or nil.
func (a Approvals) Get(approvalID string) *Approval {
	id, ok := ident.Parse(ident.Approval, approvalID)
	if !ok {
		return nil
	}
	request := a.bySerial(id.Serial())
	if request == nil || request.Id != approvalID {
		return nil
	}
	return request
}

func (a Approvals) bySerial(serial string) *Approval {
	return storedApproval(load[record.Approval](a.s, a.s.Tenant, join(approvalPrefix, serial)))
}

// List yields every request with its position, newest first.
func (a Approvals) List(after string) iter.Seq2[string, *Approval] {
	from := listing{space: a.s.Tenant, prefix: approvalPrefix, after: after, newestFirst: true}
	return func(yield func(string, *Approval) bool) {
		for serial, stored := range listRecords[record.Approval](a.s, from) {
			if !yield(serial, storedApproval(stored)) {
				return
			}
		}
	}
}

// ListSince is List that stops at the first request from before a time.
func (a Approvals) ListSince(after string, since int64) iter.Seq2[string, *Approval] {
	return func(yield func(string, *Approval) bool) {
		for position, request := range a.List(after) {
			if request.CreatedAt < since || !yield(position, request) {
				return
			}
		}
	}
}

// State returns where a request stands and until when. One of another epoch, or whose grant has ended, has expired.
func (a Approvals) State(request *Approval) (state remitv1.ApprovalState, until int64) {
	s := a.s
	state, until = approval.State(request.Approval, s.Now)
	if !approval.IsOpen(state) {
		return state, until
	}
	chain := s.Grants().Chain(request.GrantId)
	if chain == nil || chain.Ended(s.Now) || !bytes.Equal(request.Epoch, s.System.Epoch) {
		return remitv1.ApprovalState_APPROVAL_STATE_EXPIRED, 0
	}
	return state, until
}

// Whole returns the request with its large fields read in full, which is too slow for the writer. Do not change it.
func (a Approvals) Whole(request *Approval) *record.Approval {
	if request.Apart == nil {
		return request.Approval
	}
	return withDetails(request.Approval, a.s.unpack(approvalDetails(request.Approval), request.Apart))
}

// ApprovalWriter changes a tenant's approval requests.
type ApprovalWriter struct {
	Approvals
	w *Writer
}

// Approvals returns the writer's approval requests.
func (w *Writer) Approvals() ApprovalWriter { return ApprovalWriter{w.Snapshot.Approvals(), w} }

// Save stores a request and brings every index in line with it. One whose time has run out is closed.
func (a ApprovalWriter) Save(request *Approval) {
	w := a.w
	_, dueAt := approval.State(request.Approval, w.Now)
	if request.Closed || dueAt <= w.Now {
		request.Close()
		dueAt = w.After(longRetention)
	}
	w.listInRun(request.Approval)
	w.moveDeadlines(request.Id, request.indexed, deadlinesOf(request.Approval))
	request.indexed = deadlinesOf(request.Approval)

	names := blobNames(request.Apart)
	w.replaceBlobs(request.savedBlobs, names, request.blobs)
	request.savedBlobs = names

	key := idKey(approvalPrefix, request.Id)
	w.reschedule(w.Tenant, key, request.DueAt, dueAt)
	request.DueAt = dueAt
	w.save(w.Tenant, key, request.Approval)
}

// tidy closes a request whose time has run out, and deletes one that was closed long ago.
func (a ApprovalWriter) tidy(serial string) {
	request := a.bySerial(serial)
	switch {
	case request == nil:
	case request.Closed:
		a.w.replaceBlobs(request.savedBlobs, nil, nil)
		a.w.moveDeadlines(request.Id, request.indexed, deadlines{})
		a.w.delete(a.w.Tenant, join(approvalPrefix, serial))
	default:
		a.Save(request)
	}
}
