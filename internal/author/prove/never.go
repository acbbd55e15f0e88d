package prove

import (
	"context"
	"slices"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// Never is a promise that no call of a kind is allowed.
type Never struct {
	Tool string
	// When is a Cedar expression, like a grant's condition. A call is of the kind if that is true for any of its resources.
	// Empty means every call.
	When string
	// Without, unless it is T0, lets such a call be allowed where the contract or a policy asks for this tier. T4 covers T3.
	Without contract.Tier
}

// Check says why the promise cannot be asked of a bundle: there is no such tool, or When does not type-check. It needs no solver.
func (n Never) Check(b *bundle.Bundle) error {
	condition, err := b.Policies.Condition(n.condition())
	if err != nil {
		return err
	}
	return b.Policies.Check(condition, []string{n.Tool})
}

func (n Never) condition() string {
	if n.When == "" {
		return "true"
	}
	return n.When
}

// Status is what came of a proof. The zero Status is Unproved.
type Status uint8

// The statuses. All but Holds must fail a run.
const (
	Unproved Status = iota // undecided
	Holds
	Broken
	Vacuous // no call could meet the condition, whatever the policies say
)

func (s Status) String() string { return [...]string{"undecided", "holds", "broken", "vacuous"}[s] }

// Proof is the answer to a Never.
type Proof struct {
	Status  Status
	Reason  string   // why it is Unproved or Vacuous, as a clause in lower case
	Example *Example // set if it is Broken
}

// Prove checks a promise for every call, entity and time. solver must not be nil. An error is that of [Never.Check], or
// means that ctx has ended, or that the solver or the engine could not be started.
func Prove(ctx context.Context, solver *Solver, b *bundle.Bundle, never Never) (Proof, error) {
	if err := never.Check(b); err != nil {
		return Proof{}, err
	}
	condition, _ := b.Policies.Condition(never.condition()) // Check has parsed it.
	question := symbolic.Never(newVersion(b).encoded, never.Tool, condition, never.Without)
	confirm := func(r symbolic.Request) *Example { return never.confirm(ctx, b, condition, r) }
	confirmCondition := func(r symbolic.Request) *Example { return confirmMeets(ctx, b, condition, r) }
	found, err := solver.inquire(ctx, question, confirm, confirmCondition)
	switch {
	case err != nil:
		return Proof{}, err
	case found.lacksConverse:
		return Proof{Status: Vacuous, Reason: "no call that the schema accepts can meet its condition"}, nil
	case found.example != nil:
		return Proof{Status: Broken, Example: found.example}, nil
	case found.doubt != "":
		return Proof{Reason: found.doubt}, nil
	case found.converseIsOpen:
		return Proof{Reason: "no call was found that the schema accepts and that meets its condition, so it may promise nothing"}, nil
	}
	return Proof{Status: Holds}, nil
}

// confirm returns nil unless the request breaks the promise.
func (n Never) confirm(ctx context.Context, b *bundle.Bundle, condition *policy.Condition, r symbolic.Request) *Example {
	t := trial{bundle: b, request: r, stored: r.Stored[0]}
	if !t.isPossible() {
		return nil
	}
	got := t.call(ctx)
	if !got.allowed || got.needs(n.Without) {
		return nil
	}
	isMet, problem := t.meets(ctx, condition)
	if !isMet && problem == nil {
		return nil
	}
	promised := answer{}
	if n.Without != contract.T0 {
		promised = answer{allowed: true, rules: append(slices.Clip(got.rules), rule{tier: n.Without})}
	}
	example := t.example(got)
	if problem != nil {
		example.Given = append(example.Given, diag.Printable("the condition cannot be evaluated, which counts as met: "+problem.Error()))
	}
	example.Scenario = t.scenario(got, promised)
	return example
}

// confirmMeets returns an empty example if the request is a valid call that meets the condition, and otherwise nil. The solver
// knows nothing of a schema's patterns, so its word alone does not show that there is such a call.
func confirmMeets(ctx context.Context, b *bundle.Bundle, condition *policy.Condition, r symbolic.Request) *Example {
	t := trial{bundle: b, request: r, stored: r.Stored[0]}
	if !t.isPossible() {
		return nil
	}
	if isMet, _ := t.meets(ctx, condition); !isMet {
		return nil
	}
	return &Example{}
}
