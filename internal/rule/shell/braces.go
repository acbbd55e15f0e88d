package shell

import (
	"slices"
	"strconv"
	"strings"

	"github.com/remit-pdp/remit/internal/value/lazy"
)

// expandBraces expands {a,b} and {1..9} in a marked word. It stops at the limit of words, which the library's expansion
// would not, and it leaves Bash's rarer forms unknown.
func (r *reader) expandBraces(marked string) []string {
	if r.script.isPOSIX() || !strings.Contains(marked, "{") {
		r.spend(len(marked))
		return []string{marked}
	}
	var done []string
	pending := []string{marked}
	for len(pending) > 0 && len(done)+len(pending) <= maxWords {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		group, found := r.firstGroup(next)
		if !r.spend(len(next) * max(1, len(group.choices))) {
			return nil
		}
		if !found {
			done = append(done, next)
		}
		for _, choice := range slices.Backward(group.choices) {
			pending = append(pending, next[:group.start]+choice+next[group.end+1:])
		}
	}
	if len(pending) > 0 {
		r.failOnWords()
	}
	return done
}

func (r *reader) failOnWords() {
	r.fail("gives one command more than %d words", maxWords)
}

// braceGroup is one pair of braces.
type braceGroup struct {
	start, end int
	commas     []int
	hasDots    bool
	choices    []string
}

// firstGroup returns the leftmost pair of braces that expands.
func (r *reader) firstGroup(marked string) (braceGroup, bool) {
	groups, balanced := findGroups(marked)
	if !balanced && (strings.Contains(marked, ",") || strings.Contains(marked, "..")) {
		r.unknown(unescape(marked), "has braces that do not pair up")
		return braceGroup{}, false
	}
	for _, group := range groups {
		if len(group.commas) > 0 {
			from := group.start
			for _, to := range append(group.commas, group.end) {
				group.choices = append(group.choices, marked[from+1:to])
				from = to
			}
			return group, true
		}
		if group.hasDots {
			group.choices = r.sequence(marked[group.start+1 : group.end])
			return group, group.choices != nil
		}
	}
	return braceGroup{}, false
}

// findGroups returns the pairs of unquoted braces, in the order in which they open.
func findGroups(marked string) (groups []braceGroup, balanced bool) {
	var open []int // of groups
	for i := 0; i < len(marked); i++ {
		switch {
		case marked[i] == '\\':
			i++
		case marked[i] == '{':
			open = append(open, len(groups))
			groups = append(groups, braceGroup{start: i})
		case len(open) == 0 && marked[i] == '}':
			return nil, false
		case len(open) == 0:
		case marked[i] == '}':
			groups[open[len(open)-1]].end = i
			open = open[:len(open)-1]
		case marked[i] == ',':
			innermost := &groups[open[len(open)-1]]
			innermost.commas = append(innermost.commas, i)
		case strings.HasPrefix(marked[i:], ".."):
			groups[open[len(open)-1]].hasDots = true
		}
	}
	if len(open) > 0 {
		return nil, false
	}
	return groups, true
}

var numberRange = lazy.Regexp(`^(0|[1-9][0-9]{0,8})\.\.(0|[1-9][0-9]{0,8})$`)

// sequence expands a rising range of plain numbers, and returns nil for any other.
func (r *reader) sequence(marked string) (choices []string) {
	if bounds := numberRange.FindStringSubmatch(marked); bounds != nil {
		from, _ := strconv.Atoi(bounds[1]) // The pattern lets only numbers through.
		to, _ := strconv.Atoi(bounds[2])
		for n := from; n <= to && len(choices) <= maxWords; n++ {
			choices = append(choices, strconv.Itoa(n))
		}
	}
	if choices == nil {
		r.unknown("{"+unescape(marked)+"}", "is a range of something other than rising numbers")
	}
	return choices
}
