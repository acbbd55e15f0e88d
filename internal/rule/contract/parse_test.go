package contract

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/remit-pdp/remit/internal/value/diag"
)

func TestParseReadsEveryKey(t *testing.T) {
	c := mustParse(t, strings.Replace(refund, "resource.customer", "{from: resource.customer.iban, into: /payee}, bank: resource.bank", 1)+`
title: Refund
annotations: {destructiveHint: true}
outputSchema: {type: object}
icons: [{src: "https://example.com/a.png"}]
execution: {taskSupport: forbidden}
_meta: {a: 1}
estimate: [tokens]
immaterial: /note
taints: true
require_key: true
timeout: 1d
undo: Charge it again.
output: {max_bytes: 100, mask: [Email], mask_patterns: 'sk-\w+', mask_fields: /rows/*/pan}
`)
	got := fmt.Sprintln(c.Name, c.Title, c.Version, c.Class, c.Tier, c.Annotations, c.OutputSchema, c.Resources, c.Derive, c.Units(),
		c.Scan, c.Sensitive, c.Immaterial, c.Taints, c.RequireKey, c.Timeout, c.Undo, c.Output, c.At)
	want := `refund Refund 2 C5 T0 {"destructiveHint":true} {"type":"object"} [{Invoice /invoice_id   0 false  T0 tool.yaml:16:5}] ` +
		`[{bank [bank]  tool.yaml:17:63} {payee [customer iban] /payee tool.yaml:17:10}] ` +
		`[tokens usd] [/note] [/note] [/note] true true 24h0m0s ` +
		`Charge it again. {100 [email] [sk-\w+] [/rows/*/pan] true} tool.yaml:2:1` + "\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestDefaultsFollowTheClass(t *testing.T) {
	for class, tier := range []Tier{T0, T0, T0, T1, T2, T4} {
		c := mustParse(t, fmt.Sprintf("{name: a.b-c, class: c%d, description: null}", class))
		if c.Tier != tier || c.Taints != (class == 2) || c.Output.Untrusted != c.Taints ||
			c.Class.Writes() != (class >= 3) || c.Version != 1 || c.Timeout != 5*time.Minute {
			t.Errorf("C%d: %+v", class, c)
		}
		_, err := c.Arguments(context.Background(), `{"a":1}`)
		expect(t, "no inputSchema", mustAccept(t, c, "").JSON, err, "!/a is not declared")
	}
}

func TestDigestFollowsContentNotSpelling(t *testing.T) {
	plain := mustParse(t, refund)
	for _, text := range []string{"\ufeff" + strings.ReplaceAll(refund, "\n", " # note\r\n"), plain.Definition} {
		expect(t, text, mustParse(t, text).Digest, nil, plain.Digest)
	}
	if mustParse(t, strings.Replace(refund, "Refund all", "Refund some", 1)).Digest == plain.Digest {
		t.Error("the description is not in the digest")
	}
}

