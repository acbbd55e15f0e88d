package doctest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type recorder struct {
	testing.TB
	failures []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func TestOnlyTheExampleThatDriftedFails(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.md")
	text := strings.ReplaceAll(`# A page
~~~yaml file=in/a.yaml
it's: here
~~~
~~~sh
exit 1
~~~
~~~console
$ name=$(cat \
    in/a.yaml); false
$ echo $? "$name" >&2
1 it's: …
$ cat <<END
> one
> END
two
~~~
`, "~~~", "```")
	if err := os.WriteFile(page, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	r := &recorder{TB: t}
	Run(r, page, t.TempDir())
	if len(r.failures) != 1 || !strings.Contains(r.failures[0], "page.md:13: $ cat <<END") {
		t.Fatalf("got %q", r.failures)
	}
}

func TestAnExampleThatLacksItsProgramFailsOnlyInCI(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.md")
	text := "```console needs=no-such-program\n$ echo one\nwrong\n```\n```console needs=bash\n$ echo two\nwrong\n```\n"
	if err := os.WriteFile(page, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for ci, want := range map[string]int{"": 1, "true": 2} {
		t.Setenv("CI", ci)
		r := &recorder{TB: t}
		Run(r, page, t.TempDir())
		if len(r.failures) != want || !strings.Contains(r.failures[want-1], "$ echo two") {
			t.Errorf("with CI=%s, got %q", ci, r.failures)
		}
	}
}

func TestOutputMustMatchExceptForEllipsesAndColumnWidths(t *testing.T) {
	for _, c := range []struct {
		want, got string
		ok        bool
	}{
		{"", "", true},
		{"", "surprise\n", false},
		{"a.c", "abc\n", false},
		{"id …  left", "id 123     left\n", true},
		{"id …", "id 1\nmore\n", false},
		{"a\n…\nz", "a\nb\nc\nz\n", true},
		{"a\n…\nz", "a\nb\n", false},
	} {
		if matches(strings.Split(c.want, "\n"), c.got) != c.ok {
			t.Errorf("%q against %q: want %v", c.want, c.got, c.ok)
		}
	}
}
