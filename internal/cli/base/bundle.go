package base

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
)

// ShortDigest is how much of a bundle's digest is shown, and the least that names it.
const ShortDigest = 12

const activeBundle = "active"

// Activations yields the bundles that became active, newest first.
func Activations(ctx context.Context, api *client.Client, size int32) iter.Seq2[*remitv1.BundleActivation, error] {
	request := &remitv1.ListBundlesRequest{PageSize: size}
	return client.Pages(ctx, api.Admin.ListBundles, request, (*remitv1.ListBundlesResponse).GetActivations)
}

// FindBundle takes a version, a digest or its start. Empty or "active" means the active bundle.
func FindBundle(ctx context.Context, api *client.Client, name string) (*remitv1.BundleActivation, error) {
	for a, err := range Activations(ctx, api, 0) {
		if err != nil || name == "" || name == activeBundle || isNamed(a, name) {
			return a, err
		}
	}
	return nil, WithHint(
		fmt.Errorf("no bundle that was ever active is called %q", name),
		"give a version or a digest from remit bundle list",
	)
}

// isNamed says whether name is a bundle's version, or enough of the start of its digest.
func isNamed(activation *remitv1.BundleActivation, name string) bool {
	if name == strconv.FormatInt(activation.Version, 10) {
		return true
	}
	return len(name) >= ShortDigest && strings.HasPrefix(activation.Digest, strings.ToLower(name))
}

// MayNameBundle reports whether a name has the form of one that FindBundle could find.
func MayNameBundle(name string) bool {
	isVersion := name != "" && strings.Trim(name, "0123456789") == ""
	isDigest := len(name) >= ShortDigest && strings.Trim(strings.ToLower(name), "0123456789abcdef") == ""
	return name == activeBundle || isVersion || isDigest
}
