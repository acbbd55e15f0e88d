package symbolic

import (
	"cmp"
	"slices"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/glob"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
)

// Reading is what a model relies on to meet a goal.
type Reading struct {
	*Question
	model   *logic.Model
	reasons []term

	leaders   map[term]term // joins the texts that have to be equal
	classes   []*class
	byLeader  map[term]*class
	nestings  []nesting
	stepsLeft int      // of the search for texts
	trail     []*class // those that have a text, in order
}

// class is texts that have to be equal, and what else the model relies on of them.
type class struct {
	terms       []term
	unknown     term // one that stands for the class in a lemma; nil if there is none
	literal     term // nil if there is none
	constraints []glob.Constraint
	apart       []*class
	parts       map[glob.Part]*class // its name and its extension, as a path
	children    map[string]*class    // by tail

	text  string
	isSet bool
}

// nesting says that the model puts one path or host below another, or does not.
type nesting struct {
	atom         term
	kind         contract.ResourceKind
	inner, outer *class
	holds        bool
}

// Read takes a model of the axioms and the goal.
func (q *Question) Read(model *logic.Model, goal *logic.Term) *Reading {
	roots := append([]term{goal}, q.facts...)
	for _, t := range q.Preferences {
		if q.shaping[t] && model.Holds(t) {
			roots = append(roots, t)
		}
	}
	r := &Reading{Question: q, model: model, leaders: map[term]term{}, byLeader: map[term]*class{}}
	r.reasons = model.Reasons(roots, q.definitions)
	r.joinEqualTexts()
	r.makeClasses()
	r.addConstraints()
	return r
}

func (r *Reading) leader(t term) term {
	for r.leaders[t] != nil {
		t = r.leaders[t]
	}
	return t
}

func (r *Reading) join(a, b term) (joined bool) {
	a, b = r.leader(a), r.leader(b)
	if a != b {
		r.leaders[a] = b
	}
	return a != b
}

// joinEqualTexts joins only those that have to be equal, since a solver also makes texts equal by chance.
func (r *Reading) joinEqualTexts() {
	for _, t := range r.reasons {
		switch {
		case t.Op == logic.Equal && t.Args[0].Sort == logic.Text && r.model.Holds(t):
			r.join(t.Args[0], t.Args[1])
		case t.Op == logic.If && t.Sort == logic.Text && r.model.Holds(t.Args[0]):
			r.join(t, t.Args[1])
		case t.Op == logic.If && t.Sort == logic.Text:
			r.join(t, t.Args[2])
		}
	}
	classOrValue := func(t term) logic.Value {
		if t.Sort == logic.Text {
			return logic.Value{Text: keyOfTerms(r.leader(t))}
		}
		return r.model.Value(t)
	}
	for joined := true; joined; {
		joined = false
		byPoint := map[string]term{}
		for _, t := range r.reasons {
			if t.Op != logic.Apply || t.Sort != logic.Text {
				continue
			}
			point := logic.Point(t, classOrValue)
			if other := byPoint[point]; other != nil && r.join(t, other) {
				joined = true
			}
			byPoint[point] = t
		}
	}
}

func (r *Reading) classOf(t term) *class { return r.byLeader[r.leader(t)] }

func (r *Reading) makeClasses() {
	for _, t := range r.reasons {
		if t.Sort != logic.Text {
			continue
		}
		c := r.classOf(t)
		if c == nil {
			c = &class{parts: map[glob.Part]*class{}, children: map[string]*class{}}
			r.byLeader[r.leader(t)] = c
			r.classes = append(r.classes, c)
		}
		c.terms = append(c.terms, t)
		switch tail := r.texts.tails[t.Name]; {
		case t.Op == logic.Constant:
			c.literal = t
		case tail != "":
			r.classOf(t.Args[0]).children[tail] = c
		case t.Op == logic.Apply && c.unknown == nil:
			c.unknown = t
		}
		if part := slices.Index(partFunctions[:], t.Name); part > 0 {
			r.classOf(t.Args[0]).parts[glob.Part(part)] = c
		}
	}
}

