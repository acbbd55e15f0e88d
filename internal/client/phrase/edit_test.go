package phrase

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/value/canon"
)

func TestEditsAreShownAsDifferencesOnlyIfNothingIsHidden(t *testing.T) {
	for _, test := range []struct{ key, members, want string }{
		{"edits", `"path":"/a","edits":[{"oldText":"a\nb\nc","newText":"a\nB\nc"}]`, `[{"edit 1 of 1" [" a" "-b" "+B" " c"]}]`},
		{"edits", `"paths":["/a"],"edits":[{"old":"","new":"x"},{"old":"y","new":""}]`, `[{"edit 1 of 2" ["+x"]} {"edit 2 of 2" ["-y"]}]`},
		{"edits", `"path":"/a","edits":[{"old":"a\n","new":"a"}]`, `[{"edit 1 of 1" [" a" "-"]}]`},
		{"edits", `"path":"/a","edits":[{"old":"a","new":"a"}]`, `[{"edit 1 of 1" [" a"]}]`},
		{"edits", `"path":"/a","edits":[{"old":"a","new":"@@ x"}]`, `[{"edit 1 of 1" ["-a" "+@@ x"]}]`},
		{"content", `"path":"/a","content":"a\n-b\n"`, `[{"the whole new content" ["+a" "+-b"]}]`},
		{"patch", `"paths":["/a"],"patch":"@@\n-a\n+b"`, `[{"the patch" ["@@" "-a" "+b"]}]`},
		{"edits", `"path":"/a","edits":[{"old":"a","new":"b","regex":true}]`, `[]`},
		{"edits", `"path":"/a","edits":[{"old":"a","new":"b","everywhere":"yes"}]`, `[]`},
		{
			"edits", `"path":"/a","edits":[{"old":"a","new":"b","everywhere":true}]`,
			`[{"edit 1 of 1, made EVERYWHERE that the old text is found" ["-a" "+b"]}]`,
		},
		{"content", `"path":"/a","content":"a"`, `[{"the whole new content, with no line break at its end" ["+a"]}]`},
		{"edits", `"path":"/a","edits":"hmac:00"`, `[]`},
		{"content", `"path":"/a","content":"hmac:00"`, `[]`},
		{"content", `"to":"dana","content":"hello"`, `[]`},
	} {
		arguments, err := canon.Parse("{" + test.members + "}")
		if got := fmt.Sprintf("%q", Differences(arguments, test.key)); err != nil || got != test.want {
			t.Errorf("%s: got %s (%v), want %s", test.members, got, err, test.want)
		}
	}
}

func TestBothTextsCanBeReadBackFromADifference(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	line := func() string {
		return []string{"", "}", "@@ -1,1 +1,1 @@", "+x", fmt.Sprint(random.IntN(99))}[min(random.IntN(12), 4)]
	}
	for range 2000 {
		before := Each(make([]int, random.IntN(40)), func(int) string { return line() })
		after := slices.Clone(before)
		for range random.IntN(4) {
			at := random.IntN(len(after) + 1)
			after = slices.Replace(after, at, min(at+random.IntN(3), len(after)), []string{line(), line()}[:random.IntN(3)]...)
		}
		want := [2]string{strings.Join(before, "\n"), strings.Join(after, "\n")}
		var old, changed []string
		for _, shown := range changedLines(want[0], want[1]) {
			if shown[0] != '+' {
				old = append(old, shown[1:])
			}
			if shown[0] != '-' {
				changed = append(changed, shown[1:])
			}
		}
		if got := [2]string{strings.Join(old, "\n"), strings.Join(changed, "\n")}; got != want {
			t.Fatalf("read back %q, want %q", got, want)
		}
	}
}
