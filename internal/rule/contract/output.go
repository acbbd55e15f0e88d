package contract

import (
	"context"
	"fmt"

	"github.com/remit-pdp/remit/internal/value/canon"
)

// libraryStepsPerValue raises the limit for a result with more values than arguments can have.
const libraryStepsPerValue = maxLibrarySteps / canon.MaxValues

// OutputCheck returns a check of a structured result against the output schema, or nil if there is
// no schema. It has the work limit of arguments, but a result may have keys that are not declared,
// and texts that do not have their format.
// Errors never quote a value.
func (c *Contract) OutputCheck() (func(canon.Value) error, error) {
	if c.OutputSchema == "" {
		return nil, nil
	}
	s, problems := new(Parser).loadSchema(c.OutputSchema)
	if problems != nil {
		return nil, fmt.Errorf("outputSchema%s: %s", problems[0].at, problems[0].message)
	}
	return s.checkResult, nil
}

func (s *schema) checkResult(result canon.Value) error {
	problem := s.judgeResult(&result, true)
	if s.formatsMayHelp(problem) && s.judgeResult(&result, false) == nil {
		return nil
	}
	switch {
	case problem == nil:
		return nil
	case problem.keyword == "":
		return fmt.Errorf("result%s %s", problem.path, problem.message)
	case problem.keyword == "required" || problem.keyword == "additionalProperties":
		problem.path = problem.path[:len(problem.path)-1] // The last step is a key, which may be data.
	}
	return fmt.Errorf("result%s breaks the rule %q", problem.path, problem.keyword)
}

func (s *schema) judgeResult(result *canon.Value, skipsFormats bool) *valueProblem {
	c := check{schema: s, work: newWork(context.Background(), sizeOf(result))}
	c.skipsFormats = skipsFormats
	c.librarySteps = max(c.librarySteps, libraryStepsPerValue*countValues(result))
	return c.run(func() *valueProblem { return c.judge(s.root, result) })
}

// formatsMayHelp reports whether a value that failed with formats skipped is worth a check with them:
// a format may be all that tells the branches of a oneOf apart.
func (s *schema) formatsMayHelp(problem *valueProblem) bool {
	return problem != nil && problem.message != tooMuchWork && s.formats && s.branches
}

// sizeOf is about the length of v's JSON.
func sizeOf(v *canon.Value) int {
	size := len(v.Text) + len(`"",`)
	for _, key := range v.Keys {
		size += len(key) + len(`"":`)
	}
	for i := range v.Items {
		size += sizeOf(&v.Items[i])
	}
	return size
}

// WithDerived returns canonical arguments as the upstream gets them: with each derived value that
// has an `into` in its place. Both are JSON, as in a decision.
func (c *Contract) WithDerived(arguments, derived string) (string, error) {
	sent, err := canon.Parse(arguments)
	if err != nil || len(c.Derive) == 0 {
		return arguments, err
	}
	values, err := canon.Parse(derived)
	for _, d := range c.Derive {
		if value, _ := values.Get(d.Name); err == nil && d.Into != nil {
			sent, err = d.Into.Set(sent, value)
		}
	}
	return sent.JSON(), err
}

// HasOutputRules reports whether the contract asks anything of a result.
func (c *Contract) HasOutputRules() bool {
	rules := c.Output
	masks := len(rules.Mask) + len(rules.MaskPatterns) + len(rules.MaskFields)
	return c.OutputSchema != "" || rules.MaxBytes > 0 || masks > 0 || rules.Untrusted
}
