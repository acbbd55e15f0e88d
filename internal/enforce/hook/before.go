package hook

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/enforce/site"
	"github.com/remit-pdp/remit/pep"
)

// beforeCall authorizes and commits a call. The host runs it when the hook has ended, so it cannot be an effect of pep's.
func (h *handler) beforeCall(ctx context.Context) (Answer, error) {
	if h.event.ToolName == "" {
		return Answer{}, errors.New("the hook's input names no tool")
	}
	if h.behindGateway() {
		return Answer{}, nil
	}
	waitUntil := time.Now().Add(h.Wait)
	for {
		// After a wait it starts again from the top, since links and globs may lead elsewhere by then.
		var call *remitv1.Call
		var decision *remitv1.Decision
		err := h.withServer(ctx, func(ctx context.Context) (err error) {
			call, decision, err = h.authorize(ctx)
			return err
		})
		if err == nil && decision.GetVerdict() == remitv1.Verdict_VERDICT_ALLOW {
			decision, err = h.commit(ctx, decision.GetId(), call)
		}
		switch {
		case err != nil:
			return Answer{}, err
		case decision.GetVerdict() == remitv1.Verdict_VERDICT_ALLOW:
			return h.allow(call, decision), nil
		case decision.GetVerdict() != remitv1.Verdict_VERDICT_APPROVAL_REQUIRED || !h.answeredBy(ctx, decision, waitUntil):
			return h.Host.deny(refusalOf(decision)), nil
		}
	}
}

func (h *handler) authorize(ctx context.Context) (*remitv1.Call, *remitv1.Decision, error) {
	r, err := h.currentRun(ctx)
	if err != nil {
		return nil, nil, err
	}
	call, decision, err := h.authorizeIn(ctx, r)
	if err == nil && runIsOver(decision) {
		r, err = h.replaceRun(ctx, r.Grant)
		if err != nil {
			return nil, nil, err
		}
		call, decision, err = h.authorizeIn(ctx, r)
	}
	if err == nil && r.Tainted && decision.GetVerdict() == remitv1.Verdict_VERDICT_ALLOW {
		// The server has the taint now. Sending it again would undo `remit taint clear`.
		_, err = h.session.changeRun(ctx, func(now *run) error {
			now.Tainted = now.Tainted && now.Grant != r.Grant
			return nil
		})
	}
	return call, decision, err
}

func (h *handler) authorizeIn(ctx context.Context, r run) (*remitv1.Call, *remitv1.Decision, error) {
	call := &remitv1.Call{
		Principal:  &remitv1.EntityRef{Type: "Agent", Id: r.Agent},
		GrantId:    r.Grant,
		Tainted:    r.Tainted,
		ClientAsks: h.promptReachesPerson(),
	}
	survey := site.New(r.Workspace, h.Home)
	call.Site = survey.Message()
	tool, isMCP := h.mcpTool()
	if isMCP {
		decision, err := h.authorizeByContract(ctx, call, survey, tool)
		if decision != nil || err != nil {
			return call, decision, err
		}
	}
	name, args, problem := translate(h.Host, h.event, h.Home)
	call.Tool = name
	if problem != nil {
		decision, err := h.refuse(ctx, call, problem.Error())
		return call, decision, err
	}
	if name == shellTool {
		survey.AddLine(args.Command, args.Folder)
		survey.AddPath(args.Folder)
		call.Purpose = purposeOf(h.event)
	}
	for _, path := range args.Paths {
		survey.AddPath(path)
	}
	encoded, err := json.Marshal(args)
	if err != nil {
		return nil, nil, err
	}
	call.ArgumentsJson = string(encoded)
	response, err := h.server.API.Decisions.Authorize(ctx, &remitv1.AuthorizeRequest{Call: call})
	return call, response.GetDecision(), err
}

// purposeOf returns the model's own description of a command, within the length that Remit takes.
func purposeOf(p *payload) string {
	const maxBytes = 2000
	text := inputOf(p.ToolInput).optional("description")
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}

// refuse has Remit deny a call for a reason that only the hook can see, so that it is logged like any denial.
func (h *handler) refuse(ctx context.Context, call *remitv1.Call, why string) (*remitv1.Decision, error) {
	response, err := h.server.API.Decisions.Authorize(ctx, &remitv1.AuthorizeRequest{Call: call, Refusal: why})
	if err == nil && response.GetDecision().GetVerdict() != remitv1.Verdict_VERDICT_DENY {
		return nil, errors.New(why)
	}
	return response.GetDecision(), err
}

