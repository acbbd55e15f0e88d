package symbolic

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/glob"
	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
	"github.com/remit-pdp/remit/internal/rule/shell"
)

// line stands for any shell line: one of its commands, one of its files, one of its hosts, and its unknown part.
type line struct {
	command, file, host touched
	isSubtree           term
	hasUnknown          term // under both bundles
	hidesSubcommand     term // the command has an option before a word that only one of the bundles takes for a subcommand
}

type unknownPart struct {
	present term
	tier    contract.Tier // T0 denies
}

// command is one command of a line. Its ID is known by its words, and little is assumed of how its attributes hang together.
type command struct {
	*side
	entity
	name          string
	attributes    map[string]value
	program, text term
	operands      []term   // those that have been asked about
	programs      []string // those that it has been compared with
}

// noOperand is what stands after a command's last operand. No word can be it, since it is not UTF-8.
const noOperand = "\xff"

func (c *call) isFolderOfLine(entry *contract.Resource) bool {
	return slices.ContainsFunc(c.contract.Resources, func(r contract.Resource) bool { return slices.Equal(r.Dir, entry.From) })
}

func (c *call) addLine(t *target) {
	parts := t.entry.Parts()
	kind := types.EntityType(t.entry.Type)
	t.first = entity{kind, c.text("first "+t.key, nil)}
	has := func(what string, usual bool) term { return c.And(t.named, c.flag("has "+what+" "+t.key, usual)) }
	l := &line{hasUnknown: has("an unknown part", false), isSubtree: c.flag("has a subtree "+t.key, false)}
	t.line = l
	running := c.newCommand("command "+t.key, kind)
	l.command = touched{present: has("a command", true), resource: running.entity, role: c.Text(t.entry.As), running: running, isOwn: true}
	l.file = touched{present: has("a file", false), role: c.text("role "+t.key, nil), isOwn: true}
	l.file.resource = entity{types.EntityType(parts[1].Type), c.cleanPath("file "+t.key, c.hintOfType(types.EntityType(parts[1].Type)))}
	l.host = touched{present: has("a host", false), role: c.Text(shell.RoleOperand), isOwn: true}
	l.host.resource = entity{types.EntityType(parts[2].Type), c.canonicalHost("host " + t.key)}
	c.fact(c.Implies(t.named, c.Or(l.command.present, l.hasUnknown)))
	c.fact(c.isOneOf(l.file.role, []string{shell.RoleRead, shell.RoleWrite, shell.RoleOperand}))
	c.prefer(c.Not(c.And(l.isSubtree, c.Equal(l.file.role, c.Text(shell.RoleRead)))))

	c.touched = append(c.touched, l.command, l.file, l.host)
	subtree := l.file
	subtree.present = c.And(l.file.present, l.isSubtree)
	c.addPathsBelow(subtree)
	c.addUnknownPart(t)
}

func (c *call) addUnknownPart(t *target) {
	l := t.line
	// Whether an option before an operand is unknown depends on the commands that the bundle names.
	var ownHidden, anyHidden []term
	for _, s := range c.sides {
		for _, id := range slices.Sorted(maps.Keys(s.set.CommandsWithSubcommands())) {
			isNamedByAll := !slices.ContainsFunc(c.sides, func(other *side) bool { return !other.set.CommandsWithSubcommands()[id] })
			if isNamedByAll || !shell.AsksForSubcommands(id) {
				continue
			}
			hidden := c.And(l.command.present, c.flag("hides a subcommand of "+id+t.key, false), l.command.running.isWithin(id))
			anyHidden = append(anyHidden, hidden)
			if s == c.side {
				ownHidden = append(ownHidden, hidden)
			}
		}
	}
	l.hidesSubcommand = c.Or(anyHidden...)
	shared := c.text("unknown "+t.key, nil)
	text := c.If(c.Or(ownHidden...), c.text("unknown "+t.key+strconv.Itoa(slices.Index(c.sides, c.side)), nil), shared)
	c.fact(c.like(text, glob.Parse("`*"))) // Each description starts with the part, in backquotes.
	unknown := &command{entity: entity{types.EntityType(t.entry.Type), c.Text(shell.UnknownID)}}
	unknown.attributes = map[string]value{
		"program": c.stringOf(shell.UnknownID), "text": scalar{stringKind, text}, "args": set{}, "flags": set{}, "env": set{},
	}
	present := c.Or(append(ownHidden, l.hasUnknown)...)
	c.touched = append(c.touched, touched{present: present, resource: unknown.entity, role: l.command.role, running: unknown, isOwn: true})
	c.unknownParts = append(c.unknownParts, unknownPart{present, t.entry.UnknownTier})
}

