// Package lazy compiles a regular expression at its first use. The binary starts twice for each call of a coding agent, and
// compiling every package's patterns took a good part of that time.
package lazy

import (
	"regexp"
	"sync"
)

// Pattern has those methods of regexp.Regexp that Remit uses.
type Pattern struct{ compiled func() *regexp.Regexp }

// Regexp is regexp.MustCompile for a package's variables.
func Regexp(expression string) *Pattern {
	return &Pattern{sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })}
}

// Match is that of regexp.Regexp.
func (p *Pattern) Match(text []byte) bool {
	return p.compiled().Match(text)
}

// MatchString is that of regexp.Regexp.
func (p *Pattern) MatchString(text string) bool {
	return p.compiled().MatchString(text)
}

// FindString is that of regexp.Regexp.
func (p *Pattern) FindString(text string) string {
	return p.compiled().FindString(text)
}

// FindSubmatch is that of regexp.Regexp.
func (p *Pattern) FindSubmatch(text []byte) [][]byte {
	return p.compiled().FindSubmatch(text)
}

// FindStringSubmatch is that of regexp.Regexp.
func (p *Pattern) FindStringSubmatch(text string) []string {
	return p.compiled().FindStringSubmatch(text)
}

// FindSubmatchIndex is that of regexp.Regexp.
func (p *Pattern) FindSubmatchIndex(text []byte) []int {
	return p.compiled().FindSubmatchIndex(text)
}

// FindAllString is that of regexp.Regexp.
func (p *Pattern) FindAllString(text string, n int) []string {
	return p.compiled().FindAllString(text, n)
}

// FindAllStringIndex is that of regexp.Regexp.
func (p *Pattern) FindAllStringIndex(text string, n int) [][]int {
	return p.compiled().FindAllStringIndex(text, n)
}

// FindAllSubmatch is that of regexp.Regexp.
func (p *Pattern) FindAllSubmatch(text []byte, n int) [][][]byte {
	return p.compiled().FindAllSubmatch(text, n)
}

// FindAllStringSubmatch is that of regexp.Regexp.
func (p *Pattern) FindAllStringSubmatch(text string, n int) [][]string {
	return p.compiled().FindAllStringSubmatch(text, n)
}

// FindAllStringSubmatchIndex is that of regexp.Regexp.
func (p *Pattern) FindAllStringSubmatchIndex(text string, n int) [][]int {
	return p.compiled().FindAllStringSubmatchIndex(text, n)
}

// ReplaceAllString is that of regexp.Regexp.
func (p *Pattern) ReplaceAllString(text, template string) string {
	return p.compiled().ReplaceAllString(text, template)
}

// ReplaceAllFunc is that of regexp.Regexp.
func (p *Pattern) ReplaceAllFunc(text []byte, replace func([]byte) []byte) []byte {
	return p.compiled().ReplaceAllFunc(text, replace)
}

// ReplaceAllStringFunc is that of regexp.Regexp.
func (p *Pattern) ReplaceAllStringFunc(text string, replace func(string) string) string {
	return p.compiled().ReplaceAllStringFunc(text, replace)
}

// SubexpIndex is that of regexp.Regexp.
func (p *Pattern) SubexpIndex(name string) int {
	return p.compiled().SubexpIndex(name)
}

// LiteralPrefix is that of regexp.Regexp.
func (p *Pattern) LiteralPrefix() (prefix string, complete bool) {
	return p.compiled().LiteralPrefix()
}

// Expand is that of regexp.Regexp.
func (p *Pattern) Expand(into, template, text []byte, match []int) []byte {
	return p.compiled().Expand(into, template, text, match)
}

// FindAll is that of regexp.Regexp.
func (p *Pattern) FindAll(text []byte, n int) [][]byte {
	return p.compiled().FindAll(text, n)
}
