package gateway

import (
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/value/fault"
)

// grantOf asks Remit for the grant that a token's calls are made under. Under a standing grant, that is a run.
func (g *Gateway) grantOf(ctx context.Context, who caller) (*remitv1.Grant, error) {
	id := who.identity
	find := g.onlyGrant
	if id.grant != "" {
		find = g.namedGrant
	}
	grant, err := find(ctx, who)
	code := grpcstatus.Code(err)
	if code == codes.NotFound || code == codes.InvalidArgument || code == codes.PermissionDenied {
		g.log.Warn("a token's grant cannot be found", "user", id.user, "agent", id.agent, "error", err)
		if code == codes.InvalidArgument && id.tenant == "" && fault.Blamed(err) == "tenant" {
			return nil, denial(remitv1.Reason_REASON_UNKNOWN_GRANT, "The token names no tenant, and the gateway was started without --tenant.")
		}
		return nil, noGrant()
	}
	if err != nil {
		return nil, err
	}
	if !grant.GetSpec().GetStanding() || hasEnded(grant) {
		return grant, nil
	}
	return g.runOf(ctx, grant, id.run)
}

func noGrant() error {
	return denial(remitv1.Reason_REASON_UNKNOWN_GRANT, "The user has given this agent no such grant.")
}

func (g *Gateway) namedGrant(ctx context.Context, who caller) (*remitv1.Grant, error) {
	id := who.identity
	response, err := g.config.API.Grants.GetGrant(ctx, &remitv1.GetGrantRequest{GrantId: id.grant})
	if err != nil {
		return nil, err
	}
	grant := response.GetGrant()
	sameParties := grant.GetUser().GetId() == id.user && grant.GetSpec().GetSubject().GetId() == id.agent
	sameTenant := id.tenant == "" || grant.GetSpec().GetTenant() == id.tenant
	// A profile's run is reached by its name, so that Remit sees each new token.
	if !sameParties || !sameTenant || grant.GetProfile() != "" {
		return nil, noGrant()
	}
	return grant, nil
}

// onlyGrant finds the one active grant from the user to the agent. If none is active it tries the profiles, and
// then returns the newest, so that Remit makes the denial and logs it. Only then are ended grants read.
func (g *Gateway) onlyGrant(ctx context.Context, who caller) (*remitv1.Grant, error) {
	id := who.identity
	live, err := g.topmostGrants(ctx, id, false)
	if err != nil {
		return nil, err
	}
	active := slices.DeleteFunc(live, func(grant *remitv1.Grant) bool {
		return grant.GetState() != remitv1.GrantState_GRANT_STATE_ACTIVE
	})
	if len(active) == 1 {
		return active[0], nil
	}
	if len(active) > 1 {
		const message = "The user has given this agent several grants, and the token does not say which to use."
		return nil, denial(remitv1.Reason_REASON_UNKNOWN_GRANT, message)
	}
	run, err := g.profileRun(ctx, who)
	if run != nil || err != nil {
		return run, err
	}
	all, err := g.topmostGrants(ctx, id, true)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, noGrant()
	}
	return all[len(all)-1], nil
}

// topmostGrants lists the grants from the user to the agent, oldest first, without those that are
// children of another of them. That leaves out a standing grant's runs, which can be thousands. It
// leaves out the runs of profiles too.
func (g *Gateway) topmostGrants(ctx context.Context, id identity, includeEnded bool) ([]*remitv1.Grant, error) {
	request := &remitv1.ListGrantsRequest{
		Tenant:       id.tenant,
		User:         &remitv1.EntityRef{Type: "User", Id: id.user},
		Subject:      agentRef(id.agent),
		Topmost:      true,
		IncludeEnded: includeEnded,
	}
	grants, err := g.listGrants(ctx, request)
	if fault.Cause(err) == "MALFORMED_REQUEST" {
		// An older server refuses the field that it does not know, so the children are also left out below.
		request.Topmost = false
		grants, err = g.listGrants(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, grant := range grants {
		listed[grant.GetId()] = true
	}
	isRun := func(grant *remitv1.Grant) bool {
		return listed[grant.GetSpec().GetParentId()] || grant.GetProfile() != ""
	}
	return slices.DeleteFunc(grants, isRun), nil
}

// runOf gives every replica, before and after a restart, the same run for the same name. One that
// was revoked stays so; one that expired before its standing grant is followed by a new one.
func (g *Gateway) runOf(ctx context.Context, standing *remitv1.Grant, name string) (*remitv1.Grant, error) {
	label := "run-" + digestOf(standing.GetId(), name)
	runs, err := g.listGrants(ctx, &remitv1.ListGrantsRequest{
		Tenant:       standing.GetSpec().GetTenant(),
		ParentId:     standing.GetId(),
		Label:        label,
		IncludeEnded: true,
	})
	if err != nil {
		return nil, err
	}
	previous := ""
	if len(runs) > 0 {
		last := runs[len(runs)-1]
		if last.GetState() != remitv1.GrantState_GRANT_STATE_EXPIRED {
			return last, nil
		}
		previous = last.GetId()
	}
	return g.openRun(ctx, standing, label, digestOf(label, previous))
}

func (g *Gateway) listGrants(ctx context.Context, request *remitv1.ListGrantsRequest) ([]*remitv1.Grant, error) {
	request.PageSize = 1000
	return client.Collect(client.Pages(ctx, g.config.API.Grants.ListGrants, request, (*remitv1.ListGrantsResponse).GetGrants), 0)
}

func hasEnded(grant *remitv1.Grant) bool {
	return grant.GetState() == remitv1.GrantState_GRANT_STATE_EXPIRED || grant.GetState() == remitv1.GrantState_GRANT_STATE_REVOKED
}
