package diff

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

const (
	payFile      = "tools/pay.yaml"
	shellFile    = "tools/shell.yaml"
	settingsFile = "remit.yaml"
)

// sample has a place for every key of the editors' schemas.
var sample = map[string]string{
	payFile: `
name: pay
class: C4
tier: T3
tier_reason: It is reviewed.
version: 2
inputSchema:
  type: object
  required: [account, amount]
  properties:
    account: {type: string}
    other: {type: string}
    amount: {type: integer, maximum: 100}
    note: {type: string}
resources: [{type: Account, from: /account}]
derive: {owner: {from: resource.owner, into: /owner}}
cost: {usd: /amount, points: 5}
annotations: {}
output: {}`,
	shellFile: `
name: shell
class: C3
inputSchema: {type: object, properties: {line: {type: string}, dir: {type: string}, path: {type: string}}}
resources: [{kind: shell, from: /line}, {kind: path, from: /path}]`,
	settingsFile: `
approvals: {reuse: {}}
retention: {}
channels:
  mail: {type: email, url_env: MAIL, from: remit@example.com, to: ops@example.com, events: [breach]}
  other: {url_env: URL, secret_env: SECRET}
limits:
  - {id: calls, tools: [pay], per: [user], window: 24h, max: 10, on_breach: {}}
  - {id: money, tools: [pay], unit: usd, period: day, max: 500}
  - {id: probing, per: [run], count: denials, window: 1h, max: 5}
sources: {Account: {url: "https://crm.example/{id}"}}
identity: {groups: {claim: groups, type: Team}}
profiles:
  staff: {users: 'Team::"staff"', agents: 'Agent::"bot"', tools: [pay],
    resources: ['Tenant::"acme"', 'Team::"staff"'], budgets: {usd: 50}}`,
	"types.cedarschema": `
entity Team; entity Club;
entity User in [Team, Club] { desk?: String, allowance?: Long };
entity Account in [Team] { owner: User, payer: User, next?: Account };
entity Card { owner: User };`,
	"policy.cedar": `@id("pay") permit (principal, action == Action::"pay", resource);`,
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decode(text string) (value any) {
	root, _ := yamlfile.Parse("", []byte(text), &diag.List{})
	must(0, json.Unmarshal([]byte(root.Value().JSON()), &value))
	return value
}

// sampleFiles has the YAML as JSON, so that an edit leaves each contract where it starts.
func sampleFiles() bundle.Files {
	files := bundle.Files{}
	for name, text := range sample {
		files[name] = []byte(text)
		if strings.HasSuffix(name, ".yaml") {
			files[name] = must(json.Marshal(decode(text)))
		}
	}
	return files
}

// edited sets a path such as limits.0.max to a YAML value, or deletes it if that is empty. A * is the first member.
func edited(files bundle.Files, file, path, value string) bundle.Files {
	return withFile(files, file, string(must(json.Marshal(set(decode(string(files[file])), strings.Split(path, "."), value)))))
}

func withFile(files bundle.Files, file, text string) bundle.Files {
	files = maps.Clone(files)
	files[file] = []byte(text)
	return files
}

func set(holder any, path []string, value string) any {
	if len(path) == 0 {
		return decode(value)
	}
	deletes := len(path) == 1 && value == ""
	if list, isList := holder.([]any); isList {
		i, _ := strconv.Atoi(path[0])
		switch {
		case deletes:
			return slices.Delete(list, i, i+1)
		case i == len(list):
			list = append(list, nil)
		}
		list[i] = set(list[i], path[1:], value)
		return list
	}
	object, _ := holder.(map[string]any)
	if object == nil {
		object = map[string]any{}
	}
	key := path[0]
	if key == "*" && len(object) > 0 {
		key = slices.Min(slices.Collect(maps.Keys(object)))
	}
	if deletes {
		delete(object, key)
	} else {
		object[key] = set(object[key], path[1:], value)
	}
	return object
}

func compiled(t *testing.T, files bundle.Files) *bundle.Bundle {
	t.Helper()
	b, problems := bundle.Compile(files)
	if b == nil {
		t.Fatal(problems.Err())
	}
	return b
}

// outsideCedar compares as if the prover had found every tool the same, so that it cannot hide a missing rule.
func outsideCedar(before, after *bundle.Bundle) *Report {
	var results []prove.Result
	for _, c := range before.Contracts {
		results = append(results, prove.Result{Kind: prove.Tool, Name: c.Name, Verdict: Same})
	}
	return join(before, after, results)
}

func hasVerdict(t *testing.T, report *Report, want Verdict) {
	t.Helper()
	if report.Verdict() != want {
		t.Errorf("it is %s, want %s: %q", report.Verdict(), want, allSentences(report))
	}
}

// sentences returns a line for each change that has a verdict, such as "limit daily-credits: max goes from 3 to 10".
func sentences(r *Report, verdict Verdict) (lines []string) {
	for _, subject := range r.Subjects {
		for _, change := range subject.Changes {
			if change.Verdict == verdict {
				lines = append(lines, subject.Title()+": "+change.Text)
			}
		}
	}
	return lines
}

func allSentences(report *Report) (lines []string) {
	for _, verdict := range Verdicts {
		lines = append(lines, sentences(report, verdict)...)
	}
	return lines
}

// hasVerdicts checks a change, and the change that undoes it.
func hasVerdicts(t *testing.T, old, next bundle.Files, forth, back Verdict) {
	t.Helper()
	before, after := compiled(t, old), compiled(t, next)
	t.Run("forth", func(t *testing.T) { hasVerdict(t, outsideCedar(before, after), forth) })
	t.Run("back", func(t *testing.T) { hasVerdict(t, outsideCedar(after, before), back) })
}
