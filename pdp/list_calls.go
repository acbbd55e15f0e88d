package pdp

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// ListCalls lists reserved and committed calls, newest first unless asked otherwise, without their results.
func (e *Engine) ListCalls(ctx context.Context, req *remitv1.ListCallsRequest) (*remitv1.ListCallsResponse, error) {
	scope, err := accessList(ctx, req, tenantOr(req.GetTenant(), req.GetGrantId()), operator, auditor)
	p, pageErr := newPage(req)
	text, searchErr := newSearch(req.GetSearch())
	if err := cmp.Or(err, pageErr, searchErr, checkPeriod(req), checkResourceFilter(req.GetResource())); err != nil {
		return nil, err
	}
	calls := list[*state.Call, *remitv1.CallStatus]{
		selects: func(snap *state.Snapshot, call *state.Call) bool { return selectsCall(snap, req, text, call) },
		describe: func(snap *state.Snapshot, call *state.Call) *remitv1.CallStatus {
			status := convert.CallStatus(string(snap.Tenant), call.Call, call.StateAt(snap.Now))
			status.Resources = convert.Resources(snap.Calls().Resources(call))
			return status
		},
	}
	calls.stretch, calls.records = candidateCalls(req)
	if req.GetDecisionId() != "" && scope.Tenant == "" {
		scope.Tenant = coveredTenant(scope.Caller, ident.Decision, req.DecisionId)
		calls.heads = []state.Head{{Tenant: scope.Tenant}}
	}
	found, err := calls.read(ctx, e, scope, p)
	return result(&remitv1.ListCallsResponse{Calls: found.items, NextPageToken: found.nextToken, Count: found.count}, err)
}

// candidateCalls uses the narrowest index that has every call which the request selects.
func candidateCalls(req *remitv1.ListCallsRequest) (state.Stretch, state.Records[*state.Call]) {
	type calls = iter.Seq2[string, *state.Call]
	if req.GetDecisionId() != "" {
		return state.Stretch{}, func(snap *state.Snapshot, _ string) calls { return one(snap.Calls().Get(req.DecisionId)) }
	}
	direction := state.NewestFirst
	stretch := state.Stretch{After: serialAt(req.GetUntil()), End: serialAt(req.GetSince())}
	if req.GetOldestFirst() {
		direction = state.OldestFirst
		stretch.After, stretch.End = stretch.End, stretch.After
	}
	if onlyInFlight(req.GetStates()) {
		stretch.Series = state.OldestInFlight
		stretch.Reversed = direction == state.NewestFirst
		if req.GetGrantId() != "" {
			return stretch, func(snap *state.Snapshot, after string) calls {
				return snap.Calls().InFlightUnder(req.GrantId, after, direction)
			}
		}
		return stretch, func(snap *state.Snapshot, after string) calls { return snap.Calls().InFlight(after, direction) }
	}
	stretch.Series = state.NewestCalls
	stretch.Reversed = direction == state.OldestFirst
	return stretch, func(snap *state.Snapshot, after string) calls { return snap.Calls().List(after, direction) }
}

func serialAt(stamp *timestamppb.Timestamp) string {
	if stamp == nil {
		return ""
	}
	return state.SerialAt(stamp.AsTime())
}

func onlyInFlight(states []remitv1.CallState) bool {
	return len(states) > 0 && !slices.ContainsFunc(states, func(wanted remitv1.CallState) bool {
		return wanted != remitv1.CallState_CALL_STATE_COMMITTED && wanted != remitv1.CallState_CALL_STATE_UNKNOWN
	})
}

func selectsCall(snap *state.Snapshot, req *remitv1.ListCallsRequest, text search, call *state.Call) bool {
	if call == nil {
		return false // The index has ruled it out.
	}
	serial := ident.SerialOf(call.DecisionId)
	switch {
	case call.Tool == "":
		return false // It was released without ever being reserved, so its record describes no call.
	case req.GetGrantId() != "" && !slices.Contains(call.GrantIds, req.GrantId):
		return false
	case len(req.GetStates()) > 0 && !slices.Contains(req.States, remitv1.CallState(call.StateAt(snap.Now))):
		return false
	case !fitsName(req.GetUser(), call.User) || !fitsName(req.GetTool(), call.Tool):
		return false
	case req.GetAgent() != "" && !slices.Contains(call.Agents, req.Agent):
		return false
	case serial < serialAt(req.GetSince()) || req.GetUntil() != nil && serial >= serialAt(req.Until):
		return false
	case req.GetResource() != nil && !touches(snap.Calls().Resources(call), req.Resource):
		return false
	}
	return text.in(call.DecisionId, call.RunId, call.User, call.Tool) || text.in(call.Agents...) ||
		text.in(call.GrantIds...) || text.inResources(snap.Calls().Resources(call))
}

func touches(resources []*record.Resource, wanted *remitv1.EntityRef) bool {
	return slices.ContainsFunc(resources, func(resource *record.Resource) bool {
		return resource.Id == wanted.Id && fitsName(wanted.Type, resource.Type)
	})
}
