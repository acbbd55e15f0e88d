package scaffold

import (
	"fmt"
	"strings"
	"testing"
)

// pydanticSchema has the forms that Pydantic writes for a Decimal, with and without the pattern of some versions.
const pydanticSchema = `{"$defs": {"Line": {"type": "object", "required": ["price"],
    "properties": {"price": {"anyOf": [{"type": "number"}, {"type": "string", "pattern": "^(?!^[-+.]*$)[+-]?0*\\d*\\.?\\d*$"}]}}}},
  "type": "object", "required": ["amount"], "properties": {
    "amount": {"anyOf": [{"exclusiveMinimum": 0.0, "type": "number"}, {"type": "string"}], "title": "Amount"},
    "fee": {"anyOf": [{"type": "number"}, {"type": "string"}], "default": "1.50"},
    "tip": {"anyOf": [{"type": "number"}, {"type": "string"}, {"type": "null"}], "default": null},
    "size": {"anyOf": [{"type": "number"}, {"type": "string", "enum": ["all"]}]},
    "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}}}}`

func TestFunctionsAreReadInEachAPIsFormat(t *testing.T) {
	for _, format := range []string{
		`[{"type": "function", "function": {"name": "pay", "description": "Pay.", "strict": true, "parameters": %s}}]`,
		`{"model": "m", "tools": [{"type": "web_search"}, {"type": "function", "name": "pay", "description": "Pay.", "parameters": %s}]}`,
		`[{"name": "pay", "description": "Pay.", "input_schema": %s}, {"type": "web_search_20250305", "name": "web_search"}]`,
		`[{"name": "pay", "description": "Pay.", "parameters_json_schema": %s}]`,
	} {
		dir := t.TempDir()
		list := listOf(fmt.Sprintf(format, pydanticSchema))
		result := must(FromTools(dir, list, false))
		if len(result.Drafts) != 1 || len(list.LeftOut) != min(strings.Count(format, "web_search"), 1) {
			t.Fatalf("%s: drafted %v, and left out %v", format, result.Drafts, list.LeftOut)
		}
		put(t, dir, "amounts.cedar", `forbid (principal, action == Action::"pay", resource)
			when { context.input.amount.greaterThan(context.input.fee) && context.input has tip && context.input.tip.lessThan(decimal("0.0")) };`)
		b, _ := passes(t, dir)
		pay := b.Contract("pay")
		arguments, err := pay.Arguments(t.Context(), `{"amount": 19.99, "size": "all", "lines": [{"price": 1}]}`)
		if err != nil || !strings.Contains(arguments.JSON, `"fee":1.5,`) || pay.Description != "Pay." {
			t.Errorf("%s: got %s, %v", format, arguments.JSON, err)
		}
		for _, asText := range []string{`{"amount": "-5"}`, `{"amount": 1, "lines": [{"price": "1"}]}`} {
			if _, err := pay.Arguments(t.Context(), asText); err == nil {
				t.Errorf("%s is accepted", asText)
			}
		}
	}
}

func TestAServersDecimalIsKeptSinceTheGatewayComparesIt(t *testing.T) {
	dir := t.TempDir()
	list := listOf(`[{"name": "pay", "inputSchema": ` + pydanticSchema + `}]`)
	must(FromTools(dir, list, false))
	if drift := must(FromTools(dir, list, false)).Drift; drift.Same != 1 {
		t.Errorf("got %+v", drift)
	}
}

func TestAFunctionsContractMayBeNarrowerThanIt(t *testing.T) {
	dir := t.TempDir()
	text := `[{"name": "pay", "parameters": ` + pydanticSchema + `}]`
	must(FromTools(dir, listOf(text), false))
	put(t, dir, "tools/model.yaml", "{name: model, class: C0, estimate: [tokens]}")
	if drift := must(FromTools(dir, listOf(text), false)).Drift; drift.Same != 1 || drift.Stale() {
		t.Errorf("got %+v", drift)
	}
	drift := must(FromTools(dir, listOf(strings.Replace(text, `"tip"`, `"tips"`, 1)), false)).Drift
	if !drift.Stale() || !strings.Contains(fmt.Sprint(drift.Changed), `/tips`) {
		t.Errorf("got %+v", drift)
	}
}
