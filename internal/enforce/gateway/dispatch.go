package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client/mcpwire"
	"github.com/remit-pdp/remit/pep"
	"github.com/remit-pdp/remit/pep/output"
)

// dispatch is the effect of a call: one request to one upstream, which is sent again only if it was turned away.
type dispatch struct {
	*call
	tool    *tool
	link    *link
	session *mcp.ClientSession // the one whose definition of the tool was checked
	keep    bool               // Remit is to keep the result, for a repeat with the same key

	result *mcp.CallToolResult
}

func (d *dispatch) do(ctx context.Context, asked pep.Call) (*mcp.CallToolResult, error) {
	if !d.keep && !d.tool.Taints {
		ctx = allowLateReport(ctx)
	}
	reported, err := d.remit.Do(ctx, asked, d.effect)
	if reported.ReportErr != nil {
		d.log.Error("a call's outcome was not recorded in full", "decision", reported.DecisionID, "error", reported.ReportErr)
	}
	_, isStatus := errors.AsType[*status](err)
	ran := reported.DecisionID != ""
	if err != nil && ran && !isStatus {
		const message = "The tool ran, but Remit could not be told, so its result cannot be shown."
		return nil, &status{State: withheld, DecisionID: reported.DecisionID, Message: message}
	}
	return d.result, err
}

func (d *dispatch) effect(ctx context.Context, permit pep.Permit) (pep.Result, error) {
	decisionID := permit.Decision.GetId()
	arguments, err := d.tool.WithDerived(d.paths.forUpstream(permit.Arguments), string(permit.Derived))
	if err != nil {
		refusal := denial(remitv1.Reason_REASON_INVALID_ARGUMENTS, "The arguments have no place for a derived value: "+err.Error())
		refusal.DecisionID = decisionID
		return pep.Result{Outcome: pep.NotAttempted, ErrorCode: "derived_value"}, refusal
	}
	ctx, cancel := context.WithTimeout(ctx, min(d.tool.Timeout, cmp.Or(d.config.Timeout, d.tool.Timeout)))
	defer cancel()
	sent := &delivery{receipt: permit.Receipt}
	// The credentials are looked up late, since sending the call may renew one.
	checker := func() *output.Checker {
		return d.tool.checker.Hiding(append(d.link.credentials.known(), permit.Receipt)...)
	}
	conversationOf(ctx).maskWith(checker)
	params := &mcp.CallToolParams{
		Name:      strings.TrimPrefix(d.tool.Name, d.link.Prefix),
		Arguments: json.RawMessage(arguments),
		Meta:      mcp.Meta{},
	}
	if permit.Receipt != "" && d.link.URL == "" {
		params.Meta[receiptKey] = permit.Receipt
	}
	if d.progress != nil {
		params.Meta["progressToken"] = decisionID // The agent's own token could be another agent's too.
	}
	untrack := d.link.track(decisionID, &running{progress: d.progress, checker: checker})
	defer untrack()

	raw, err := d.send(ctx, sent, params)
	report := pep.Result{Outcome: pep.Succeeded}
	refused := upstreamError(err)
	switch {
	case refused != nil && !sent.turnedAway.Load():
		raw = errorResult(refusalText(refused))
		d.link.passOnRequirement(conversationOf(ctx), refused)
		report.ErrorCode = fmt.Sprint("jsonrpc_", refused.Code)
	case err != nil:
		return d.unanswered(ctx, err, sent, decisionID)
	case raw.NeedsInput():
		raw = errorResult("The tool asked for input, which the gateway does not pass on.")
		report.ErrorCode = "input_required"
	}
	if raw.IsError {
		report.Outcome = pep.Failed
		report.ErrorCode = cmp.Or(report.ErrorCode, "tool_error")
	}
	d.result, err = d.tool.check(raw, checker())
	if err != nil {
		report.ErrorCode = "result_withheld"
		return report, &status{State: withheld, DecisionID: decisionID, Message: "The tool ran, but " + err.Error() + "."}
	}
	d.masks.note(d.who, raw, d.result)
	if d.keep {
		report.Value, _ = json.Marshal(d.result) // Without it, a repeat is told only the outcome.
	}
	return report, nil
}

// upstreamError returns the upstream's own answer, if err is one.
func upstreamError(err error) *jsonrpc.Error { return mcpwire.Refusal(err) }

// refusalText includes an error's data, which often says what to do, such as where to sign in.
func refusalText(refused *jsonrpc.Error) string {
	var data any
	_ = json.Unmarshal(refused.Data, &data) // Most errors have none.
	if data == nil {
		return refused.Message
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // A link must keep its ampersands.
	_ = encoder.Encode(data)     // It was decoded from JSON.
	return refused.Message + "\n" + strings.TrimSpace(text.String())
}

func (d *dispatch) unanswered(ctx context.Context, err error, sent *delivery, decisionID string) (pep.Result, error) {
	if sent.turnedAway.Load() {
		if sent.refusedWith(http.StatusTooManyRequests) {
			busy := &status{State: unavailable, Reason: "upstream", Message: "The tool's server has had too many requests."}
			return pep.Result{Outcome: pep.NotAttempted, ErrorCode: "upstream_busy"}, busy
		}
		d.link.changes.Add(1) // The next call checks the session first.
		return pep.Result{Outcome: pep.NotAttempted, ErrorCode: "upstream_unavailable"}, d.link.unreachable(err)
	}
	told := &status{State: unknown, DecisionID: decisionID}
	switch {
	case errors.Is(err, mcpwire.ErrLongAnswer):
		told.Reason = "result_too_large"
		told.Message = "The tool ran, but " + mcpwire.ErrLongAnswer.Error() + ". Ask for a smaller part."
	case errors.Is(err, mcpwire.ErrUnreadable):
		told.Reason = "result_unreadable"
		told.Message = "The tool's server answered, but nothing in its answer can be read."
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		told.Reason = "timeout"
		told.Message = "The tool did not answer in time."
	case ctx.Err() != nil:
		told.Reason = "cancelled"
		told.Message = "The call was cancelled while the tool had it."
	default:
		told.Reason = "upstream_lost"
		told.Message = "The tool's server gave no answer."
		d.link.changes.Add(1)
	}
	d.link.log.Warn("a call's outcome is unknown", "tool", d.tool.Name, "decision", decisionID, "error", d.link.describe(err))
	return pep.Result{Outcome: pep.Unknown, ErrorCode: told.Reason}, told
}
