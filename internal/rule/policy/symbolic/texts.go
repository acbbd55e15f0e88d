package symbolic

import (
	"path"
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/glob"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
)

// texts keeps the meaning of the functions over texts. The solver does not know it, and is told more of it whenever a
// model goes against it; see [Question.Read].
type texts struct {
	patterns map[string]glob.Pattern // by the name of the function that tests one
	tails    map[string]string       // by the name of the function that adds one to a folder
	matched  map[match]term          // what like has answered
	tests    map[term][]patternTest  // of each unknown text
	tested   []term                  // the keys of tests, in order
	wellMade map[term]bool           // the paths that are known to be clean, and the hosts that are known to be canonical
	nested   map[string][]term       // the arguments of each of nestingFunctions
}

// patternTest is a pattern, and the term which says that one text matches it.
type patternTest struct {
	pattern glob.Pattern
	holds   term
}

type match struct {
	text    term
	pattern string
}

var (
	partFunctions    = [...]string{glob.Name: "name", glob.Extension: "extension"}
	nestingFunctions = [...]string{contract.Path: "is in the folder", contract.URL: "is in the domain", contract.Shell: "is in the command"}
)

func newTexts() texts {
	return texts{
		patterns: map[string]glob.Pattern{},
		tails:    map[string]string{},
		matched:  map[match]term{},
		tests:    map[term][]patternTest{},
		wellMade: map[term]bool{},
		nested:   map[string][]term{},
	}
}

// inBranches applies a function to both branches of a choice.
func (q *Question) inBranches(choice term, f func(term) term) term {
	return q.If(choice.Args[0], f(choice.Args[1]), f(choice.Args[2]))
}

// child is the path that a clean, relative tail names in a clean folder.
func (q *Question) child(folder term, tail string) term {
	name := "child " + tail
	q.texts.tails[name] = tail
	return q.Apply(name, logic.Text, folder)
}

func (q *Question) sameText(a, b term) term {
	// A child goes first, and a literal last.
	if _, isLiteral := a.Literal(); isLiteral || q.texts.tails[b.Name] != "" && (q.texts.tails[a.Name] == "" || b.ID > a.ID) {
		a, b = b, a
	}
	text, isLiteral := b.Literal()
	isChild := q.texts.tails[a.Name] != ""
	programOf := slices.IndexFunc(q.running, func(c *command) bool { return c.program == a })
	switch {
	case a == b:
		return q.True
	case a.Op == logic.If && isLiteral:
		return q.inBranches(a, func(branch term) term { return q.sameText(branch, b) })
	case isChild && isLiteral:
		return q.like(a, glob.Exactly(text))
	case isChild:
		return q.isChild(b, a)
	case programOf >= 0 && isLiteral:
		return q.running[programOf].hasProgram(text)
	case q.commands[a] != nil && isLiteral && q.commands[a].id == a:
		return q.commands[a].is(text)
	case q.commands[a] != nil && isLiteral:
		return q.like(a, glob.Exactly(text))
	case isLiteral && a.Name == partFunctions[glob.Name] && q.texts.wellMade[a.Args[0]] && !strings.Contains(text, "/"):
		return q.like(a.Args[0], glob.Pattern{"", "/" + text})
	case isLiteral && q.texts.wellMade[a]:
		return q.like(a, glob.Exactly(text))
	case isLiteral && slices.Index(partFunctions[:], a.Name) > 0:
		q.oddities = append(q.oddities, q.Equal(a, b))
	}
	return q.Equal(a, b)
}

// isChild spells out what follows from a path's being a child, since the solver knows nothing of how one is put together.
func (q *Question) isChild(t, child term) term {
	folder, tail := child.Args[0], q.texts.tails[child.Name]
	hasTail := q.Equal(q.Apply("tail below", logic.Text, t, folder), q.Text(tail))
	return q.And(q.Equal(t, child), q.isNested(contract.Path, t, folder), q.like(t, glob.Pattern{"", "/" + tail}), hasTail)
}

