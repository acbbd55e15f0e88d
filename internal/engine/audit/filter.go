package audit

import (
	"bytes"
	"slices"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// Filter selects the entries that fit all of its fields. An empty field fits every entry.
type Filter struct {
	Since, Until             time.Time // Until is exclusive
	Kinds                    []Kind
	DecisionID, RunID        string
	User, Tool               string
	AnyTools                 []string
	Agent                    string // any agent of the chain
	Verdict                  remitv1.Verdict
	Shadow                   bool // only those that a @shadow policy matched
	Reason                   remitv1.Reason
	ResourceType, ResourceID string // the type counts only with an ID
	Decisions                bool   // only each Authorize, and each Reserve or Commit that was not allowed
}

// matcher is a filter that decodes only the lines which hold its words.
type matcher struct {
	Filter
	decision, run []byte
	words         [][]byte
	tools         map[string]bool // nil for any
}

func (f Filter) matcher() *matcher {
	m := &matcher{Filter: f, decision: quoted(f.DecisionID), run: quoted(f.RunID)}
	for _, word := range []string{f.User, f.Tool, f.Agent, f.ResourceID, verdicts.word(f.Verdict), reasons.word(f.Reason)} {
		if word != "" {
			m.words = append(m.words, quoted(word))
		}
	}
	if f.Shadow {
		m.words = append(m.words, []byte(`"shadow":`))
	}
	if len(f.AnyTools) > 0 {
		m.tools = map[string]bool{}
	}
	for _, tool := range f.AnyTools {
		m.tools[tool] = true
	}
	return m
}

func (m *matcher) matches(l line) (bool, error) {
	if l.gap {
		return false, nil
	}
	return m.matchesWith(l, readFront(l.text))
}

func (m *matcher) matchesWith(l line, f front) (bool, error) {
	if !m.fitsFront(f) {
		return false, nil
	}
	mustBeRefusal := m.Decisions && Kind(f.kind) != Authorize
	if mustBeRefusal && !mayBeLaterRefusal(l.text, f) {
		return false, nil
	}
	if m.tools != nil && !m.tools[string(toolIn(l.text))] {
		return false, nil
	}
	if len(m.words) == 0 && m.tools == nil && !mustBeRefusal {
		return true, nil
	}
	if slices.ContainsFunc(m.words, func(word []byte) bool { return !bytes.Contains(l.text, word) }) {
		return false, nil
	}
	e, err := Decode(l.text)
	if err != nil {
		return false, damaged("entry %d is unreadable", l.index)
	}
	if mustBeRefusal && e.Verdict == remitv1.Verdict_VERDICT_ALLOW {
		return false, nil
	}
	return m.fitsEntry(e), nil
}

// mayBeLaterRefusal is false for most entries of an allowed call, without decoding them. Arguments can have a member
// named verdict too, so a line that has two is decoded.
func mayBeLaterRefusal(text []byte, f front) bool {
	if Kind(f.kind) != Reserve && Kind(f.kind) != Commit {
		return false
	}
	_, rest, _ := bytes.Cut(text, []byte(verdictMember))
	return !bytes.HasPrefix(rest, []byte(`"allow"`)) || bytes.Contains(rest, []byte(verdictMember))
}

const verdictMember = `,"verdict":`

func (m *matcher) fitsEntry(e *Entry) bool {
	toolFits := fits(m.Tool, e.Tool) && (m.tools == nil || m.tools[e.Tool])
	agentFits := m.Agent == "" || slices.Contains(e.Agents, m.Agent)
	shadowFits := !m.Shadow || len(e.Shadow) > 0
	resourceFits := m.ResourceID == "" || slices.ContainsFunc(e.Resources, func(r Resource) bool {
		return r.ID == m.ResourceID && fits(m.ResourceType, r.Type)
	})
	verdictFits := fits(m.Verdict, e.Verdict) && fits(m.Reason, e.Reason)
	return toolFits && agentFits && shadowFits && resourceFits && verdictFits && fits(m.User, e.User)
}

// toolIn returns the tool of a line, up to anything that JSON escapes, which no contract's name has. No
// member before it holds an object that a caller shapes.
func toolIn(text []byte) []byte {
	_, rest, _ := bytes.Cut(text, []byte(`,"tool":"`))
	tool, _, _ := bytes.Cut(rest, []byte(`"`))
	return tool
}

func (m *matcher) fitsFront(f front) bool {
	return (m.decision == nil || bytes.Equal(m.decision, f.decision)) &&
		(m.run == nil || bytes.Equal(m.run, f.run)) &&
		(m.Since.IsZero() || !f.time.Before(m.Since)) &&
		(m.Until.IsZero() || f.time.Before(m.Until)) &&
		(len(m.Kinds) == 0 || slices.Contains(m.Kinds, Kind(f.kind)))
}

// overlaps reports whether a segment with that span of times can hold a match.
func (m *matcher) overlaps(span []byte) bool {
	earliest, latest := lastNumber(span[:len(span)/2]), lastNumber(span)
	return latest >= micros(m.Since) && (m.Until.IsZero() || earliest <= micros(m.Until))
}

func fits[T comparable](wanted, found T) bool {
	var unset T
	return wanted == unset || wanted == found
}
