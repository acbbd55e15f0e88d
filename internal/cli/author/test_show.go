package author

import (
	"fmt"
	"time"

	"github.com/remit-pdp/remit/internal/author/scenario"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/value/diag"
)

func (c *TestCmd) print(out *base.Printer, report *scenario.Report, took time.Duration) {
	for _, result := range report.Results {
		if f := result.Failure; f != nil {
			if out.Format == "github" {
				message := fmt.Sprintf("%s: expected %s, actual %s", result.Test.Name, f.Expected, f.Actual)
				out.Raw(annotation(diag.Problem{Position: f.At, Message: message}))
			}
			printFailure(out, result.Test.Name, f.Lines())
		} else if c.Verbose {
			out.Printf("ok    %s: %s\n", result.File.Name, result.Test.Name)
		}
	}
	c.printProofs(out, report)
	if c.Coverage && len(report.Results) > 0 {
		c.printCoverage(out, report)
	}
	annotateProblems(out, report.Problems)
	if len(report.Results)+len(report.Proofs) > 0 {
		out.Printf("%s (%.2fs)\n", testSummary(report), took.Seconds())
	}
}

func printFailure(out *base.Printer, name string, lines []string) {
	out.WithoutCommands(func() {
		out.Printf("FAIL  %s\n", name)
		for _, line := range lines {
			out.Printf("      %s\n", line)
		}
		out.Printf("\n")
	})
}

func testSummary(report *scenario.Report) string {
	failed := report.Failed()
	var parts []string
	if len(report.Results) > 0 {
		parts = append(parts, phrase.Counted(len(report.Results)-failed, "test", "tests")+" passed")
	}
	if failed > 0 {
		parts = append(parts, fmt.Sprintf("%d failed", failed))
	}
	summary := phrase.Commas(append(parts, proofSummary(report)...))
	if len(report.Problems) > 0 {
		summary += ", with " + phrase.Counted(len(report.Problems), "problem", "problems")
	}
	if !passed(report) {
		return "FAILED: " + summary
	}
	return summary
}

func (c *TestCmd) printCoverage(out *base.Printer, report *scenario.Report) {
	rows := base.Table{{"POLICY", "TESTS", "AT"}}
	for _, covered := range report.Coverage {
		rows.Row(covered.Policy.ID, fmt.Sprint(covered.Tests), c.fromWorkingFolder(covered.Policy.At).String())
	}
	out.Table("", rows)
	total := len(report.Coverage)
	out.Printf(
		"%d of %s covered (%v%%)\n",
		total-len(report.Uncovered()),
		phrase.Counted(total, "policy", "policies"),
		shownPercent(report),
	)
}

// testsJSON is what `test` prints as JSON.
type testsJSON struct {
	OK       bool          `json:"ok"`
	Passed   int           `json:"passed"`
	Failed   int           `json:"failed"`
	Tests    []testJSON    `json:"tests"`
	Proofs   []proofJSON   `json:"proofs"`
	Problems []problemJSON `json:"problems"`
	Coverage coverageJSON  `json:"coverage"`
}

type testJSON struct {
	Name    string       `json:"name"`
	File    string       `json:"file"`
	Line    int          `json:"line"`
	Passed  bool         `json:"passed"`
	Seconds float64      `json:"seconds"`
	Failure *failureJSON `json:"failure,omitempty"`
}

type failureJSON struct {
	Line     int      `json:"line"`
	Column   int      `json:"column"`
	Step     string   `json:"step"`
	Round    string   `json:"round,omitempty"`
	Expected string   `json:"expected"`
	Actual   string   `json:"actual"`
	Because  []string `json:"because,omitempty"`
}

type coverageJSON struct {
	Percent  float64              `json:"percent"`
	Policies []policyCoverageJSON `json:"policies"`
}

type policyCoverageJSON struct {
	ID    string `json:"id"`
	File  string `json:"file"` // within the bundle
	Line  int    `json:"line"`
	Tests int    `json:"tests"`
}

func newTestsJSON(report *scenario.Report) testsJSON {
	policies := phrase.Each(report.Coverage, func(c scenario.PolicyCoverage) policyCoverageJSON {
		return policyCoverageJSON{c.Policy.ID, c.Policy.At.File, c.Policy.At.Line, c.Tests}
	})
	return testsJSON{
		OK:       passed(report),
		Passed:   len(report.Results) - report.Failed(),
		Failed:   report.Failed(),
		Tests:    phrase.Each(report.Results, newTestJSON),
		Proofs:   phrase.Each(report.Proofs, newProofJSON),
		Problems: phrase.Each(report.Problems, newProblemJSON),
		Coverage: coverageJSON{shownPercent(report), policies},
	}
}

func newTestJSON(r scenario.Result) testJSON {
	test := testJSON{
		Name:    r.Test.Name,
		File:    r.Test.At.File,
		Line:    r.Test.At.Line,
		Passed:  r.Failure == nil,
		Seconds: r.Duration.Seconds(),
	}
	if f := r.Failure; f != nil {
		test.Failure = &failureJSON{f.At.Line, f.At.Column, f.Step, f.Round, f.Expected, f.Actual, f.Because}
	}
	return test
}
