package console

import (
	"context"
	"net/http"
	"strconv"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/front/console/history"
)

const (
	// comparedUnasked is how many of a page's changes are compared without being opened.
	comparedUnasked = 10
	// comparisonWait is how long a page waits for comparisons. The script fetches those that take longer.
	comparisonWait = 2 * time.Second
	maxRowFindings = 3
	shortDigest    = 12 // digits
)

var errBundlesNeedRole = refusal(http.StatusForbidden, "The bundles are for operators and auditors.")

// activation is one time that a bundle became the active one, with what that changed.
type activation struct {
	*remitv1.BundleActivation
	history.Result
	Replaced string // empty for the first bundle
	Active   bool
}

func (a *activation) pair() history.Pair { return history.Pair{Before: a.Replaced, After: a.Digest} }

// ShortDigest is enough of the digest to tell bundles apart.
func (a *activation) ShortDigest() string { return a.Digest[:min(len(a.Digest), shortDigest)] }

// Risks is the findings that are or may be wider.
func (a *activation) Risks() []history.Finding {
	return append(a.Report.With(history.Wider), a.Report.With(history.Undecided)...)
}

// FirstRisks is as many of those as a row shows.
func (a *activation) FirstRisks() []history.Finding {
	risks := a.Risks()
	return risks[:min(len(risks), maxRowFindings)]
}

func activationsOf(response *remitv1.ListBundlesResponse) []*activation {
	all := make([]*activation, len(response.Activations))
	for i, found := range response.Activations {
		all[i] = &activation{BundleActivation: found, Replaced: response.ReplacedDigests[i], Active: found.Version == response.ActiveVersion}
	}
	return all
}

func (v *visit) bundlesPage() error {
	if !v.me.Watcher() {
		return errBundlesNeedRole
	}
	bundles, err := readPage(v, "bundles", v.admin.ListBundles, &remitv1.ListBundlesRequest{Search: v.query("q")}, activationsOf)
	if err != nil {
		return err
	}
	v.compare(bundles.Items)
	return v.show("bundles", "Bundles", bundles)
}

// compare starts the first few comparisons, and fills in all that are known or soon done.
func (v *visit) compare(activations []*activation) {
	files := func(ctx context.Context, digest string) (history.Files, error) {
		return (&client.Client{Admin: v.admin}).BundleFiles(ctx, digest)
	}
	for _, a := range activations[:min(len(activations), comparedUnasked)] {
		if a.Replaced != "" {
			v.changes.Start(v.ctx, a.pair(), files)
		}
	}
	ctx, cancel := context.WithTimeout(v.ctx, comparisonWait)
	defer cancel()
	for _, a := range activations {
		a.Result = v.changes.Await(ctx, a.pair())
	}
}

type bundleData struct {
	*activation
	Findings paged[history.Finding]
	Files    paged[history.FileChange]
}

func (v *visit) bundlePage() error {
	if !v.me.Watcher() {
		return errBundlesNeedRole
	}
	found, err := v.findActivation(v.r.PathValue("digest"), v.r.PathValue("version"))
	if err != nil {
		return err
	}
	v.compare([]*activation{found})
	data := bundleData{activation: found}
	if found.Report != nil {
		data.Findings = pageOf(v, "findings", found.Report.Findings)
		data.Files = pageOf(v, "files", found.Report.Files)
	}
	return v.show("bundle", "Bundle version "+strconv.FormatInt(found.Version, 10), data)
}

// findActivation asks the engine which bundle was replaced, so that an address cannot ask for any other comparison.
func (v *visit) findActivation(digest, version string) (*activation, error) {
	for found, err := range client.Pages(v.ctx, v.admin.ListBundles, &remitv1.ListBundlesRequest{Search: digest}, activationsOf) {
		if err != nil {
			return nil, err
		}
		if found.Digest == digest && strconv.FormatInt(found.Version, 10) == version {
			return found, nil
		}
	}
	return nil, errMissing
}