// Each case changes refund, and gives the one problem that must follow.
var brokenContracts = [][3]string{
	{"scan:", "scann:", `19:1: unknown key "scann"` + "\nhint: did you mean \"scan\"?"},
	{"class: C5\n", "", `2:1: missing key "class"`},
	{"C5", "C6", "5:8: expected one of C0"},
	{"name: refund", "name: Remit:approve", `2:7: a tool's name cannot start with "remit:"`},
	{"name: refund", `name: "re\u200bfund"`, "2:7: the name"},
	{"version: 2", "version: 0", "3:10: expected at least 1"},
	{"tier_reason: Small refunds are automatic.", "", "6:7: tier T0 is below T4, the default for class C5\nhint: add tier_reason"},
	{
		"from: /invoice_id",
		"from: /invoiceid",
		"16:27: /invoiceid is not an argument that inputSchema declares\nhint: did you mean \"invoice_id\"?",
	},
	{"from: /invoice_id", "from: invoice_id", `did you mean "/invoice_id"?`},
	{"type: Invoice,", "", `missing key "type"`},
	{"type: Invoice,", `type: 'A::"b"',`, "not the name of a Cedar entity type"},
	{"type: Invoice,", "type: Invoice, subtree: true,", "subtree is only for paths"},
	{"type: Invoice,", "kind: url, expand: members,", "expand is only for entities"},
	{"type: number, exclusiveMinimum: 0", "type: boolean", "18:13: /amount has type boolean, but must be a number"},
	{"usd: /amount", "USD: /amount", `did you mean "usd"?`},
	{"usd: /amount", "usd: amount", `did you mean "/amount"?`},
	{"from: /invoice_id", "from: $.invoice_id", `did you mean "/invoice_id"?`},
	{"sensitive: [/note]", "timeout: 366d", "at most 1y"},
	{"maxLength: 500", "allOf: [" + strings.Repeat("true,", maxSubschemas) + "]", "more than 10000 objects"},
	{"usd: /amount", "usd: -5", "cannot be negative"},
	{"scan: [/note]", "scan: [/amount]", "/amount has type number, but must be text"},
	{"sensitive: [/note]", "sensitive: [/amount]", "20:13: /amount gives a cost, so it cannot be sensitive"},
	{"sensitive: [/note]", "sensitive: [/invoice_id]", "names a resource, so it cannot be sensitive"},
	{"sensitive: [/note]", "immaterial: [/amount]", "gives a cost, so it cannot be immaterial"},
	{"sensitive: [/note]", "immaterial: [/invoice_id]", "names a resource, so it cannot be immaterial"},
	{"sensitive: [/note]", "sensitive: [/note, /note]", "overlaps"},
	{"sensitive: [/note]", "timeout: 0s", "more than zero"},
	{"sensitive: [/note]", "output: {mask: emial}", `did you mean "email"?`},
	{"sensitive: [/note]", "output: {mask_patterns: '('}", "missing closing )"},
	{"sensitive: [/note]", "outputSchema: {type: 5}", "outputSchema/type"},
	{"resource.customer", "customer", "not an attribute of the resource"},
	{"resource.customer", "{from: resource.a, into: /amount}", "cannot be overwritten"},
	{"resources:\n  - {type: Invoice, from: /invoice_id}", "", "the contract has none"},
	{"  - {type: Invoice, from: /invoice_id}\nderive: {payee: resource.customer}", "", "resources is blank"},
	{"type: string, maxLength", "type: strng, maxLength", "14:18: inputSchema/properties/note/type: "},
	{"maxLength: 500", "required: true", "required is a list of names"},
	{"maxLength: 500", "pattern: '('", "14:35: inputSchema/properties/note/pattern"},
	{"maxLength: 500", "maximum: 1e9999999", "14:35: 1e9999999: a number's exponent"},
	{
		"maxLength: 500",
		"$ref: 'https://schemas.invalid/a.json'",
		`14:32: inputSchema/properties/note/$ref: "https://schemas.invalid/a.json" is outside the schema`,
	},
	{"maxLength: 500", "$ref: other.json", `"other.json" is outside the schema`},
	{
		"maxLength: 500",
		"$ref: '#/properties/amont'",
		"14:32: inputSchema/properties/note/$ref: the reference \"#/properties/amont\" leads nowhere\nhint: did you mean \"amount\"?",
	},
	{"maxLength: 500", "$ref: '#/properties/note'", "14:11: inputSchema/properties/note: the schema refers to itself"},
}

func TestProblemsHavePlaceAndHint(t *testing.T) {
	for _, test := range brokenContracts {
		var problems diag.List
		contracts := Parse("tool.yaml", []byte(strings.Replace(refund, test[0], test[1], 1)), &problems)
		if len(contracts) > 0 || len(problems) != 1 || problems[0].Line == 0 || !strings.Contains(problems.Error(), test[2]) {
			t.Errorf("%s: got %v\nwant %s", test[1], problems, test[2])
		}
	}
}

