package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/canon"
	"github.com/remit-pdp/remit/internal/contract"
)

var (
	wordPattern = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	// changingVerbs and secretWords in a name outweigh a claim to be harmless.
	changingVerbs = []string{"create", "delete", "drop", "edit", "exec", "execute", "move", "pay", "post", "remove", "run", "send", "set", "update", "write"}
	secretWords   = []string{"credential", "credentials", "env", "password", "passwords", "secret", "secrets"}
)

func wordsOf(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(wordPattern.FindAllString(name, -1), " ")))
}

// guessClass takes MCP's defaults for the hints that are missing, and those assume the worst.
func guessClass(t tool) (class contract.Class, why string) {
	annotations, _ := t.definition.Get("annotations")
	says := func(hint, value string) bool {
		said, _ := annotations.Get(hint)
		return said.Kind == canon.Bool && said.Text == value
	}
	readOnly, closed, words := says("readOnlyHint", "true"), says("openWorldHint", "false"), t.words()
	switch {
	case readOnly && says("destructiveHint", "true"):
		return contract.C5, "claims both to only read and to destroy"
	case readOnly && len(words) > 0 && slices.Contains(changingVerbs, words[0]):
		return contract.C5, fmt.Sprintf("claims to only read, but its name says %q", words[0])
	case readOnly && closed:
		return contract.C1, "claims to only read"
	case readOnly:
		return contract.C2, "claims to only read, and may reach outside content"
	case says("destructiveHint", "true"):
		return contract.C5, "says that it may destroy"
	case !says("destructiveHint", "false"):
		return contract.C5, "does not say that it is harmless"
	case closed:
		return contract.C3, "claims to write without destroying"
	}
	return contract.C5, "writes, and may reach the outside"
}

func mayReadSecrets(name string) bool {
	return slices.ContainsFunc(wordsOf(name), func(word string) bool { return slices.Contains(secretWords, word) })
}

var kindsByWord = map[string]string{
	"path": "path", "paths": "path", "directory": "path", "dir": "path", "folder": "path", "url": "url", "urls": "url",
}

// guessResources returns entries for the arguments whose names end like a path's or a URL's.
func guessResources(c *contract.Contract) (entries []string) {
	movesFiles := slices.Contains(wordsOf(c.Name), "file")
	for _, field := range c.Shape.Fields {
		shape, words := field.Shape, wordsOf(field.Name)
		if shape.Kind == contract.Set {
			shape = shape.Element
		}
		if shape.Kind != contract.String || len(words) == 0 {
			continue
		}
		from := inline(canon.Pointer{field.Name}.String())
		if kind := kindsByWord[words[len(words)-1]]; kind != "" {
			entries = append(entries, fmt.Sprintf("{kind: %s, from: %s}", kind, from))
		} else if movesFiles && (field.Name == "source" || field.Name == "destination") {
			entries = append(entries, fmt.Sprintf("{kind: path, from: %s, as: %s, subtree: true}", from, field.Name))
		}
	}
	return entries
}
