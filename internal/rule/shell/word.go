package shell

import (
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/remit-pdp/remit/internal/value/lazy"
)

// word is one argument as a program would get it.
type word struct {
	text    string // a part that is not known stands as it was written
	pattern string // the word as a glob; "" if it is none

	doubt    string // why it is not known; "" if it is
	opaque   bool   // too little of it is known to name a file or a command by
	number   bool   // all that is not known of it is one of the shell's own numbers
	fromGlob bool   // it is a glob, or one of a glob's matches
	subtree  bool   // it stands for anything in the folder that it names
	isPipe   bool   // it is the name that <(…) or >(…) gives to a pipe
}

// While a word is being expanded, a backslash marks each character that was quoted and would otherwise be special. A NUL,
// which no line holds, marks where quotes began, since even empty quotes keep a word and stop a ~ from expanding.
const (
	specialCharacters = `\*?[]{},~.!^-`
	quoteMark         = "\x00"
)

func escape(text string) string {
	var escaped strings.Builder
	for i := range len(text) {
		if strings.IndexByte(specialCharacters, text[i]) >= 0 {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(text[i])
	}
	return escaped.String()
}

func unescape(marked string) string {
	var text strings.Builder
	for i := 0; i < len(marked); i++ {
		if marked[i] == '\\' && i+1 < len(marked) {
			i++
		}
		if marked[i] != quoteMark[0] {
			text.WriteByte(marked[i])
		}
	}
	return text.String()
}

// expansion is a word whose parts are being put together.
type expansion struct {
	word
	marked strings.Builder
}

// expand returns the words that one word of the source becomes, with globs left as they are.
func (r *reader) expand(node *syntax.Word, in folders) []word {
	var e expansion
	for _, part := range node.Parts {
		r.addPart(&e, part, false, in)
	}
	e.isPipe = e.isPipe && len(node.Parts) == 1
	var words []word
	for _, marked := range r.expandBraces(e.marked.String()) {
		if marked != "" {
			words = append(words, r.finishWord(e.word, marked))
		}
	}
	return words
}

// expandValue returns the value of an assignment, in which braces and globs stand for themselves.
func (r *reader) expandValue(node *syntax.Word, in folders) word {
	var e expansion
	for _, part := range node.Parts {
		r.addPart(&e, part, false, in)
	}
	return r.finishWord(e.word, e.marked.String())
}

func (r *reader) finishWord(w word, marked string) word {
	rest, hasTilde := strings.CutPrefix(marked, "~")
	switch {
	case hasTilde && r.Home != "" && (rest == "" || rest[0] == '/'):
		marked = escape(r.Home) + rest
	case hasTilde:
		w.doubt = "starts from a home folder that is not known"
		w.number = false
		w.opaque = !strings.Contains(rest, "/")
	}
	w.text = unescape(marked)
	if w.doubt == "" && isGlob(marked) {
		w.pattern = strings.ReplaceAll(marked, quoteMark, "")
		w.fromGlob = true
	}
	return w
}

func (e *expansion) addQuoted(text string) {
	e.marked.WriteString(quoteMark + escape(text))
	e.opaque = e.opaque && !strings.Contains(text, "/")
}

// addUnknown adds a part whose value is not known. The word can still name a file if a slash follows.
func (e *expansion) addUnknown(source, why string) {
	e.addGuess(source, why)
	e.opaque = true
}

func (e *expansion) addGuess(text, why string) {
	e.marked.WriteString(quoteMark + escape(text))
	e.doubt = why
	e.number = false
}

func (r *reader) addPart(e *expansion, part syntax.WordPart, quoted bool, in folders) {
	switch part := part.(type) {
	case *syntax.Lit:
		e.addLiteral(part.Value, quoted)
	case *syntax.SglQuoted:
		r.addSingleQuoted(e, part)
	case *syntax.DblQuoted:
		e.addQuoted("")
		for _, inner := range part.Parts {
			r.addPart(e, inner, true, in)
		}
	case *syntax.ParamExp:
		r.scan(part, in)
		r.addParameter(e, part, in)
	case *syntax.CmdSubst:
		r.scan(part, in)
		r.addSubstitution(e, part, quoted, in)
	case *syntax.ProcSubst:
		r.scan(part, in)
		e.addQuoted("/dev/fd/63")
		e.isPipe = true
	default:
		r.scan(part, in)
		e.addUnknown(r.source(part), "is worked out when the line runs")
	}
}

// Between double quotes, a backslash is special only before these characters.
var doubleQuotedEscapes = strings.NewReplacer(`\$`, `$`, "\\`", "`", `\"`, `"`, `\\`, `\`, "\\\n", "")

func (e *expansion) addLiteral(text string, quoted bool) {
	if quoted {
		e.addQuoted(doubleQuotedEscapes.Replace(text))
		return
	}
	e.marked.WriteString(text)
	e.opaque = e.opaque && !strings.Contains(text, "/")
}

// plainEscapes matches the text of $'…' if all of its escapes mean the same to Bash and to expand.Format.
var plainEscapes = lazy.Regexp(`^(?:[^\\]|\\[abeEfnrtv\\'"]|\\x[0-7][0-9a-fA-F]|\\[01][0-7][0-7])*$`)

func (r *reader) addSingleQuoted(e *expansion, part *syntax.SglQuoted) {
	if !part.Dollar {
		e.addQuoted(part.Value)
		return
	}
	text, _, err := expand.Format(&expand.Config{}, part.Value, nil)
	if err != nil || !plainEscapes.MatchString(part.Value) || strings.Contains(text, "\x00") || !utf8.ValidString(text) {
		e.addUnknown(r.source(part), "has an unusual escape")
		return
	}
	e.addQuoted(text)
}

// addParameter guesses at $HOME and $PWD, so that a rule about the place holds even if someone approves the unknown part.
func (r *reader) addParameter(e *expansion, part *syntax.ParamExp, in folders) {
	const why = "comes from a variable"
	name := ""
	if r.isPlainParameter(part) {
		name = part.Param.Value
	}
	switch {
	case name == "HOME" && r.Home != "":
		e.addGuess(r.Home, why)
	case name == "PWD" && in[0] != "":
		e.addGuess(in[0], why)
	default:
		onlyNumbers := r.isNumberParameter(part) && (e.doubt == "" || e.number)
		e.addUnknown(r.source(part), why)
		e.number = onlyNumbers
	}
}

func (r *reader) addSubstitution(e *expansion, part *syntax.CmdSubst, quoted bool, in folders) {
	const why = "comes from a command's output"
	text, isFixed := r.fixedOutput(part)
	switch {
	case quoted && isFixed:
		e.addQuoted(text)
	case r.source(part) == "$(pwd)" && in[0] != "":
		e.addGuess(in[0], why)
	default:
		e.addUnknown(r.source(part), why)
	}
}
