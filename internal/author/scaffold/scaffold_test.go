package scaffold

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/value/canon"
)

func TestTheExampleHasNoWarningsAndPasses(t *testing.T) {
	dir := t.TempDir()
	must(Example(dir))
	passes(t, dir)
	if _, problems := bundle.Review(dir, nil); len(problems) > 0 {
		t.Error(problems)
	}
}

func keepsDefinition(t *testing.T, d Draft, listed tool) {
	t.Helper()
	if d.contract == nil {
		t.Fatalf("%s\n%s", d.Problem, d.text)
	}
	written := must(canon.Parse(d.contract.Definition))
	for _, key := range []string{"name", "title", "description", "annotations", "inputSchema", "outputSchema", "execution", "icons"} {
		got, _ := written.Get(key)
		if want, _ := listed.definition.Get(key); !got.Equal(want) {
			t.Errorf("%s is %s, want %s\n%s", key, got.JSON(), want.JSON(), d.text)
		}
	}
}

func TestListsLoadAsTheyAre(t *testing.T) {
	dir, list := t.TempDir(), listOf(sampleText())
	result := must(FromTools(dir, list, false))
	for i, d := range result.Drafts {
		keepsDefinition(t, d, list.tools[i])
	}
	b, tests := passes(t, dir)
	if len(b.Contracts) != 5 || tests != 6 {
		t.Errorf("%d contracts and %d tests", len(b.Contracts), tests)
	}
	c := b.Policies.Tool("run_test").Contract
	if c.Class.String()+c.Tier.String() != "C5T4" || strings.Contains(c.Definition, "remit/") || !strings.Contains(c.Definition, "vendor/id") {
		t.Errorf("the server chose its own terms: %s", c.Definition)
	}

	plot := b.Policies.Tool("plot").Contract
	if _, err := plot.Arguments(context.Background(), `{"grid": [[0.3]], "size": "A4"}`); err != nil {
		t.Error(err)
	}
	if _, err := plot.Arguments(context.Background(), `{"grid": [[0.3]], "size": true}`); err == nil {
		t.Error("an argument that Cedar cannot type was not validated")
	}
	const forbidPlot = `forbid (principal, action == Action::"plot", resource) `
	put(t, dir, "more.cedar", forbidPlot+`when { context.input has "if" && context.input["if"] };`)
	passes(t, dir)
	put(t, dir, "more.cedar", forbidPlot+`when { context.input has size && context.input.size == 1 };`)
	_, problems := bundle.Load(dir)
	if problems.Err() == nil || !strings.Contains(problems.Error(), "context.input.size of plot, which Cedar cannot type") {
		t.Error(problems)
	}
}

func TestEveryFormOfAListGivesTheSameBundle(t *testing.T) {
	bare := sampleText()
	digestOf := func(text string) string {
		dir := t.TempDir()
		must(FromTools(dir, listOf(text), false))
		return must(bundle.Read(dir)).Digest()
	}
	want := digestOf(bare)
	for name, text := range map[string]string{
		"envelope":     `{"jsonrpc": "2.0", "id": 1, "result": ` + bare + `}`,
		"list":         strings.TrimSuffix(strings.TrimPrefix(bare, `{"tools": `), "}\n"),
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(bare, "\n", "\r\n"),
	} {
		if digestOf(text) != want {
			t.Errorf("%s gives another bundle", name)
		}
	}
}

func TestFilesSavedOnWindowsReadTheSame(t *testing.T) {
	dir := within(t.TempDir(), "Richtlinien für Zoë")
	for _, name := range must(FromTools(dir, listOf(sampleText()), false)).Written {
		put(t, dir, name, "\ufeff"+strings.ReplaceAll(textOf(dir, name), "\n", "\r\n"))
	}
	passes(t, dir)
	if drift := must(FromTools(dir, listOf(sampleText()), false)).Drift; drift.Same != 5 {
		t.Errorf("%+v", drift)
	}
}

func TestAnyTextSurvivesAndNoneIsInvisible(t *testing.T) {
	const list = `[{"name": "t", "description": %s, "inputSchema": {"properties": {%[1]s: {"enum": [%[1]s, [], {}, null]}}}}]`
	pieces := []string{
		"a", "é", "📏", " ", "\n", "\r", "\t", "#", ": ", "- ", "\"", "'", "\\", "<<", "null", "No", "1e999", "010", "0x1", "2030-01-31",
		"~", "---", "|", ",", "$", ".", "_", "(", "\x00", "\x7f", "\u0085", "\u00a0", "\u200b", "\u2028", "\u202e", "\ufeff", "\U000e0041",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		text := ""
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		quoted := must(json.Marshal(text))
		listed := listOf(fmt.Sprintf(list, quoted)).tools[0]
		d := newDraft(listed, "tools/t.yaml")
		keepsDefinition(t, d, listed)
		if printableLines(string(d.text)) != string(d.text) {
			t.Errorf("%q", d.text)
		}
	}
}

