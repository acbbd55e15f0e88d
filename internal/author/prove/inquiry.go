package prove

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/rule/policy/symbolic"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
	"github.com/remit-pdp/remit/internal/value/diag"
)

const (
	maxChecks  = 5000 // for one question
	maxModels  = 32   // that are made into requests, before the search for an example is given up
	nearModels = 3    // of those, the first, which may differ in a single detail
	farModels  = 10   // and the last, each of which has another program or other flags
	maxRetries = 8    // of dropped preferences, for one model
)

// confirmer tries a request on the engine, and returns nil unless it meets the goal there.
type confirmer func(symbolic.Request) *Example

// finding is what came of a question. With neither an example nor a doubt, no request meets its goal.
type finding struct {
	example *Example
	doubt   string // why the goal is neither met nor ruled out

	lacksConverse  bool // no request meets the question's converse
	converseIsOpen bool // the solver gave up on it or was not asked, or the engine confirmed no request for it
}

// inquiry is one question's exchange with z3.
type inquiry struct {
	question *symbolic.Question
	process  *process
	script   *logic.Script
	checks   int
	kept     []*logic.Term // the question's preferences, less those that have had to be dropped
}

// inquire asks about the converse once the goal is ruled out. With confirmConverse it asks in any case, and the converse of a
// goal that is ruled out stays open until the engine has confirmed a request that meets it.
func (s *Solver) inquire(ctx context.Context, question *symbolic.Question, confirm, confirmConverse confirmer) (finding, error) {
	found := finding{doubt: "the solver could not finish", converseIsOpen: true}
	err := s.inScope(ctx, func(p *process) error {
		q := &inquiry{question: question, process: p, script: logic.NewScript()}
		if err := q.settleGoal(ctx, confirm, &found); err != nil {
			return err
		}
		isRuledOut := found.example == nil && found.doubt == ""
		if question.Unsupported != "" || !isRuledOut && confirmConverse == nil {
			return nil
		}
		reading, _, err := q.solve(ctx, question.Converse, nil)
		found.converseIsOpen = err != nil
		found.lacksConverse = err == nil && reading == nil
		if reading != nil && isRuledOut && confirmConverse != nil {
			var witness *Example
			witness, err = q.findExample(ctx, question.Converse, confirmConverse)
			found.converseIsOpen = witness == nil
		}
		return err
	})
	if question.Unsupported != "" && found.example == nil {
		found.doubt = "the prover cannot express " + diag.Printable(question.Unsupported)
	}
	if errors.Is(err, errGaveUp) {
		return found, nil
	}
	return found, err
}

// settleGoal keeps found true of what is known so far, since the solver may give up at any step.
func (q *inquiry) settleGoal(ctx context.Context, confirm confirmer, found *finding) error {
	for _, axiom := range q.question.Axioms() {
		q.script.Assert(axiom)
	}
	reading, _, err := q.solve(ctx, q.question.Goal, nil)
	if err != nil {
		return err
	}
	if reading != nil {
		found.doubt = "the solver could not rule out a request, but none that it proposed was confirmed by the engine"
		found.example, err = q.findExample(ctx, q.question.Goal, confirm)
		if found.example != nil {
			found.doubt = ""
		}
		return err
	}
	found.doubt = ""
	return nil
}

// findExample tries one kind of model after another. That it runs out of them proves nothing.
func (q *inquiry) findExample(ctx context.Context, goal *logic.Term, confirm confirmer) (*Example, error) {
	var exclusions []*logic.Term
	q.kept = slices.Clone(q.question.Preferences)
	for tried := range maxModels {
		reading, err := q.solveReadably(ctx, goal, exclusions)
		if reading == nil {
			return nil, err
		}
		for _, request := range reading.Requests() {
			if example := confirm(request); example != nil {
				return example, nil
			}
		}
		if tried < maxModels-farModels {
			exclusions = append(exclusions, reading.Exclusion(tried >= nearModels))
		} else {
			exclusions = append(exclusions, reading.CommandExclusion())
		}
	}
	return nil, nil
}

// solveReadably keeps as many of the question's preferences as it can. Of those that conflict, it drops the least important.
func (q *inquiry) solveReadably(ctx context.Context, goal *logic.Term, exclusions []*logic.Term) (*symbolic.Reading, error) {
	var doubtful []*logic.Term // dropped, though perhaps not to blame
	var best *symbolic.Reading
	for best == nil {
		reading, conflict, err := q.solve(ctx, goal, slices.Concat(exclusions, q.kept))
		last := len(q.kept) - 1
		for last >= 0 && !slices.Contains(conflict, q.kept[last]) {
			last--
		}
		if reading == nil && last < 0 {
			return nil, err
		}
		best = reading
		if best == nil {
			if slices.ContainsFunc(q.kept[:last], func(t *logic.Term) bool { return slices.Contains(conflict, t) }) {
				doubtful = append(doubtful, q.kept[last])
			}
			q.kept = slices.Delete(q.kept, last, last+1)
		}
	}
	// A conflict may name more than it must, and one that is dropped later may have been the only cause.
	doubtful = slices.DeleteFunc(slices.Clone(q.question.Preferences), func(t *logic.Term) bool { return !slices.Contains(doubtful, t) })
	for _, preference := range doubtful[:min(len(doubtful), maxRetries)] {
		reading, _, err := q.solve(ctx, goal, slices.Concat(exclusions, q.kept, []*logic.Term{preference}))
		if err != nil {
			return nil, err
		}
		if reading != nil {
			best, q.kept = reading, append(q.kept, preference)
		}
	}
	return best, nil
}

// solve returns a reading of a model that goes against nothing known of texts. If there is none, it returns the assumptions
// that are to blame.
func (q *inquiry) solve(ctx context.Context, goal *logic.Term, assumed []*logic.Term) (*symbolic.Reading, []*logic.Term, error) {
	for {
		model, conflict, err := q.check(ctx, append([]*logic.Term{goal}, assumed...))
		if model == nil {
			return nil, conflict, err
		}
		reading := q.question.Read(model, goal)
		lemmas := reading.Lemmas()
		if len(lemmas) == 0 {
			return reading, nil, nil
		}
		for _, lemma := range lemmas {
			q.script.Assert(lemma)
		}
	}
}

func (q *inquiry) check(ctx context.Context, assumed []*logic.Term) (_ *logic.Model, conflict []*logic.Term, _ error) {
	q.checks++
	if q.checks > maxChecks {
		return nil, nil, errGaveUp
	}
	switches := make([]string, len(assumed))
	for i, t := range assumed {
		switches[i] = q.script.Switch(t)
	}
	result, err := q.process.ask(ctx, q.script.Take()+"(check-sat-assuming ("+strings.Join(switches, " ")+"))\n")
	switch {
	case err != nil:
		return nil, nil, err
	case result == "sat":
		values, err := q.process.ask(ctx, q.script.GetValues())
		if err != nil {
			return nil, nil, err
		}
		model, err := q.script.ReadModel(values)
		return model, nil, err
	case result == "unsat" && len(assumed) == 1:
		return nil, assumed, nil
	case result == "unsat":
		core, err := q.process.ask(ctx, "(get-unsat-core)\n")
		for _, name := range strings.Fields(strings.Trim(core, "()")) {
			if i := slices.Index(switches, name); i >= 0 {
				conflict = append(conflict, assumed[i])
			}
		}
		return nil, conflict, err
	case result == "unknown":
		return nil, nil, errGaveUp
	}
	return nil, nil, unexpected(result)
}
