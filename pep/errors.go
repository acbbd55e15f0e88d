package pep

import (
	"fmt"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// DeniedError means no. The effect did not run.
type DeniedError struct {
	Reason   remitv1.Reason    // unset if the verdict is one that this version does not know
	Message  string            // safe to show the agent
	Decision *remitv1.Decision // the rest: its ID, the deciding policies, the shortfall
}

func (e *DeniedError) Error() string {
	return fmt.Sprintf("denied (%s): %s", strings.ToLower(strings.TrimPrefix(e.Reason.String(), "REASON_")), e.Message)
}

// ApprovalRequiredError means not until people approve. The effect did not run. Make the same call again afterwards.
type ApprovalRequiredError struct {
	ApprovalID string
	URL        string // where people answer; empty if the server has no console
	Message    string // safe to show the agent
	Decision   *remitv1.Decision
}

func (e *ApprovalRequiredError) Error() string {
	if e.URL == "" {
		return fmt.Sprintf("approval required (%s): %s", e.ApprovalID, e.Message)
	}
	return fmt.Sprintf("approval required (%s): %s", e.URL, e.Message)
}

// DuplicateError means that the idempotency key has been used for this call before. The effect did not run again.
type DuplicateError struct {
	First    *remitv1.CallStatus // the call that had the effect, with its outcome and result if it has been reported
	Message  string              // safe to show the agent
	Decision *remitv1.Decision
}

func (e *DuplicateError) Error() string { return "duplicate: " + e.Message }

// UnavailableError means that no answer could be had. The effect did not run, and the call may be made again.
type UnavailableError struct {
	Err error // the last failure, or the context's error. It can name hosts, so keep it from the agent.
}

func (e *UnavailableError) Error() string { return "remit is unavailable: " + e.Err.Error() }
func (e *UnavailableError) Unwrap() error { return e.Err }

// refusal is nil for an allow and for nothing else.
func refusal(d *remitv1.Decision) error {
	switch d.GetVerdict() {
	case remitv1.Verdict_VERDICT_ALLOW:
		return nil
	case remitv1.Verdict_VERDICT_APPROVAL_REQUIRED:
		return &ApprovalRequiredError{ApprovalID: d.GetApprovalId(), URL: d.GetApprovalUrl(), Message: d.GetMessage(), Decision: d}
	case remitv1.Verdict_VERDICT_DUPLICATE:
		return &DuplicateError{First: d.GetFirstCall(), Message: d.GetMessage(), Decision: d}
	}
	return &DeniedError{Reason: d.GetReason(), Message: d.GetMessage(), Decision: d}
}

// isKnownRefusal is false for an allow, and for a verdict that this version does not know, which may have charged the call.
func isKnownRefusal(d *remitv1.Decision) bool {
	switch d.GetVerdict() {
	case remitv1.Verdict_VERDICT_DENY, remitv1.Verdict_VERDICT_APPROVAL_REQUIRED, remitv1.Verdict_VERDICT_DUPLICATE:
		return true
	}
	return false
}

// denial is a refusal that does not come from a decision of the server's.
func denial(reason remitv1.Reason, message string) error {
	return refusal(&remitv1.Decision{Verdict: remitv1.Verdict_VERDICT_DENY, Reason: reason, Message: message})
}