// commit notes the call first, so that one which was committed is closed even if this process is killed.
func (h *handler) commit(ctx context.Context, decisionID string, call *remitv1.Call) (*remitv1.Decision, error) {
	open := &openCall{DecisionID: decisionID, AttemptID: rand.Text(), Subagent: h.event.Subagent, InputKey: h.event.inputKey()}
	if err := h.session.add(h.event.callKey(), open); err != nil {
		return nil, err
	}
	var decision *remitv1.Decision
	err := h.withServer(ctx, func(ctx context.Context) error {
		response, err := h.server.API.Decisions.Commit(ctx, &remitv1.CommitRequest{DecisionId: decisionID, Call: call, AttemptId: open.AttemptID})
		decision = response.GetDecision()
		return err
	})
	allowed := decision.GetVerdict() == remitv1.Verdict_VERDICT_ALLOW
	if allowed && !time.Now().Before(decision.GetActBefore().AsTime()) {
		err = errors.New("its permission ran out before it arrived; are the clocks in step?")
	}
	_, named := remitv1.Verdict_name[int32(decision.GetVerdict())]
	unknownVerdict := !named || decision.GetVerdict() == remitv1.Verdict_VERDICT_UNSPECIFIED
	switch {
	case err != nil || unknownVerdict || !allowed && decision.GetReplayed():
		// A Commit was applied, or may yet be. It is given back when the turn ends.
		_ = open.end(neverRan)
	case !allowed:
		_ = os.Remove(open.file) // One that stays is dropped when the turn ends.
	default:
		_ = open.end(stillOpen) // If this fails, the call is closed when the turn ends.
	}
	return decision, err
}

// answeredBy reports whether people answered a request before the deadline.
func (h *handler) answeredBy(ctx context.Context, decision *remitv1.Decision, deadline time.Time) bool {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	_, err := pep.New(h.server.API).WaitForApproval(ctx, decision.GetApprovalId())
	return err == nil
}

// promptReachesPerson holds only in Claude Code's own terminal interface. Elsewhere a program may answer its prompt, or
// nobody. Codex ignores a hook's request to ask, and Gemini CLI lets it override a rule that denies.
func (h *handler) promptReachesPerson() bool {
	modes := []string{"default", "plan", "acceptEdits", "auto", "bypassPermissions"}
	return h.Host == ClaudeCode && os.Getenv("CLAUDE_CODE_ENTRYPOINT") == "cli" && slices.Contains(modes, h.event.Mode)
}

func (h *handler) allow(call *remitv1.Call, decision *remitv1.Decision) Answer {
	switch {
	case decision.GetAskUser() && call.GetClientAsks():
		return permission("ask", "Remit: "+decision.GetMessage())
	case decision.GetAskUser():
		return h.Host.deny("Remit wants the user to be asked about this call, which " + h.Host.Title + " cannot do here.")
	case h.Host == ClaudeCode && call.GetTool() != otherTool && h.mayReplacePrompt():
		return permission("allow", "Remit allows this call.")
	}
	return Answer{}
}

// mayReplacePrompt leaves the prompts that ask what Remit has not judged: whether to act before a plan is accepted, and
// whether to leave Claude Code's sandbox.
func (h *handler) mayReplacePrompt() bool {
	in := inputOf(h.event.ToolInput)
	leavesSandbox := in.flag("dangerouslyDisableSandbox")
	return h.ReplacePrompt && h.event.Mode != "plan" && !leavesSandbox && in.err == nil
}

// beforePrompt answers Codex's prompt for a call that Remit has just allowed. The event does not name the call.
func (h *handler) beforePrompt() Answer {
	asksForNetwork := strings.HasPrefix(inputOf(h.event.ToolInput).optional("description"), "network-access")
	key := h.event.inputKey()
	allowed := slices.ContainsFunc(h.session.calls(""), func(call *openCall) bool {
		return call.ending() == stillOpen && call.InputKey == key
	})
	tool, _, _ := translate(h.Host, h.event, h.Home)
	if allowed && tool != otherTool && !asksForNetwork && h.mayReplacePrompt() {
		return skipPrompt()
	}
	return Answer{}
}
