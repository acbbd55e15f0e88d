package symbolic

import (
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/glob"
	"github.com/remit-pdp/remit/internal/rule/shell"
)

// lines returns shell lines that may have the command, the file, the host and the unknown part that the reading relies on.
// The formula knows too little of Bash to say which, so the engine has to try them.
func (x *example) lines(l *line) []string {
	var commands []string
	if x.model.Holds(l.command.present) {
		commands = x.spellCommand(l.command.running, x.model.Holds(l.hidesSubcommand))
	}
	lines := commands
	if x.model.Holds(l.file.present) {
		lines = withFile(commands, shellWord(x.text(l.file.resource.id)), x.text(l.file.role), x.model.Holds(l.isSubtree))
	}
	if x.model.Holds(l.host.present) {
		address := shellWord(urlOf(x.text(l.host.resource.id)))
		lines = slices.Concat(each(lines, "", " "+address), each([]string{"curl", "git ls-remote", "pytest", "make"}, "", " "+address))
	}
	if x.model.Holds(l.hasUnknown) {
		const unknown = `"$PROGRAM"`
		lines = slices.Concat([]string{unknown}, each(lines, "", "; "+unknown))
	}
	return lines
}

func each(lines []string, before, after string) []string {
	changed := make([]string, len(lines))
	for i, line := range lines {
		changed[i] = before + line + after
	}
	return changed
}

func withFile(commands []string, file, role string, isSubtree bool) []string {
	commands = commands[:min(len(commands), 3)]
	var usual []string
	suffix := " " + file
	switch {
	case role == shell.RoleWrite && isSubtree:
		usual = []string{"chmod -R u+w", "rm -r", "rmdir", "mv old"}
	case role == shell.RoleWrite:
		usual, suffix = []string{"echo text"}, " > "+file
	case role == shell.RoleRead:
		usual, suffix = []string{"cat"}, " < "+file
	case isSubtree:
		usual = []string{"grep -r text", "du", "find", "pytest"}
	default:
		usual = []string{"cat", "stat"}
	}
	lines := slices.Concat(each(usual, "", suffix), each(commands, "", suffix))
	for _, command := range commands {
		lines = append(lines, command+"; "+usual[0]+suffix)
	}
	return lines
}

// shellWord quotes a word unless it is plain.
func shellWord(word string) string {
	isSpecial := func(r rune) bool {
		return !strings.ContainsRune("-_./:@+,", r) && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	}
	if word != "" && !strings.ContainsFunc(word, isSpecial) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func (x *example) words(c *command, attribute string) (words []string) {
	for _, word := range policy.ArgumentJSON(x.value(c.attributes[attribute])).Items {
		words = append(words, word.Text)
	}
	return words
}

func (x *example) spellCommand(c *command, hidesSubcommand bool) []string {
	words := []string{x.text(c.program)}
	for _, operand := range c.operands {
		if !x.model.Has(operand) || x.classOf(operand).literal == nil || x.text(operand) == noOperand {
			break
		}
		words = append(words, x.text(operand))
	}
	args := slices.DeleteFunc(x.words(c, "args"), func(word string) bool { return slices.Contains(words[1:], word) })
	flags := x.words(c, "flags")
	forms := [][]string{
		slices.Concat(words, flags, args),
		slices.Concat(words, flags, args, []string{"true"}),
		slices.Concat(words, []string{"operand"}, args, flags),
		// A wrapper's inner command has to be allowed too, and policies often let any program say its version.
		slices.Concat(words, flags, args, []string{"--version"}),
	}
	// An option may have to come before the operands, and have a value. A wrapper needs a command to run.
	for i := 1; len(flags) > 0 && i <= len(words); i++ {
		for _, options := range [][]string{flags, each(flags, "", "=value"), append(slices.Clip(flags), "value")} {
			form := slices.Concat(words[:i], options, words[i:], args)
			forms = append(forms, form, append(slices.Clone(form), "true"))
		}
	}
	for i := 1; hidesSubcommand && i <= len(words); i++ {
		forms = append(forms, slices.Concat(words[:i], []string{"--option"}, words[i:], flags, args, []string{"operand"}))
	}
	var commands []string
	for _, form := range forms {
		for i := range form {
			form[i] = shellWord(form[i])
		}
		commands = append(commands, strings.Join(form, " "))
	}
	commands = slices.Concat(x.spellText(c, strings.Join(words, " "), flags), commands)
	var variables string
	for _, name := range x.words(c, "env") {
		variables += strings.ReplaceAll(name, "-", "_") + "=1 "
	}
	return each(commands, variables, "")
}

// spellText returns commands whose text matches the patterns that the reading relies on its matching.
func (x *example) spellText(c *command, start string, flags []string) (commands []string) {
	text := x.classOf(c.text)
	if text == nil || text.literal == nil && !slices.ContainsFunc(text.constraints, func(one glob.Constraint) bool { return one.Matches }) {
		return nil
	}
	found := []string{text.text}
	for _, prefix := range []glob.Pattern{{start + " operand ", ""}, {start, ""}, {start + " ", "x"}, {start + " ", ""}} {
		if longer, ok, _ := glob.Solve(append(slices.Clip(text.constraints), glob.Constraint{Pattern: prefix, Matches: true})); ok {
			found = slices.Insert(found, 0, longer)
		}
	}
	if text.literal != nil {
		found = []string{text.text}
	}
	for _, one := range found {
		words := strings.Split(strings.TrimSpace(one), " ")
		for _, flag := range flags {
			if !slices.Contains(words, flag) {
				words = append(words, flag)
			}
		}
		for i := range words {
			words[i] = shellWord(words[i])
		}
		commands = append(commands, strings.Join(words, " "))
	}
	return commands
}
