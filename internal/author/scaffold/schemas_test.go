package scaffold

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/remit-pdp/remit/internal/author/scenario"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

func compileSchema(name string) *jsonschema.Schema {
	return must(jsonschema.NewCompiler().Compile("schemas/" + name + ".schema.json"))
}

// unknownWord is near no key and no choice, so a parser answers it with all that it knows.
const unknownWord = "qqqqqqqqqqqqqqqqqqqqqqqq"

var knownWords = regexp.MustCompile(`(?:the keys here are|expected one of|the choices are) (.*?)(?:, found| and derived|\n|$)`)

// prober puts an unknown word at every place that a schema describes, and compares what the parser
// then lists with what the schema does.
type prober struct {
	t      *testing.T
	parse  func(text string) diag.List
	except map[string]string // words that the parser lists only to explain why it refuses them
	places int
}

func (p *prober) ask(wrap func(any) any, value any) (words []string, text string) {
	text = string(must(json.Marshal(wrap(value))))
	for _, problem := range p.parse(text) {
		if match := knownWords.FindStringSubmatch(problem.Error()); match != nil && strings.Contains(problem.Message, unknownWord) {
			words = strings.Split(match[1], ", ")
		}
	}
	return words, text
}

func (p *prober) compare(got, want []string, text string) {
	for place, words := range p.except {
		if strings.Contains(text, place) {
			got = slices.DeleteFunc(got, func(word string) bool { return slices.Contains(strings.Fields(words), word) })
		}
	}
	spell := func(words []string) string {
		return fmt.Sprint(slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ToLower(strings.Join(words, " "))))))
	}
	p.places++
	if spell(got) != spell(want) {
		p.t.Errorf("update the JSON Schema for %s\nthe parser knows %s\nthe schema has   %s", text, spell(got), spell(want))
	}
}

func alternatives(s *jsonschema.Schema) []*jsonschema.Schema {
	all := []*jsonschema.Schema{s}
	if s.Ref != nil {
		return alternatives(s.Ref)
	}
	for _, part := range slices.Concat(s.AllOf, s.AnyOf) {
		all = append(all, alternatives(part)...)
	}
	return all
}

func (p *prober) walk(s *jsonschema.Schema, wrap func(any) any, above []*jsonschema.Schema) {
	var keys, choices []string
	for _, s := range alternatives(s) {
		if slices.Contains(above, s) {
			return
		}
		if s.AdditionalProperties == false {
			keys = slices.Collect(maps.Keys(s.Properties)) // The last form of mapping is the one that the parser assumes.
		}
		if s.Enum != nil {
			choices = append(choices, strings.Fields(strings.Trim(fmt.Sprint(s.Enum.Values), "[]"))...)
		}
		p.descend(s, wrap, append(slices.Clip(above), s))
	}
	if len(alternatives(s)) == 1 && s.Types == nil && s.Enum == nil && s.Ref == nil {
		return // anything goes, or a dependency says what
	}
	got, text := p.ask(wrap, map[string]any{unknownWord: 1})
	p.compare(got, keys, text)
	got, text = p.ask(wrap, unknownWord)
	if got != nil && choices != nil {
		p.compare(got, choices, text)
	}
}

func (p *prober) descend(s *jsonschema.Schema, wrap func(any) any, above []*jsonschema.Schema) {
	for key, member := range s.Properties {
		p.walk(member, func(v any) any { return wrap(map[string]any{key: v}) }, above)
	}
	if member, ok := s.AdditionalProperties.(*jsonschema.Schema); ok {
		p.walk(member, func(v any) any { return wrap(map[string]any{"x": v}) }, above)
	}
	if member, ok := s.Items.(*jsonschema.Schema); ok {
		p.walk(member, func(v any) any { return wrap([]any{v}) }, above)
	}
	for step, more := range s.Dependencies {
		p.walk(more.(*jsonschema.Schema).Properties["expect"], func(v any) any { return wrap(map[string]any{step: nil, "expect": v}) }, above)
	}
}

