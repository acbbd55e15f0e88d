package gateway

import (
	"context"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// A Report waits for Remit's disk, and the agent need not wait with it unless a later decision depends on what it says.
// Such a report is written to its file, the agent gets its result, and the report follows.

// lateReportsEvery is the beat on which late reports are sent, so that they share a sync and stay out of the way of the
// agent's next Commit.
const lateReportsEvery = 50 * time.Millisecond

type lateReportKey struct{}

// allowLateReport marks a call whose tool does not taint, and which its client cannot repeat under the same key.
func allowLateReport(ctx context.Context) context.Context {
	return context.WithValue(ctx, lateReportKey{}, true)
}

// mayBeLate reports whether every later decision is the same with and without the report.
func mayBeLate(ctx context.Context, report *remitv1.ReportRequest) bool {
	outcome := report.GetOutcome()
	staysCharged := outcome == remitv1.Outcome_OUTCOME_SUCCEEDED || outcome == remitv1.Outcome_OUTCOME_FAILED
	return ctx.Value(lateReportKey{}) != nil && staysCharged && !report.GetTainted() && len(report.GetUsed()) == 0
}

// sendLate reports whether it has taken the report. It takes only one that its file would keep if the gateway were killed.
func (r *reports) sendLate(report *remitv1.ReportRequest) bool {
	err := r.files.write(report)
	if err != nil {
		return false
	}
	r.late.Go(func() {
		nextBeat := time.Now().Truncate(lateReportsEvery).Add(lateReportsEvery)
		time.Sleep(min(time.Until(nextBeat), lateReportsEvery))
		err := r.send(context.Background(), report)
		if mayWorkLater(err) {
			r.keep(report)
			return
		}
		if err != nil {
			r.log.Error("Remit refused a call's report", "decision", report.GetDecisionId(), "error", err)
		}
		r.files.remove(report)
	})
	return true
}
