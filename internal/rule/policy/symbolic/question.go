package symbolic

import (
	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/glob"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
)

type term = *logic.Term

// Question is one request with all of its parts unknown, and what one or two bundles make of it.
type Question struct {
	*logic.Builder

	// Goal holds for a request that is newly allowed or needs less, or that breaks a promise.
	Goal *logic.Term
	// Converse holds for a request that is newly denied or needs more, or that meets a promise's condition.
	Converse *logic.Term
	// Preferences make an example easier to read, the most important first. Any of them may be dropped.
	Preferences []*logic.Term
	// Unsupported, unless it is empty, says what could not be expressed. A goal that has no model then proves nothing.
	Unsupported string

	facts       []term        // what is true of every request, and what an example has to be made to keep
	laws        []term        // what is true of every request and of every example, by itself
	definitions map[term]term // what an example has to keep wherever it relies on the key
	shaping     map[term]bool // the preferences that an example keeps, even if it need not
	oddities    []term        // matches of patterns and members of sets, of which a plain example has few
	stated      map[statement]bool
	isFrozen    bool // nothing more is stated

	sides []*side // the last is the one for which examples are made
	reads []policy.Reads
	hints map[string]*hint       // by the name of a function that gives a text
	usual map[string]logic.Value // what a function gives where nothing relies on it
	about map[term]entity        // the entity of which an application says that it is stored, has a tag or has a gap above

	texts     texts
	sets      sets
	ancestry  ancestry
	commands  map[term]*command // by ID and by text
	running   []*command        // the same, each once
	tenant    entity
	describe  func(*example) []Request
	knownTool term  // the ID of a tool that both bundles have; nil if there is no such unknown
	knownSite *site // nil until it is needed
	chances   int
}

// statement keeps one term from being stated twice in one way.
type statement struct {
	list *[]term
	term term
}

// side is one bundle's view of the request.
type side struct {
	*Question
	*Bundle
}

func newQuestion(bundles ...*Bundle) *Question {
	q := &Question{
		Builder:     logic.NewBuilder(),
		definitions: map[term]term{},
		shaping:     map[term]bool{},
		stated:      map[statement]bool{},
		hints:       map[string]*hint{},
		usual:       map[string]logic.Value{},
		about:       map[term]entity{},
		commands:    map[term]*command{},
		texts:       newTexts(),
		sets:        newSets(),
		ancestry:    ancestry{edges: map[term][2]entity{}},
	}
	for _, b := range bundles {
		q.sides = append(q.sides, &side{Question: q, Bundle: b})
	}
	q.tenant = entity{tenantType, q.text("tenant", &hint{samples: []string{"acme"}, rank: rankOfArgument})}
	return q
}

// finish states the laws that range over all the terms, once no more will be made.
func (q *Question) finish() *Question {
	if q.Goal == q.False && q.Converse == q.False {
		return q
	}
	q.defineQuantifiers()
	q.stateInclusions()
	q.stateHierarchy()
	q.stateNesting()
	for _, c := range q.running {
		c.stateLetters()
	}
	for _, oddity := range q.oddities {
		q.prefer(q.Not(oddity))
	}
	return q
}

// Axioms returns what is true of every request.
func (q *Question) Axioms() []*logic.Term {
	return append(q.facts[:len(q.facts):len(q.facts)], q.laws...)
}

func (q *Question) state(list *[]term, t term) {
	if t != q.True && !q.isFrozen && !q.stated[statement{list, t}] {
		q.stated[statement{list, t}] = true
		*list = append(*list, t)
	}
}

func (q *Question) fact(t term) { q.state(&q.facts, t) }

func (q *Question) law(t term) { q.state(&q.laws, t) }

func (q *Question) prefer(terms ...term) {
	for _, t := range terms {
		if t != q.False {
			q.state(&q.Preferences, t)
		}
	}
}

// shape is prefer for something that an example would not otherwise show.
func (q *Question) shape(t term) {
	q.shaping[t] = true
	q.prefer(t)
}

// assume is shape for something without which an example is unlikely to be confirmed. It comes before other preferences.
func (q *Question) assume(t term) {
	if t != q.True && !q.shaping[t] && !q.isFrozen {
		q.shaping[t] = true
		q.Preferences = append([]term{t}, q.Preferences...)
	}
}

func (q *Question) cannotExpress(what string) {
	if q.Unsupported == "" {
		q.Unsupported = what
	}
}

// flag is an unknown truth, which examples give its usual value where they can.
func (q *Question) flag(name string, usual bool, args ...term) term {
	t := q.Apply(name, logic.Bool, args...)
	q.usual[name] = logic.Value{Bool: usual}
	q.prefer(q.Equal(t, q.Truth(usual)))
	return t
}

// text is an unknown text.
func (q *Question) text(name string, h *hint, args ...term) term {
	if q.hints[name] == nil {
		q.hints[name] = h
	}
	return q.Apply(name, logic.Text, args...)
}

// isRead reports whether a policy of either bundle, or a promise's condition, reads a part of the context.
func (q *Question) isRead(path ...string) bool {
	for _, reads := range q.reads {
		for _, name := range path {
			reads = reads.Field(name)
		}
		if reads.Any() {
			return true
		}
	}
	return false
}

// hint says what a readable value of an unknown text looks like.
type hint struct {
	samples []string          // tried first
	stem    string            // then this with a number; "" for no such values
	style   []glob.Constraint // kept, if that is possible, by a value that has to be searched for
	accepts func(string) bool // nil if any text will do
	rank    int               // of several unknowns that are equal, the highest names them
}

const (
	rankOfType = iota
	rankOfRole
	rankOfArgument
)

// Request is one example. Which of its fields are set depends on the question.
type Request struct {
	World
	Call     *Call            // of a tool
	Plain    *policy.Plain    // of a plain action
	Approval *policy.Approval // by an approver, perhaps of Call
}

// World is the state in which a request is made.
type World struct {
	Tenant        string
	IsAboutTenant bool // the request relies on the tenant's name
	// Stored has the tenant's entities for each bundle, since their schemas may require different attributes.
	Stored  [][]types.Entity
	Missing []types.EntityUID // entities that the request relies on not being stored
}