func (r *Reading) addConstraints() {
	byFunction := map[string][]term{}
	for _, t := range r.reasons {
		kind := slices.Index(nestingFunctions[:], t.Name)
		switch pattern := r.texts.patterns[t.Name]; {
		case t.Op == logic.Equal && t.Args[0].Sort == logic.Text && !r.model.Holds(t):
			r.keepApart(t.Args[0], t.Args[1])
		case t.Op != logic.Apply || len(t.Args) == 0:
		case pattern != nil:
			c := r.classOf(t.Args[0])
			c.constraints = append(c.constraints, glob.Constraint{Pattern: pattern, Matches: r.model.Holds(t)})
		case kind > 0:
			r.nestings = append(r.nestings, nesting{t, contract.ResourceKind(kind), r.classOf(t.Args[0]), r.classOf(t.Args[1]), r.model.Holds(t)})
		default:
			for _, other := range byFunction[t.Name] {
				r.keepArgumentsApart(t, other)
			}
			byFunction[t.Name] = append(byFunction[t.Name], t)
		}
	}
	for _, c := range r.classes {
		for _, part := range []glob.Part{glob.Name, glob.Extension} {
			if own := c.parts[part]; own != nil {
				c.constraints = append(c.constraints, own.constraintsAs(part)...)
			}
		}
	}
}

func (c *class) constraintsAs(part glob.Part) (constraints []glob.Constraint) {
	if c.literal != nil {
		return []glob.Constraint{{Part: part, Pattern: glob.Exactly(c.literal.Value.Text), Matches: true}}
	}
	for _, one := range c.constraints {
		if one.Part == glob.Whole {
			constraints = append(constraints, glob.Constraint{Part: part, Pattern: one.Pattern, Matches: one.Matches})
		}
	}
	return constraints
}

func (r *Reading) keepApart(a, b term) {
	for _, pair := range [][2]*class{{r.classOf(a), r.classOf(b)}, {r.classOf(b), r.classOf(a)}} {
		c, other := pair[0], pair[1]
		switch {
		case c.literal != nil:
		case other.literal != nil:
			c.constraints = append(c.constraints, glob.Constraint{Pattern: glob.Exactly(other.literal.Value.Text)})
		default:
			c.apart = append(c.apart, other)
		}
	}
}

// keepArgumentsApart keeps an example from giving one function two values at one point.
func (r *Reading) keepArgumentsApart(a, b term) {
	differ := func(x, y term) bool { return r.model.Value(x).Key(x.Sort) != r.model.Value(y).Key(y.Sort) }
	if !differ(a, b) {
		return
	}
	for i, arg := range a.Args {
		if differ(arg, b.Args[i]) {
			if arg.Sort == logic.Text {
				r.keepApart(arg, b.Args[i])
			}
			return
		}
	}
}

// Lemmas returns truths about texts that the model goes against. If there are any, it is no model of a real request.
func (r *Reading) Lemmas() []*logic.Term {
	before := len(r.laws)
	for _, c := range r.classes {
		if c.unknown != nil && len(c.constraints) > 0 {
			r.checkConstraints(c)
			r.checkChildren(c)
		}
	}
	for _, n := range r.nestings {
		r.checkNesting(n)
	}
	return r.laws[before:]
}

// explain states a law that later readings follow wherever they rely on the atom, so that its own parts are checked too.
func (r *Reading) explain(atom, law term) {
	if law == r.True || r.stated[statement{&r.laws, law}] {
		return
	}
	r.law(law)
	r.definitions[atom] = r.And(cmp.Or(r.definitions[atom], r.True), law)
}

func (r *Reading) keeps(t term, c glob.Constraint) term {
	return r.Equal(r.like(r.partOf(t, c.Part), c.Pattern), r.Truth(c.Matches))
}

