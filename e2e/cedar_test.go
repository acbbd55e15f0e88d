package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/testkit/doctest"
	"github.com/remit-pdp/remit/internal/testkit/nodetest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func TestPlainCedarPagesShowWhatHappens(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("the examples need curl")
	}
	for _, page := range []string{"docs/enforcement/cedar.md", "docs/enforcement/authzen.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			policies := filepath.Join(dir, "policies", "documents")
			if err := os.CopyFS(policies, os.DirFS(remittest.Path("policies/documents"))); err != nil {
				t.Fatal(err)
			}
			remittest.Start(t, remittest.Config{Policies: policies, Data: filepath.Join(dir, ".remit")})
			doctest.Run(t, remittest.Path(page), dir, pathWithRemit(t), "no_proxy=127.0.0.1")
		})
	}
}

// evalFiles runs `remit eval` with each flag naming a file of that content, and returns what it printed on one line.
func evalFiles(t *testing.T, files map[string]string, args ...string) (remittest.Result, string) {
	t.Helper()
	dir := t.TempDir()
	for flag, content := range files {
		file := filepath.Join(dir, flag+"-é")
		writeFile(t, file, content)
		args = append(args, "--"+flag, file)
	}
	result := remittest.Run(t, append([]string{"eval"}, args...)...)
	return result, strings.Join(strings.Fields(result.Stdout), " ")
}

func TestCedarIntegrationTests(t *testing.T) {
	t.Parallel()
	root := remittest.PublicData(t, "cedar-integration-tests")
	files, _ := filepath.Glob(filepath.Join(root, "tests", "*", "*.json"))
	exitCodes := map[string]int{"allow": 0, "deny": 2}
	passed := 0
	for _, file := range files {
		var test struct {
			Policies, Entities, Schema string
			Requests                   []struct {
				Description, Decision       string
				Principal, Action, Resource types.EntityUID
				Context                     json.RawMessage
				Reason                      []string
			}
		}
		if err := json.Unmarshal([]byte(readFile(t, file)), &test); err != nil {
			t.Fatalf("cannot read %s: %v", file, err)
		}
		for _, r := range test.Requests {
			request := must(json.Marshal(map[string]any{
				"principal": r.Principal.String(),
				"action":    r.Action.String(),
				"resource":  r.Resource.String(),
				"context":   r.Context,
			}))
			result, got := evalFiles(t, map[string]string{"request-json": string(request)},
				"--policies", filepath.Join(root, test.Policies),
				"--entities", filepath.Join(root, test.Entities),
				"--schema", filepath.Join(root, test.Schema))
			slices.Sort(r.Reason)
			want := strings.Join(append([]string{strings.ToUpper(r.Decision)}, r.Reason...), " ")
			complained := strings.Contains(result.Stderr, "error in") || strings.Contains(result.Stderr, "warning")
			if got != want || result.Code != exitCodes[r.Decision] || complained {
				t.Errorf("%s: %s: got %+v, want %s", file, r.Description, result, want)
				continue
			}
			passed++
		}
	}
	if passed != 74 {
		t.Errorf("%d of 74 requests passed", passed)
	}
}

func TestEvalReadsFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	clean := map[string]string{
		"policies": `// Zoë's rules
@id("propriétaire")
permit (principal, action, resource)
when { resource.owner == principal };
// a comment
forbid (principal, action, resource)
when { context["città"] == "東京" };
`,
		"schema": `entity User;
entity Photo { owner: User };
// a comment
action "öffnen" appliesTo {
principal: User, resource: Photo, context: { "città": String } };
`,
		"entities": `[
{"uid": {"type": "Photo", "id": "🏖"},
"attrs": {"owner": {"type": "User", "id": "Zoë"}}, "parents": []}
]
`,
	}
	const request = `{"principal": "User::\"Zoë\"",
"action": "Action::\"öffnen\"", "resource": "Photo::\"\ud83c\udfd6\"",
"context": {"città": "%s"}}
`
	for name, save := range map[string]func(string) string{
		"clean":        func(text string) string { return text },
		"BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"CR":           func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
	} {
		for city, want := range map[string]string{"Köln": "ALLOW propriétaire", `\u6771\u4eac`: "DENY policy1"} {
			files := map[string]string{"request-json": save(fmt.Sprintf(request, city))}
			for flag, text := range clean {
				files[flag] = save(text)
			}
			if result, got := evalFiles(t, files); got != want {
				t.Errorf("%s: got %+v, want %s", name, result, want)
			}
		}
	}
}

// jsonForm is one value, written as an attribute, a tag and a member of the context.
type jsonForm struct {
	Type, JSON, Literal string // no Type means no schema
	Want                string // ALLOW if it is read as the literal, DENY if as something else, and empty if it is refused
}