func (q *Question) like(t term, pattern glob.Pattern) term {
	pattern = pattern.Tidy()
	if text, isLiteral := t.Literal(); isLiteral {
		return q.Truth(pattern.Match(text))
	}
	key := match{t, pattern.Key()}
	if known := q.texts.matched[key]; known != nil {
		return known
	}
	var test term
	switch tail := q.texts.tails[t.Name]; {
	case slices.Equal(pattern, glob.Pattern{"", ""}):
		test = q.True
	case t.Op == logic.If:
		test = q.inBranches(t, func(branch term) term { return q.like(branch, pattern) })
	case tail != "":
		test = q.childIsLike(t.Args[0], tail, pattern)
	case len(pattern) == 1:
		test = q.Equal(t, q.Text(pattern[0]))
		q.noteTest(t, patternTest{pattern, test})
	default:
		q.texts.patterns["like "+key.pattern] = pattern
		test = q.Apply("like "+key.pattern, logic.Bool, t)
		q.noteTest(t, patternTest{pattern, test})
		if !slices.Equal(pattern, glob.Pattern{"/", ""}) {
			q.oddities = append(q.oddities, test)
		}
	}
	q.texts.matched[key] = test
	if c := q.commands[t]; c != nil && c.text == t {
		c.noteText(test, pattern)
	}
	return test
}

func (q *Question) noteTest(t term, test patternTest) {
	if q.texts.tests[t] == nil {
		q.texts.tested = append(q.texts.tested, t)
	}
	q.texts.tests[t] = append(q.texts.tests[t], test)
}

// maxComparedPatterns bounds the patterns of one text that are compared in pairs. Leaving out a law is always safe.
const maxComparedPatterns = 1000

// stateInclusions says which patterns follow from which. Learning that from models would take a check for each pair.
func (q *Question) stateInclusions() {
	for _, t := range q.texts.tested {
		tests := q.texts.tests[t]
		tests = tests[:min(len(tests), maxComparedPatterns)]
		for _, narrow := range tests {
			sample := narrow.pattern.Sample()
			var follow []term
			for _, wide := range tests {
				if wide.holds != narrow.holds && wide.pattern.Match(sample) {
					follow = append(follow, wide.holds)
				}
			}
			q.law(q.Implies(narrow.holds, q.And(follow...)))
		}
	}
}

// childIsLike turns a test of a child into tests of its folder.
func (q *Question) childIsLike(folder term, tail string, pattern glob.Pattern) term {
	var tests []term
	for _, shorter := range pattern.Before("/" + tail) {
		tests = append(tests, q.like(folder, shorter))
	}
	return q.If(q.Equal(folder, q.Text("/")), q.Truth(pattern.Match("/"+tail)), q.Or(tests...))
}

// partOf returns a path's name or extension.
func (q *Question) partOf(t term, part glob.Part) term {
	text, isLiteral := t.Literal()
	switch {
	case part == glob.Whole:
		return t
	case isLiteral:
		return q.Text(part.Of(text))
	case t.Op == logic.If:
		return q.inBranches(t, func(branch term) term { return q.partOf(branch, part) })
	case q.texts.tails[t.Name] != "":
		return q.Text(part.Of(q.texts.tails[t.Name]))
	}
	return q.Apply(partFunctions[part], logic.Text, t)
}

// isClean says that a path is absolute, and has no empty step, no "." or "..", and no slash at its end.
func (q *Question) isClean(t term) term {
	rules := []term{q.like(t, glob.Parse("/*")), q.Or(q.like(t, glob.Exactly("/")), q.Not(q.like(t, glob.Parse("*/"))))}
	for _, unclean := range []string{"*//*", "*/./*", "*/../*", "*/.", "*/.."} {
		rules = append(rules, q.Not(q.like(t, glob.Parse(unclean))))
	}
	return q.And(rules...)
}

// cleanPath is an unknown path of a call, which the engine has checked.
func (q *Question) cleanPath(name string, h *hint) term {
	t := q.text(name, h)
	q.texts.wellMade[t] = true
	q.definitions[t] = q.isClean(t)
	q.law(q.definitions[t])
	return t
}

// isNested reports whether the IDs alone put a path, a host or a command below another.
func (q *Question) isNested(kind contract.ResourceKind, inner, outer term) term {
	innerText, innerIsLiteral := inner.Literal()
	outerText, outerIsLiteral := outer.Literal()
	switch {
	case inner == outer:
		return q.False
	case inner.Op == logic.If:
		return q.inBranches(inner, func(branch term) term { return q.isNested(kind, branch, outer) })
	case outer.Op == logic.If:
		return q.inBranches(outer, func(branch term) term { return q.isNested(kind, inner, branch) })
	case innerIsLiteral:
		var tests []term
		for _, ancestor := range policy.Ancestors(kind, innerText) {
			tests = append(tests, q.sameText(outer, q.Text(ancestor)))
		}
		return q.Or(tests...)
	case kind == contract.Path:
		return q.isInFolder(inner, outer)
	case kind == contract.URL && outerIsLiteral:
		return q.isInDomain(inner, outerText)
	case kind == contract.Shell && outerIsLiteral && q.commands[inner] != nil:
		return q.commands[inner].isBelow(outerText)
	}
	return q.nesting(kind, inner, outer)
}

