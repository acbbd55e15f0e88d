package scaffold

import (
	"fmt"

	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

// ToolList is what a server answers to tools/list, or the functions that a program offers to a model.
type ToolList struct {
	Partial bool // it has a nextCursor, so the server has more tools
	tools   []tool
	prefix  string
	origin  *origin // nil for a list that was read from a file

	LeftOut []string // each tool of the list that cannot be used, and why
}

type tool struct {
	name       string        // with the list's prefix, as its contract has it
	node       yamlfile.Node // keeps the server's order of keys
	schema     yamlfile.Node // of the arguments
	definition canon.Value
	isFunction bool   // it is a program's, so no gateway compares its definition with the contract
	reads      string // "resources" or "prompts" if it stands for reads of those, and is no tool of the server
}

// words are those of the server's own name for the tool.
func (t tool) words() []string { return wordsOf(t.node.Child("name").String()) }

// ReadTools reads a tools/list result: bare, in its JSON-RPC envelope, or only its list. It also reads the
// tools of a request to a model. Problems in the text are a diag.List.
func ReadTools(name string, data []byte) (*ToolList, error) {
	var problems diag.List
	list := &ToolList{}
	if root, ok := yamlfile.ParseJSON(name, data, &problems); ok {
		list.read(root)
	}
	problems.Finish(map[string][]byte{name: data})
	return list, problems.Err()
}

// AddPrefix starts the name of each tool's contract with a prefix, as a gateway with several servers
// does. Contracts without it are then another server's.
func (l *ToolList) AddPrefix(prefix string) {
	l.prefix = prefix
	for i := range l.tools {
		l.tools[i].name = prefix + l.tools[i].name
	}
}

func (l *ToolList) read(root yamlfile.Node) {
	if result := root.Child("result"); result.IsMap() {
		root = result
	}
	entries, cursor := root.Child("tools"), root.Child("nextCursor")
	failure := root.Child("error").Child("message")
	switch {
	case root.IsList():
		entries = root
	case failure.IsScalar():
		failure.Errorf("this is an error, not a list of tools: %s", diag.Shorten(failure.String(), 200))
	case !entries.IsList():
		root.Errorf("expected the result of tools/list").Hint = `it looks like {"tools": [{"name": "search", "inputSchema": {"type": "object"}}]}`
	}
	if entries.IsList() {
		l.Partial = cursor.IsScalar() && cursor.String() != ""
		l.readEntries(entries.List())
	}
}

func (l *ToolList) readEntries(entries []yamlfile.Node) {
	first := map[string]diag.Position{}
	for i, entry := range entries {
		t := readFunction(entry)
		name, _ := t.definition.Get("name")
		at, repeated := first[name.Text]
		switch {
		case t.isProvidersTool():
			l.LeftOut = append(l.LeftOut, fmt.Sprintf("of the type %q: it is no function", diag.Shorten(entry.Child("type").String(), 128)))
		case name.Kind != canon.String:
			entry.Errorf("tool %d of the list has no name", i+1)
		case repeated:
			entry.Errorf("the tool %q is listed twice, first at %s", diag.Shorten(name.Text, 128), at)
		default:
			first[name.Text] = entry.At()
			t.name = name.Text
			l.tools = append(l.tools, t)
		}
	}
}
