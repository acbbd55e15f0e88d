package console

import (
	"html/template"
	"slices"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/rule/shell"
)

// The templates of calls.parts.html show what a call does: its arguments, with each edit as a difference, and the parts of
// its shell line.

var lineClasses = map[byte]string{'+': "added", '-': "removed", ' ': "kept"}

// differenceLine shows one of a Difference's lines. A patch also has lines without a mark, such as a file's name.
func differenceLine(line string) template.HTML {
	class, mark, content := "heading", "", line
	if line != "" && lineClasses[line[0]] != "" {
		class, mark, content = lineClasses[line[0]], line[:1], line[1:]
	}
	html := indented(content)
	if mixesAlphabets(content) {
		html += ` <span class="tag warn">mixes alphabets</span>`
	}
	if mixesDirections(content) {
		html += `<span class="order line"><span class="tag warn">mixes directions</span> In the order sent: <bdo dir="ltr">` +
			indented(content) + `</bdo></span>`
	}
	return template.HTML(`<span class="`+class+`"><span class="mark">`+mark+`</span><span>`) + html + `</span></span>`
}

// indented is badged for a line of code, whose indentation is no trick.
func indented(line string) template.HTML {
	rest := strings.TrimLeft(line, " ")
	indent := line[:len(line)-len(rest)]
	if rest == "" || len(indent) > maxPlainSpaces {
		return badged(line)
	}
	return template.HTML(indent) + badged(rest)
}

// maxAllowedParts is how many allowed parts of a line are listed. Any other part always is.
const maxAllowedParts = 12

// shellLine is the parts of a shell line, each with what the engine found of it.
type shellLine struct {
	Parts       []shellPart
	MoreAllowed int
}

type shellPart struct {
	Kind, Text string
	Finding    string // allowed, asking or forbidden; empty if it was not judged
}

// loggedLine is empty for a call that has no shell line, or whose parts the log does not have.
func loggedLine(e *audit.Entry) shellLine {
	if e.Parts == nil {
		return shellLine{}
	}
	findings := map[int]string{}
	for finding, places := range map[string][]int32{"allowed": e.Parts.Allowed, "asking": e.Parts.Asking, "forbidden": e.Parts.Forbidden} {
		for _, place := range places {
			findings[int(place)] = finding
		}
	}
	return newShellLine(e.Resources, func(place int) string { return findings[place] })
}

// requestedLine is empty unless some part asks. No part is forbidden, or there would be no request.
func requestedLine(request *remitv1.Approval) shellLine {
	if len(request.AskingParts) == 0 {
		return shellLine{}
	}
	resources := phrase.Each(request.Resources, func(r *remitv1.Resource) audit.Resource {
		return audit.Resource{Type: r.Type, ID: r.Id, Role: r.Role, Text: r.Text}
	})
	return newShellLine(resources, func(place int) string {
		if slices.Contains(request.AskingParts, int32(place)) {
			return "asking"
		}
		return "allowed"
	})
}

func newShellLine(resources []audit.Resource, findingAt func(place int) string) (line shellLine) {
	listed := 0
	for place, resource := range resources {
		part := describePart(resource)
		part.Finding = findingAt(place)
		// Nearly every word of a line may name a file, so those that are allowed would bury the commands.
		isMinor := resource.Type == "Path" && resource.Role != "write"
		switch {
		case part.Finding == "allowed" && (isMinor || listed == maxAllowedParts):
			line.MoreAllowed++
			continue
		case part.Finding == "allowed":
			listed++
		}
		line.Parts = append(line.Parts, part)
	}
	return line
}

func describePart(resource audit.Resource) shellPart {
	switch {
	case resource.Text != "" && resource.ID == shell.UnknownID:
		return shellPart{Kind: "unknown", Text: resource.Text}
	case resource.Text != "":
		return shellPart{Kind: "command", Text: resource.Text}
	case resource.Type == "Host":
		return shellPart{Kind: "host", Text: resource.ID}
	case resource.Role == "write":
		return shellPart{Kind: "writes", Text: resource.ID}
	case resource.Role == "read":
		return shellPart{Kind: "reads", Text: resource.ID}
	}
	return shellPart{Kind: "path", Text: resource.ID}
}
