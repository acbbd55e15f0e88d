package change

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/author/diff"
	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// maxSummaryBytes stays below the 1 MiB over which GitHub drops a step's whole summary.
const maxSummaryBytes = 900 << 10

// Annotate prints an annotation for each change that is wider or undecided, and the report for the job's log. It adds a
// summary to the file that GITHUB_STEP_SUMMARY names, if it names one. The annotations are errors if the check fails on them.
func (c *Comparison) Annotate(out *base.Printer, failsCheck bool) error {
	for _, subject := range c.Subjects {
		for _, change := range subject.Changes {
			if change.Verdict == diff.Wider || change.Verdict == diff.Undecided {
				out.Raw(c.annotation(subject, change, failsCheck).String())
			}
		}
	}
	out.WithoutCommands(func() { c.Print(out) })
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return fmt.Errorf("GITHUB_STEP_SUMMARY: %w", err)
	}
	_, err = file.WriteString(c.markdown())
	return errors.Join(err, file.Close())
}

func (c *Comparison) annotation(subject diff.Subject, change diff.Change, failsCheck bool) base.Annotation {
	lines := []string{change.Text}
	if change.Example != nil {
		lines = append(lines, exampleLines(change.Example)...)
	}
	return base.Annotation{
		Position: c.placeInPullRequest(change),
		Warning:  !failsCheck,
		Title:    fmt.Sprintf("%s: %s", change.Verdict, subject.Title()),
		Text:     strings.Join(phrase.Each(lines, diag.Printable), "\n"),
	}
}

// placeInPullRequest gives what is gone the file that held it. An annotation's line can only be one of the new text.
func (c *Comparison) placeInPullRequest(change diff.Change) diag.Position {
	switch {
	case c.next.Dir == "" || change.At.File == "":
		return diag.Position{}
	case change.Gone:
		return diag.Position{File: filepath.Join(c.next.Dir, filepath.FromSlash(change.At.File))}
	}
	return c.next.locate(change.At)
}

func exampleLines(example *prove.Example) []string {
	given := phrase.Each(example.Given, func(line string) string { return "given: " + line })
	return slices.Concat([]string{"call: " + example.Request}, given, []string{"before: " + example.Before, "after: " + example.After})
}

func (c *Comparison) markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "### Remit: %s\n\n", c.summary())
	if c.NeedsSolver {
		fmt.Fprintf(&text, "%s\n\n", prove.ErrNotInstalled)
	}
	for _, subject := range c.Subjects {
		entry := c.markdownOf(subject)
		if text.Len()+len(entry) > maxSummaryBytes {
			text.WriteString("\nThe job's log has the rest.\n")
			break
		}
		text.WriteString(entry)
	}
	return text.String() + "\n"
}

// markdownOf puts all of the users' text into code, where GitHub makes no link, mention or HTML of it.
func (c *Comparison) markdownOf(subject diff.Subject) string {
	if len(subject.Changes) == 0 {
		return ""
	}
	lines := []string{fmt.Sprintf("**%s** %s", subject.Verdict, codeSpan(subject.Title())), ""}
	for _, change := range subject.Changes {
		// An indented line is code, and there is nothing in it that could end that.
		lines = append(lines, "    "+diag.Printable(c.describe(subject, change)))
		if change.Example == nil {
			continue
		}
		for _, line := range exampleLines(change.Example) {
			lines = append(lines, "      "+diag.Printable(line))
		}
	}
	return strings.Join(lines, "\n") + "\n\n"
}

func codeSpan(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + " " + diag.Printable(text) + " " + fence
}
