package diff

import (
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// Verdict is what a change does. The zero Verdict is Undecided.
type Verdict = prove.Verdict

// The verdicts.
const (
	Undecided = prove.Undecided // it may be wider
	Same      = prove.Same
	Narrower  = prove.Narrower
	Wider     = prove.Wider // it allows more, or controls or records less
)

// Verdicts are in the order in which a reviewer needs them. Of several, the first counts.
var Verdicts = [...]Verdict{Wider, Undecided, Narrower, Same}

func worse(a, b Verdict) Verdict {
	return Verdicts[min(slices.Index(Verdicts[:], a), slices.Index(Verdicts[:], b))]
}

// Kind is what a Subject is, in the word of the docs.
type Kind string

// The kinds.
const (
	Tool      Kind = "tool"
	Action    Kind = "action"
	Approvers Kind = "approvers"
	Limit     Kind = "limit"
	Profile   Kind = "profile"
	Channel   Kind = "channel"
	Settings  Kind = "settings"
	Entities  Kind = "entities"
	Schema    Kind = "schema"
	File      Kind = "file"
)

// Report is what a change to a bundle allows. Its texts hold users' text unescaped.
type Report struct {
	// Subjects has every tool and plain action, the approvers, and whatever else has changed. They are in the order of Verdicts.
	Subjects []Subject
	// NeedsSolver says that something is undecided for want of a solver.
	NeedsSolver bool
}

// Subject is a tool, a limit or another part of a bundle, with what has changed about it.
type Subject struct {
	Kind    Kind
	Name    string // empty where a bundle has only one of the kind
	Verdict Verdict
	Changes []Change // in the order of Verdicts
}

// Change is one difference.
type Change struct {
	Verdict Verdict
	// Text is a clause in lower case that follows the subject's title, such as "max goes from 3 to 10".
	Text string
	// At is a place within the new bundle or, if Gone, within the old one. It may have no line, or no file either.
	At   diag.Position
	Gone bool
	// Example is a request that shows a widening of the policies. It is nil for any other change.
	Example *prove.Example
}

// Title names the subject, as in "limit daily-credits" or "approvers".
func (s Subject) Title() string {
	if s.Kind == Action && s.Name == prove.AnyAction {
		return s.Name
	}
	return strings.TrimSpace(string(s.Kind) + " " + s.Name)
}

// Verdict is that of the whole change.
func (r *Report) Verdict() Verdict {
	if len(r.Subjects) == 0 {
		return Same
	}
	return r.Subjects[0].Verdict
}

// Safe reports whether the change is shown to widen nothing.
func (r *Report) Safe() bool { return r.Verdict() == Same || r.Verdict() == Narrower }

// With returns the subjects that have a verdict.
func (r *Report) With(verdict Verdict) []Subject {
	return slices.DeleteFunc(slices.Clone(r.Subjects), func(s Subject) bool { return s.Verdict != verdict })
}

func byVerdict(a, b Verdict) int { return slices.Index(Verdicts[:], a) - slices.Index(Verdicts[:], b) }
