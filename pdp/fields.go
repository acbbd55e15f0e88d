package pdp

import (
	"cmp"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/submit"
)

// The most bytes in a request's fields.
const (
	maxNameBytes      = 256
	maxAttemptBytes   = 128
	maxNoteBytes      = 2000
	maxEffectRefBytes = 1000
	maxErrorCodeBytes = 200
	maxAudienceBytes  = 1000
	maxResultBytes    = 1 << 20
)

// maxListed is the most members of a list in a request.
const maxListed = 1000

func bounded(field, text string, maxBytes int) error {
	if len(text) > maxBytes {
		return fault.Invalid(field, "it is longer than %d bytes", maxBytes)
	}
	if !utf8.ValidString(text) {
		return fault.Invalid(field, "it is not UTF-8")
	}
	return nil
}

func required(field, text string, maxBytes int) error {
	if text == "" {
		return fault.Invalid(field, "it is required")
	}
	return bounded(field, text, maxBytes)
}

func checkNote(note string) error { return bounded("note", note, maxNoteBytes) }

// checkTTL allows a ttl that is left out.
func checkTTL(ttl *durationpb.Duration) error {
	if ttl != nil && ttl.AsDuration() < time.Microsecond {
		return fault.Invalid("ttl", "it must be positive")
	}
	return nil
}

func checkRef(field string, ref *remitv1.EntityRef, entityType string) error {
	switch {
	case ref == nil:
		return fault.Invalid(field, "it is required")
	case ref.Type != entityType:
		return fault.Invalid(field+".type", "it must be %s", entityType)
	case ref.Id == "" || len(ref.Id) > maxNameBytes || !utf8.ValidString(ref.Id):
		return required(field+".id", ref.Id, maxNameBytes)
	}
	return nil
}

// checkSubmitted checks the fields that every request from a form has.
func checkSubmitted(req submit.Request) error {
	return cmp.Or(
		checkNote(req.GetNote()),
		bounded("submission.id", req.GetSubmission().GetId(), maxNameBytes),
		bounded("submission.shown", req.GetSubmission().GetShown(), maxNameBytes),
	)
}
