package shell

import (
	"path"
	"strings"
	"unicode"
)

// UnknownID is the ID of the command that stands for every unknown part of a line.
const UnknownID = "?"

// An ID holds only so many of a command's operands, and then ends in cutMark.
const (
	maxIDWords = 32
	maxIDBytes = 1024
	cutMark    = "…"
)

// Command is one occurrence of a command. Its lists are sorted sets.
type Command struct {
	ID      string // the program and its operands, without options
	Program string
	Text    string   // all of its words, with quoting made uniform
	Args    []string // its operands, and the values of its options
	Flags   []string
	Env     []string // the variables that the line sets for it
}

// Unknown returns the command that stands for the unknown parts of a line.
func Unknown(parts []string) *Command {
	return &Command{ID: UnknownID, Program: UnknownID, Text: strings.Join(parts, "; ")}
}

// Named returns what an ID alone says of a command, for one that a rule names and that is not being run.
func Named(id string) *Command {
	words := splitID(id)
	return &Command{ID: id, Program: words[0], Text: id, Args: sortedSet(words[1:])}
}

// Parent returns the ID of the command that this one is in, which has one operand less. It is "" for a bare program.
func Parent(id string) string {
	quoted := false
	for i := len(id) - 1; i >= 0; i-- {
		if id[i] == '\'' {
			quoted = !quoted
		}
		if id[i] == ' ' && !quoted {
			return id[:i]
		}
	}
	return ""
}

// CheckID returns "" if some command could have the ID. Otherwise it returns the nearest ID that one could have.
func CheckID(id string) (better string) {
	if id == UnknownID {
		return ""
	}
	var words []string
	for i, text := range splitID(id) {
		if i == 0 {
			text = programName(text)
		}
		if i == 0 || !isOption(text) {
			words = append(words, text)
		}
	}
	better = makeID(words)
	if better == id {
		return ""
	}
	return better
}

func makeID(words []string) string {
	var id strings.Builder
	for i, text := range words {
		if i > 0 {
			id.WriteByte(' ')
		}
		if i == maxIDWords || id.Len()+len(text) > maxIDBytes {
			id.WriteString(cutMark)
			break
		}
		id.WriteString(quote(text, i == 0))
	}
	return id.String()
}

// quote puts a word in single quotes if it could otherwise be taken for several, or for one of the marks. A quote inside
// it is doubled.
func quote(text string, isProgram bool) string {
	isPlain := text != "" && text != cutMark && !strings.ContainsFunc(text, func(r rune) bool { return r == '\'' || unicode.IsSpace(r) })
	if isPlain && (!isProgram || text != UnknownID) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// splitID undoes makeID. It returns at least one word.
func splitID(id string) (words []string) {
	quoted := false
	isSeparator := func(r rune) bool {
		quoted = quoted != (r == '\'')
		return r == ' ' && !quoted
	}
	for _, text := range strings.FieldsFunc(id, isSeparator) {
		if len(text) >= 2 && text[0] == '\'' && text[len(text)-1] == '\'' {
			text = strings.ReplaceAll(text[1:len(text)-1], "''", "'")
		}
		words = append(words, text)
	}
	if words == nil {
		return []string{""}
	}
	return words
}

func joinWords(words []word) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = quote(w.text, false)
	}
	return strings.Join(texts, " ")
}

// AsksForSubcommands reports whether Options.HasSubcommands can change how a command with this ID is read. For a program
// that is in the table, the table says whether it has subcommands.
func AsksForSubcommands(id string) bool {
	words := splitID(id)
	p := lookUp(path.Base(words[0]))
	for _, operand := range words[1:] {
		if p.hasSubcommands {
			p = p.subcommand(operand)
		}
	}
	return p == unlisted
}

// SplitsFlag reports whether a program takes a word such as -rf for several flags, so that it is never one of its Flags.
func SplitsFlag(program, flag string) bool {
	if len(flag) <= len("-r") || flag[0] != '-' || flag[1] == '-' {
		return false
	}
	p := lookUp(path.Base(program))
	return !p.hasWordOptions && p.operands != findExpression
}

// FlagsOfStart returns flags that every command has which starts with these words, since words are read from left to right.
func FlagsOfStart(start []string) []string {
	call := &invocation{Command: &Command{}, program: lookUp(path.Base(start[0])), flags: map[string]bool{}}
	var words []word
	for _, text := range start[1:] {
		words = append(words, word{text: text})
	}
	r := &reader{files: map[File]bool{}, hosts: map[string]bool{}}
	r.readArguments(call, words)
	return call.Flags
}

// Words returns the program and the operands that an ID spells, or nil if the ID is cut short or is no known command's.
func Words(id string) []string {
	if id == UnknownID || strings.Contains(id, cutMark) || CheckID(id) != "" {
		return nil
	}
	return splitID(id)
}
