package logic

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// Preamble must come once before any script.
const Preamble = "(declare-sort Text 0)\n(declare-fun literal (Text) Int)\n"

var (
	sortNames = [...]string{Bool: "Bool", Int: "Int", Text: "Text"}
	opNames   = [...]string{Not: "not", And: "and", Or: "or", If: "ite", Equal: "=", AtMost: "<=", Add: "+", Multiply: "*", Divide: "div"}
)

// Script writes terms in SMT-LIB, each once. Its symbols are numbered in the order of their use, so formulas that differ
// only in names and texts give the same script.
type Script struct {
	pending   strings.Builder
	symbols   map[*Term]string
	functions map[string]string
	switches  map[*Term]string
	asked     []*Term // the applications and literals, whose values make a model
}

// NewScript returns an empty script.
func NewScript() *Script {
	return &Script{symbols: map[*Term]string{}, functions: map[string]string{}, switches: map[*Term]string{}}
}

// Assert adds a term that must hold.
func (s *Script) Assert(t *Term) {
	symbol := s.Symbol(t)
	s.pending.WriteString("(assert " + symbol + ")\n")
}

// Switch returns a name that a check can assume, to make a term hold in that check alone.
func (s *Script) Switch(t *Term) string {
	name := s.switches[t]
	if name == "" {
		name = "s" + strconv.Itoa(len(s.switches))
		s.switches[t] = name
		symbol := s.Symbol(t)
		s.pending.WriteString("(declare-const " + name + " Bool)(assert (=> " + name + " " + symbol + "))\n")
	}
	return name
}

// Take returns the commands that were added since it was last called.
func (s *Script) Take() string {
	defer s.pending.Reset()
	return s.pending.String()
}

// Symbol defines a term, unless that has been done, and returns what stands for it.
func (s *Script) Symbol(t *Term) string {
	symbol, defined := s.symbols[t]
	if !defined {
		symbol = s.define(t)
		s.symbols[t] = symbol
	}
	return symbol
}

func (s *Script) define(t *Term) string {
	switch {
	case t.Op == Constant && t.Sort == Bool:
		return strconv.FormatBool(t.Value.Bool)
	case t.Op == Constant && t.Sort == Int && t.Value.Int.Sign() < 0:
		return "(- " + t.Value.Int.String()[1:] + ")"
	case t.Op == Constant && t.Sort == Int:
		return t.Value.Int.String()
	case t.Op == Not:
		return "(not " + s.Symbol(t.Args[0]) + ")"
	}
	var arguments strings.Builder
	for _, arg := range t.Args {
		arguments.WriteString(" " + s.Symbol(arg))
	}
	number := strconv.Itoa(len(s.symbols))
	symbol := "t" + number
	s.pending.WriteString("(declare-const " + symbol + " " + sortNames[t.Sort] + ")")
	switch {
	case t.Op == Constant: // Literals differ, since their numbers do.
		s.pending.WriteString("(assert (= (literal " + symbol + ") " + number + "))")
	case t.Op != Apply:
		s.pending.WriteString("(assert (= " + symbol + " (" + opNames[t.Op] + arguments.String() + ")))")
	case len(t.Args) > 0:
		function := s.function(t)
		s.pending.WriteString("(assert (= " + symbol + " (" + function + arguments.String() + ")))")
	}
	s.pending.WriteByte('\n')
	if t.Op == Constant || t.Op == Apply {
		s.asked = append(s.asked, t)
	}
	return symbol
}

func (s *Script) function(application *Term) string {
	symbol := s.functions[application.Name]
	if symbol != "" {
		return symbol
	}
	symbol = "f" + strconv.Itoa(len(s.functions))
	s.functions[application.Name] = symbol
	sorts := make([]string, len(application.Args))
	for i, arg := range application.Args {
		sorts[i] = sortNames[arg.Sort]
	}
	fmt.Fprintf(&s.pending, "(declare-fun %s (%s) %s)", symbol, strings.Join(sorts, " "), sortNames[application.Sort])
	return symbol
}

// GetValues returns the command whose answer ReadModel takes.
func (s *Script) GetValues() string {
	var command strings.Builder
	command.WriteString("(get-value (true")
	for _, t := range s.asked {
		command.WriteString(" " + s.symbols[t])
	}
	command.WriteString("))\n")
	return command.String()
}

// ReadModel reads the answer to GetValues. A text that is no literal gets a value that no literal can have.
func (s *Script) ReadModel(answer string) (*Model, error) {
	words := strings.FieldsFunc(strings.ReplaceAll(answer, "(- ", "-"), func(r rune) bool { return r == '(' || r == ')' || r <= ' ' })
	if len(words) != 2+2*len(s.asked) {
		return nil, fmt.Errorf("%d values were asked for, and the answer has %d words", 1+len(s.asked), len(words))
	}
	words = words[2:]
	literals := map[string]string{}
	for i, t := range s.asked {
		if t.Op == Constant {
			literals[words[2*i+1]] = t.Value.Text
		}
	}
	model := NewModel(Zero)
	for i, pair := range slices.Collect(slices.Chunk(words, 2)) {
		t := s.asked[i]
		value, ok := readValue(t.Sort, pair[1], literals)
		if !ok || pair[0] != s.symbols[t] {
			return nil, fmt.Errorf("%q is no value of %s", pair, s.symbols[t])
		}
		if t.Op == Apply {
			model.Set(Point(t, model.Value), value)
		}
	}
	return model, nil
}

func readValue(sort Sort, word string, literals map[string]string) (Value, bool) {
	switch sort {
	case Bool:
		return Value{Bool: word == "true"}, word == "true" || word == "false"
	case Int:
		number, ok := new(big.Int).SetString(word, 10)
		return Value{Int: number}, ok
	}
	if text, isLiteral := literals[word]; isLiteral {
		return Value{Text: text}, true
	}
	return Value{Text: "\xff\xff" + word}, true
}
