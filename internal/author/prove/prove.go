// Package prove answers questions about every call that a bundle could be asked, by putting them to the SMT solver z3.
//
// [Compare] says what a change to a bundle allows, and [Prove] checks that a bundle never allows some kind of call. An
// answer that nothing is allowed comes from the solver, on an encoding that leaves out no call. An answer that something
// is allowed comes with an [Example], which the real engine has confirmed. Anything else is undecided.
package prove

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
	Reason      string   // why it is Undecided, or Wider with no wider decision, as a clause in lower case
	NeedsSolver bool     // it is Undecided only because there was no solver
	Example     *Example // set if it is Wider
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
	// denial or the tier. So it fails for as long as the bundle gives After. It is empty for an example of the
	// approvers if no call was found that asks for their answer, and for a lost notice that no decision shows.
	Scenario string
}