func (s *side) newCommand(name string, kind types.EntityType) *command {
	id := s.text(name, nil)
	if known := s.commands[id]; known != nil {
		return known
	}
	c := &command{side: s, entity: entity{kind, id}, name: name}
	noSpace := []glob.Constraint{{Pattern: glob.Parse("* *")}, {Pattern: glob.Exactly("")}, {Pattern: glob.Parse("/*")}}
	c.program = s.text(name+" program", &hint{samples: []string{"program"}, style: noSpace})
	c.text = s.text(name+" text", &hint{stem: "text"})
	words := func(attribute, stem string) value {
		return s.unknown(place{name: name + " " + attribute, hint: &hint{stem: stem}}, resolved.SetType{Element: resolved.StringType{}})
	}
	c.attributes = map[string]value{
		"program": scalar{stringKind, c.program},
		"text":    scalar{stringKind, c.text},
		"args":    words("args", "operand"),
		"flags":   words("flags", "--option"),
		"env":     words("env", "VARIABLE"),
	}
	s.commands[id] = c
	s.commands[c.text] = c
	s.running = append(s.running, c)
	return c
}

func (c *command) operand(i int) term {
	for len(c.operands) <= i {
		c.operands = append(c.operands, c.side.text(c.name+" operand "+strconv.Itoa(len(c.operands)), &hint{stem: "operand"}))
	}
	return c.operands[i]
}

func (c *command) hasProgram(name string) term {
	if !slices.Contains(c.programs, name) {
		c.programs = append(c.programs, name)
	}
	return c.Equal(c.program, c.Text(name))
}

func (c *command) flagTests() []term {
	return c.sets.tested[c.attributes["flags"].(set).parts[0].name]
}

// stateLetters says that a program which reads -ab as two flags never has the one flag -ab.
func (c *command) stateLetters() {
	for _, hasFlag := range c.flagTests() {
		flag, isLiteral := c.sets.values[hasFlag].(scalar).term.Literal()
		if !isLiteral {
			continue
		}
		for _, program := range c.programs {
			if shell.SplitsFlag(program, flag) {
				c.law(c.Not(c.And(hasFlag, c.hasProgram(program))))
			}
		}
	}
}

// startsWith compares the program and the first operands. Each operand is also one of the args.
func (c *command) startsWith(words []string) term {
	tests := []term{c.hasProgram(words[0])}
	for i, word := range words[1:] {
		isIt := c.Equal(c.operand(i), c.Text(word))
		c.law(c.Implies(isIt, c.contains(c.attributes["args"].(set), c.stringOf(word))))
		tests = append(tests, isIt)
	}
	return c.And(tests...)
}

func (c *command) endsAfter(words []string) term {
	return c.Equal(c.operand(len(words)-1), c.Text(noOperand))
}

func (c *command) is(id string) term {
	sameID := c.Equal(c.id, c.Text(id))
	words := shell.Words(id)
	switch {
	case id == shell.UnknownID:
		return c.False
	case words == nil:
		return sameID
	}
	sameWords := c.And(c.startsWith(words), c.endsAfter(words))
	c.law(c.Equal(sameID, sameWords))
	return sameWords
}

func (c *command) isBelow(id string) term {
	words := shell.Words(id)
	switch {
	case id == shell.UnknownID:
		return c.False
	case words == nil:
		return c.Apply(nestingFunctions[contract.Shell], logic.Bool, c.id, c.Text(id))
	}
	return c.And(c.startsWith(words), c.Not(c.endsAfter(words)))
}

func (c *command) isWithin(id string) term { return c.Or(c.is(id), c.isBelow(id)) }

// noteText says that a text which starts with whole, plain words has the program and the flags that those words give.
func (c *command) noteText(matches term, pattern glob.Pattern) {
	unquoted, _, hasQuote := strings.Cut(pattern[0], "'")
	words := strings.Split(unquoted, " ")
	if hasQuote || len(pattern) > 1 {
		words = words[:len(words)-1] // The last may go on.
	}
	if len(words) == 0 || strings.Contains(words[0], "/") {
		return
	}
	c.law(c.Implies(matches, c.Equal(c.program, c.Text(words[0]))))
	for _, flag := range shell.FlagsOfStart(words) {
		c.law(c.Implies(matches, c.contains(c.attributes["flags"].(set), c.stringOf(flag))))
	}
}

// isProgramOrFlag reports whether a term says what the command's program is, or that it has a flag.
func (c *command) isProgramOrFlag(t term) bool {
	return t.Op == logic.Equal && slices.Contains(t.Args, c.program) || slices.Contains(c.flagTests(), t)
}
