package console

import (
	"regexp"
	"strings"
	"testing"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/rule/contract"
)

func TestTextShowsWhatCannotBeSeen(t *testing.T) {
	badges := regexp.MustCompile(`<span class="unseen[^>]*>([^<]*)</span>`)
	for value, want := range map[string]string{
		"Zoë, 東京, שלום, हिन्दी": "Zoë, 東京, שלום, हिन्दी",
		`<b a="1">&`:                           "&lt;b a=&#34;1&#34;&gt;&amp;",
		"a\u202eb\u200d\u00a0\u3164\u2800":     "a[U+202E]b[U+200D][U+00A0][U+3164][U+2800]",
		"\U000e0041\ufe0f\x1b\x7f":             "[U+E0041][U+FE0F][U+001B][U+007F]",
		" to  me  ":                            "[space]to  me[space ×2]",
		"ls" + strings.Repeat(" ", 3000) + "x": "ls[space ×3000]x",
		"a\t\n\n\nb":                           "a[tab][↵ ×3]<br>b",
		"e" + strings.Repeat("\u0301", 100):    "e\u0301\u0301\u0301\u0301[U+0301 ×96]",
		strings.Repeat("\u200b", 1_000_000):    "[U+200B ×1000000]",
	} {
		if got := badges.ReplaceAllString(string(text(value)), "[$1]"); got != "<bdi>"+want+"</bdi>" {
			t.Errorf("%.40q is shown as %.200s, want %s", value, got, want)
		}
	}
}

func TestWhichTextsMixDirections(t *testing.T) {
	for value, want := range map[string]bool{
		"\u05f3 10 20": true, "mv \u05d0 \u05d1": true, "cp \u0661 \u0662": true,
		"\u05e9\u05dc\u05d5\u05dd!": false, "mv a b 10": false, "a\u200fb": false,
	} {
		if mixesDirections(value) != want {
			t.Errorf("mixesDirections(%+q) is not %v", value, want)
		}
	}
}

func TestOnlyAWholeWebURLBecomesALink(t *testing.T) {
	for value, want := range map[string]bool{
		"https://desk.example/undo/1": true, "javascript:alert(1)": false, "Ask at https://desk.example": false,
		"https://desk.example/ and press Undo": false, "https://desk.example@other.example": false, "//desk.example": false,
	} {
		if contract.IsUndoLink(value) != want {
			t.Errorf("IsUndoLink(%q) is not %v", value, want)
		}
	}
}

func TestChartStacksEachVerdictInItsBar(t *testing.T) {
	until := time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)
	at := func(ago time.Duration, verdict remitv1.Verdict) *audit.Entry {
		return &audit.Entry{Time: until.Add(-ago), Verdict: verdict}
	}
	allow := remitv1.Verdict_VERDICT_ALLOW
	deny := remitv1.Verdict_VERDICT_DENY
	c := newChart([]*audit.Entry{at(1, allow), at(2, deny), at(time.Hour, deny)}, period{span: time.Hour, bars: 2}, until, time.Time{})
	want := []block{{55, 50, 40, 50, "allow", "1 allowed"}, {5, 50, 40, 50, "deny", "1 denied"}, {55, 0, 40, 50, "deny", "1 denied"}}
	for i, got := range c.Blocks {
		got.X = float64(int(got.X))
		if len(c.Blocks) != len(want) || got != want[i] {
			t.Errorf("block %d is %v, want %v", i, got, want[i])
		}
	}
	if c.Peak != 2 || len(c.Totals) != 2 || c.Totals[1] != (total{deny, 2}) {
		t.Errorf("peak %d, totals %v", c.Peak, c.Totals)
	}
}

func TestAnOverspentBudgetFillsItsBar(t *testing.T) {
	if got := newBar(&remitv1.Balance{Limit: "10", Spent: "30", Held: "10"}); got != (bar{75, 25}) {
		t.Errorf("got %v", got)
	}
	if got := newBar(&remitv1.Balance{Limit: "0", Spent: "0", Held: "0"}); got != (bar{}) {
		t.Errorf("an empty budget: got %v", got)
	}
}