func TestAnyNameGetsAFileOfItsOwn(t *testing.T) {
	names := []string{
		"get", "Get", "GET", "get-2", "../up", "a/b", "a_b", ".hidden", "remit", "x_test", "con", "...", "null", "007", "検索",
		`a "b" \c`, "x\"]; //", "{{.}}", "- #x: y", strings.Repeat("𝒳", 64),
	}
	var entries []string
	for _, name := range names {
		entries = append(entries, fmt.Sprintf(`{"name": %s, "annotations": {"readOnlyHint": true}}`, must(json.Marshal(name))))
	}
	dir := t.TempDir()
	result := must(FromTools(dir, listOf("["+strings.Join(entries, ",")+"]"), false))
	seen := map[string]bool{}
	for _, d := range result.Drafts {
		if seen[strings.ToLower(d.File)] || strings.Count(d.File, "/") != 1 {
			t.Error(d.File)
		}
		seen[strings.ToLower(d.File)] = true
	}
	if b, tests := passes(t, dir); len(b.Contracts) != len(names) || tests != len(names)+1 {
		t.Errorf("%d contracts and %d tests", len(b.Contracts), tests)
	}
}

func TestClassesAreGuessedCautiously(t *testing.T) {
	for entry, want := range map[string]string{
		`"name": "t"`: "C5",
		`"name": "t", "annotations": {"readOnlyHint": true, "openWorldHint": false}`:     "C1",
		`"name": "t", "annotations": {"readOnlyHint": true}`:                             "C2",
		`"name": "t", "annotations": {"readOnlyHint": "true"}`:                           "C5",
		`"name": "t", "annotations": {"readOnlyHint": true, "destructiveHint": true}`:    "C5",
		`"name": "deleteUser", "annotations": {"readOnlyHint": true}`:                    "C5",
		`"name": "settings", "annotations": {"readOnlyHint": true}`:                      "C2",
		`"name": "t", "annotations": {"destructiveHint": false, "openWorldHint": false}`: "C3",
		`"name": "t", "annotations": {"destructiveHint": false}`:                         "C5",
		`"name": "t", "annotations": {"readOnlyHint": false, "openWorldHint": false}`:    "C5",
	} {
		if d := newDraft(listOf("[{" + entry + "}]").tools[0], "t.yaml"); d.Class != want || !strings.Contains(string(d.text), "# REVIEW") {
			t.Errorf("%s: want %s in\n%s", entry, want, d.text)
		}
	}
}

func TestAToolThatCannotLoadIsDisabledAndTheRestWork(t *testing.T) {
	dir := t.TempDir()
	text := `[
		{"name": "far", "inputSchema": {"$ref": "other.json"}},
		{"name": "remit:x\nclass: C0"},
		{"name": "near"},
		{"name": "` + strings.Repeat("𝒳", 65) + `"}]`
	result := must(FromTools(dir, listOf(text), false))
	b, _ := passes(t, dir)
	if len(b.Contracts) != 1 || result.Try != nil || !strings.Contains(textOf(dir, "tools/far.yaml.disabled"), "does not load") {
		t.Errorf("%+v", result)
	}
	if again := must(FromTools(dir, listOf(text), true)); len(again.Written) > 0 {
		t.Errorf("%+v", again)
	}
}

func TestBadListsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		``:                 "expected the result of tools/list",
		`{"tools": {}}`:    "expected the result of tools/list",
		"{\"tools\": [\n{": "tools.json:2:2: invalid JSON",
		`{"error": {"code": -32601, "message": "no such method"}}`: "no such method",
		`[{"title": "x"}, 5]`:                     "tool 2 of the list has no name",
		"[{\"name\": \"a\"},\n{\"name\": \"a\"}]": `tools.json:2:1: the tool "a" is listed twice`,
		`{"tools": []}`:                           "the list has no tools",
		`[{"name": ""}]`:                          "no tool of the list makes a valid contract",
	} {
		dir := t.TempDir()
		list, err := ReadTools("tools.json", []byte(text))
		if err == nil {
			_, err = FromTools(dir, list, false)
		}
		if err == nil || !strings.Contains(err.Error(), want) || len(must(os.ReadDir(dir))) > 0 {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, "seed.yaml", "mine")
	result := must(FromTools(dir, listOf(sampleText()), false))
	if textOf(dir, "seed.yaml") != "mine" || !slices.Equal(result.Kept, []string{"seed.yaml"}) || result.Try != nil {
		t.Errorf("%+v", result)
	}
	put(t, dir, "policy.cedar", "// mine")
	before := must(bundle.Read(dir)).Digest()
	for _, again := range []*Result{must(Example(dir)), must(FromTools(dir, listOf(sampleText()), true))} {
		if len(again.Written) > 0 || must(bundle.Read(dir)).Digest() != before {
			t.Errorf("%+v", again)
		}
	}
}

