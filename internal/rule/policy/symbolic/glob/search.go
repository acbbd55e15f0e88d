package glob

import (
	"encoding/binary"
	"path"
	"slices"
	"strings"
	"unicode"
)

// Part is the part of a text that a constraint looks at.
type Part uint8

// The parts.
const (
	Whole     Part = iota
	Name           // what follows the last slash
	Extension      // what follows the name's last dot, in lower case; empty if it has no dot
)

// Of returns the part of a text.
func (p Part) Of(text string) string {
	switch p {
	case Name:
		return text[strings.LastIndexByte(text, '/')+1:]
	case Extension:
		return strings.ToLower(strings.TrimPrefix(path.Ext(text), "."))
	}
	return text
}

// Constraint says that a part of a text matches a pattern, or that it does not.
type Constraint struct {
	Part    Part
	Pattern Pattern
	Matches bool
}

// Allows reports whether a text keeps to the constraint.
func (c Constraint) Allows(text string) bool { return c.Pattern.Match(c.Part.Of(text)) == c.Matches }

// AllAllow reports whether a text keeps to every constraint.
func AllAllow(constraints []Constraint, text string) bool { return firstBroken(constraints, text) < 0 }

func firstBroken(constraints []Constraint, text string) int {
	return slices.IndexFunc(constraints, func(c Constraint) bool { return !c.Allows(text) })
}

// Solve returns a short text that keeps to all the constraints. If it has shown that there is none, it returns a few of
// them that no text keeps to. If it returns neither, the search was too large.
func Solve(constraints []Constraint) (text string, found bool, conflict []Constraint) {
	// Most constraints hold by themselves, so the search takes on only those that an earlier answer broke.
	var taken []Constraint
	for {
		broken := firstBroken(constraints, text)
		if broken < 0 {
			return text, true, nil
		}
		taken = append(taken, constraints[broken])
		var exhausted bool
		text, found, exhausted = search(taken)
		if exhausted {
			return "", false, reduce(taken)
		}
		if !found || !AllAllow(taken, text) {
			return "", false, nil
		}
	}
}

// reduce drops each constraint without which the others still conflict.
func reduce(conflict []Constraint) []Constraint {
	for i := len(conflict) - 2; i >= 0; i-- {
		others := slices.Delete(slices.Clone(conflict), i, i+1)
		if _, _, exhausted := search(others); exhausted {
			conflict = others
		}
	}
	return conflict
}

const maxStates = 20_000

// search goes through the states of all the constraints' automata at once, the shortest texts first.
func search(constraints []Constraint) (text string, found, exhausted bool) {
	type visit struct {
		text   string
		states []state
	}
	automata := make([]automaton, len(constraints))
	start := visit{states: make([]state, len(constraints))}
	for i, c := range constraints {
		automata[i] = newAutomaton(c)
		start.states[i] = automata[i].first()
	}
	letters := alphabet(constraints)
	seen := map[string]bool{}
	var key []byte
	for queue := []visit{start}; len(queue) > 0; queue = queue[1:] {
		here := queue[0]
		if AllAllow(constraints, here.text) {
			return here.text, true, false
		}
		if len(seen) > maxStates {
			return "", false, false
		}
	nextLetter:
		for _, letter := range letters {
			states := make([]state, len(automata))
			key = key[:0]
			for i := range automata {
				states[i] = automata[i].next(here.states[i], letter)
				if automata[i].isHopeless(states[i]) {
					continue nextLetter
				}
				key = states[i].appendKey(key)
			}
			if !seen[string(key)] {
				seen[string(key)] = true
				queue = append(queue, visit{here.text + string(letter), states})
			}
		}
	}
	return "", false, true
}

// alphabet returns a letter for each class of letters that the constraints can tell apart, the most readable first.
func alphabet(constraints []Constraint) []rune {
	named := map[rune]bool{'/': true, '.': true}
	for _, c := range constraints {
		for _, letter := range strings.Join(c.Pattern, "") {
			named[letter] = true
			for other := unicode.SimpleFold(letter); c.Part == Extension && other != letter; other = unicode.SimpleFold(other) {
				named[other] = true
			}
			if c.Part == Extension && letter == 'i' {
				named['İ'] = true // Its lower case is i, though the two do not fold into each other.
			}
		}
	}
	var letters []rune
	for letter := range named {
		letters = append(letters, letter)
	}
	slices.Sort(letters)
	isUnreadable := func(letter rune) int {
		if letter < unicode.MaxASCII && unicode.IsLower(letter) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(letters, func(a, b rune) int { return isUnreadable(a) - isUnreadable(b) })
	other := 'x'
	for named[other] || !unicode.IsLower(other) {
		other++
	}
	return append([]rune{other}, letters...)
}

// wildcard is the token that stands for any text.
const wildcard rune = -1

// automaton follows one constraint along a text.
type automaton struct {
	Constraint
	tokens []rune
}

// state is how many tokens the part so far can have matched.
type state struct {
	positions []int
	beforeDot bool // of an Extension: the name has had no dot yet
}

func (s state) appendKey(key []byte) []byte {
	if s.beforeDot {
		key = append(key, 1)
	}
	for _, position := range s.positions {
		key = binary.AppendUvarint(key, uint64(position)+2)
	}
	return append(key, 0)
}

func newAutomaton(c Constraint) automaton {
	a := automaton{Constraint: c}
	for i, literal := range c.Pattern {
		if i > 0 {
			a.tokens = append(a.tokens, wildcard)
		}
		a.tokens = append(a.tokens, []rune(literal)...)
	}
	return a
}

func (a *automaton) first() state {
	return state{positions: a.reach(nil, 0), beforeDot: a.Part == Extension}
}

// reach adds a position, which is past those in the list. Once a wildcard is reached, it matches whatever those would.
func (a *automaton) reach(positions []int, position int) []int {
	for position < len(a.tokens) && a.tokens[position] == wildcard {
		positions = append(positions[:0], position)
		position++
	}
	return append(positions, position)
}

func (a *automaton) next(s state, letter rune) state {
	switch {
	case a.Part != Whole && letter == '/':
		return a.first()
	case a.Part == Extension && letter == '.':
		return state{positions: a.reach(nil, 0)}
	case s.beforeDot:
		return s
	case a.Part == Extension:
		letter = unicode.ToLower(letter)
	}
	var positions []int
	for _, position := range s.positions {
		switch {
		case position == len(a.tokens):
		case a.tokens[position] == wildcard:
			positions = a.reach(positions, position)
		case a.tokens[position] == letter:
			positions = a.reach(positions, position+1)
		}
	}
	return state{positions: positions}
}

// isHopeless reports whether every text that goes on from here breaks the constraint.
func (a *automaton) isHopeless(s state) bool {
	if a.Part != Whole {
		return false
	}
	if a.Matches {
		return len(s.positions) == 0
	}
	last := len(a.tokens) - 1
	return last >= 0 && a.tokens[last] == wildcard && slices.Contains(s.positions, last)
}
