package scaffold

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/lazy"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

// maxFlowBytes is the size, as JSON, up to which a collection of scalars goes on one line.
const maxFlowBytes = 100

func definitionYAML(t tool) string {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range definitionKeys {
		value := t.node.Child(key)
		if key == "inputSchema" {
			value = t.schema
		}
		if !value.Present() || value.IsNull() {
			continue
		}
		name, node := textNode(key), yamlNode(value)
		if key == "_meta" && value.IsMap() {
			node.Content = withoutRemitsKeys(node.Content)
		}
		if key == "inputSchema" && t.isFunction {
			narrowed := narrowDecimals(node)
			if narrowed {
				name.HeadComment = "Where the function takes a number or a text, as for a Decimal, this takes a number, which policies can read."
			}
		}
		mapping.Content = append(mapping.Content, name, node)
	}
	if len(mapping.Content) == 0 {
		return ""
	}
	// A tree of nodes always encodes. The library leaves some invisible characters as they are; all
	// of them are within double quotes, where Go's escapes are YAML's too.
	text, _ := yaml.Dump(mapping, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
	return printableLines(string(text))
}

// ownMetaPrefix starts the keys of _meta that only a contract's author may write, such as the gateway's pin.
const ownMetaPrefix = "remit/"

func withoutRemitsKeys(keysAndValues []*yaml.Node) (kept []*yaml.Node) {
	for pair := range slices.Chunk(keysAndValues, 2) {
		if !strings.HasPrefix(pair[0].Value, ownMetaPrefix) {
			kept = append(kept, pair...)
		}
	}
	return kept
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = diag.Printable(line)
	}
	return strings.Join(lines, "\n")
}

func yamlNode(n yamlfile.Node) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	switch {
	case n.IsMap():
		for _, pair := range n.Pairs() {
			node.Content = append(node.Content, textNode(pair.Key.String()), yamlNode(pair.Value))
		}
	case n.IsList():
		node.Kind = yaml.SequenceNode
		for _, member := range n.List() {
			node.Content = append(node.Content, yamlNode(member))
		}
	case n.IsNull():
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case n.Value().Kind == canon.String:
		return textNode(n.String())
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: n.String()} // A number keeps its spelling.
	}
	if fitsOneLine(node) {
		node.Style = yaml.FlowStyle
	}
	return node
}

func fitsOneLine(node *yaml.Node) bool {
	size := 0
	for _, member := range node.Content {
		size += len(member.Value) + len(", ")
		if member.Kind != yaml.ScalarNode || member.Style == yaml.LiteralStyle {
			return false
		}
	}
	return size <= maxFlowBytes
}

var (
	// plainText starts as no number does, and holds nothing that YAML gives a meaning.
	plainText = lazy.Regexp(`^[\pL_$/]([\pL\pN_$/.;()' -]*[\pL\pN_$/.)])?$`)
	// notText is what some version of YAML reads as a boolean or null.
	notText = lazy.Regexp(`(?i)^(true|false|null|yes|no|on|off|y|n)$`)
	// blockText is lines that a literal block keeps as they are.
	blockText = lazy.Regexp(`^\S(.*\S)?(\n(.*\S)?)+$`)
)

func isPlain(text string) bool {
	return plainText.MatchString(text) && !notText.MatchString(text) && diag.Printable(text) == text
}

func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Style: yaml.DoubleQuotedStyle}
	if isPlain(text) {
		node.Style = 0
	} else if blockText.MatchString(text) && !strings.HasSuffix(text, "\n\n") && printableLines(text) == text {
		node.Style = yaml.LiteralStyle
	}
	return node
}

// inline spells text as YAML that can stand anywhere in a line.
func inline(text string) string {
	if isPlain(text) {
		return text
	}
	return diag.Printable(strconv.Quote(text))
}
