package timeline

import (
	"slices"
	"testing"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
)

func TestEntriesInAnyOrderBecomeOneEventForEachCall(t *testing.T) {
	const (
		allow = remitv1.Verdict_VERDICT_ALLOW
		ask   = remitv1.Verdict_VERDICT_APPROVAL_REQUIRED
		deny  = remitv1.Verdict_VERDICT_DENY
	)
	entries := []*audit.Entry{
		{Kind: audit.Authorize, DecisionID: "made", Verdict: allow},
		{Kind: audit.Commit, DecisionID: "made", Verdict: allow},
		{Kind: audit.Commit, DecisionID: "made", Verdict: deny}, // by a second attempt
		{Kind: audit.Authorize, DecisionID: "asked", ApprovalID: "request", Verdict: ask},
		{Kind: audit.Authorize, DecisionID: "asked again", ApprovalID: "request", Verdict: ask},
		{Kind: audit.Authorize, DecisionID: "halted", Verdict: allow},
		{Kind: audit.Commit, DecisionID: "halted", Verdict: deny},
		{Kind: audit.Commit, DecisionID: "never started", Verdict: allow},
		{Kind: audit.Report, DecisionID: "never started", Outcome: remitv1.Outcome_OUTCOME_NOT_ATTEMPTED},
	}
	for i, entry := range entries {
		entry.Time = time.Unix(int64(i), 0)
	}
	entries[1].Time = entries[0].Time
	for _, order := range []string{"oldest first", "newest first"} {
		line := New(entries)
		var calls []string
		for _, event := range line {
			calls = append(calls, event.DecisionID)
		}
		if want := []string{"never started", "halted", "asked again", "made"}; !slices.Equal(calls, want) {
			t.Fatalf("%s: got %q, want %q", order, calls, want)
		}
		if got := line.Totals(); got != (Totals{Made: 1, Asked: 1, Denied: 1}) {
			t.Errorf("%s: the totals are %+v", order, got)
		}
		if line[2].Asked != 2 {
			t.Errorf("%s: it asked %d times", order, line[2].Asked)
		}
		slices.Reverse(entries)
	}
}
