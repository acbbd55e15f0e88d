package pdp

import (
	"cmp"
	"context"
	"crypto/rand"

	"google.golang.org/grpc/codes"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

// maxProblemsRunes keeps an error within what proxies allow for headers.
const maxProblemsRunes = 1500

// PushBundle validates a bundle and makes it the active one, from the next decision on any replica.
func (e *Engine) PushBundle(ctx context.Context, req *remitv1.PushBundleRequest) (*remitv1.PushBundleResponse, error) {
	swap, err := accessSwap(ctx, req)
	if err != nil {
		return nil, err
	}
	files, err := e.assemble(ctx, req.GetPartIds(), req.GetFiles())
	if err != nil {
		return nil, err
	}
	if req.DryRun {
		return e.previewPush(ctx, swap, files)
	}
	err = swap.run(ctx, e.state, files, "files")
	return result(&remitv1.PushBundleResponse{Active: swap.active, Changed: swap.changed}, err)
}

// RollbackBundle makes a bundle that was active before the active one again.
func (e *Engine) RollbackBundle(ctx context.Context, req *remitv1.RollbackBundleRequest) (*remitv1.RollbackBundleResponse, error) {
	swap, err := accessSwap(ctx, req)
	if err := cmp.Or(err, required("digest", req.GetDigest(), maxNameBytes)); err != nil {
		return nil, err
	}
	files, err := e.bundleFiles(ctx, req.Digest)
	if err != nil {
		return nil, err
	}
	err = swap.run(ctx, e.state, files, "digest")
	return result(&remitv1.RollbackBundleResponse{Active: swap.active, Changed: swap.changed}, err)
}

// UploadBundlePart keeps a part of a large bundle in the store, where any replica's PushBundle finds it.
func (e *Engine) UploadBundlePart(ctx context.Context, req *remitv1.UploadBundlePartRequest) (*remitv1.UploadBundlePartResponse, error) {
	if _, err := accessSystem(ctx, publisher); err != nil {
		return nil, err
	}
	if len(req.GetFiles()) == 0 {
		return nil, fault.Invalid("files", "it is required")
	}
	response := &remitv1.UploadBundlePartResponse{PartId: rand.Text()}
	return result(response, e.savePart(ctx, response.PartId, newPart(req.Files)))
}

func newPart(pieces []*remitv1.BundleFile) *record.BundlePart {
	return &record.BundlePart{
		Paths:    convert.Each(pieces, (*remitv1.BundleFile).GetPath),
		Contents: convert.Each(pieces, (*remitv1.BundleFile).GetContent),
	}
}

// assemble joins the pieces of each file, from the uploaded parts and then from the request itself.
func (e *Engine) assemble(ctx context.Context, partIDs []string, rest []*remitv1.BundleFile) (bundle.Files, error) {
	if len(partIDs) > maxListed {
		return nil, fault.Invalid("part_ids", "it has more than %d members", maxListed)
	}
	files := bundle.Files{}
	size := 0
	add := func(part *record.BundlePart) error {
		for i, path := range part.Paths {
			size += len(path) + len(part.Contents[i]) + 1
			if size > store.MaxValueSize {
				return state.BundleTooLarge()
			}
			files[path] = append(files[path], part.Contents[i]...)
		}
		return nil
	}
	for i, id := range partIDs {
		part, err := e.uploadedPart(ctx, id, i)
		if err != nil {
			return nil, err
		}
		if err := add(part); err != nil {
			return nil, err
		}
	}
	return files, add(newPart(rest))
}

// uploadedPart returns the part that a request lists at an index of part_ids.
func (e *Engine) uploadedPart(ctx context.Context, name string, index int) (part *record.BundlePart, err error) {
	err = e.state.View(ctx, state.Scope{NoBundle: true}, func(snap *state.Snapshot) error {
		part = snap.Bundles().Part(name)
		return nil
	})
	if err == nil && part == nil {
		err = fault.NotFound("part_ids", "part %d was never uploaded, or more than an hour ago", index+1)
	}
	return part, err
}

func (e *Engine) savePart(ctx context.Context, name string, part *record.BundlePart) error {
	return e.state.Update(ctx, state.Scope{Also: store.Shared, NoBundle: true}, func(w *state.Writer) error {
		w.Bundles().SavePart(name, part)
		return nil
	})
}

type swapRequest interface {
	GetExpectedDigest() string
	GetNote() string
}

// bundleSwap is a push or a rollback, and what came of it.
type bundleSwap struct {
	swapRequest
	caller *auth.Caller

	active  *remitv1.BundleActivation
	changed bool
}

func accessSwap(ctx context.Context, req swapRequest) (*bundleSwap, error) {
	scope, err := accessSystem(ctx, publisher)
	err = cmp.Or(err, required("expected_digest", req.GetExpectedDigest(), maxNameBytes), checkNote(req.GetNote()))
	return &bundleSwap{swapRequest: req, caller: scope.Caller}, err
}

// compileSent compiles the files that came from the named field of a request.
func compileSent(files bundle.Files, field string) (*bundle.Bundle, error) {
	next, problems := bundle.Compile(files)
	if next == nil {
		shortened := diag.Shorten(problems.Error(), maxProblemsRunes)
		return nil, fault.Field(codes.InvalidArgument, "BUNDLE_INVALID", field, "the bundle is not valid: %s", shortened)
	}
	return next, nil
}

// compare notes whether next differs from the active bundle, and refuses to replace one that the caller did not expect.
func (s *bundleSwap) compare(bundles state.Bundles, next *bundle.Bundle) error {
	before := bundles.ActiveDigest()
	s.changed = before != next.Digest
	if s.changed && before != s.GetExpectedDigest() {
		return fault.Field(codes.Aborted, "BUNDLE_CHANGED", "expected_digest", "the active bundle is now %s", before)
	}
	return nil
}

// run compiles the files, which came from the named field of the request, and activates them.
func (s *bundleSwap) run(ctx context.Context, stored *state.Store, files bundle.Files, field string) error {
	next, err := compileSent(files, field)
	if err != nil {
		return err
	}
	return stored.Update(ctx, bundleScope(), func(w *state.Writer) error {
		if err := s.compare(w.Bundles().Bundles, next); err != nil {
			return err
		}
		w.Bundles().Activate(next, s.caller.Who(), s.GetNote())
		s.active = w.Bundles().LastActivation()
		stored.Bundles.Add(next) // The updates that follow in this batch need it at once.
		return nil
	})
}
