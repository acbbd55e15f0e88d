// Package author holds the commands for writing policies: init, validate, test, diff, schema and eval. None needs a server.
package author

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/remit-pdp/remit/internal/author/scenario"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// ValidateCmd is `remit validate`.
type ValidateCmd struct {
	Dir          string `arg:"" help:"The bundle's folder."`
	DenyWarnings bool   `help:"Fail on a warning too."`
	Against      string `placeholder:"OLD_DIR" help:"${validate_against}"`
}

func (*ValidateCmd) Help() string {
	return `It prints every problem at once, with its file and line. It exits 3 if there is an error; warnings alone
pass. A problem in a scenario or a seed is a warning. With --format github they become annotations of a pull request.

	remit validate policies/billing
	remit validate policies/billing --deny-warnings --against ../main/policies/billing --format github`
}

// validation is what `validate` prints as JSON.
type validation struct {
	Valid    bool          `json:"valid"`
	Digest   string        `json:"digest,omitempty"`
	Tools    int           `json:"tools"`
	Policies int           `json:"policies"`
	Limits   int           `json:"limits"`
	Problems []problemJSON `json:"problems"`
}

type problemJSON struct {
	Severity string `json:"severity"` // error or warning
	File     string `json:"file"`
	Line     int    `json:"line,omitempty"`
	Column   int    `json:"column,omitempty"`
	Message  string `json:"message"`
	Excerpt  string `json:"excerpt,omitempty"`
	Hint     string `json:"hint,omitempty"`
}

func newProblemJSON(p diag.Problem) problemJSON {
	severity := "error"
	if p.Warning {
		severity = "warning"
	}
	return problemJSON{severity, p.File, p.Line, p.Column, p.Message, p.Excerpt, p.Hint}
}

func (c *ValidateCmd) Run(ctx context.Context, out *base.Printer) error {
	earlier, err := c.readEarlier(out)
	if err != nil {
		return err
	}
	b, problems := bundle.Review(c.Dir, earlier)
	inScenarios, err := scenario.Check(ctx, b, c.Dir)
	if err != nil {
		return err
	}
	problems = append(problems, asWarnings(inScenarios, problems)...)
	warningsRefused := c.DenyWarnings && len(problems) > 0
	result := validation{Valid: b != nil && !warningsRefused, Problems: phrase.Each(problems, newProblemJSON)}
	if b != nil {
		result.Digest = b.Digest
		result.Tools = len(b.Contracts)
		result.Policies = len(b.Policies.Policies())
		result.Limits = len(b.Settings.Limits)
	}
	err = out.Result(result, func() {
		annotateProblems(out, problems)
		c.summarize(out, result, problems)
	})
	if err == nil && !result.Valid {
		return base.ExitInvalid
	}
	return err
}

// asWarnings is for the problems of scenarios and seeds, which do not keep the bundle from being served. It leaves out
// those that are known already, such as a folder that cannot be read.
func asWarnings(problems, known diag.List) (warnings diag.List) {
	for _, problem := range problems {
		if !slices.Contains(known, problem) {
			problem.Warning = true
			warnings = append(warnings, problem)
		}
	}
	return warnings
}

func (c *ValidateCmd) readEarlier(out *base.Printer) (*bundle.Earlier, error) {
	if c.Against == "" {
		return nil, nil
	}
	earlier, err := bundle.ReadEarlier(c.Against)
	if problems, ok := errors.AsType[diag.List](err); ok {
		out.Problems(problems)
		return nil, base.WithHint(
			fmt.Errorf("cannot compare with %s", c.Against),
			"--against takes a folder that holds an earlier copy of the bundle",
		)
	}
	return earlier, err
}

func (c *ValidateCmd) summarize(out *base.Printer, result validation, problems diag.List) {
	var errorCount, warningCount int
	for _, problem := range problems {
		if problem.Warning {
			warningCount++
		} else {
			errorCount++
		}
	}
	warnings := phrase.Counted(warningCount, "warning", "warnings")
	switch {
	case result.Valid:
		out.Printf(
			"%s is valid: %s, %s, %s%s\n",
			c.Dir,
			phrase.Counted(result.Tools, "tool", "tools"),
			phrase.Counted(result.Policies, "policy", "policies"),
			phrase.Counted(result.Limits, "limit", "limits"),
			phrase.OnlyIf(warningCount > 0, "; "+warnings),
		)
	case errorCount == 0:
		out.Notef("%s has %s, which --deny-warnings refuses\n", c.Dir, warnings)
	default:
		out.Notef(
			"%s is not valid: %s%s\n",
			c.Dir,
			phrase.Counted(errorCount, "error", "errors"),
			phrase.OnlyIf(warningCount > 0, ", "+warnings),
		)
	}
}
