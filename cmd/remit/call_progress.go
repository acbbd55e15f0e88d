package main

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
)

// progress is how far `remit call` has taken a call.
type progress struct {
	api                   *client.Client
	call                  *remitv1.Call
	decisionID, attemptID string

	step     string // the last RPC that was made
	decision *remitv1.Decision
	reported *remitv1.CallStatus
}

func (p *progress) authorize(ctx context.Context) error {
	response, err := p.api.Decisions.Authorize(ctx, &remitv1.AuthorizeRequest{Call: p.call})
	p.step, p.decision, p.decisionID = "Authorize", response.GetDecision(), response.GetDecision().GetId()
	return err
}

func (p *progress) reserve(ctx context.Context, ttl *durationpb.Duration) error {
	response, err := p.api.Decisions.Reserve(ctx, &remitv1.ReserveRequest{DecisionId: p.decisionID, Call: p.call, Ttl: ttl})
	p.step, p.decision = "Reserve", response.GetDecision()
	return err
}

func (p *progress) commit(ctx context.Context) error {
	response, err := p.api.Decisions.Commit(ctx, &remitv1.CommitRequest{DecisionId: p.decisionID, Call: p.call, AttemptId: p.attemptID})
	p.step, p.decision = "Commit", response.GetDecision()
	if code := status.Code(err); code == codes.Unavailable || code == codes.DeadlineExceeded || code == codes.Canceled {
		return withHint(err, "the Commit may have been applied; see remit calls show %s", p.decisionID)
	}
	return err
}

func (p *progress) report(ctx context.Context, report *remitv1.ReportRequest) error {
	report.DecisionId, report.AttemptId = p.decisionID, p.attemptID
	// What was committed must be reported, even after an interrupt.
	response, err := p.api.Decisions.Report(context.WithoutCancel(ctx), report)
	if err != nil {
		return withHint(err, "the call is committed and charged; settle it with remit calls reconcile %s", p.decisionID)
	}
	p.step, p.reported = "Report", response.GetCall()
	return nil
}

func (p *progress) print(out *printer, quiet bool) error {
	if !quiet || out.json {
		return out.result(p, func() {
			out.printf("%s\n", p.headline())
			out.table("  ", decisionFields(p.decision, p.reported))
		})
	}
	if allows(p.decision) {
		out.printf("%s\n", p.decisionID)
	} else {
		out.notef("%s: %s\n", p.headline(), p.decision.GetMessage())
	}
	return nil
}

func (p *progress) MarshalJSON() (data []byte, err error) {
	result := struct {
		Step     string          `json:"step"`
		Decision json.RawMessage `json:"decision"`
		Call     json.RawMessage `json:"call,omitempty"`
	}{Step: strings.ToLower(p.step)}
	if result.Decision, err = marshal(p.decision); err == nil && p.reported != nil {
		result.Call, err = marshal(p.reported)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}

func (p *progress) headline() string {
	if !allows(p.decision) {
		return verdictText(p.decision) + " at " + p.step
	}
	return "allow: " + map[string]string{
		"Authorize": "authorized, with nothing held or charged",
		"Reserve":   "reserved, and not yet committed",
		"Commit":    "committed, and not reported (no tool was run)",
		"Report":    "committed, and reported as " + client.EnumName(p.reported.GetOutcome()) + " (no tool was run)",
	}[p.step]
}

func verdictText(decision *remitv1.Decision) string {
	reason := client.EnumName(decision.GetReason())
	return cmp.Or(client.EnumName(decision.GetVerdict()), "no verdict") + onlyIf(reason != "", " ("+reason+")")
}

// decisionFields shows a decision, and what it was charged if it has been reported.
func decisionFields(decision *remitv1.Decision, reported *remitv1.CallStatus) (fields table) {
	fields.field("message", decision.GetMessage())
	fields.field("retry at", deadlineText(decision.GetShortfall().GetRetryAt()))
	fields.field("resources", each(decision.GetResources(), resourceText)...)
	fields.field("derived", decision.GetDerivedJson())
	if reported != nil {
		fields.field("charged", amountsText(reported.Charged))
	} else {
		fields.field("cost", amountsText(decision.GetCost()))
		fields.field("commit by", deadlineText(decision.GetExpiresAt()))
	}
	// Beside a shortfall, the permits would read as what refused the call.
	fields.field("policies", onlyIf(decision.GetShortfall() == nil, commas(decision.GetPolicies())))
	fields.field("tiers", commas(each(decision.GetTiers(), tierText)))
	fields.field("approval", decision.GetApprovalId(), decision.GetApprovalUrl())
	if first := decision.GetFirstCall(); first != nil {
		fields.field("first call", first.DecisionId, callStateText(first), first.ResultJson)
	}
	fields.field("decision", decision.GetId())
	return fields
}
