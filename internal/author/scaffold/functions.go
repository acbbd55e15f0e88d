package scaffold

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

// functionSchemaKeys are where the model APIs and the frameworks, unlike MCP, have a tool's arguments.
var functionSchemaKeys = []string{"input_schema", "parameters", "parameters_json_schema"}

// decimalPatternStart is how the pattern begins that some versions of Pydantic give a Decimal's text.
const decimalPatternStart = `^(?!^[-+.]*$)`

// readFunction reads an entry in the format of OpenAI, Anthropic or Pydantic AI. It returns any other entry as it is.
func readFunction(entry yamlfile.Node) tool {
	if schema := entry.Child("inputSchema"); schema.Present() {
		return tool{node: entry, schema: schema, definition: entry.Value()}
	}
	t := tool{node: entry, isFunction: entry.Child("type").IsScalar() && entry.Child("type").String() == "function"}
	if wrapped := entry.Child("function"); wrapped.IsMap() {
		t.node = wrapped
	}
	t.definition = t.node.Value()
	for _, key := range functionSchemaKeys {
		if !t.schema.Present() && t.node.Child(key).Present() {
			t.schema = t.node.Child(key)
			t.definition = t.definition.With("inputSchema", t.schema.Value())
			t.isFunction = true
		}
	}
	return t
}

// isProvidersTool reports whether the entry is a tool that the model's provider defines, such as its web search.
func (t tool) isProvidersTool() bool {
	return !t.isFunction && !t.schema.Present() && t.node.Child("type").IsScalar()
}

// narrowDecimals makes a number of each value that may be a number or any text, which is how Pydantic describes a Decimal.
// No policy can read such a value, and as text it would get around the number's bounds. It reports whether there was one.
func narrowDecimals(schema *yaml.Node) (narrowed bool) {
	for _, member := range schema.Content {
		narrowed = narrowDecimals(member) || narrowed
	}
	union := valueOf(schema, "anyOf")
	if union == nil || !isDecimal(union.Content) {
		return narrowed
	}
	union.Content = slices.DeleteFunc(union.Content, isDecimalText)
	if len(union.Content) == 1 {
		at := slices.Index(schema.Content, union)
		schema.Content = slices.Replace(schema.Content, at-1, at+1, union.Content[0].Content...)
	}
	if given := valueOf(schema, "default"); given != nil && isNumber(given.Value) {
		*given = yaml.Node{Kind: yaml.ScalarNode, Value: given.Value}
	}
	return true
}

func isDecimal(branches []*yaml.Node) bool {
	var types []string
	for _, branch := range branches {
		types = append(types, textOfKey(branch, "type"))
	}
	types = slices.DeleteFunc(types, func(name string) bool { return name == "null" })
	return slices.Equal(types, []string{"number", "string"}) && slices.ContainsFunc(branches, isDecimalText)
}

func isDecimalText(branch *yaml.Node) bool {
	keys := len(branch.Content) / 2
	hasDecimalPattern := keys == 2 && strings.HasPrefix(textOfKey(branch, "pattern"), decimalPatternStart)
	return textOfKey(branch, "type") == "string" && (keys == 1 || hasDecimalPattern)
}

func isNumber(text string) bool {
	value, err := canon.Parse(text)
	return err == nil && value.Kind == canon.Number
}

// valueOf returns nil unless the node is a mapping with the key.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

func textOfKey(mapping *yaml.Node, key string) string {
	if value := valueOf(mapping, key); value != nil {
		return value.Value
	}
	return ""
}
