package change

import (
	"github.com/remit-pdp/remit/internal/author/diff"
	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/client/phrase"
)

// ReportJSON is a comparison as JSON.
type ReportJSON struct {
	Verdict     string        `json:"verdict"`
	Old         string        `json:"old_digest"`
	New         string        `json:"new_digest"`
	NeedsSolver bool          `json:"needs_solver"`
	Subjects    []subjectJSON `json:"subjects"`
}

type subjectJSON struct {
	Kind    diff.Kind    `json:"kind"`
	Name    string       `json:"name,omitempty"`
	Verdict string       `json:"verdict"`
	Changes []changeJSON `json:"changes"`
}

type changeJSON struct {
	Verdict string       `json:"verdict"`
	Text    string       `json:"text"`
	Bundle  string       `json:"bundle,omitempty"` // old or new: the one that has the file
	File    string       `json:"file,omitempty"`   // within the bundle
	Line    int          `json:"line,omitempty"`
	Example *ExampleJSON `json:"example,omitempty"`
}

// ExampleJSON is a request that the engine has decided, as JSON.
type ExampleJSON struct {
	Request  string   `json:"request"`
	Given    []string `json:"given,omitempty"`
	Before   string   `json:"before,omitempty"`
	After    string   `json:"after"`
	Scenario string   `json:"scenario,omitempty"`
}

// NewExampleJSON returns nil for nil.
func NewExampleJSON(e *prove.Example) *ExampleJSON {
	if e == nil {
		return nil
	}
	return &ExampleJSON{Request: e.Request, Given: e.Given, Before: e.Before, After: e.After, Scenario: e.Scenario}
}

// JSON returns what --format json prints.
func (c *Comparison) JSON() ReportJSON {
	return ReportJSON{
		Verdict:     c.Verdict().String(),
		Old:         c.old.Digest,
		New:         c.next.Digest,
		NeedsSolver: c.NeedsSolver,
		Subjects:    phrase.Each(c.Subjects, newSubjectJSON),
	}
}

func newSubjectJSON(s diff.Subject) subjectJSON {
	return subjectJSON{Kind: s.Kind, Name: s.Name, Verdict: s.Verdict.String(), Changes: phrase.Each(s.Changes, newChangeJSON)}
}

func newChangeJSON(c diff.Change) changeJSON {
	shown := changeJSON{Verdict: c.Verdict.String(), Text: c.Text, File: c.At.File, Line: c.At.Line, Example: NewExampleJSON(c.Example)}
	switch {
	case c.At.File == "":
	case c.Gone:
		shown.Bundle = "old"
	default:
		shown.Bundle = "new"
	}
	return shown
}
