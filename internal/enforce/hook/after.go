package hook

import (
	"context"
	"errors"
	"os"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// afterCall reports a call's result. The run is already tainted if the tool's contract says so, since Commit did that.
func (h *handler) afterCall(ctx context.Context) error {
	keys := []string{h.event.callKey()}
	if h.event.ParentCallID != "" {
		keys = append(keys, digestOf(h.event.ParentCallID)) // A shell call that held a patch gets no event of its own.
	}
	return h.report(ctx, h.endOneOfEach(ctx, keys))
}

// endOneOfEach ends an allowed call of each key. Gemini CLI gives calls no ID, so parallel calls with the same input share
// a key, and their results take turns at choosing.
func (h *handler) endOneOfEach(ctx context.Context, keys []string) (ended []*openCall) {
	if lock, err := h.session.lock(ctx); err == nil { // A session with no calls has no folder to lock.
		defer lock.Close()
	}
	for _, key := range keys {
		for _, call := range h.session.calls(key) {
			if call.ending() == stillOpen && call.end(h.ending()) == nil {
				ended = append(ended, call)
				break
			}
		}
	}
	return ended
}

func (h *handler) ending() ending {
	failure := inputOf(h.event.ToolResponse).fields["error"]
	switch {
	case h.event.Interrupted:
		return interrupted
	case h.moment == afterFailure, h.Host == Gemini && failure != nil && string(failure) != "null":
		return toolFailed
	}
	return succeeded
}

// closeCalls ends the calls whose result will not come, and sends the reports that failed earlier. A subagent can work on
// after the main agent's turn, so each closes only its own until the session ends.
func (h *handler) closeCalls(ctx context.Context) error {
	var ended []*openCall
	for _, call := range h.session.calls("") {
		isOver := h.moment == sessionEnd || call.Subagent == h.event.Subagent
		if call.hasEnded() || isOver && call.end(noResult) == nil {
			ended = append(ended, call)
		}
	}
	return h.report(ctx, ended)
}

// report forgets each call that Remit has answered for. The others stay, for the end of the turn.
func (h *handler) report(ctx context.Context, calls []*openCall) error {
	var refusals error
	for _, call := range calls {
		var refusal error
		err := h.withServer(ctx, func(ctx context.Context) error {
			_, err := h.server.API.Decisions.Report(ctx, reportOf(call))
			if unanswered(err) || status.Code(err) == codes.Unauthenticated {
				return err
			}
			refusal = err
			return nil
		})
		if err != nil {
			return err
		}
		_ = os.Remove(call.file) // A report that is repeated changes nothing.
		// A call with no result may never have been committed, and then there is nothing to record.
		if call.ending() != noResult && call.ending() != neverRan {
			refusals = errors.Join(refusals, refusal)
		}
	}
	return refusals
}

func reportOf(call *openCall) *remitv1.ReportRequest {
	request := &remitv1.ReportRequest{DecisionId: call.DecisionID, AttemptId: call.AttemptID}
	switch call.ending() {
	case succeeded:
		request.Outcome = remitv1.Outcome_OUTCOME_SUCCEEDED
	case neverRan:
		request.Outcome = remitv1.Outcome_OUTCOME_NOT_ATTEMPTED
	default:
		request.Outcome = remitv1.Outcome_OUTCOME_FAILED
		request.ErrorCode = string(call.ending())
	}
	return request
}
