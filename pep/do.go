package pep

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// Do authorizes a call, commits it, runs the effect and reports the outcome. It reports even if ctx
// has ended, or if the effect panics; the panic then goes on.
//
// If the effect ran, Do returns its result, with the outcome filled in, and its error. A report that
// fails only sets Result.ReportErr, so that nobody repeats an effect because of it. The exception is a
// Tainted result: Do then returns an error, since it must not reach the agent while the run counts as clean.
//
// If the effect did not run, the outcome is unset and the error is a [*DeniedError], an
// [*ApprovalRequiredError], a [*DuplicateError], an [*UnavailableError], or the gRPC status with which
// Remit refused the credential or the request.
func (c *Client) Do(ctx context.Context, call Call, effect Effect) (Result, error) {
	allow, err := c.authorize(ctx, call)
	if err != nil {
		return Result{}, err
	}
	return c.commitAndAct(ctx, allow.GetId(), call, effect)
}

// authorize returns an allow, for which it waits as long as the call says.
func (c *Client) authorize(ctx context.Context, call Call) (*remitv1.Decision, error) {
	if !utf8.Valid(call.Arguments) || !utf8.ValidString(call.Tool) {
		return nil, denial(remitv1.Reason_REASON_INVALID_ARGUMENTS, "The call is not valid UTF-8.")
	}
	waitUntil := time.Now().Add(call.ApprovalWait)
	for {
		response, err := send(ctx, c, c.decisions.Authorize, &remitv1.AuthorizeRequest{Call: call.message()})
		if err != nil {
			return nil, err
		}
		decision := response.GetDecision()
		needsApproval := decision.GetVerdict() == remitv1.Verdict_VERDICT_APPROVAL_REQUIRED
		if needsApproval && c.answeredBy(ctx, decision.GetApprovalId(), waitUntil) {
			continue
		}
		if needsApproval && errors.Is(ctx.Err(), context.Canceled) {
			return nil, fmt.Errorf("%w: %w", ctx.Err(), refusal(decision)) // The request stays open.
		}
		return decision, refusal(decision)
	}
}

func (c *Client) commitAndAct(ctx context.Context, decisionID string, call Call, effect Effect) (Result, error) {
	a := attempt{client: c, decisionID: decisionID, id: rand.Text()}
	response, err := send(ctx, c, c.decisions.Commit, &remitv1.CommitRequest{
		DecisionId:      decisionID,
		Call:            call.message(),
		AttemptId:       a.id,
		ReceiptAudience: call.Audience,
		OmitDefaults:    call.OmitDefaults,
		KeepDefaults:    call.KeepDefaults,
		InsertDerived:   call.InsertDerived,
	})
	decision := response.GetDecision()
	if err == nil {
		err = refusal(decision)
		// A refusal of a repeated Commit is different: the first Commit was applied, and must be given back.
		if isKnownRefusal(decision) && !decision.GetReplayed() {
			return Result{}, err
		}
	}
	if err == nil {
		err = mayStart(ctx, decision)
	}
	if err != nil {
		// A Commit was applied, or may yet be. This gives it back, and refuses one that is still on its way.
		_ = a.report(ctx, Result{Outcome: NotAttempted}) // Unreported, it stays charged and is listed for operators.
		return Result{}, err
	}
	return a.run(ctx, effect, Permit{
		Arguments: json.RawMessage(cmp.Or(response.GetReceiptArgumentsJson(), response.GetToolArgumentsJson(), decision.GetArgumentsJson())),
		Receipt:   response.GetReceipt(),
		Derived:   json.RawMessage(cmp.Or(decision.GetDerivedJson(), "{}")),
		Decision:  decision,
	})
}

func mayStart(ctx context.Context, allow *remitv1.Decision) error {
	if err := ctx.Err(); err != nil {
		return &UnavailableError{Err: err}
	}
	actBefore := allow.GetActBefore().AsTime()
	if !time.Now().Before(actBefore) {
		late := fmt.Errorf("its permission ran out at %s, before it arrived; are the clocks in step?", actBefore.Format(time.RFC3339))
		return &UnavailableError{Err: late}
	}
	return nil
}
