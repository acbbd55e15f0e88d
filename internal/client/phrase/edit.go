package phrase

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/remit-pdp/remit/internal/value/canon"
)

// maskPrefix starts the keyed hash that stands in for a sensitive argument.
const maskPrefix = "hmac:"

// Difference is part of a call's arguments, shown as a change to a file. It leaves out nothing, not even unchanged lines:
// they say where the change is made, and a tool that matches loosely writes them too.
type Difference struct {
	Heading string
	Lines   []string // each starts with "+", "-" or " "; a patch's are as it has them
}

// Differences shows an argument of a call that names a path as the changes that it makes to a file. It returns nil if the
// argument is no content, patch or list of edits, or if it holds anything that the differences would not show.
func Differences(arguments canon.Value, key string) []Difference {
	_, hasPath := arguments.Get("path")
	_, hasPaths := arguments.Get("paths")
	value, _ := arguments.Get(key)
	isText := value.Kind == canon.String && value.Text != "" && !strings.HasPrefix(value.Text, maskPrefix)
	switch {
	case !hasPath && !hasPaths:
		return nil
	case key == "content" && isText:
		content, endsLine := strings.CutSuffix(value.Text, "\n")
		return []Difference{{"the whole new content" + OnlyIf(!endsLine, ", with no line break at its end"), marked("+", content)}}
	case key == "patch" && isText:
		return []Difference{{"the patch", marked("", strings.TrimSuffix(value.Text, "\n"))}}
	case key == "edits" && value.Kind == canon.Array:
		return edits(value.Items)
	}
	return nil
}

func edits(items []canon.Value) (differences []Difference) {
	for i, item := range items {
		before, after, everywhere, ok := editTexts(item)
		if !ok {
			return nil
		}
		heading := fmt.Sprintf("edit %d of %d", i+1, len(items)) + OnlyIf(everywhere, ", made EVERYWHERE that the old text is found")
		differences = append(differences, Difference{heading, changedLines(before, after)})
	}
	return differences
}

// editTexts reads an edit as the filesystem MCP server spells it, or as a coding agent's hook does.
func editTexts(edit canon.Value) (before, after string, everywhere, ok bool) {
	members := 2
	if flag, _ := edit.Get("everywhere"); flag.JSON() == "true" {
		everywhere = true
		members++
	}
	for _, suffix := range []string{"Text", ""} {
		from, _ := edit.Get("old" + suffix)
		to, _ := edit.Get("new" + suffix)
		if len(edit.Keys) == members && from.Kind == canon.String && to.Kind == canon.String {
			return from.Text, to.Text, everywhere, true
		}
	}
	return "", "", false, false
}

func changedLines(before, after string) (lines []string) {
	switch {
	case before == after:
		return marked(" ", before)
	case before == "":
		return marked("+", after)
	case after == "":
		return marked("-", before)
	}
	// With a line break added to both, a text that does not end in one needs no special mark.
	unified := string(diff.Diff("old", []byte(before+"\n"), "new", []byte(after+"\n")))
	const headerLines = 3
	unchanged := marked(" ", before)
	next := 0 // the first line of before that is not in lines yet
	for _, line := range marked("", strings.TrimSuffix(unified, "\n"))[headerLines:] {
		if position, startsHunk := strings.CutPrefix(line, "@@ -"); startsHunk {
			number, _, _ := strings.Cut(position, ",")
			start, _ := strconv.Atoi(number) // It counts from 1.
			start = max(start-1, next)
			lines = append(lines, unchanged[next:start]...)
			next = start
			continue
		}
		lines = append(lines, line)
		if line[0] != '+' {
			next++
		}
	}
	return append(lines, unchanged[next:]...)
}

func marked(mark, text string) []string {
	return Each(strings.Split(text, "\n"), func(line string) string { return mark + line })
}
