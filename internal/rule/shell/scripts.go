package shell

import (
	"regexp"
	"strings"
	"sync"

	"github.com/remit-pdp/remit/internal/value/lazy"
)

// The scripts of sed and awk can run commands and open files, and those of jq can open files. The everyday ones do neither,
// and are told by their form.

func isPlainSed(script string) bool { return plainSed().MatchString(script) }

var plainSed = sync.OnceValue(func() *regexp.Regexp {
	address := `(?:\d+(?:~\d+)?|\$|[+~]\d+|/` + sedPattern("/") + `/[IM]*)`
	commands := []string{`[pPdDnNgGhHxzl=]`, `[qQ] ?\d*`}
	for _, delimiter := range []string{"/", `\|`, "#", ",", "@", "!", "%"} {
		replacement := `(?:\\.|[^\\\n` + delimiter + `])*`
		commands = append(commands, `[sy]`+delimiter+sedPattern(delimiter)+delimiter+replacement+delimiter+`[gpiImM\d]*`)
	}
	selector := `(?:` + address + `(?: *, *` + address + `)?)? *!? *`
	command := selector + `(?:\{|(?:` + strings.Join(commands, "|") + `) *(?:[;\n}]|$))`
	textToEnd := selector + `[aic](?:\\\n)?[^\n]*`
	return regexp.MustCompile(`^(?:[\s;}]|` + command + `)*(?:` + textToEnd + `)?$`)
})

// sedPattern matches a regular expression up to a delimiter. One with the delimiter between brackets does not match,
// since versions of sed differ on where that ends.
func sedPattern(delimiter string) string {
	member := `(?:\[:[a-z]+:\]|[^\[\]\n` + delimiter + `])`
	first := `(?:\]|\[:[a-z]+:\]|[^\[\]\n^` + delimiter + `])`
	return `(?:\\.|\[\^?` + first + member + `*\]|[^\\\[\n` + delimiter + `])*`
}

// jqImport matches the start of a script that loads a file. Nothing but comments and a `module` can come before that.
var jqImport = lazy.Regexp(`^\s*(?:#|(?:module|import|include)\b)`)

func isPlainJq(script string) bool { return !jqImport.MatchString(script) }

func isPlainAwk(script string) bool {
	for _, word := range []string{"system", "getline", "ARGV", "ENVIRON", "SYMTAB", "@", "\\\n"} {
		if strings.Contains(script, word) {
			return false
		}
	}
	// After a print, > may be a redirection. Before any, it can only compare.
	_, printed, _ := strings.Cut(script, "print")
	return !strings.Contains(strings.ReplaceAll(printed, ">=", ""), ">") && !strings.Contains(strings.ReplaceAll(printed, "||", ""), "|")
}
