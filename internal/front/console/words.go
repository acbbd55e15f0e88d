package console

import (
	"cmp"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
)

var verdictWords = map[remitv1.Verdict]string{
	remitv1.Verdict_VERDICT_ALLOW:             "allowed",
	remitv1.Verdict_VERDICT_DENY:              "denied",
	remitv1.Verdict_VERDICT_APPROVAL_REQUIRED: "asked",
	remitv1.Verdict_VERDICT_DUPLICATE:         "already done",
}

func verdictWord(verdict remitv1.Verdict) string { return cmp.Or(verdictWords[verdict], "refused") }

var outcomeWords = map[remitv1.Outcome]string{
	remitv1.Outcome_OUTCOME_SUCCEEDED:     "succeeded",
	remitv1.Outcome_OUTCOME_FAILED:        "failed",
	remitv1.Outcome_OUTCOME_NOT_ATTEMPTED: "never started",
}

func outcomeWord(outcome remitv1.Outcome) string {
	return cmp.Or(outcomeWords[outcome], "outcome unknown")
}

// callStateWord is for a call that has no outcome.
func callStateWord(state remitv1.CallState) string {
	switch state {
	case remitv1.CallState_CALL_STATE_RESERVED:
		return "not made yet"
	case remitv1.CallState_CALL_STATE_RELEASED, remitv1.CallState_CALL_STATE_EXPIRED:
		return "not made"
	case remitv1.CallState_CALL_STATE_COMMITTED:
		return "no outcome yet"
	}
	return "outcome unknown"
}

// endingWord says how a call ended, by its last entry.
func endingWord(entry *audit.Entry) string {
	if entry.Kind == audit.Release || entry.Kind == audit.Expire {
		return "not made"
	}
	return outcomeWord(entry.Outcome)
}

var denialWords = map[remitv1.Reason]string{
	remitv1.Reason_REASON_UNKNOWN_GRANT:        "The agent has no such grant.",
	remitv1.Reason_REASON_HALTED:               "A halt stopped it.",
	remitv1.Reason_REASON_GRANT_REVOKED:        "Its grant was revoked.",
	remitv1.Reason_REASON_GRANT_EXPIRED:        "Its grant had expired.",
	remitv1.Reason_REASON_GRANT_NOT_YET_VALID:  "Its grant had not begun.",
	remitv1.Reason_REASON_GRANT_STANDING:       "A standing grant makes no calls itself.",
	remitv1.Reason_REASON_UNKNOWN_TOOL:         "The tool has no contract.",
	remitv1.Reason_REASON_CONTRACT_CHANGED:     "The tool’s contract had changed.",
	remitv1.Reason_REASON_TOOL_NOT_GRANTED:     "Its grant does not cover the tool.",
	remitv1.Reason_REASON_INVALID_ARGUMENTS:    "Its arguments were not valid.",
	remitv1.Reason_REASON_RESOURCE_NOT_GRANTED: "It touches something that its grant does not cover, or that does not exist.",
	remitv1.Reason_REASON_CONDITION_FAILED:     "It did not meet its grant’s condition.",
	remitv1.Reason_REASON_NO_PERMIT:            "No policy permits it.",
	remitv1.Reason_REASON_FORBIDDEN:            "A rule forbids it.",
	remitv1.Reason_REASON_POLICY_ERROR:         "A policy could not be evaluated.",
	remitv1.Reason_REASON_UNKNOWN_ENTITY:       "A policy needed a record that does not exist.",
	remitv1.Reason_REASON_IDEMPOTENCY_MISMATCH: "It repeated the key of a different call.",
	remitv1.Reason_REASON_NO_BUDGET:            "It costs something that no budget or limit counts.",
	remitv1.Reason_REASON_BUDGET_EXCEEDED:      "A budget had too little left.",
	remitv1.Reason_REASON_LIMIT_EXCEEDED:       "A limit was reached.",
	remitv1.Reason_REASON_APPROVAL_REJECTED:    "An approver had rejected it.",
	remitv1.Reason_REASON_DECISION_INVALID:     "It came with a decision that Remit had not given.",
	remitv1.Reason_REASON_DECISION_EXPIRED:     "It came too long after it was allowed.",
	remitv1.Reason_REASON_DECISION_ENDED:       "It had been given up or refused already.",
	remitv1.Reason_REASON_CALL_CHANGED:         "It had changed since it was allowed.",
	remitv1.Reason_REASON_GRANT_CHANGED:        "Its grant had changed since it was allowed.",
	remitv1.Reason_REASON_ALREADY_COMMITTED:    "Another attempt had made it already.",
	remitv1.Reason_REASON_PROFILE_MISMATCH:     "Its profile was gone, or no longer for this user and agent.",
}

func whyDenied(reason remitv1.Reason) string { return cmp.Or(denialWords[reason], "It was refused.") }

// who names the maker of a change, which for a halt can be a limit.
func who(actor string) string {
	if id, isLimit := strings.CutPrefix(actor, "limit:"); isLimit {
		return "the limit " + id
	}
	return actor
}

// grantVerb says what an entry did to its grant, such as "issued" or "halted".
func grantVerb(kind audit.Kind) string { return strings.TrimPrefix(string(kind), "grant_") }
