package doctest

import (
	"os"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/repo"
	"github.com/remit-pdp/remit/internal/value/diag"
)

const generatedMark = "<!-- `make generate` writes the rest of this page from the code. -->\n"

// Generated fails unless the part of a page that follows its mark is text. With GENERATE=1 it writes text there instead.
func Generated(t testing.TB, page, text string) {
	t.Helper()
	stored, err := os.ReadFile(repo.Path(page))
	if err != nil {
		t.Fatal(err)
	}
	introduction, rest, marked := strings.Cut(string(diag.Clean(stored)), generatedMark)
	switch {
	case !marked:
		t.Errorf("%s lacks the line %s", page, generatedMark)
	case os.Getenv("GENERATE") == "1":
		if err := os.WriteFile(repo.Path(page), []byte(introduction+generatedMark+text), 0o600); err != nil {
			t.Fatal(err)
		}
	case rest != text:
		t.Errorf("%s is out of date; run make generate", page)
	}
}

// A bar would end a cell. The others could start emphasis or HTML.
var plain = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`)

// Row is a line of a Markdown table, with a name set as code and then cells of plain text.
func Row(name string, cells ...string) string {
	row := "| `" + strings.ReplaceAll(name, "|", `\|`) + "` |"
	for _, cell := range cells {
		row += " " + plain.Replace(cell) + " |"
	}
	return row + "\n"
}
