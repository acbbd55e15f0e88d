package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/value/diag"
)

type bundleShowCmd struct {
	Bundle string `arg:"" optional:"" help:"A version or a digest. Default: the active bundle."`
	File   string `xor:"what" placeholder:"PATH" help:"Print this file of the bundle."`
	Output string `xor:"what" short:"o" placeholder:"DIR" help:"Write the files into this folder, which must be new or empty."`
}

func (*bundleShowCmd) Help() string {
	return `Examples:

	remit bundle show --file remit.yaml
	remit bundle show 12 --output old && diff -r old policies/billing`
}

// shownBundle is what `bundle show` prints as JSON.
type shownBundle struct {
	Digest  string            `json:"digest"`
	Version int64             `json:"version"`
	Files   map[string]string `json:"files"`
}

func (c *bundleShowCmd) Run(ctx context.Context, out *base.Printer, api *client.Client) error {
	found, err := base.FindBundle(ctx, api, c.Bundle)
	if err != nil {
		return err
	}
	files, err := api.BundleFiles(ctx, found.Digest)
	if err != nil {
		return err
	}
	shown := shownBundle{Digest: found.Digest, Version: found.Version, Files: map[string]string{}}
	for path, content := range files {
		if c.File == "" || c.File == path {
			shown.Files[path] = string(content)
		}
	}
	switch {
	case len(shown.Files) == 0:
		return base.WithHint(fmt.Errorf("the bundle has no file %q", c.File), "remit bundle show lists them")
	case c.File != "":
		return out.Result(shown, func() { printFile(out, shown.Files[c.File]) })
	case c.Output != "":
		if err := writeFolder(c.Output, files); err != nil {
			return err
		}
		return out.Result(shown, func() {
			out.Printf(
				"wrote %s of %s to %s\n",
				phrase.Counted(len(files), "file", "files"),
				found.Digest[:base.ShortDigest],
				c.Output,
			)
		})
	}
	return out.Result(shown, func() { describeBundle(out, found, files) })
}

func describeBundle(out *base.Printer, found *remitv1.BundleActivation, files bundle.Files) {
	var fields base.Table
	fields.Field("digest", found.Digest)
	fields.Field("version", strconv.FormatInt(found.Version, 10))
	fields.Field("activated", phrase.Time(found.Time)+" by "+found.ActivatedBy)
	fields.Field("note", found.Note)
	fields.Field("files", phrase.Each(slices.Sorted(maps.Keys(files)), func(path string) string {
		return path + " (" + sizeText(int64(len(files[path]))) + ")"
	})...)
	out.Table("", fields)
}

// printFile keeps the bytes as they are, except on a terminal.
func printFile(out *base.Printer, content string) {
	if !base.IsTerminal(out.Stdout) {
		out.Raw(content)
		return
	}
	for line := range strings.Lines(string(diag.Clean([]byte(content)))) {
		out.Printf("%s\n", strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
	}
}

// writeFolder refuses a folder that holds anything, since the two together would be another bundle.
func writeFolder(dir string, files bundle.Files) error {
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty", dir)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for path, content := range files {
		local, err := filepath.Localize(path)
		if err != nil {
			return fmt.Errorf("%q cannot be a file's name here", path)
		}
		file := filepath.Join(dir, local)
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(file, content, 0o666); err != nil {
			return err
		}
	}
	return nil
}

func sizeText(bytes int64) string {
	switch {
	case bytes < 1e4:
		return phrase.Counted(int(bytes), "byte", "bytes")
	case bytes < 1e7:
		return fmt.Sprintf("%d kB", bytes/1e3)
	}
	return fmt.Sprintf("%d MB", bytes/1e6)
}
