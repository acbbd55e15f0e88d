package decide

import (
	"fmt"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// addClaims lets the user's token add to the world, for as long as it is good.
func (a *Authority) addClaims() {
	if run := a.chain[0]; run.Token != nil && !run.TokenLapsed(a.now) {
		a.snapshot.world.AddClaims(run.Claims)
	}
}

// checkProfile holds a run to its profile as that is now.
func (a *Authority) checkProfile() *Refusal {
	run := a.chain[0]
	if run.ProfileName == "" {
		return nil
	}
	world := a.worldWithoutFacts()
	// Going on without what the token had said could lift a forbid.
	if run.TokenLapsed(a.now) && !world.Knows(run.Claims) {
		const message = "The user's token has expired; open the run again with a fresh one."
		return Deny(remitv1.Reason_REASON_GRANT_EXPIRED, message, "the user's token expired at "+grant.Clock(run.Token.ExpiresAt)).by(run)
	}
	var problem string
	switch {
	case run.Profile == nil:
		problem = "is no longer in the bundle"
	case run.Token == nil && !run.Profile.TrustEnforcer:
		problem = "no longer trusts the enforcement point, and the run has had no token"
	case !world.Has(grant.User(run.User)) || !run.Profile.Fits(world, a.tenant, run.User, run.Subject):
		problem = fmt.Sprintf("is not for %s with %s", grant.User(run.User), grant.Agent(run.Subject))
	default:
		return nil
	}
	detail := fmt.Sprintf("the profile %q %s", run.ProfileName, problem)
	return Deny(remitv1.Reason_REASON_PROFILE_MISMATCH, "The run's profile is no longer for this user and agent.", detail).by(run)
}

// StoredWorld returns the stored entities as a call under the chain sees them, and the refusal that the chain's profile
// would give any call now, or nil.
func StoredWorld(snap *state.Snapshot, chain grant.Chain) (*policy.World, *Refusal) {
	working := &onSnapshot{Snapshot: snap, stored: snap.Entities().Source(nil).Stored()}
	a := &Authority{tenant: string(snap.Tenant), now: snap.Now, bundle: snap.Bundle, chain: chain, snapshot: working}
	working.world.Reset(snap.Bundle.Policies, a.tenant, working.stored)
	a.addClaims()
	return &working.world, a.checkProfile()
}

// worldWithoutFacts leaves out the entities that come from the enforcement point or a URL, which make nobody a member.
func (a *Authority) worldWithoutFacts() *policy.World {
	world := &a.snapshot.world
	if len(a.bundle.Settings.Sources) == 0 {
		return world
	}
	return world.WithSource(a.snapshot.stored)
}
