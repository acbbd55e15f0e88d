// Package prove answers questions about every call that a bundle could be asked, by putting them to the SMT solver z3.
//
// [Compare] says what a change to a bundle allows, and [Prove] checks that a bundle never allows some kind of call. An
// answer that nothing is allowed comes from the solver, on an encoding that leaves out no call. An answer that something
// is allowed comes with an [Example], which the real engine has confirmed. Anything else is undecided.
package prove

import (
	"context"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/contract"
)

// Verdict is what a change does to a tool, an action or the approvers. The zero Verdict is Undecided.
type Verdict uint8

// The verdicts. A change that both widens and narrows is Wider.
const (
	Undecided Verdict = iota
	Same
	Narrower // nothing is wider, and the two were not shown to be the same
	Wider    // some call is newly allowed, or no longer needs a tier that it needed
)

func (v Verdict) String() string { return [...]string{"undecided", "same", "narrower", "wider"}[v] }

// Kind is what a Result is about.
type Kind uint8

// The kinds.
const (
	Tool      Kind = iota
	Action         // a plain Cedar action
	Approvers      // who may approve, as an operator or as an owner
)

func (k Kind) String() string { return [...]string{"tool", "action", "approvers"}[k] }

// Result is what a change does to one tool, one plain action, or the approvers.
type Result struct {
	Kind        Kind
	Name        string // a tool's name; an action as in Action::"view"; "" for the approvers
	Verdict     Verdict
	Reason      string   // why it is Undecided, as a clause in lower case
	NeedsSolver bool     // it is Undecided only because there was no solver
	Example     *Example // set if it is Wider
}

// Compare returns a Result for each tool and each plain action of either bundle, by kind and name, and then one for the
// approvers if there is a tool. solver may be nil: what has not changed needs none. An error means that ctx has ended, or
// that the solver or the engine could not be started.
//
// A verdict covers the enforced policies, the Cedar schema, entities.json, the time zone, the paths that `subtree` checks,
// and a contract's class, tier, defaults, resources, derive, scan and workspace. A tool that is new is Wider if any call
// of it is allowed, and one that is gone is Narrower.
//
// It covers only arguments that both input schemas accept, so the caller must say whether a schema is looser. Nor does it
// cover costs, taint, limits, profiles, sources, other settings or other keys of a contract.
func Compare(ctx context.Context, solver *Solver, before, after *bundle.Bundle) ([]Result, error) {
	var results []Result
	for _, c := range after.Contracts {
		results = append(results, Result{Kind: Tool, Name: c.Name, Reason: "the prover is not built yet"})
	}
	return results, ctx.Err()
}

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
	return Proof{Reason: "the prover is not built yet"}, ctx.Err()
}

// Example is a request that the real engine has decided as it says. Its texts are safe to print on a terminal.
type Example struct {
	// Request is one line, such as: Agent::"agent", working for User::"user", calls refund with {"amount":101}.
	Request string
	// Given has a line for each entity and circumstance that the request relies on.
	Given []string
	// Before and After are the bundles' answers, such as "needs T3 (large-refund)" and "is allowed (refund-own)".
	// A proof has only After.
	Before, After string
	// Policies are the IDs of the policies that gave After, and BeforePolicies those that gave Before.
	Policies, BeforePolicies []string
	// Scenario is a whole scenario file that makes the request. It expects what was promised: Before, or for a proof a
	// denial or the tier. So it fails for as long as the bundle gives After.
	Scenario string
}