func TestAFailureLeavesNoHalfOfABundle(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, "tools", "a file where the folder belongs")
	if _, err := Example(dir); err == nil || bundle.Exists(dir) {
		t.Error(err)
	}
}

func TestDriftNamesEachPlaceThatTheServerChanged(t *testing.T) {
	dir := t.TempDir()
	must(FromTools(dir, listOf(sampleText()), false))
	put(t, dir, "tools/plot.yaml", strings.Replace(textOf(dir, "tools/plot.yaml"), "class: C2", "class: C0\ntimeout: 1m", 1))
	if drift := must(FromTools(dir, listOf(sampleText()), false)).Drift; drift.Stale() || drift.Same != 5 {
		t.Errorf("the author's own keys count as drift: %+v", drift)
	}

	later := strings.NewReplacer(
		"Prüft die", "Löscht die",
		`"if": {"type": "boolean"}`, `"else": {}`,
		`"ping"`, `"pong"`,
		"9007199254740993", "9007199254740992",
	).Replace(sampleText())
	result := must(FromTools(dir, listOf(later), false))
	var got []string
	for _, changed := range result.Drift.Changed {
		for _, d := range changed.Differences {
			got = append(got, fmt.Sprint(changed.Tool, " ", d))
		}
	}
	got = append(got, fmt.Sprint(result.Drift.Gone, result.Drift.New, result.Written))
	want := []string{
		`crm.contacts-search {/inputSchema/properties/after/maximum 9007199254740993 9007199254740992}`,
		`plot {/inputSchema/properties/else  {}}`,
		`plot {/inputSchema/properties/if {"type":"boolean"} }`,
		`größe_prüfen {/description "Prüft die Größe 📏" "Löscht die Größe 📏"}`,
		`[ping] [pong] []`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if added := must(FromTools(dir, listOf(later), true)); !slices.Equal(added.Written, []string{"tools/pong.yaml"}) {
		t.Errorf("%+v", added)
	}
	passes(t, dir)
}

func TestOnePageOrOneServerSaysNothingOfTheOthers(t *testing.T) {
	dir := t.TempDir()
	must(FromTools(dir, listOf(sampleText()), false))
	onePage := listOf(`{"tools": [{"name": "ping"}], "nextCursor": "2"}`)
	if drift := must(FromTools(dir, onePage, false)).Drift; drift.Stale() || drift.Same != 1 {
		t.Errorf("%+v", drift)
	}
	other := listOf(`[{"name": "ping"}]`)
	other.AddPrefix("db_")
	if result := must(FromTools(dir, other, true)); result.Drift.Stale() || result.Drafts[0].contract.Name != "db_ping" {
		t.Errorf("%+v", result)
	}
	if drift := must(FromTools(dir, other, false)).Drift; drift.Stale() || drift.Same != 1 {
		t.Errorf("%+v", drift)
	}
}

func TestAPinnedContractIsComparedByItsPin(t *testing.T) {
	dir, text := t.TempDir(), `[{"name": "say", "inputSchema": {"properties": {"a": {"type": "string"}}}}]`
	must(FromTools(dir, listOf(text), false))
	tightened := strings.Replace(textOf(dir, "tools/say.yaml"), "{type: string}", "{type: string, maxLength: 9}", 1)
	put(t, dir, "tools/say.yaml", tightened+"_meta: {remit/upstream: x}\n")
	pin := must(FromTools(dir, listOf(text), false)).Drift.Changed[0].Differences[0].Server
	put(t, dir, "tools/say.yaml", tightened+"_meta: {remit/upstream: "+pin+"}\n")
	unchanged := must(FromTools(dir, listOf(text), false)).Drift
	changed := must(FromTools(dir, listOf(strings.Replace(text, `"a"`, `"b"`, 1)), false)).Drift
	if unchanged.Stale() || !changed.Stale() {
		t.Error("the pin was not followed")
	}
}
