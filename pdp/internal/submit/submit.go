// Package submit makes the changes that people ask for in forms: each at most once, and only to what the person saw. It
// runs in the writer, so this holds across replicas. Its errors are API errors.
package submit

import (
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// Request is one that a person may make in a form.
type Request interface {
	proto.Message
	GetSubmission() *remitv1.Submission
	GetNote() string
}

// Deed is who did something, and when. Either is zero if it is not known.
type Deed struct {
	By string
	At int64
}

// Change is what a request asks for, as the writer finds it.
type Change struct {
	// Version is that of the thing to be changed. Empty means that no change to it is a reason to refuse.
	Version string
	// Done is set if nothing is left to change. Set it only for a caller who could have made the change.
	Done *Deed
	// Entry names the thing for the log, with the kind that the change has there. It is needed only with Done.
	Entry *audit.Entry
	// Renew makes a repeated submission change the thing again if the first change has been undone.
	Renew bool
	// Make makes the change. Without a submission, it is all that happens.
	Make func() error
}

// Apply makes a change, unless the request's submission shows that it must not. The receipt is nil without a submission.
func Apply(w *state.Writer, request Request, change Change) (*remitv1.Receipt, error) {
	submission := request.GetSubmission()
	if submission == nil {
		return nil, change.Make()
	}
	name, err := receiptName(w, request)
	if err != nil {
		return nil, err
	}
	first := w.Receipt(name)
	mustRenew := change.Renew && change.Done == nil
	if first != nil && !mustRenew {
		return message(first, true), nil
	}
	receipt, err := applyFirst(w, request, change)
	if err != nil {
		return nil, err
	}
	if submission.Id != "" {
		w.SaveReceipt(name, receipt)
	}
	return message(receipt, false), nil
}

func applyFirst(w *state.Writer, request Request, change Change) (*record.Receipt, error) {
	if change.Done != nil {
		logAlreadyDone(w, request, change)
		return &record.Receipt{AlreadyDone: true, DoneBy: change.Done.By, DoneAt: change.Done.At}, nil
	}
	shown := request.GetSubmission().GetShown()
	if shown != "" && change.Version != "" && shown != change.Version {
		return nil, fault.Field(codes.Aborted, "CHANGED", "submission.shown", "it has changed since it was shown")
	}
	return &record.Receipt{}, change.Make()
}

// receiptName covers the whole request, since one page has one ID for all of its buttons.
func receiptName(w *state.Writer, request Request) (string, error) {
	content, err := proto.MarshalOptions{Deterministic: true}.Marshal(request)
	return fmt.Sprintf("%s %q %s", proto.MessageName(request), w.Caller.Name, content), err
}

// logAlreadyDone keeps the person's note, which may be all that they know and the first person did not.
func logAlreadyDone(w *state.Writer, request Request, change Change) {
	entry := *change.Entry
	entry.Kind = audit.AlreadyDone
	entry.Detail = fmt.Sprintf("asked for after it was done: %s", change.Entry.Kind)
	if change.Done.By != "" {
		entry.Detail += " by " + change.Done.By
	}
	entry.Note = request.GetNote()
	w.Log(&entry)
}

func message(receipt *record.Receipt, repeated bool) *remitv1.Receipt {
	return &remitv1.Receipt{
		Repeated:    repeated,
		AlreadyDone: receipt.AlreadyDone,
		DoneBy:      receipt.DoneBy,
		DoneAt:      convert.Timestamp(receipt.DoneAt),
	}
}
