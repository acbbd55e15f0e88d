package contract

import (
	"fmt"
	"strings"
	"testing"
)

func TestFunctionsAreComparedWithTheirContract(t *testing.T) {
	c := tool(t, `
  type: object
  required: [order, amount]
  properties:
    order: {type: string, pattern: "^o[0-9]+$"}
    amount: {type: number, maximum: 100}
    note: {type: string}
    labels: {type: object}
    lines: {type: array, items: {type: object, required: [sku], properties: {sku: {type: string}, gift: {type: boolean, default: false}}}}`,
		"resources: [{type: Order, from: /order}]", "derive: {account: {from: resource.account, into: /account}}")
	const base = `"order": {"type": "string"}, "amount": {"type": "number"}`
	const decimal = `{"anyOf": [{"type": "number"}, {"type": "string"}]}`
	for _, test := range []struct{ name, properties, required, want string }{
		{"the contract only narrows", base, `"order", "amount"`, ""},
		{"a Decimal", `"order": {}, "amount": ` + decimal, "", ""},
		{"a whole number", `"order": {}, "amount": {"type": "integer"}`, "", ""},
		{"a derived argument", base + `, "account": {"type": "string"}`, `"account"`, ""},
		{"a record where any map is allowed", base + `, "labels": {"properties": {"team": {}}}`, "", ""},
		{"a map where a record is allowed", base + `, "lines": {"type": "array", "items": {"type": "object"}}`, "", ""},
		{"an optional None", base + `, "note": {"type": ["string", "null"], "default": null}`, "", ""},
		{"strict mode's null", base + `, "note": {"type": ["string", "null"]}`, `"note"`, "/note false does not allow null"},
		{"another type", `"order": {"type": "integer"}, "amount": {}`, "", "/order true takes integer, but the contract allows string"},
		{"another type, optional", base + `, "note": {"type": "boolean"}`, "", "/note false takes boolean"},
		{"one too many", base + `, "speed": {}`, `"speed"`, "/speed true does not declare it"},
		{"one too many, optional", base + `, "notes": {}`, "", `/notes false did you mean "note"?`},
		{"one too few", `"order": {}`, "", "/amount true the contract requires it"},
		{"in a list", base + `, "lines": {"items": {"$ref": "#/$defs/Line"}}`, "", "/lines/*/gift false gives it a default"},
	} {
		schema := fmt.Sprintf(`{"$defs": {"Line": {"properties": {"sku": {}}}}, "properties": {%s}, "required": [%s]}`,
			test.properties, test.required)
		found, err := c.Mismatches(schema)
		if err != nil || len(found) != min(len(test.want), 1) {
			t.Errorf("%s: got %v, %v", test.name, found, err)
			continue
		}
		for _, got := range found {
			words, samePlace := strings.CutPrefix(test.want, fmt.Sprint(got.At, " ", got.Fatal, " "))
			if !samePlace || !strings.Contains(got.Problem, words) {
				t.Errorf("%s: got %v, want %s", test.name, got, test.want)
			}
		}
	}
}

func TestRecursiveSchemasAreComparedOnce(t *testing.T) {
	const tree = `{"properties": {"left": {"$ref": "#"}, "right": {"$ref": "#"}, "value": {"type": "%s"}}}`
	c := tool(t, fmt.Sprintf(tree, "string"))
	for valueType, want := range map[string]int{"string": 0, "boolean": 1} {
		found, err := c.Mismatches(fmt.Sprintf(tree, valueType))
		if err != nil || len(found) != want {
			t.Errorf("%s: got %v, %v", valueType, found, err)
		}
	}
}

func TestFunctionThatTakesAnyKeyFits(t *testing.T) {
	for _, schema := range []string{`{}`, `{"type": "object"}`, `{"properties": {}, "additionalProperties": true}`} {
		found, err := mustParse(t, refund).Mismatches(schema)
		if err != nil || len(found) > 0 {
			t.Errorf("%s: got %v, %v", schema, found, err)
		}
	}
	found, err := mustParse(t, refund).Mismatches(`{"properties": {}}`)
	if err != nil || len(found) != 2 {
		t.Errorf("a function with no arguments: got %v, %v", found, err)
	}
}