func TestAFileReferenceIsNeverRead(t *testing.T) {
	path := t.TempDir() + "/schema.json"
	if err := os.WriteFile(path, []byte(`{"type":"object"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	var problems diag.List
	Parse("tool.yaml", []byte(`{name: t, class: C1, inputSchema: {$ref: "file://`+path+`"}}`), &problems)
	expect(t, path, "", problems.Err(), "!is never loaded")
}

func TestAListKeepsItsSoundContracts(t *testing.T) {
	var problems diag.List
	contracts := Parse("tools.json", []byte(`[{"name":"a","class":"C9","version":-1}, 5, {"name":"b","class":"C1"}]`), &problems)
	if len(contracts) != 1 || contracts[0].Name != "b" || len(problems) != 3 {
		t.Fatal(contracts, problems)
	}
}

func TestOnlyContractsOfOneParserShareASchema(t *testing.T) {
	var parser Parser
	first := parser.Parse("a.yaml", []byte(refund), &diag.List{})[0]
	second := parser.Parse("b.yaml", []byte(refund), &diag.List{})[0]
	if first.schema != second.schema {
		t.Error("one parser compiled a schema twice")
	}
	if mustParse(t, refund).schema == first.schema {
		t.Error("two parsers share a schema")
	}
}

func TestAMisspeltMaskIsAWarning(t *testing.T) {
	for pointer, want := range map[string]int{"/cards/*/numbr": 1, "/cards/*/number": 0, "/undeclared": 0} {
		var problems diag.List
		Parse("tool.yaml", []byte(`{name: t, class: C1, output: {mask_fields: "`+pointer+`"},
  outputSchema: {properties: {cards: {type: array, items: {properties: {number: {}}}}}}}`), &problems)
		if problems.Err() != nil || len(problems) != want || strings.Count(problems.Error(), `did you mean "number"?`) != want {
			t.Errorf("%s: %v", pointer, problems)
		}
	}
}

func TestADefaultThatDoesNotFitIsAWarning(t *testing.T) {
	for _, schema := range []string{`{type: integer, default: "5"}`, `{$ref: "#", default: {}}`} {
		var problems diag.List
		contracts := Parse("tool.yaml", []byte(`{name: t, class: C1, inputSchema: {properties: {a: `+schema+`}}}`), &problems)
		if len(contracts) != 1 || len(problems) != 1 || !strings.Contains(problems.Error(), "warning: inputSchema/properties/a/default") {
			t.Fatal(problems)
		}
		expect(t, schema, mustAccept(t, contracts[0], "{}").JSON, nil, "{}")
	}
}

func TestTheReferencePagesExamplesHold(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/contracts.md")
	if err != nil {
		t.Fatal(err)
	}
	var contracts []*Contract
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1) {
		contracts = append(contracts, mustParse(t, string(block[1])))
	}
	rows := regexp.MustCompile("(?m)^\\| `(\\{.*\\})` \\| (Refused: )?`(.*)` \\|$").FindAllStringSubmatch(string(page), -1)
	if len(rows) == 0 {
		t.Fatal("no example calls")
	}
	for _, row := range rows {
		a, err := contracts[0].Arguments(context.Background(), row[1])
		expect(t, row[1], a.JSON, err, strings.Replace(row[2], "Refused: ", "!", 1)+row[3])
	}
}

func FuzzContract(f *testing.F) {
	for _, test := range brokenContracts {
		f.Add(strings.Replace(refund, test[0], test[1], 1))
	}
	for _, test := range argumentCases {
		f.Add("name: t\nclass: C1\ninputSchema: " + test.schema)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var problems diag.List
		for _, c := range Parse("tool.yaml", []byte(text), &problems) {
			again := Parse("tool.json", []byte(c.Definition), &problems)
			if len(again) != 1 || again[0].Digest != c.Digest {
				t.Fatalf("%s does not read back: %v", c.Definition, problems)
			}
			if a, err := c.Arguments(context.Background(), typicalCall); err == nil {
				_, _ = c.Targets(a, Setting{})
				_, _ = c.Cost(a, nil)
				c.Material(a)
			}
		}
	})
}
