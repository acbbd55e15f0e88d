package contract

import (
	"fmt"
	"slices"

	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// maxMismatches is how many are reported for one function.
const maxMismatches = 20

// Mismatch is one way in which the function behind a tool disagrees with its contract.
type Mismatch struct {
	At      canon.Pointer // the argument
	Problem string        // a sentence about "it", the argument
	Fatal   bool          // no call can work
}

// Mismatches compares the JSON Schema of a function's arguments with the contract. An author narrows values on purpose,
// with a pattern or a maximum, so only the arguments' names, their types and whether they are required count.
func (c *Contract) Mismatches(functionSchema string) ([]Mismatch, error) {
	if err := canon.CheckCount(functionSchema); err != nil {
		return nil, err
	}
	parsed, err := canon.Parse(functionSchema)
	if err != nil {
		return nil, err
	}
	function, problems := new(Parser).loadSchema(parsed.JSON())
	if problems != nil {
		return nil, fmt.Errorf("schema%s: %s", problems[0].at, problems[0].message)
	}
	m := &matching{contract: c, entered: containers(function.root)}
	m.compareMembers(pair{allowed: c.schema.root, taken: function.root, inEveryCall: true})
	return m.found[:min(len(m.found), maxMismatches)], nil
}

// pair is one argument, as each of the two schemas has it.
type pair struct {
	at          canon.Pointer
	allowed     *node // by the contract
	taken       *node // by the function
	inEveryCall bool
}

func (p pair) below(step string) canon.Pointer { return append(slices.Clip(p.at), step) }

type matching struct {
	survey
	contract *Contract
	entered  []*node // the function's objects and lists that are being compared, to notice recursion
	found    []Mismatch
}

func (m *matching) add(at canon.Pointer, fatal bool, format string, args ...any) {
	// Past its limit the survey gives no true answers.
	if m.steps <= maxSurveySteps {
		m.found = append(m.found, Mismatch{At: at, Problem: fmt.Sprintf(format, args...), Fatal: fatal})
	}
}

func (m *matching) compare(p pair) {
	allowed, taken := p.allowed.possible&^nullType, p.taken.possible&^nullType
	shared := allowed & taken
	if shared == 0 && allowed != 0 && taken != 0 {
		nullFits := p.allowed.possible&p.taken.possible != 0
		m.add(p.at, p.inEveryCall && !nullFits, "the function takes %s, but the contract allows %s", taken, allowed)
		return
	}
	own, outer := containers(p.taken), m.entered
	isNew := func(part *node) bool { return !slices.Contains(outer, part) }
	if !slices.ContainsFunc(own, isNew) || len(p.at) >= canon.MaxDepth {
		return
	}
	m.entered = append(outer, own...)
	defer func() { m.entered = outer }()
	p.inEveryCall = p.inEveryCall && p.allowed.possible&p.taken.possible == objectType
	if shared&objectType != 0 {
		m.compareMembers(p)
	}
	if shared&arrayType != 0 {
		m.compare(pair{at: p.below(canon.Each), allowed: m.element(p.allowed), taken: m.element(p.taken)})
	}
}

func (m *matching) compareMembers(p pair) {
	allowed, taken := p.allowed.declaredNames(), p.taken.declaredNames()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(allowed, taken)))) {
		if m.steps > maxSurveySteps || len(m.found) >= maxMismatches {
			return
		}
		_, isAllowed := slices.BinarySearch(allowed, name)
		_, isTaken := slices.BinarySearch(taken, name)
		switch {
		case m.contract.derivesInto(p.below(name)):
			// Remit supplies it.
		case isAllowed && isTaken:
			m.compareMember(p, name)
		case isTaken && !takesOtherKeys(p.allowed, len(p.at)):
			fatal := p.inEveryCall && m.alwaysHas(p.taken, name, false)
			problem := "the function takes it, but the contract does not declare it, so a call that has it is denied"
			if hint := diag.Suggest(name, allowed); hint != "" {
				problem += "; " + hint
			}
			m.add(p.below(name), fatal, "%s", problem)
		case isAllowed && !takesOtherKeys(p.taken, len(p.at)):
			m.noteUntaken(p, name)
		}
	}
}

func (m *matching) compareMember(p pair, name string) {
	member := pair{at: p.below(name), allowed: m.member(p.allowed, name), taken: m.member(p.taken, name)}
	needed := m.alwaysHas(p.taken, name, false)
	member.inEveryCall = p.inEveryCall && (needed || m.alwaysHas(p.allowed, name, false))
	// OpenAI's strict mode writes an optional argument as one that is required and may be null.
	nullable := member.taken.possible&nullType != 0 && member.taken.possible != anyType
	if needed && nullable && member.allowed.possible&nullType == 0 {
		m.add(member.at, false, "the function takes null for it, but the contract does not allow null")
	}
	m.compare(member)
}

// noteUntaken reports an argument that only the contract has, unless it is optional and so is never sent.
func (m *matching) noteUntaken(p pair, name string) {
	if m.alwaysHas(p.allowed, name, false) {
		m.add(p.below(name), p.inEveryCall, "the contract requires it, but the function does not take it")
		return
	}
	declared := p.allowed.property(name)
	if declared != nil && declared.defaultValue != nil && declared.defaultValue.Kind != canon.Null {
		m.add(p.below(name), false, "the contract gives it a default, which policies see, but the function does not take it")
	}
}

// takesOtherKeys reports whether an object at this depth may have keys that its schema does not name.
func takesOtherKeys(object *node, depth int) bool {
	opens := func(part *node) bool { return part.opens || len(part.patterns) > 0 }
	isMap := depth > 0 && len(object.declaredNames()) == 0
	family := object.family()
	closed := slices.ContainsFunc(family, func(part *node) bool { return part.closes })
	return isMap || !closed || slices.ContainsFunc(family, opens)
}

func (c *Contract) derivesInto(at canon.Pointer) bool {
	return slices.ContainsFunc(c.Derive, func(d Derivation) bool { return slices.Equal(d.Into, at) })
}
