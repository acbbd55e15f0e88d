package run

import (
	"context"
	"encoding/json"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/cli/change"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/engine/bundle"
)

// preview shows what the server says of a dry run, and what the bundle would allow that the active one does not.
func (c *bundlePushCmd) preview(
	ctx context.Context, out *base.Printer, api *client.Client, next *bundle.Bundle, response *remitv1.PushBundleResponse,
) error {
	if !response.Changed {
		return printActivation(out, response, nil)
	}
	active, err := change.Fetch(ctx, api, response.Active.Digest)
	if err != nil {
		// The server has found that the push would work, and a broken active bundle is a reason for one.
		out.Notef("what the change allows is not shown: %s\n", base.ErrorText(err))
		return out.Result(response, func() { printChangedFiles(out, next.Digest, response) })
	}
	comparison, err := change.Compare(ctx, c.SolverFlag, active, change.Side{Bundle: next, Dir: c.Dir})
	if err != nil {
		return err
	}
	switch out.Format {
	case "json":
		return printWithDiff(out, response, comparison)
	case "github":
		out.WithoutCommands(func() { printChangedFiles(out, next.Digest, response) })
		return comparison.Annotate(out, false)
	}
	printChangedFiles(out, next.Digest, response)
	comparison.Print(out)
	return nil
}

func printChangedFiles(out *base.Printer, digest string, preview *remitv1.PushBundleResponse) {
	active := preview.Active
	out.Printf("would replace %s (version %d) with %s\n", active.Digest[:base.ShortDigest], active.Version, digest[:base.ShortDigest])
	var fields base.Table
	fields.Field("added", preview.AddedFiles...)
	fields.Field("changed", preview.ChangedFiles...)
	fields.Field("removed", preview.RemovedFiles...)
	fields.Field("warning", preview.Warnings...)
	out.Table("", fields)
}

// printWithDiff adds the key "diff" to the server's answer.
func printWithDiff(out *base.Printer, response *remitv1.PushBundleResponse, comparison *change.Comparison) error {
	encoded, err := base.Marshal(response)
	if err != nil {
		return err
	}
	var members map[string]any
	if err := json.Unmarshal(encoded, &members); err != nil {
		return err
	}
	members["diff"] = comparison.JSON()
	return out.JSON(members)
}
