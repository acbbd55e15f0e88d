package symbolic

import (
	"cmp"
	"iter"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/glob"
)

// maxSpellingSteps bounds the texts that are tried in one order of the classes, beyond one for each.
const maxSpellingSteps = 100

// spellTexts gives each class a readable text that keeps all that the model relies on. It may fail though there are such texts.
func (r *Reading) spellTexts() bool {
	depth := map[*class]int{}
	for _, n := range r.nestings {
		if n.holds {
			depth[n.inner]++
		}
	}
	// A literal has no choice, and a name or a child follows from its path.
	turn := func(c *class) int {
		switch {
		case c.literal != nil:
			return 0
		case r.followsFromPath(c):
			return 2
		}
		return 1
	}
	for _, direction := range []int{1, -1} { // Folders come before what is in them, and then the other way round.
		order := slices.Clone(r.classes)
		slices.SortStableFunc(order, func(a, b *class) int {
			return cmp.Or(turn(a)-turn(b), direction*(depth[a]-depth[b]), r.hintOf(b).rank-r.hintOf(a).rank)
		})
		r.stepsLeft = maxSpellingSteps + len(order)
		if r.spellInOrder(order) {
			return true
		}
	}
	return false
}

func (r *Reading) followsFromPath(c *class) bool {
	return slices.ContainsFunc(c.terms, func(t term) bool {
		return r.texts.tails[t.Name] != "" || slices.Index(partFunctions[:], t.Name) > 0
	})
}

func (r *Reading) spellInOrder(order []*class) bool {
	if len(order) == 0 {
		return true
	}
	c := order[0]
	if c.isSet {
		return r.spellInOrder(order[1:])
	}
	mark := len(r.trail)
	for text := range r.candidates(c) {
		if r.set(c, text) {
			r.stepsLeft--
			if r.spellInOrder(order[1:]) {
				return true
			}
		}
		for _, undone := range r.trail[mark:] {
			undone.isSet = false
		}
		r.trail = r.trail[:mark]
		if r.stepsLeft < 0 {
			break
		}
	}
	return false
}

// set gives a class a text, and those that follow from it theirs. It reports whether all is kept so far.
func (r *Reading) set(c *class, text string) bool {
	if c.isSet {
		return c.text == text
	}
	c.text, c.isSet = text, true
	r.trail = append(r.trail, c)
	isSame := func(other *class) bool { return other.isSet && other.text == text }
	isBroken := func(n nesting) bool {
		isSettled := (n.inner == c || n.outer == c) && n.inner.isSet && n.outer.isSet && n.kind != contract.Shell
		return isSettled && slices.Contains(policy.Ancestors(n.kind, n.inner.text), n.outer.text) != n.holds
	}
	if c.literal != nil && c.literal.Value.Text != text || !glob.AllAllow(c.constraints, text) ||
		slices.ContainsFunc(c.apart, isSame) || slices.ContainsFunc(r.nestings, isBroken) {
		return false
	}
	for _, part := range slices.Sorted(maps.Keys(c.parts)) {
		if !r.set(c.parts[part], part.Of(text)) {
			return false
		}
	}
	for _, tail := range slices.Sorted(maps.Keys(c.children)) {
		if !r.set(c.children[tail], path.Join(text, tail)) {
			return false
		}
	}
	return true
}

// hintOf returns the highest hint of a class, with what the others accept added.
func (r *Reading) hintOf(c *class) hint {
	var hints []*hint
	for _, t := range c.terms {
		if h := r.hints[t.Name]; h != nil {
			hints = append(hints, h)
		}
	}
	if len(hints) == 0 {
		return hint{stem: "text"}
	}
	best := *slices.MaxFunc(hints, func(a, b *hint) int { return a.rank - b.rank })
	for _, h := range hints {
		if h.style != nil && best.style == nil { // It is a path or a host, whatever else it is.
			best = *h
		}
	}
	best.accepts = func(text string) bool {
		return !slices.ContainsFunc(hints, func(h *hint) bool { return h.accepts != nil && !h.accepts(text) })
	}
	return best
}

// names returns the texts that a hint suggests, the best first.
func (h hint) names() []string {
	names := slices.Clone(h.samples)
	for number := 1; h.stem != "" && number <= 30; number++ {
		names = append(names, h.stem+"-"+strconv.Itoa(number))
	}
	return names
}

func (r *Reading) isTaken(text string) bool {
	return slices.ContainsFunc(r.trail, func(c *class) bool { return c.text == text })
}

func (r *Reading) candidates(c *class) iter.Seq[string] {
	return func(yield func(string) bool) {
		if c.literal != nil {
			yield(c.literal.Value.Text)
			return
		}
		h := r.hintOf(c)
		constraints, near := r.surroundings(c)
		fits := func(text string) bool {
			return glob.AllAllow(constraints, text) && (h.accepts == nil || h.accepts(text))
		}
		names := slices.DeleteFunc(h.names(), func(text string) bool { return r.isTaken(text) || !fits(text) })
		for _, text := range slices.Concat(names[:min(len(names), 2)], near) {
			if fits(text) && !yield(text) {
				return
			}
		}
		// A sample in place of each wildcard is easier to read than the shortest text, and more likely to fit a pattern.
		for _, one := range constraints {
			for _, filler := range slices.Concat(h.samples, []string{"file", "1"}) {
				if text := strings.Join(one.Pattern, filler); one.Matches && h.style == nil && fits(text) && !yield(text) {
					return
				}
			}
		}
		for _, style := range [][]glob.Constraint{h.style, {{Pattern: glob.Exactly("")}}, nil} {
			if text, found, _ := glob.Solve(slices.Concat(constraints, style)); found && !yield(text) {
				return
			}
		}
	}
}

// surroundings returns a class's constraints with those that follow from the texts so far, and texts that those suggest.
func (r *Reading) surroundings(c *class) (constraints []glob.Constraint, near []string) {
	constraints = slices.Clone(c.constraints)
	for _, other := range c.apart {
		if other.isSet {
			constraints = append(constraints, glob.Constraint{Pattern: glob.Exactly(other.text)})
		}
	}
	for _, part := range slices.Sorted(maps.Keys(c.parts)) {
		if own := c.parts[part]; own.isSet {
			constraints = append(constraints, glob.Constraint{Part: part, Pattern: glob.Exactly(own.text), Matches: true})
		}
	}
	for _, n := range r.nestings {
		switch {
		case n.inner == c && n.outer.isSet && n.kind == contract.Path:
			inside := path.Join(n.outer.text, "file.txt")
			constraints = append(constraints, glob.Constraint{Pattern: glob.Pattern{inside[:len(inside)-len("file.txt")], ""}, Matches: n.holds})
			near = append(near, inside)
		case n.inner == c && n.outer.isSet && n.kind == contract.URL:
			constraints = append(constraints, glob.Constraint{Pattern: glob.Pattern{"", "." + n.outer.text}, Matches: n.holds})
			near = append(near, "www."+n.outer.text)
		case n.outer == c && n.inner.isSet && n.holds:
			near = append(near, policy.Ancestors(n.kind, n.inner.text)...)
		}
	}
	return constraints, near
}
