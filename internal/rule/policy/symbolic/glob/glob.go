// Package glob reasons about Cedar's patterns: it finds a text that matches some and not others, or shows that there is none.
package glob

import (
	"slices"
	"strconv"
	"strings"
)

// Pattern is the texts before, between and after its wildcards. It has at least one.
type Pattern []string

// Exactly matches one text.
func Exactly(text string) Pattern { return Pattern{text} }

// Parse reads a pattern in which every * is a wildcard.
func Parse(text string) Pattern { return strings.Split(text, "*") }

// Key is the same for patterns that are written alike.
func (p Pattern) Key() string {
	var key []byte
	for _, literal := range p {
		key = strconv.AppendQuote(key, literal)
	}
	return string(key)
}

// Then matches what p matches followed by what next matches.
func (p Pattern) Then(next Pattern) Pattern {
	last := len(p) - 1
	return slices.Concat(p[:last], Pattern{p[last] + next[0]}, next[1:]).Tidy()
}

// Tidy joins wildcards that have nothing between them.
func (p Pattern) Tidy() Pattern {
	var tidy Pattern
	for i, literal := range p {
		if literal != "" || i == 0 || i == len(p)-1 {
			tidy = append(tidy, literal)
		}
	}
	return tidy
}

// Match reports whether the whole text matches.
func (p Pattern) Match(text string) bool {
	if len(p) == 1 {
		return text == p[0]
	}
	rest, ok := strings.CutPrefix(text, p[0])
	for i := 1; ok && i < len(p)-1; i++ {
		_, rest, ok = strings.Cut(rest, p[i])
	}
	return ok && strings.HasSuffix(rest, p[len(p)-1])
}

// Sample is a text that matches, with a byte that is not UTF-8 for each wildcard. Another pattern matches it exactly if that
// matches all that p does.
func (p Pattern) Sample() string { return strings.Join(p, "\xff") }

// Overlaps reports whether some text matches both patterns.
func (p Pattern) Overlaps(other Pattern) bool {
	switch {
	case len(p) == 1:
		return other.Match(p[0])
	case len(other) == 1:
		return p.Match(other[0])
	}
	end, otherEnd := p[len(p)-1], other[len(other)-1]
	return (strings.HasPrefix(p[0], other[0]) || strings.HasPrefix(other[0], p[0])) &&
		(strings.HasSuffix(end, otherEnd) || strings.HasSuffix(otherEnd, end))
}

// Before returns patterns of which a text matches one exactly if it matches p once the suffix is added to it.
func (p Pattern) Before(suffix string) []Pattern {
	var patterns []Pattern
	for i, literal := range p {
		// The suffix starts within a wildcard,
		if i > 0 && slices.Concat(Pattern{""}, p[i:]).Match(suffix) {
			patterns = append(patterns, slices.Concat(p[:i], Pattern{""}))
		}
		// or at some place in a literal.
		for cut := range len(literal) + 1 {
			rest := literal[cut:]
			if strings.HasPrefix(suffix, rest) && slices.Concat(Pattern{rest}, p[i+1:]).Match(suffix) {
				patterns = append(patterns, slices.Concat(p[:i], Pattern{literal[:cut]}))
			}
		}
	}
	return patterns
}
