package pdp

import (
	"cmp"
	"context"
	"fmt"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// GetBundle returns one page of the files of a bundle that is or was active.
func (e *Engine) GetBundle(ctx context.Context, req *remitv1.GetBundleRequest) (*remitv1.GetBundleResponse, error) {
	_, err := access(ctx, operator, auditor)
	_, mayNotPush := accessSystem(ctx, publisher) // Whoever replaces a bundle has to see what that changes.
	if err != nil && mayNotPush != nil {
		return nil, err
	}
	digest, index, err := e.bundlePosition(ctx, req)
	if err != nil {
		return nil, err
	}
	files, err := e.bundleFiles(ctx, digest)
	if err != nil {
		return nil, err
	}
	parts := files.Parts()
	if index >= uint(len(parts)) {
		return nil, fault.Invalid("page_token", "it is past the bundle's end")
	}
	response := &remitv1.GetBundleResponse{Digest: digest, Files: parts[index]}
	if index+1 < uint(len(parts)) {
		response.NextPageToken = fmt.Sprintf("%d.%s", index+1, digest)
	}
	return response, nil
}

// bundlePosition takes a later page's digest from its token, so that a swap cannot mix two bundles.
func (e *Engine) bundlePosition(ctx context.Context, req *remitv1.GetBundleRequest) (digest string, index uint, err error) {
	if req.GetPageToken() != "" {
		_, err := fmt.Sscanf(req.PageToken, "%d.%s", &index, &digest)
		if err != nil || req.Digest != "" && req.Digest != digest {
			return "", 0, fault.Invalid("page_token", "it is not one that this bundle's pages gave")
		}
		return digest, index, nil
	}
	if req.GetDigest() != "" {
		return req.Digest, 0, nil
	}
	err = e.state.View(ctx, state.Scope{NoBundle: true}, func(snap *state.Snapshot) error {
		digest = snap.Bundles().ActiveDigest()
		return nil
	})
	return digest, 0, err
}

// bundleFiles asks the store even for a bundle that is compiled, since that one may never have become active.
func (e *Engine) bundleFiles(ctx context.Context, digest string) (bundle.Files, error) {
	files, err := e.state.BundleFiles(ctx, digest)
	if err == nil && files == nil {
		err = fault.NotFound("digest", "no bundle that was ever active has it")
	}
	return files, err
}

// ListBundles lists the times that a bundle became the active one, newest first.
func (e *Engine) ListBundles(ctx context.Context, req *remitv1.ListBundlesRequest) (*remitv1.ListBundlesResponse, error) {
	_, err := access(ctx, operator, auditor, publisher)
	p, pageErr := newPage(req)
	if err := cmp.Or(err, pageErr, bounded("search", req.GetSearch(), maxNameBytes)); err != nil {
		return nil, err
	}
	ifFits := func(activation *remitv1.BundleActivation) *remitv1.BundleActivation {
		if !anyContains(req.GetSearch(), activation.Digest, activation.Note, activation.ActivatedBy) {
			return nil
		}
		return activation
	}
	response := &remitv1.ListBundlesResponse{}
	return result(response, e.state.View(ctx, state.Scope{NoBundle: true}, func(snap *state.Snapshot) error {
		bundles := snap.Bundles()
		response.Activations, response.NextPageToken = fill(p, bundles.Activations(p.after), ifFits)
		response.ReplacedDigests = convert.Each(response.Activations, bundles.Replaced)
		response.ActiveVersion = bundles.LastActivation().GetVersion()
		if req.GetCount() {
			counted, rest := fill(page{size: maxPageSize, visits: p.visits}, bundles.Activations(""), ifFits)
			response.Count = &remitv1.Count{Items: int64(len(counted)), Incomplete: rest != ""}
		}
		return nil
	}))
}
