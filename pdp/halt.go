package pdp

import (
	"cmp"
	"context"
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/halts"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

// Halt stops calls, from the very next decision on any replica.
func (e *Engine) Halt(ctx context.Context, req *remitv1.HaltRequest) (*remitv1.HaltResponse, error) {
	scope, target, err := accessTarget(ctx, req.GetTarget())
	if err := cmp.Or(err, checkSubmitted(req)); err != nil {
		return nil, err
	}
	var halt state.Halt
	response := &remitv1.HaltResponse{}
	err = e.state.Update(ctx, scope, func(w *state.Writer) (err error) {
		halt, response.Receipt, err = halts.Set(w, target, req)
		if err != nil || w.Err() != nil {
			return err
		}
		response.Halt = halts.Describe(&w.Snapshot, halt)
		return nil
	})
	if err != nil {
		return nil, err
	}
	// The halt is in force, so a failure of this look must not be reported as the halt's.
	_ = e.state.View(ctx, scope, func(snap *state.Snapshot) error {
		response.Halt.MatchesNothing = halts.MatchesNothing(snap, halt) && snap.Err() == nil
		return nil
	})
	return response, nil
}

// Resume lifts the halt that has exactly this target.
func (e *Engine) Resume(ctx context.Context, req *remitv1.ResumeRequest) (*remitv1.ResumeResponse, error) {
	scope, target, err := accessTarget(ctx, req.GetTarget())
	if err := cmp.Or(err, checkSubmitted(req)); err != nil {
		return nil, err
	}
	var response *remitv1.ResumeResponse
	err = e.state.Update(ctx, scope, func(w *state.Writer) (err error) {
		response, err = halts.Lift(w, target, req)
		return err
	})
	return result(response, err)
}

// accessTarget reads a target, and returns a scope in which its halt can be changed.
func accessTarget(ctx context.Context, given *remitv1.HaltTarget) (state.Scope, state.HaltTarget, error) {
	tenant := tenantOr(given.GetTenant(), given.GetGrantId())
	target, targetErr := readTarget(given, tenant)
	scope, err := access(ctx, operator)
	if err := cmp.Or(err, targetErr); err != nil {
		return scope, target, err
	}
	// A target that names no tenant is for all of them, unless the credential has only one.
	forAll := tenant == "" && target.Kind != state.HaltGrant && onlyTenant(scope.Caller) == ""
	if forAll || given.Everything {
		scope, err = accessSystem(ctx, operator)
		scope.Also = store.System
		target.Space = store.System
	} else {
		scope, err = accessTenant(ctx, "target.tenant", tenant, operator)
		target.Space = scope.Tenant
	}
	return scope, target, cmp.Or(err, bounded("target", target.Name, maxNameBytes))
}

func readTarget(given *remitv1.HaltTarget, tenant string) (state.HaltTarget, error) {
	named := []state.HaltTarget{
		{Kind: state.HaltTool, Name: given.GetTool()},
		{Kind: state.HaltAgent, Name: given.GetAgent()},
		{Kind: state.HaltUser, Name: given.GetUser()},
		{Kind: state.HaltGrant, Name: given.GetGrantId()},
	}
	named = slices.DeleteFunc(named, func(target state.HaltTarget) bool { return target.Name == "" })
	everything := given.GetEverything()
	switch {
	case everything && len(named) == 0 && tenant == "":
		return state.HaltTarget{Kind: state.HaltEverything}, nil
	case !everything && len(named) == 0 && tenant != "":
		return state.HaltTarget{Kind: state.HaltTenant}, nil
	case !everything && len(named) == 1:
		return named[0], nil
	}
	return state.HaltTarget{}, fault.Invalid("target", "name everything, a tenant, or one tool, agent, user or grant")
}
