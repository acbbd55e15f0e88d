package scaffold

import (
	"fmt"
	"slices"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// disabledEnding keeps a file out of the bundle.
const disabledEnding = ".disabled"

// definitionKeys are the keys of MCP's tool definition, in the order to write them. Any other key is
// left out of the contract, so that a server cannot choose its own class or tier.
var definitionKeys = []string{"title", "description", "annotations", "inputSchema", "outputSchema", "execution", "icons", "_meta"}

// Draft is a contract that waits for its author's review.
type Draft struct {
	Tool  string `json:"tool"`
	File  string `json:"file"`
	Class string `json:"class"`
	Why   string `json:"why"` // how the class was guessed
	// Problem says why the contract does not load. Its file is then disabled.
	Problem string `json:"problem,omitempty"`

	text     []byte
	doubtful bool               // it claims to only read, but is not to be permitted unseen
	contract *contract.Contract // nil if there is a problem
}

func newDraft(t tool, file string) Draft {
	class, why := guessClass(t)
	doubtful := !class.Writes() && mayReadSecrets(t)
	if doubtful {
		why += ", but its name suggests secrets, so it is not permitted"
	}
	d := Draft{Tool: t.name, File: file, Class: class.String(), Why: why, doubtful: doubtful}
	head := fmt.Sprintf(`# yaml-language-server: $schema=../%s/contract.schema.json
name: %s
version: 1
# REVIEW: the class is a guess, and annotations are only the server's claim.
# This tool %s.
class: %s
`, schemaFolder, inline(t.name), why, class)
	input, _ := t.definition.Get("inputSchema")
	if hasFormat(input) {
		head += "# Servers often take more than a format allows, so that check is left to this one.\ncheck_formats: false\n"
	}
	note := "The rest is the server's definition. If the two differ, remit mcp hides the tool."
	if t.isFunction {
		note = "The rest is the function's definition. You can narrow it, as with a pattern or a maximum."
	}
	if t.reads != "" {
		note = "With govern: [" + t.reads + "], remit mcp calls this for each read. Agents do not see it as a tool."
	}
	definition := "\n# " + note + "\n" + definitionYAML(t)
	var problems diag.List
	parsed := contract.Parse(file, []byte(head+definition), &problems)
	if len(parsed) == 1 {
		d.contract = parsed[0]
		d.text = []byte(head + resourceAdvice(d.contract) + definition)
		return d
	}
	firstError := slices.IndexFunc(problems, func(p diag.Problem) bool { return !p.Warning })
	d.File = file + disabledEnding
	d.Problem = problems[firstError].Message
	d.text = []byte(head + "# This file is disabled, because it does not load: " + diag.Printable(d.Problem) + "\n" + definition)
	return d
}

// hasFormat reports whether a schema has the keyword format at any depth.
func hasFormat(schema canon.Value) bool {
	format, _ := schema.Get("format")
	return format.Kind == canon.String || slices.ContainsFunc(schema.Items, hasFormat)
}

func resourceAdvice(c *contract.Contract) (text string) {
	for _, guess := range guessResources(c) {
		text += "#   - " + guess.entry() + "\n"
	}
	if text == "" {
		return ""
	}
	return "# To let grants and policies judge what a call touches, remove the # from these lines.\n# resources:\n" + text
}
