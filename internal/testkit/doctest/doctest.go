// Package doctest runs the examples in a Markdown page, so that the docs cannot drift from the product.
//
// In a block fenced as `console`, a line that starts with "$ " is a command, continued by a trailing
// backslash or by lines that start with "> ". The lines after it are what it must print, on stdout
// and stderr together. There "…" matches any text within a line, and alone on a line any lines.
// A block fenced with file=NAME after its language is written to that file. A page runs in order in
// one shell, so variables and $? carry over.
//
// A block fenced as `console needs=PROGRAM` is left out if that program is not installed, and then fails under CI=true.
// Nothing after it may rely on its having run.
package doctest

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/remit-pdp/remit/internal/value/diag"
)

// Run plays a page's examples in dir, with env added to an environment that has no REMIT_ variable.
func Run(t testing.TB, page, dir string, env ...string) {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	examples := parse(string(diag.Clean(text)))
	if len(examples) == 0 {
		t.Fatalf("%s has no examples", page)
	}
	examples = slices.DeleteFunc(examples, func(e example) bool { return lacksProgram(t, e) })
	for i, output := range play(t, examples, dir, env) {
		example := examples[i]
		if !matches(example.output, output) {
			t.Errorf("%s:%d: $ %s\nprinted:\n%s\nbut the page says:\n%s",
				page, example.line, example.command, output, strings.Join(example.output, "\n"))
		}
	}
}

type example struct {
	line    int
	command string
	output  []string
	needs   string // a program, or empty
}

func lacksProgram(t testing.TB, e example) bool {
	t.Helper()
	if e.needs == "" {
		return false
	}
	_, err := exec.LookPath(e.needs)
	if err != nil && os.Getenv("CI") == "true" {
		t.Errorf("the example on line %d cannot run: %v", e.line, err)
	} else if err != nil {
		t.Logf("the example on line %d is skipped: %v", e.line, err)
	}
	return err != nil
}

var fence = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```$")

func parse(page string) (examples []example) {
	for _, at := range fence.FindAllStringSubmatchIndex(page, -1) {
		info := page[at[2]:at[3]]
		body := page[at[4]:at[5]]
		line := 1 + strings.Count(page[:at[4]], "\n")
		if _, file, ok := strings.Cut(info, " file="); ok {
			command := fmt.Sprintf("mkdir -p %s && printf %%s %s > %s", quote(path.Dir(file)), quote(body), quote(file))
			examples = append(examples, example{line: line, command: command})
		} else if language, needs, _ := strings.Cut(info, " needs="); language == "console" {
			examples = append(examples, parseConsole(body, line, needs)...)
		}
	}
	return examples
}

func parseConsole(body string, firstLine int, needs string) (examples []example) {
	for i, line := range strings.Split(strings.TrimSuffix(body, "\n"), "\n") {
		if command, ok := strings.CutPrefix(line, "$ "); ok || i == 0 {
			examples = append(examples, example{line: firstLine + i, command: command, needs: needs})
			continue
		}
		last := &examples[len(examples)-1]
		more, prompted := strings.CutPrefix(line, "> ")
		if len(last.output) == 0 && (prompted || strings.HasSuffix(last.command, `\`)) {
			last.command += "\n" + more
		} else {
			last.output = append(last.output, line)
		}
	}
	return examples
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// play returns what each example printed.
func play(t testing.TB, examples []example, dir string, env []string) []string {
	t.Helper()
	requireShell(t)
	var script strings.Builder
	marker := rand.Text()
	for _, example := range examples {
		fmt.Fprintf(&script, "%s\ndoctest_status=$?; printf %s; (exit $doctest_status)\n", example.command, marker)
	}
	shell := exec.CommandContext(t.Context(), "bash", "-c", script.String())
	shell.Dir = dir
	shell.WaitDelay = time.Second
	shell.Env = append(Environment(), env...)
	printed, err := shell.CombinedOutput()
	outputs := strings.Split(string(printed), marker)
	if len(outputs) != len(examples)+1 {
		t.Fatalf("the shell stopped after %d of %d examples (%v):\n%s", len(outputs)-1, len(examples), err, outputs[len(outputs)-1])
	}
	return outputs[:len(examples)]
}

func requireShell(t testing.TB) {
	t.Helper()
	_, err := exec.LookPath("bash")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	}
	if err != nil {
		t.Skip("the examples need bash")
	}
}

// Environment is the process's, less the variables that could point a command at someone's real server.
func Environment() (env []string) {
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "REMIT_") {
			env = append(env, variable)
		}
	}
	return append(env, "REMIT_DATA=.remit") // Otherwise a command could fall back on the developer's ~/.remit.
}

var spaces = regexp.MustCompile(` {2,}`)

// matches lets a column be wider than the page shows, as it is beside an ID that the page cuts short.
func matches(want []string, got string) bool {
	pattern := ""
	for _, line := range strings.Split(strings.TrimRight(strings.Join(want, "\n"), "\n"), "\n") {
		if strings.TrimSpace(line) == "…" {
			pattern += `(?:.*\n)*`
		} else {
			pattern += spaces.ReplaceAllString(strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*"), " {2,}") + `\n`
		}
	}
	return regexp.MustCompile(`^` + pattern + `$`).MatchString(strings.TrimRight(got, "\n") + "\n")
}
