package pdp

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/callers"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/decide"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

// candidatesPerSnapshot keeps each snapshot, and each turn, short.
const candidatesPerSnapshot = 100

// callerSearch is one page of ListCallers.
type callerSearch struct {
	*remitv1.ListCallersRequest
	scope      state.Scope
	tool       *contract.Contract
	candidates []*callers.Candidate
	hasSources bool
	response   *remitv1.ListCallersResponse
}

// ListCallers lists the grants and profiles under which a call could be made now. It logs and changes nothing.
func (e *Engine) ListCallers(ctx context.Context, req *remitv1.ListCallersRequest) (*remitv1.ListCallersResponse, error) {
	scope, err := accessTenant(ctx, "tenant", req.GetTenant(), operator, auditor)
	p, pageErr := newPage(req)
	if err := cmp.Or(err, pageErr, checkCallersRequest(req)); err != nil {
		return nil, err
	}
	scope.Timed = true
	scope.Large = true
	search := &callerSearch{ListCallersRequest: req, scope: scope}
	err = e.state.View(ctx, scope, func(snap *state.Snapshot) error { return search.findCandidates(snap, p) })
	if err != nil {
		return nil, err
	}
	return result(search.response, e.tryCandidates(ctx, search))
}

func checkCallersRequest(req *remitv1.ListCallersRequest) error {
	call := req.GetCall()
	switch {
	case call.GetGrantId() != "":
		return fault.Invalid("call.grant_id", "leave it out; Explain is for a call under one grant")
	case req.GetAnyArguments() && call.GetArgumentsJson() != "":
		return fault.Invalid("any_arguments", "it cannot be given with call.arguments_json")
	case matchesNothing(call.GetPrincipal(), grant.AgentType):
		return checkRef("call.principal", call.Principal, grant.AgentType)
	case matchesNothing(req.GetUser(), grant.UserType):
		return checkRef("user", req.User, grant.UserType)
	}
	return required("call.tool", call.GetTool(), maxNameBytes)
}

// findCandidates takes a page of those who might make the call, so the page of those who could may be shorter.
func (s *callerSearch) findCandidates(snap *state.Snapshot, p page) error {
	tool := snap.Bundle.Policies.Tool(s.Call.Tool)
	if tool == nil {
		return fault.NotFound("call.tool", "the bundle has no tool %q", diag.Shorten(s.Call.Tool, 128))
	}
	s.tool = tool.Contract
	s.hasSources = len(snap.Bundle.Settings.Sources) > 0
	s.candidates = nil
	s.response = &remitv1.ListCallersResponse{}
	search := callers.Search{Tool: s.tool, User: s.GetUser().GetId(), Agent: s.Call.GetPrincipal().GetId()}
	if p.after == "" {
		s.response.Profiles = search.Profiles(snap)
	}
	visits := 0
	last := ""
	for position, candidate := range search.List(snap, p.after) {
		if len(s.candidates) == p.size || visits == maxPageVisits {
			s.response.NextPageToken = pageToken(last)
			break
		}
		visits++
		last = position
		if candidate != nil {
			s.candidates = append(s.candidates, candidate)
		}
	}
	return nil
}

func (e *Engine) tryCandidates(ctx context.Context, s *callerSearch) error {
	request, err := e.supposedRequest(ctx, s)
	for remaining := s.candidates; err == nil && len(remaining) > 0; {
		count := min(len(remaining), candidatesPerSnapshot)
		if s.hasSources {
			count = 1 // A snapshot starts again for each entity that it has to fetch, and may do so only a few times.
		}
		var found []*remitv1.PossibleCaller
		err = e.state.View(ctx, s.scope, func(snap *state.Snapshot) error {
			found = s.try(ctx, snap, request, remaining[:count])
			return nil
		})
		s.response.Callers = append(s.response.Callers, found...)
		remaining = remaining[count:]
	}
	return err
}

// supposedRequest returns the call with what only its caller could add. Arguments that nobody could send are an error.
func (e *Engine) supposedRequest(ctx context.Context, s *callerSearch) (*decide.Request, error) {
	call := proto.CloneOf(s.Call)
	call.GrantId = ident.New(ident.Grant, string(s.scope.Tenant), time.UnixMicro(e.state.Now()))
	call.Principal = convert.Agent(call.GrantId)
	if s.tool.RequireKey {
		call.IdempotencyKey = cmp.Or(call.IdempotencyKey, call.GrantId) // No call has used this one.
	}
	request, err := e.newRequest(call)
	if err != nil {
		return nil, err
	}
	if err := e.parse(ctx, s.scope.Tenant, request, len(call.ArgumentsJson)+len(call.FactsJson)); err != nil {
		return nil, err
	}
	if request.CountsAcrossTenants() {
		s.scope.Also = store.Shared
	}
	if s.AnyArguments {
		return request, nil
	}
	if problem := request.ArgumentsProblem(); problem != nil {
		return nil, fault.Invalid("call.arguments_json", "%v", problem)
	}
	return request, nil
}

func (s *callerSearch) try(
	ctx context.Context, snap *state.Snapshot, request *decide.Request, candidates []*callers.Candidate,
) (found []*remitv1.PossibleCaller) {
	for _, candidate := range candidates {
		chain, caller := candidate.Suppose(snap)
		if chain == nil || snap.Err() != nil {
			continue
		}
		could := false
		if s.AnyArguments {
			could = decide.Offers(ctx, snap, request, chain)
		} else {
			caller.Verdict, caller.Tiers = decide.Suppose(ctx, snap, request, chain)
			could = caller.Verdict == remitv1.Verdict_VERDICT_ALLOW || caller.Verdict == remitv1.Verdict_VERDICT_APPROVAL_REQUIRED
		}
		if could {
			found = append(found, caller)
		}
	}
	return found
}
