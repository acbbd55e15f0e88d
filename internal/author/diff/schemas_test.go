package diff

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/canon"
)

func withSchema(key, schema string) bundle.Files {
	return bundle.Files{payFile: []byte("{name: pay, class: C1, " + key + ": " + schema + "}")}
}

func TestAnArgumentsSchemaIsJudgedByWhatItAccepts(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		old, next   string
		forth, back Verdict
	}{
		{"{type: string}", "{type: string, description: Words.}", Same, Same},
		{"{type: string, maxLength: 5}", "{type: string, maxLength: 6}", Wider, Narrower},
		{"{type: string, minLength: 1}", "{type: string}", Wider, Narrower},
		{"{type: string, pattern: a}", "{type: string}", Wider, Narrower},
		{"{type: string, pattern: a}", "{type: string, pattern: b}", Undecided, Undecided},
		{"{type: number, exclusiveMaximum: 5}", "{type: number, maximum: 5}", Wider, Narrower},
		{"{type: number, minimum: 0.10000000000000001}", "{type: number, minimum: 0.1}", Wider, Narrower},
		{"{type: number, maximum: 5}", "{type: number, maximum: 5, exclusiveMaximum: 6}", Same, Same},
		{"{enum: [a]}", "{enum: [b, a]}", Wider, Narrower},
		{"{type: string}", "{type: [string, 'null']}", Wider, Narrower},
		{"{type: integer}", "{type: number}", Wider, Undecided},
		{"{type: string}", "{type: string, default: a}", Undecided, Undecided},
		{"{type: integer, default: 5}", "{type: integer, default: 5, maximum: 4}", Undecided, Wider},
		{"{type: array, items: {type: string, maxLength: 1}}", "{type: array, items: {type: string}}", Wider, Narrower},
		{"{type: object, properties: {a: {}}}", "{type: object, properties: {a: {}, b: {}}}", Wider, Narrower},
		{"{type: object, properties: {a: {}}}", "{type: object, properties: {}}", Undecided, Undecided}, // That is a free-form map.
		{"{type: object, properties: {a: {}}}", "{type: object, properties: {a: {}}, required: [a]}", Narrower, Wider},
		{"{type: object, properties: {a: {}}}", "{type: object, properties: {a: {}}, required: [b]}", Undecided, Wider},
		{"{type: object, properties: {a: {}}}", "{type: object, properties: {a: {}}, additionalProperties: true}", Wider, Undecided},
		{"{type: object, properties: {a: {}}}", "{type: object, properties: {a: {}}, additionalProperties: false}", Same, Same},
		{"{oneOf: [{maximum: 5}, {minimum: 3}]}", "{oneOf: [{maximum: 4}, {minimum: 3}]}", Undecided, Undecided},
		{"{anyOf: [{type: string}]}", "{anyOf: [{type: string, title: Text}]}", Same, Same},
		{"{type: string}", "{type: string, x-unheard-of: 1}", Undecided, Undecided},
	} {
		files := func(argument string) bundle.Files {
			return withSchema("inputSchema", "{properties: {x: "+argument+"}}")
		}
		t.Run(c.old+" to "+c.next, func(t *testing.T) { hasVerdicts(t, files(c.old), files(c.next), c.forth, c.back) })
	}
}

func TestATighterPropertyIsUndecidedIfAReferenceNegatesIt(t *testing.T) {
	files := func(most string) bundle.Files {
		return withSchema("inputSchema", `{properties: {a: {maximum: `+most+`}, b: {not: {$ref: "#/properties/a"}}}}`)
	}
	hasVerdicts(t, files("5"), files("4"), Undecided, Undecided)
}

func TestAResultsObjectIsOpen(t *testing.T) {
	one := withSchema("outputSchema", "{properties: {a: {type: string}}}")
	hasVerdicts(t, one, withSchema("outputSchema", "{properties: {a: {type: string}, b: {type: string}}}"), Narrower, Wider)
}

