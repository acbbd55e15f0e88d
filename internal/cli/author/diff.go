package author

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/cli/change"
	"github.com/remit-pdp/remit/internal/engine/bundle"
)

// DiffCmd is `remit diff`.
type DiffCmd struct {
	Old   string `arg:"" help:"A folder; or a version or digest of the server's, or \"active\"."`
	New   string `arg:"" help:"The bundle that would replace it, named in the same way."`
	Check bool   `help:"Exit 2 if anything is wider or undecided."`
	exampleFlags
	base.SolverFlag
	// Remote is not embedded, so that a server is called only for a bundle that is no folder.
	Remote base.Remote `embed:""`
}

func (*DiffCmd) Help() string {
	return `It says of each tool, limit, profile and setting whether it is the same, narrower, wider or undecided, for all
arguments and entities. A changed policy needs the solver z3. It exits 3 if a bundle is invalid.

	remit diff ../main/policies/billing policies/billing --check
	remit diff active policies/billing --save-examples policies/billing/tests
	remit diff 11 12`
}

func (c *DiffCmd) Run(ctx context.Context, out *base.Printer) error {
	old, err := c.read(ctx, c.Old)
	if err != nil {
		return err
	}
	next, err := c.read(ctx, c.New)
	if err != nil {
		return err
	}
	comparison, err := change.Compare(ctx, c.SolverFlag, old, next)
	if err != nil {
		return err
	}
	if out.Format == "github" {
		err = comparison.Annotate(out, c.Check)
	} else {
		err = out.Result(comparison.JSON(), func() { comparison.Print(out) })
	}
	if err != nil {
		return err
	}
	if err := c.saveExamples(out, comparison); err != nil {
		return err
	}
	if c.Check && !comparison.Safe() {
		return base.ExitDenied
	}
	return nil
}

// read takes a name for a folder's if there is such a folder, or if no server's bundle could have that name.
func (c *DiffCmd) read(ctx context.Context, name string) (change.Side, error) {
	_, err := os.Stat(name)
	if !errors.Is(err, fs.ErrNotExist) || !base.MayNameBundle(name) {
		b, problems := bundle.Load(name)
		return change.Side{Bundle: b, Dir: name}, problems.Err()
	}
	api, err := c.Remote.Dial()
	if err != nil {
		return change.Side{}, fmt.Errorf("%s is no folder, and no server can be asked for it: %w", name, err)
	}
	defer api.Close()
	found, err := base.FindBundle(ctx, api, name)
	if err != nil {
		return change.Side{}, err
	}
	return change.Fetch(ctx, api, found.Digest)
}

func (c *DiffCmd) saveExamples(out *base.Printer, comparison *change.Comparison) error {
	for _, subject := range comparison.Subjects {
		for _, found := range subject.Changes {
			if err := c.saveExample(out, cmp.Or(subject.Name, subject.Title()), found.Example); err != nil {
				return err
			}
		}
	}
	return nil
}
