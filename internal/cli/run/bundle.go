package run

import (
	"context"
	"errors"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/engine/bundle"
)

// BundleCmd is `remit bundle`.
type BundleCmd struct {
	List     bundleListCmd     `cmd:"" default:"withargs" help:"List the bundles that became active, newest first."`
	Show     bundleShowCmd     `cmd:"" help:"List a bundle's files, print one, or write them all to a folder."`
	Push     bundlePushCmd     `cmd:"" format:"github" help:"Make a folder's bundle the active one on every replica."`
	Rollback bundleRollbackCmd `cmd:"" help:"Make an earlier bundle the active one again."`
	base.Remote
}

type bundleListCmd struct{ base.Recent }

func (c *bundleListCmd) Run(ctx context.Context, out *base.Printer, api *client.Client) error {
	history, err := client.Collect(base.Activations(ctx, api, c.PageSize()), c.PerTenant())
	if err != nil {
		return err
	}
	history = base.Newest(out, c.Recent, history, (*remitv1.BundleActivation).GetTime)
	return out.Result(&remitv1.ListBundlesResponse{Activations: history}, func() {
		rows := base.Table{{"VERSION", "DIGEST", "STATE", "ACTIVATED", "BY", "NOTE"}}
		for i, a := range history {
			rows.Row(
				strconv.FormatInt(a.Version, 10),
				a.Digest[:base.ShortDigest],
				phrase.OnlyIf(i == 0, "active"),
				phrase.Time(a.Time),
				a.ActivatedBy,
				a.Note,
			)
		}
		out.List(rows, "bundles")
	})
}

// activationFlags are shared by push and rollback.
type activationFlags struct {
	Expect string `placeholder:"BUNDLE" help:"${bundle_expect}"`
	Note   string `blank:"" help:"Why, for the log."`
}

type activationResponse interface {
	proto.Message
	GetActive() *remitv1.BundleActivation
	GetChanged() bool
}

func printActivation(out *base.Printer, response activationResponse, err error) error {
	if status.Code(err) == codes.Aborted {
		return base.WithHint(err, "nothing was changed; remit bundle list shows who replaced the bundle")
	}
	if err != nil {
		return err
	}
	active := response.GetActive()
	return out.Result(response, func() {
		if response.GetChanged() {
			out.Printf("activated %s as version %d\n", active.Digest[:base.ShortDigest], active.Version)
		} else {
			out.Printf("%s is already active, as version %d\n", active.Digest[:base.ShortDigest], active.Version)
		}
	})
}

type bundlePushCmd struct {
	Dir    string `arg:"" help:"The bundle's folder."`
	DryRun bool   `help:"Have the server check the push, say what it would allow, and activate nothing."`
	activationFlags
	base.SolverFlag
}

func (*bundlePushCmd) Help() string {
	return `It exits 3 if the bundle is invalid, and 1 if another bundle became active meanwhile.

	remit bundle push policies/billing --note "lower the refund limit"
	remit bundle push policies/billing --dry-run
	remit bundle push policies/billing --expect 3f9a1c0b7d2e`
}

func (c *bundlePushCmd) Run(ctx context.Context, out *base.Printer, api *client.Client) error {
	expected, findErr := base.FindBundle(ctx, api, c.Expect)
	next, problems := bundle.Load(c.Dir)
	if next == nil {
		return problems
	}
	out.Problems(problems)
	if findErr != nil {
		return findErr
	}
	request := &remitv1.PushBundleRequest{ExpectedDigest: expected.Digest, Note: c.Note, DryRun: c.DryRun}
	response, err := api.PushParts(ctx, next.Files.Parts(), request)
	if err != nil || !c.DryRun {
		return printActivation(out, response, err)
	}
	return c.preview(ctx, out, api, next, response)
}

type bundleRollbackCmd struct {
	Bundle *string `arg:"" optional:"" help:"A version or a digest. Default: the one before the active one."`
	activationFlags
}

func (*bundleRollbackCmd) Help() string {
	return `A rollback is itself a new version, so a second one with no argument undoes the first.

	remit bundle rollback --note "it refuses every refund"
	remit bundle rollback 12`
}

func (c *bundleRollbackCmd) Run(ctx context.Context, out *base.Printer, api *client.Client) error {
	expected, err := base.FindBundle(ctx, api, c.Expect)
	if err != nil {
		return err
	}
	name := strconv.FormatInt(expected.Version-1, 10)
	switch {
	case c.Bundle != nil && *c.Bundle == "":
		return errors.New("the bundle's name is empty")
	case c.Bundle != nil:
		name = *c.Bundle
	case expected.Version == 1:
		return errors.New("there is no earlier bundle")
	}
	earlier, err := base.FindBundle(ctx, api, name)
	if err != nil {
		return err
	}
	response, err := api.Admin.RollbackBundle(ctx, &remitv1.RollbackBundleRequest{
		Digest:         earlier.Digest,
		ExpectedDigest: expected.Digest,
		Note:           c.Note,
	})
	return printActivation(out, response, err)
}
