// Package halts is the people's side of a halt: setting and lifting one, and what each caller is told of it. Whether a
// halt stops a call is a step of a decision, in package decide. Its errors are API errors.
package halts

import (
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

// Describe returns a halt as the snapshot's caller may see it. A person with no role is not told who set it, or why.
func Describe(snap *state.Snapshot, halt state.Halt) *remitv1.Halt {
	described := halt.Message()
	described.Version = halt.Version()
	if len(snap.Caller.Roles) == 0 {
		described.Note = ""
		described.HaltedBy = ""
	}
	if halt.Kind != state.HaltGrant {
		return described
	}
	if chain := snap.In(halt.Space).Grants().Chain(halt.Name); chain != nil {
		described.GrantLabel = chain.Leaf().Label
		described.GrantAgent = chain.Leaf().Subject
		described.GrantUser = chain.Leaf().User
	}
	return described
}

// ConcernsCaller reports whether the caller is to hear of a halt. A person with no role hears only of those that can stop
// calls made for them.
func ConcernsCaller(snap *state.Snapshot, halt state.Halt) bool {
	user := snap.Caller.User
	if len(snap.Caller.Roles) > 0 {
		return true
	}
	switch halt.Kind {
	case state.HaltUser:
		return halt.Name == user
	case state.HaltAgent:
		return user != "" && hasLiveGrant(snap, halt.Space, state.GrantFilter{User: user, Subject: halt.Name})
	case state.HaltGrant:
		return user != "" && Describe(snap, halt).GrantUser == user
	}
	return true
}

// MatchesNothing reports whether a halt can stop no call as things stand, which is often because of a misspelt name. It
// may look into every tenant, so it is not for the writer.
func MatchesNothing(snap *state.Snapshot, halt state.Halt) bool {
	switch halt.Kind {
	case state.HaltTool:
		return snap.Bundle.Contract(halt.Name) == nil
	case state.HaltAgent:
		return !hasLiveGrant(snap, halt.Space, state.GrantFilter{Subject: halt.Name})
	case state.HaltUser:
		return !hasLiveGrant(snap, halt.Space, state.GrantFilter{User: halt.Name})
	case state.HaltGrant:
		tenant := snap.In(halt.Space)
		chain := tenant.Grants().Chain(halt.Name)
		return chain == nil || chain.Ended(tenant.Now)
	}
	return false
}

// hasLiveGrant looks in one tenant, or for store.System in each that the caller covers.
func hasLiveGrant(snap *state.Snapshot, space store.Space, filter state.GrantFilter) bool {
	tenants := []store.Space{space}
	if space == store.System {
		tenants = snap.TenantsThatMayHave(filter)
	}
	return slices.ContainsFunc(tenants, func(tenant store.Space) bool {
		return snap.Caller.Covers(string(tenant)) && selectsAny(snap.In(tenant), filter)
	})
}

func selectsAny(snap *state.Snapshot, filter state.GrantFilter) bool {
	for _, chain := range snap.Grants().List(filter, "") {
		if chain != nil {
			return true
		}
	}
	return false
}
