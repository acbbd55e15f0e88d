package prove_test

import (
	"testing"

	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/contract"
)

func TestProofs(t *testing.T) {
	t.Parallel()
	over := func(limit string) string { return `context.input.amount.greaterThan(decimal("` + limit + `"))` }
	b := compile(t, shop(allBut("pay", "T4", over("100.0"))+allBut("move", "", `resource in Path::"/etc"`)+
		allBut("shell", "T2", `resource in Command::"git push"`)+permit("fetch", `resource in Host::"a.example"`)))
	solver := newSolver(t)
	for never, want := range map[prove.Never]prove.Status{
		{Tool: "pay", When: over("100.0"), Without: contract.T3}:                    prove.Holds,
		{Tool: "pay", When: over("99.9999"), Without: contract.T3}:                  prove.Broken,
		{Tool: "pay", When: over("100.0"), Without: contract.T2}:                    prove.Broken,
		{Tool: "pay", When: over("100.0")}:                                          prove.Broken,
		{Tool: "pay", When: over("1000.0")}:                                         prove.Vacuous,
		{Tool: "pay", When: `principal.role like "a*" && principal.role like "b*"`}: prove.Vacuous,
		{Tool: "mail"}: prove.Holds,
		{Tool: "move", When: `resource.path like "/etc/*"`}:                                   prove.Holds,
		{Tool: "move", When: `resource.path like "/etc*"`}:                                    prove.Broken,
		{Tool: "move", When: `resource.path like "*/../*"`}:                                   prove.Vacuous,
		{Tool: "fetch", When: `!(resource.name like "*.example")`}:                            prove.Holds,
		{Tool: "fetch", When: `resource != Host::"a.example"`}:                                prove.Broken,
		{Tool: "shell", When: `resource in Command::"git push origin"`, Without: contract.T2}: prove.Holds,
		{Tool: "shell", When: `resource in Command::"git"`, Without: contract.T2}:             prove.Broken,
	} {
		proof, err := prove.Prove(t.Context(), solver, b, never)
		if err != nil || proof.Status != want {
			t.Errorf("%+v is %s, not %s: %v %s %+v", never, proof.Status, want, err, proof.Reason, proof.Example)
		} else if want == prove.Broken && play(t, b, proof.Example.Scenario) == nil {
			t.Errorf("%+v is broken, but the bundle passes the scenario:\n%s", never, proof.Example.Scenario)
		}
	}
	for _, never := range []prove.Never{{Tool: "nothing"}, {Tool: "pay", When: "context.input.amuont == 1"}} {
		if _, err := prove.Prove(t.Context(), solver, b, never); err == nil {
			t.Errorf("%+v was taken", never)
		}
	}
}

func TestAProofWhoseConditionAPatternRulesOutDoesNotHold(t *testing.T) {
	t.Parallel()
	b, problems := bundle.Load("../../../policies/billing")
	if b == nil {
		t.Fatal(problems)
	}
	solver := newSolver(t)
	for prefix, want := range map[string]prove.Status{"INV-": prove.Holds, "inv-": prove.Unproved} {
		when := `context.input.invoice_id like "` + prefix + `*" && context.input.amount.greaterThan(decimal("100.0"))`
		proof, err := prove.Prove(t.Context(), solver, b, prove.Never{Tool: "refund", When: when, Without: contract.T3})
		if err != nil || proof.Status != want {
			t.Errorf("%s is %s, not %s: %v %s", when, proof.Status, want, err, proof.Reason)
		}
	}
}
