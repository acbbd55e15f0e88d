package prove_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/contract"
)

// draft is a random bundle.
type draft struct {
	policies []draftPolicy
	edits    []int // of the domain's edits, those that are made
}

type draftPolicy struct{ effect, condition string }

var effects = []string{
	"permit", "permit", "permit", "forbid", "forbid", "@shadow forbid", "@shadow permit",
	`@tier("T1") forbid`, `@tier("T2") forbid`, `@tier("T3") forbid`, `@tier("T4") forbid`,
}

type generator struct {
	*rand.Rand
	domain
}

func pick[T any](g generator, choices []T) T { return choices[g.IntN(len(choices))] }

func (g generator) condition(depth int) string {
	if depth == 0 {
		return "(" + pick(g, g.atoms) + ")"
	}
	a, b := g.condition(depth-1), g.condition(g.IntN(depth))
	switch g.IntN(6) {
	case 0:
		return "(!" + a + ")"
	case 1:
		return fmt.Sprintf("(if %s then %s else %s)", a, b, g.condition(0))
	case 2, 3:
		return "(" + a + " && " + b + ")"
	}
	return "(" + a + " || " + b + ")"
}

func (g generator) policy() draftPolicy {
	choices := effects
	if !g.isTool() {
		choices = effects[:7]
	}
	return draftPolicy{pick(g, choices), g.condition(g.IntN(3))}
}

func (g generator) draft() draft {
	d := draft{policies: []draftPolicy{{"permit", pick(g, []string{"true", g.condition(0), g.condition(1)})}}}
	for range g.IntN(3) {
		d.policies = append(d.policies, g.policy())
	}
	if g.IntN(2) == 0 {
		d.edits = []int{g.IntN(len(g.edits))}
	}
	return d
}

// change favours the changes that are hard to tell from none.
func (g generator) change(d draft) draft {
	d.policies = slices.Clone(d.policies)
	i := g.IntN(len(d.policies))
	p := &d.policies[i]
	switch atom := g.condition(0); g.IntN(10) {
	case 0:
		d.policies = slices.Delete(d.policies, i, i+1)
	case 1:
		d.policies = append(d.policies, g.policy())
	case 2:
		p.effect = g.policy().effect
	case 3:
		p.condition = g.condition(0)
	case 4:
		p.condition += " && " + atom
	case 5:
		p.condition = atom + " || " + p.condition
	case 6:
		p.condition = fmt.Sprintf("(%s || !%s) && %s", atom, atom, p.condition)
	case 7:
		d.policies = append(d.policies, draftPolicy{p.effect, atom + " && " + p.condition})
	default:
		d.edits = append(slices.Clip(d.edits), g.IntN(len(g.edits)))
	}
	return d
}

func (g generator) files(d draft) bundle.Files {
	var rules strings.Builder
	for _, p := range d.policies {
		rules.WriteString(rule(p.effect, g.action, p.condition))
	}
	files := with(with(shop(rules.String()), "entities.json", "[]"), "remit.yaml", "timezone: UTC")
	for _, i := range d.edits {
		edit := g.edits[i]
		files = with(files, edit.file, strings.Replace(string(files[edit.file]), edit.old, edit.new, 1))
	}
	return files
}

// pair draws until both bundles are valid.
func (g generator) pair() (before, after *bundle.Bundle) {
	for before == nil || after == nil {
		d := g.draft()
		before, _ = bundle.Compile(g.files(d))
		after, _ = bundle.Compile(g.files(g.change(d)))
	}
	return before, after
}

func TestRandomBundlesAgainstTheEngineOnEveryRequest(t *testing.T) {
	t.Parallel()
	for i, d := range domains() {
		t.Run(d.action, func(t *testing.T) {
			t.Parallel()
			solver := newSolver(t)
			counts := map[string]int{}
			for round := range *pairs {
				g := generator{rand.New(rand.NewPCG(*seed, uint64(round<<8|i))), d}
				t.Run(fmt.Sprint(round), func(t *testing.T) { g.checkPair(t, solver, counts) })
			}
			t.Log(counts)
			if counts["undecided"] > *pairs/4 {
				t.Errorf("too many are undecided: %v", counts)
			}
		})
	}
}

func (g generator) checkPair(t *testing.T, solver *prove.Solver, counts map[string]int) {
	before, after := g.pair()
	defer func() {
		for name, text := range before.Files {
			if changed := string(after.Files[name]); t.Failed() && (changed != string(text) || name == "rules.cedar") {
				t.Logf("%s was:\n%s\nand is:\n%s", name, text, changed)
			}
		}
	}()
	was, is := g.decideAll(t, before), g.decideAll(t, after)
	for range 2 {
		result := compare(t, solver, before, after)[g.subject]
		counts[result.Verdict.String()]++
		if result.Verdict == prove.Undecided {
			t.Logf("undecided: %s\n%s\n%s", result.Reason, before.Files["rules.cedar"], after.Files["rules.cedar"])
		}
		for i := range was {
			isWrong := result.Verdict == same && was[i] != is[i] || result.Verdict == narrower && is[i].isWiderThan(was[i])
			if isWrong {
				t.Fatalf("the change is called %s, but %+v became %+v", result.Verdict, was[i], is[i])
			}
		}
		before, after, was, is = after, before, is, was
	}
	if g.isTool() {
		g.checkProof(t, solver, before, was, counts)
	}
}

// checkProof finds the calls that meet a condition by asking a bundle that forbids only those.
func (g generator) checkProof(t *testing.T, solver *prove.Solver, b *bundle.Bundle, answers []decision, counts map[string]int) {
	never := prove.Never{Tool: g.action, When: g.condition(g.IntN(2)), Without: contract.Tier(g.IntN(5))}
	if never.Check(b) != nil {
		return
	}
	proof, err := prove.Prove(t.Context(), solver, b, never)
	if err != nil {
		t.Fatal(err)
	}
	counts["proof "+proof.Status.String()]++
	if proof.Status == prove.Broken && play(t, b, proof.Example.Scenario) == nil {
		t.Errorf("%+v is broken, but the bundle passes the scenario:\n%s", never, proof.Example.Scenario)
	}
	if proof.Status != prove.Holds && proof.Status != prove.Vacuous {
		return
	}
	// A proof's condition is not asked about the named paths below a subtree.
	flat := strings.ReplaceAll(string(b.Files["tools/shop.yaml"]), ", subtree: true", "")
	decideUnder := func(rules string) []decision {
		return g.decideAll(t, compile(t, with(with(b.Files, "rules.cedar", rules), "tools/shop.yaml", flat)))
	}
	if proof.Status == prove.Vacuous {
		if slices.ContainsFunc(decideUnder(permit(g.action, never.When)), func(d decision) bool { return d.allowed }) {
			t.Fatalf("%+v is called vacuous, but a call meets it", never)
		}
		return
	}
	for i, marked := range decideUnder(allBut(g.action, "", never.When)) {
		if answer := answers[i]; answer.allowed && !marked.allowed && !answer.needs[never.Without] {
			t.Fatalf("%+v is said to hold, but %+v", never, answer)
		}
	}
}