var schemaKeywords = []struct {
	name   string
	values []string
}{
	{"type", []string{"object", "integer", "number", "string", "array", "[integer, 'null']"}},
	{"maximum", []string{"1", "2"}},
	{"exclusiveMinimum", []string{"0", "1"}},
	{"maxLength", []string{"0", "1"}},
	{"minItems", []string{"1", "2"}},
	{"enum", []string{"[1]", "[1, 2, a]", "[{}, {a: 1}]"}},
	{"const", []string{"1", "{}"}},
	{"default", []string{"1", "2"}},
	{"required", []string{"[a]", "[b]", "[a, b]"}},
	{"additionalProperties", []string{"true", "false", "{type: integer}"}},
	{"unevaluatedProperties", []string{"true", "false"}},
	{"patternProperties", []string{"{^b: {}}"}},
	{"properties", []string{"{}", "{a: {}}", "{a: {maximum: 1}, b: {}}", "{b: {default: 2}}"}},
	{"items", []string{"{}", "{maximum: 1}"}},
	{"unevaluatedItems", []string{"false"}},
	{"allOf", []string{"[{properties: {a: {}}}]", "[{additionalProperties: true}]"}},
	{"not", []string{"{maximum: 1}"}},
}

var schemaPlaces = []string{"", "", "properties.a.", "properties.a.", "properties.b.", "properties.a.properties.a.", "properties.a.items."}

// editSchema sets or deletes one keyword.
func editSchema(random *rand.Rand, files bundle.Files, key string) bundle.Files {
	keyword := schemaKeywords[random.IntN(len(schemaKeywords))]
	values := append([]string{""}, keyword.values...)
	return edited(files, payFile, key+"."+schemaPlaces[random.IntN(len(schemaPlaces))]+keyword.name, values[random.IntN(len(values))])
}

func smallObjects() (objects []string) {
	var members []any
	const samples = `[null, 0, 1, 1.5, 2, 3, "", "a", "ab", [], [1], [2, 2], {}, {"a": 1}, {"a": 2}, {"b": 1}, {"c": 1}]`
	must(0, json.Unmarshal([]byte(samples), &members))
	objects = []string{`{}`, `{"c": 1}`}
	for _, member := range members {
		text := must(json.Marshal(member))
		for _, form := range []string{`{"a": %s}`, `{"b": %s}`, `{"a": %s, "b": 1}`, `{"a": 1, "b": %s}`} {
			objects = append(objects, fmt.Sprintf(form, text))
		}
	}
	return objects
}

// accepts returns what a contract makes of an object, or "" if it refuses it.
type accepts func(object string) string

func TestNoSchemaThatAcceptsMoreComesOutSafe(t *testing.T) {
	t.Parallel()
	for key, checkOf := range map[string]func(*contract.Contract) accepts{
		"inputSchema": func(c *contract.Contract) accepts {
			return func(object string) string {
				arguments, _ := c.Arguments(t.Context(), object)
				return arguments.JSON
			}
		},
		"outputSchema": func(c *contract.Contract) accepts {
			check := must(c.OutputCheck())
			return func(object string) string {
				if check(must(canon.Parse(object))) != nil {
					return ""
				}
				return object
			}
		},
	} {
		random := rand.New(rand.NewPCG(19, 7))
		objects := smallObjects()
		verdicts := map[Verdict]int{}
		for range 5000 {
			old := withSchema(key, "{properties: {a: {}, b: {}}}")
			for range random.IntN(5) {
				old = editSchema(random, old, key)
			}
			next := old
			for range 1 + random.IntN(2) {
				next = editSchema(random, next, key)
			}
			before, _ := bundle.Compile(old)
			after, _ := bundle.Compile(next)
			if before == nil || after == nil {
				continue
			}
			report := outsideCedar(before, after)
			verdicts[report.Verdict()]++
			if !report.Safe() {
				continue
			}
			was, is := checkOf(before.Contracts[0]), checkOf(after.Contracts[0])
			for _, object := range objects {
				// What is executed now has to be something that could be executed before.
				if executed := is(object); executed != "" && was(executed) != executed {
					t.Fatalf("%s is new, and the change is %s\nfrom %s\nto   %s", executed, report.Verdict(), old[payFile], next[payFile])
				}
			}
		}
		if verdicts[Narrower] < 100 || verdicts[Wider] < 20 {
			t.Errorf("%s: too few of the pairs were decided: %v", key, verdicts)
		}
	}
}