func (q *Question) nesting(kind contract.ResourceKind, inner, outer term) term {
	name := nestingFunctions[kind]
	for _, t := range []term{inner, outer} {
		if q.texts.tails[t.Name] == "" && !slices.Contains(q.texts.nested[name], t) {
			q.texts.nested[name] = append(q.texts.nested[name], t)
		}
	}
	return q.Apply(name, logic.Bool, inner, outer)
}

func (q *Question) isInFolder(inner, outer term) term {
	if tail := q.texts.tails[inner.Name]; tail != "" {
		folder := inner.Args[0]
		tests := []term{q.sameText(folder, outer), q.isNested(contract.Path, folder, outer)}
		for between := path.Dir(tail); between != "."; between = path.Dir(between) {
			tests = append(tests, q.sameText(q.child(folder, between), outer))
		}
		return q.Or(tests...)
	}
	var test term
	switch folder, isLiteral := outer.Literal(); {
	case folder == "/" && isLiteral:
		test = q.Not(q.like(inner, glob.Exactly("/")))
	case isLiteral:
		test = q.And(q.Truth(path.IsAbs(folder) && path.Clean(folder) == folder), q.like(inner, glob.Pattern{folder + "/", ""}))
	case q.texts.tails[outer.Name] != "":
		passesTail := q.like(inner, glob.Pattern{"", "/" + q.texts.tails[outer.Name] + "/", ""})
		test = q.And(q.isInFolder(inner, outer.Args[0]), passesTail, q.nesting(contract.Path, inner, outer))
	default:
		test = q.nesting(contract.Path, inner, outer)
	}
	if q.texts.wellMade[inner] {
		return test
	}
	// An entity's attribute can name a path that is not clean, whose folders are not its prefixes.
	q.prefer(q.isClean(inner))
	return q.If(q.isClean(inner), test, q.Apply("is in the folder, though not clean", logic.Bool, inner, outer))
}

// isInDomain is open for what may be an IP address, or be below one, since an address has no parents.
func (q *Question) isInDomain(host term, domain string) term {
	test := q.like(host, glob.Pattern{"", "." + domain})
	lastLabel := domain[strings.LastIndexByte(domain, '.')+1:]
	isName := strings.Trim(lastLabel, "0123456789") != "" && !strings.ContainsAny(domain, ":%")
	if isName && q.texts.wellMade[host] {
		return test
	}
	return q.And(test, q.flag("has no address on the way to", true, host, q.Text(domain)))
}

// maxNestedTexts bounds the laws of nesting, whose number is the cube of the texts'. Leaving out a law is always safe.
const maxNestedTexts = 12

func (q *Question) stateNesting() {
	for _, name := range nestingFunctions {
		all := q.texts.nested[name]
		all = all[:min(len(all), maxNestedTexts)]
		nested := func(inner, outer term) term { return q.Apply(name, logic.Bool, inner, outer) }
		for _, a := range all {
			q.law(q.Not(nested(a, a)))
			for _, b := range all {
				for _, c := range all {
					q.law(q.Implies(q.And(nested(a, b), nested(b, c)), nested(a, c)))
				}
			}
		}
	}
}

const (
	usualWorkspace = "/work/app"
	usualHome      = "/home/user"
)

func pathHint(rank int, samples ...string) *hint {
	return &hint{samples: samples, rank: rank, style: []glob.Constraint{{Pattern: glob.Pattern{usualWorkspace + "/", ""}, Matches: true}}}
}

func hostHint() *hint {
	h := &hint{samples: []string{"example.com", "example.org", "example.net"}}
	for _, unusable := range []string{"", ".*", "*.", "*..*"} {
		h.style = append(h.style, glob.Constraint{Pattern: glob.Parse(unusable)})
	}
	h.style = append(h.style, glob.Constraint{Pattern: glob.Parse("*.*"), Matches: true})
	return h
}