func TestSchemasKnowTheKeysAndChoicesThatTheParsersDo(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, p := range map[string]*prober{
		"remit": {except: map[string]string{`"tier"`: "T0 T1"}, parse: func(text string) diag.List {
			_, problems := bundle.Compile(bundle.Files{"remit.yaml": []byte(text)})
			return problems
		}},
		"contract": {parse: func(text string) (problems diag.List) {
			contract.Parse("tool.yaml", []byte(text), &problems)
			return problems
		}},
		"scenario": {except: map[string]string{`"grants"`: "parent_id"}, parse: func(text string) diag.List {
			put(t, dir, "a_test.yaml", text)
			files, _ := scenario.Load(dir)
			return files[0].Problems
		}},
	} {
		p.t = t
		p.walk(compileSchema(name), func(v any) any { return v }, nil)
		if p.places < 40 {
			t.Errorf("%s: only %d places were compared", name, p.places)
		}
	}
}

func schemaFor(name string) string {
	switch base := filepath.Base(name); {
	case base == "remit.yaml":
		return "remit"
	case strings.HasSuffix(base, "_test.yaml") || base == "seed.yaml":
		return "scenario"
	case strings.Contains(name, "tools/") && strings.HasSuffix(base, ".yaml"):
		return "contract"
	}
	return ""
}

func fits(schema *jsonschema.Schema, data []byte) error {
	root, _ := yamlfile.Parse("file.yaml", data, &diag.List{})
	return schema.Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(root.Value().JSON()))))
}

func TestShippedAndWrittenFilesFitTheirSchemas(t *testing.T) {
	written := t.TempDir()
	must(Example(within(written, "example")))
	must(FromTools(within(written, "tools-list"), listOf(sampleText()), false))
	schemas := map[string]*jsonschema.Schema{
		"remit":    compileSchema("remit"),
		"contract": compileSchema("contract"),
		"scenario": compileSchema("scenario"),
	}
	link := regexp.MustCompile(`^# yaml-language-server: \$schema=(.*)`)
	checked := 0
	for _, root := range []string{"../../../policies", written} {
		_ = fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, _ error) error {
			kind := schemaFor(name)
			if kind == "" {
				return nil
			}
			text := textOf(root, name)
			checked++
			if err := fits(schemas[kind], []byte(text)); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			if root != written {
				return nil
			}
			linked := textOf(filepath.Dir(within(root, name)), link.FindStringSubmatch(text)[1])
			if linked != textOf("schemas", kind+".schema.json") {
				t.Errorf("%s links another schema", name)
			}
			return nil
		})
	}
	if checked < 30 {
		t.Errorf("only %d files were checked", checked)
	}
}

func TestSchemasCatchMistakes(t *testing.T) {
	for _, c := range [][3]string{
		{"remit", "decision_ttl: 1h30m", "decision_ttl: soon"},
		{"remit", "limits: [{id: a, max: 1}]", "limits: [{id: a}]"},
		{"contract", "{name: a, class: C1, scan: /a}", "{name: a, class: C1, scan: a}"},
		{"contract", "[{name: a, class: C1}]", "[{name: a}]"},
		{"scenario", "tests: [{name: a, steps: [{commit: a, expect: deny}]}]", "tests: [{name: a, steps: [{commit: a, expect: denied}]}]"},
		{"scenario", "tests: [{name: a, steps: [{release: a}]}]", "tests: [{name: a, steps: [{commit: a}]}]"},
		{"scenario", "proofs: [{name: a, never: {tool: [a], without: T3}}]", "proofs: [{name: a, never: {tool: [a], without: T0}}]"},
	} {
		schema := compileSchema(c[0])
		right, wrong := fits(schema, []byte(c[1])), fits(schema, []byte(c[2]))
		if right != nil || wrong == nil {
			t.Errorf("%s: %v; %s: %v", c[1], right, c[2], wrong)
		}
	}
}
