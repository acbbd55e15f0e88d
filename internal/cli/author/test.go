package author

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/remit-pdp/remit/internal/author/scenario"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// TestCmd is `remit test`.
type TestCmd struct {
	Dir         string   `arg:"" help:"The bundle's folder."`
	Only        string   `name:"run" placeholder:"REGEXP" help:"Run only the tests and proofs whose name, or file's name, matches."`
	Verbose     bool     `short:"v" help:"Also list the tests that pass."`
	Coverage    bool     `help:"Show in how many tests each policy decides something."`
	MinCoverage *float64 `placeholder:"PERCENT" help:"Fail unless this share of the policies decides something."`
	JUnit       string   `name:"junit" placeholder:"FILE" help:"Also write the results as JUnit XML."`
	SkipProofs  bool     `help:"Do not run the proofs, which need the solver z3."`
	exampleFlags
	base.SolverFlag
}

func (*TestCmd) Help() string {
	return `It plays every *_test.yaml in the folder on the real engine, with a fake clock, and needs no server. It
proves their proofs with z3. It exits 1 if a test or a proof fails or there is none, and 3 if the bundle is invalid.

	remit test policies/servicedesk
	remit test policies/servicedesk --run 'reset' -v
	remit test policies/servicedesk --min-coverage 100 --junit report.xml`
}

func (c *TestCmd) Run(ctx context.Context, out *base.Printer) error {
	only, err := regexp.Compile(c.Only)
	if err != nil {
		return fmt.Errorf("--run: %w", err)
	}
	if least := c.MinCoverage; least != nil && (math.IsNaN(*least) || *least < 0 || *least > 100) {
		return fmt.Errorf("--min-coverage must be from 0 to 100, not %v", *least)
	}
	began := time.Now()
	b, problems := bundle.Load(c.Dir)
	report := &scenario.Report{Problems: problems}
	if b != nil {
		report, err = c.play(ctx, b, only)
		if err != nil {
			return err
		}
	}
	if err := out.Result(newTestsJSON(report), func() { c.print(out, report, time.Since(began)) }); err != nil {
		return err
	}
	for _, result := range report.Proofs {
		if err := c.saveExample(out, result.Proof.Name, result.Example); err != nil {
			return err
		}
	}
	if c.JUnit != "" {
		if err := writeJUnit(c.JUnit, report); err != nil {
			return fmt.Errorf("--junit: %w", err)
		}
	}
	if b == nil {
		return base.ExitInvalid
	}
	if !passed(report) {
		return base.ExitFailure
	}
	return nil
}

func passed(report *scenario.Report) bool {
	return report.Failed() == 0 && len(report.Problems) == 0 && !slices.ContainsFunc(report.Proofs, scenario.ProofResult.Failed)
}

// play runs the scenarios. Whatever else fails the run, such as too little coverage, is added to the report
// as a problem, so that every format shows it.
func (c *TestCmd) play(ctx context.Context, b *bundle.Bundle, only *regexp.Regexp) (*scenario.Report, error) {
	files, problems := scenario.Load(c.Dir)
	report, err := scenario.Run(ctx, b, files, scenario.Options{Only: only})
	if err != nil {
		return nil, err
	}
	if err := c.prove(ctx, report, b, files, only); err != nil {
		return nil, err
	}
	report.Problems = slices.Concat(problems, report.Problems)
	folder := diag.Position{File: c.Dir}
	switch {
	case len(report.Problems) > 0:
	case len(files) == 0:
		report.Problems.Errorf(folder, "no tests found").Hint = "write them in files whose names end in _test.yaml"
	case len(report.Results) == 0 && len(report.Proofs) > 0 && c.SkipProofs:
		report.Problems.Errorf(folder, "there are only proofs to run, and --skip-proofs leaves those out")
	case len(report.Results)+len(report.Proofs) == 0:
		report.Problems.Errorf(folder, "no test matches --run %q", c.Only)
	case c.MinCoverage != nil && coveredPercent(report) < *c.MinCoverage:
		report.Problems.Errorf(
			folder,
			"%v%% of the policies are covered, and --min-coverage is %v",
			shownPercent(report),
			*c.MinCoverage,
		)
		for _, p := range report.Uncovered() {
			report.Problems.Errorf(c.fromWorkingFolder(p.At), "policy %q decides nothing in any test", p.ID)
		}
	}
	return report, nil
}

// fromWorkingFolder turns a position in the bundle into one that starts at the working folder.
func (c *TestCmd) fromWorkingFolder(at diag.Position) diag.Position {
	return diag.Position{File: filepath.Join(c.Dir, filepath.FromSlash(at.File)), Line: at.Line}
}

func coveredPercent(report *scenario.Report) float64 {
	if len(report.Coverage) == 0 {
		return 100
	}
	return float64(100*(len(report.Coverage)-len(report.Uncovered()))) / float64(len(report.Coverage))
}

// shownPercent rounds down, so that it never seems to reach a threshold that it misses.
func shownPercent(report *scenario.Report) float64 { return math.Floor(10*coveredPercent(report)) / 10 }

func writeJUnit(file string, report *scenario.Report) error {
	data, err := report.JUnit()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o666)
}