func (r *Reading) checkConstraints(c *class) {
	if c.literal != nil {
		for _, one := range c.constraints {
			if !one.Allows(c.literal.Value.Text) {
				r.law(r.Not(r.And(r.Equal(c.unknown, c.literal), r.keeps(c.unknown, one))))
				r.stateExclusions(c.unknown, glob.Exactly(c.literal.Value.Text))
			}
		}
		return
	}
	for left := slices.Clone(c.constraints); ; {
		_, _, conflict := glob.Solve(left)
		if conflict == nil {
			return
		}
		var all []term
		for _, one := range conflict {
			all = append(all, r.keeps(c.unknown, one))
			if one.Matches && one.Part == glob.Whole {
				r.stateExclusions(c.unknown, one.Pattern)
			}
		}
		r.law(r.Not(r.And(all...)))
		last := conflict[len(conflict)-1]
		left = slices.DeleteFunc(left, func(one glob.Constraint) bool {
			return one.Part == last.Part && slices.Equal(one.Pattern, last.Pattern)
		})
	}
}

// stateExclusions rules out every pattern that cannot match along with one that has been in a conflict.
func (r *Reading) stateExclusions(t term, pattern glob.Pattern) {
	var excluded []term
	for _, test := range r.texts.tests[t] {
		if !pattern.Overlaps(test.pattern) {
			excluded = append(excluded, test.holds)
		}
	}
	r.law(r.Not(r.And(r.like(t, pattern), r.Or(excluded...))))
}

// checkChildren says of a child what the model says of a path that it equals, since a child is tested through its folder.
func (r *Reading) checkChildren(c *class) {
	for _, child := range c.terms {
		if r.texts.tails[child.Name] == "" {
			continue
		}
		isIt := r.Equal(child, c.unknown)
		if c.literal != nil {
			r.explain(isIt, r.Implies(r.And(isIt, r.Equal(c.unknown, c.literal)), r.sameText(child, c.literal)))
			continue
		}
		for _, one := range c.constraints {
			r.explain(isIt, r.Implies(r.And(isIt, r.keeps(c.unknown, one)), r.keeps(child, one)))
		}
	}
}

// checkNesting spells out what it means for one text to be below another, as far as the model has settled either.
func (r *Reading) checkNesting(n nesting) {
	inner, outer := n.atom.Args[0], n.atom.Args[1]
	if n.kind == contract.Shell || r.texts.tails[outer.Name] != "" {
		return
	}
	applies := r.True
	if n.kind == contract.Path {
		applies = r.isClean(inner)
	}
	if literal := n.inner.literal; literal != nil {
		r.explain(n.atom, r.Implies(r.And(applies, r.Equal(inner, literal)), r.Equal(n.atom, r.isNested(n.kind, literal, outer))))
	}
	if literal := n.outer.literal; literal != nil {
		r.explain(n.atom, r.Implies(r.And(applies, r.Equal(outer, literal)), r.Equal(n.atom, r.isNested(n.kind, inner, literal))))
	}
	for _, one := range n.outer.constraints {
		if n.holds && n.kind == contract.Path && one.Matches && one.Part == glob.Whole {
			isBelowOne := r.And(n.atom, r.like(outer, one.Pattern), r.Not(r.like(outer, glob.Exactly("/"))))
			r.explain(n.atom, r.Implies(isBelowOne, r.like(inner, one.Pattern.Then(glob.Parse("/*")))))
		}
	}
}

// Exclusion returns a term that rules out this model and those like it. It is no truth: it serves only to find other examples.
// A broad one also rules out the models that rely on more than this one does.
func (r *Reading) Exclusion(broad bool) *logic.Term {
	var atoms []term
	for _, t := range r.reasons {
		isAtom := t.Sort == logic.Bool && (t.Op == logic.Apply || t.Op == logic.Equal || t.Op == logic.AtMost)
		if isAtom && (!broad || r.model.Holds(t)) {
			atoms = append(atoms, r.Equal(t, r.Truth(r.model.Holds(t))))
		}
	}
	return r.Not(r.And(atoms...))
}

// CommandExclusion is broader still: it rules out the model's program with its flags, whatever the operands and the files are.
// The formula does not know that some programs never have some flags. For a model with no program it is a broad Exclusion.
func (r *Reading) CommandExclusion() *logic.Term {
	var atoms []term
	for _, t := range r.reasons {
		if slices.ContainsFunc(r.running, func(c *command) bool { return c.isProgramOrFlag(t) }) && r.model.Holds(t) {
			atoms = append(atoms, t)
		}
	}
	if len(atoms) == 0 {
		return r.Exclusion(true)
	}
	return r.Not(r.And(atoms...))
}