var jsonForms = []jsonForm{
	{"User", `{"type": "User", "id": "a"}`, `User::"a"`, "ALLOW"},
	{"User", `{"__entity": {"type": "User", "id": "a"}}`, `User::"a"`, "ALLOW"},
	{"User", `{"type": "User", "id": "b"}`, `User::"a"`, "DENY"},
	{"User", `"a"`, `User::"a"`, ""},
	{"", `{"__entity": {"type": "User", "id": "a"}}`, `User::"a"`, "ALLOW"},
	{"", `{"type": "User", "id": "a"}`, `User::"a"`, "DENY"},
	{"{ type: String, id: String }", `{"type": "User", "id": "a"}`, `{type: "User", id: "a"}`, "ALLOW"},
	{"decimal", `"1.50"`, `decimal("1.5")`, "ALLOW"},
	{"decimal", `{"fn": "decimal", "arg": "1.5"}`, `decimal("1.5")`, "ALLOW"},
	{"decimal", `{"__extn": {"fn": "decimal", "arg": "1.5"}}`, `decimal("1.5")`, "ALLOW"},
	{"decimal", `1.5`, `decimal("1.5")`, ""},
	{"", `"1.5"`, `decimal("1.5")`, "DENY"},
	{"", `{"__extn": {"fn": "ip", "arg": "192.0.2.0/24"}}`, `ip("192.0.2.0/24")`, "ALLOW"},
	{"duration", `"1h30m"`, `duration("90m")`, "ALLOW"},
	{"datetime", `"2026-01-02T01:00:00+0100"`, `datetime("2026-01-02")`, "ALLOW"},
	{
		"",
		`{"__extn": {"fn": "offset", "args": [
			{"__extn": {"fn": "datetime", "arg": "2026-01-01"}}, {"__extn": {"fn": "duration", "arg": "1d"}}]}}`,
		`datetime("2026-01-02")`,
		"ALLOW",
	},
	{"datetime", `{"fn": "offset", "args": ["2026-01-01", "1d"]}`, `datetime("2026-01-02")`, "ALLOW"},
	{"datetime", `{"__extn": {"fn": "offset", "args": [{"fn": "datetime", "arg": "2026-01-01"}, "1d"]}}`, `datetime("2026-01-02")`, "ALLOW"},
	{"duration", `{"fn": "toTime", "arg": "2026-01-01T02:00:00Z"}`, `duration("2h")`, "ALLOW"},
	{"Set<{ at: ipaddr, by?: User }>", `[{"at": "::1", "by": {"type": "User", "id": "a"}}]`, `[{at: ip("::1"), by: User::"a"}]`, "ALLOW"},
	{"Long", `9223372036854775807`, `9223372036854775807`, "ALLOW"},
	{"Long", `9223372036854775808`, `1`, ""},
	{"", `null`, `1`, ""},
}

func (f jsonForm) files() map[string]string {
	const policy = `permit (principal, action, resource)
		when { principal.v == %[1]s && principal.hasTag("t") && principal.getTag("t") == %[1]s && context.v == %[1]s };`
	const entities = `[{"uid": {"__entity": {"type": "Holder", "id": "h"}}, "attrs": {"v": %[1]s}, "tags": {"t": %[1]s}, "parents": []}]`
	const request = `{"principal": {"type": "Holder", "id": "h"}, "action": {"type": "Action", "id": "go"},
		"resource": {"type": "Holder", "id": "h"}, "context": {"v": %s}}`
	const schema = `type V = %s; entity User; entity Holder { v: V } tags V;
		action go appliesTo { principal: Holder, resource: Holder, context: { v: V } };`
	files := map[string]string{
		"policies":     fmt.Sprintf(policy, f.Literal),
		"entities":     fmt.Sprintf(entities, f.JSON),
		"request-json": fmt.Sprintf(request, f.JSON),
	}
	if f.Type != "" {
		files["schema"] = fmt.Sprintf(schema, f.Type)
	}
	return files
}

func TestEvalReadsEveryJSONForm(t *testing.T) {
	t.Parallel()
	for _, form := range jsonForms {
		result, printed := evalFiles(t, form.files())
		if got, _, _ := strings.Cut(printed, " "); got != form.Want {
			t.Errorf("%+v: got %+v", form, result)
		}
	}
}

func TestRustReadsTheJSONFormsAlike(t *testing.T) {
	t.Parallel()
	var cases []map[string]string
	for _, form := range jsonForms {
		cases = append(cases, form.files())
	}
	input, _ := json.Marshal(cases)
	output, err := nodetest.Script(t, `
		import cedar from "@cedar-policy/cedar-wasm/nodejs";
		for (const c of JSON.parse(process.argv[1])) {
			const answer = cedar.isAuthorized({
				...JSON.parse(c["request-json"]),
				entities: JSON.parse(c.entities),
				schema: c.schema,
				policies: { staticPolicies: c.policies },
			});
			console.log(answer.response?.decision.toUpperCase() ?? "");
		}`, string(input)).CombinedOutput()
	answers := strings.Split(string(output), "\n")
	if err != nil || len(answers) != len(jsonForms)+1 {
		t.Fatalf("%v\n%s", err, output)
	}
	for i, form := range jsonForms {
		// JavaScript cannot carry the largest Long.
		if answers[i] != form.Want && form.Type != "Long" {
			t.Errorf("%+v: Rust says %q", form, answers[i])
		}
	}
}
