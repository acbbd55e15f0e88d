package prove_test

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/author/scenario"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/testkit/z3test"
)

var (
	every = flag.Int("every", 0, "try every nth mutant of each shipped bundle; 0 takes a small sample")
	pairs = flag.Int("pairs", 10, "how many random pairs of bundles to try in each domain")
	seed  = flag.Uint64("seed", 1, "of the random bundles")

	mutated = flag.String("mutated", "", "try only the mutants whose name holds this text")
)

func newSolver(t testing.TB) *prove.Solver {
	t.Helper()
	solver, err := prove.FindSolver(z3test.Path(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(solver.Close)
	return solver
}

func with(files bundle.Files, name, text string) bundle.Files {
	changed := maps.Clone(files)
	changed[name] = []byte(text)
	return changed
}

func compile(t testing.TB, files bundle.Files) *bundle.Bundle {
	t.Helper()
	b, problems := bundle.Compile(files)
	if b == nil {
		t.Fatalf("%v\n%s", problems, files["rules.cedar"])
	}
	return b
}

// compare returns the results by name, and has a whole engine try the scenario of each example.
func compare(t *testing.T, solver *prove.Solver, before, after *bundle.Bundle) map[string]prove.Result {
	t.Helper()
	results, err := prove.Compare(t.Context(), solver, before, after)
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]prove.Result{}
	for _, result := range results {
		byName[result.Name] = result
		if (result.Verdict == prove.Wider) != (result.Example != nil) {
			t.Fatalf("%s is %s, with the example %v", result.Name, result.Verdict, result.Example)
		}
		mayLackScenario := result.Kind == prove.Approvers || strings.Contains(result.Reason, "is no longer told")
		if result.Example == nil || mayLackScenario && result.Example.Scenario == "" {
			continue
		}
		text := result.Example.Scenario
		if play(t, after, text) == nil {
			t.Errorf("the new bundle passes the scenario:\n%s", text)
		}
		if result.Kind == prove.Tool && before.Contract(result.Name) == nil || before.Policies.SchemaText() != after.Policies.SchemaText() {
			continue // The old bundle would refuse the grant or the entities.
		}
		if failure := play(t, before, text); failure != nil {
			t.Errorf("the old bundle fails the scenario: %s\n%s", strings.Join(failure.Lines(), "\n"), text)
		}
	}
	return byName
}

// play runs a scenario that has one test.
func play(t *testing.T, b *bundle.Bundle, text string) *scenario.Failure {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "example_test.yaml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	files, _ := scenario.Load(dir)
	report, err := scenario.Run(t.Context(), b, files, scenario.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Results) != 1 {
		t.Fatalf("the scenario cannot be run: %v\n%s", report.Problems, text)
	}
	return report.Results[0].Failure
}

const shopSchema = `
entity Team in [Team];
entity User in [Team] { level: Long, boss?: User };
entity Agent in [Team] { role: String };
entity Account in [Team] { owner: User, frozen?: Bool, labels: Set<String> } tags String;
entity List { members: Set<Account> };
action view appliesTo { principal: User, resource: Account, context: { n?: Long, from?: ipaddr } };
`

const shopTools = `
- name: pay
  description: Pay.
  class: C1
  inputSchema:
    type: object
    required: [account, amount]
    properties:
      account: {type: string}
      amount: {type: number, minimum: 0, maximum: 1000}
      count: {type: integer, minimum: 1, default: 1}
      method: {enum: [card, wire, cash], default: card}
      flags: {type: array, items: {type: string}}
      note: {type: string}
  resources: [{type: Account, from: /account}]
  derive: {owner: resource.owner}
  cost: {usd: /amount}
- name: mail
  description: Mail.
  class: C1
  inputSchema:
    type: object
    properties:
      list: {type: string}
      copies: {type: array, items: {type: string}}
  resources: [{type: List, from: /list, expand: members, as: to}, {type: Account, from: /copies, as: copy}]
- name: move
  description: Move.
  class: C1
  workspace: true
  inputSchema:
    type: object
    required: [from, to]
    properties: {from: {type: string}, to: {type: string}}
  resources: [{kind: path, from: /from, as: read, subtree: true}, {kind: path, from: /to, as: write}]
- name: fetch
  description: Fetch.
  class: C1
  inputSchema:
    type: object
    required: [urls]
    properties: {urls: {type: array, items: {type: string}}}
  resources: [{kind: url, from: /urls}]
- name: shell
  description: Run.
  class: C1
  inputSchema:
    type: object
    required: [line, cwd]
    properties: {line: {type: string}, cwd: {type: string}}
  resources: [{kind: shell, from: /line, dir: /cwd, unknown: T2}]
`

// shop has a tool of each kind and a plain action.
func shop(rules string) bundle.Files {
	return bundle.Files{"shop.cedarschema": []byte(shopSchema), "tools/shop.yaml": []byte(shopTools), "rules.cedar": []byte(rules)}
}

// edited replaces the first of a text in one file.
func edited(t *testing.T, files bundle.Files, name, old, replacement string) bundle.Files {
	t.Helper()
	if !strings.Contains(string(files[name]), old) {
		t.Fatalf("%s has no %q", name, old)
	}
	return with(files, name, strings.Replace(string(files[name]), old, replacement, 1))
}
