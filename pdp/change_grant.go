package pdp

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/grants"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/pdp/internal/submit"
)

// IssueGrant issues a root grant, or a child that is no wider than its parent.
func (e *Engine) IssueGrant(ctx context.Context, req *remitv1.IssueGrantRequest) (*remitv1.IssueGrantResponse, error) {
	scope, err := accessSpec(ctx, req.GetSpec())
	err = cmp.Or(
		err,
		checkRef("spec.subject", req.GetSpec().GetSubject(), grant.AgentType),
		bounded("request_id", req.GetRequestId(), maxNameBytes),
	)
	if err != nil {
		return nil, err
	}
	issued, err := e.changeGrant(ctx, scope, req, func(snap *state.Snapshot) (*grants.Change, error) { return grants.Issue(snap, req) })
	return result(&remitv1.IssueGrantResponse{Grant: issued}, err)
}

func accessSpec(ctx context.Context, spec *remitv1.GrantSpec) (state.Scope, error) {
	if spec.GetParentId() == "" {
		scope, err := accessTenant(ctx, "spec.tenant", spec.GetTenant(), issuer)
		return scope, cmp.Or(err, checkRef("spec.delegator", spec.GetDelegator(), grant.UserType))
	}
	scope, err := accessID(ctx, "spec.parent_id", ident.Grant, spec.ParentId, enforcer, issuer)
	if err == nil && spec.Tenant != "" && spec.Tenant != string(scope.Tenant) {
		err = fault.Invalid("spec.tenant", "a child is in its parent's tenant")
	}
	return scope, err
}

// ReviseGrant changes a live grant. Decisions that were made under its old revision can no longer commit.
func (e *Engine) ReviseGrant(ctx context.Context, req *remitv1.ReviseGrantRequest) (*remitv1.ReviseGrantResponse, error) {
	scope, err := accessID(ctx, "grant_id", ident.Grant, req.GetGrantId(), issuer)
	if err := cmp.Or(err, checkNote(req.GetNote())); err != nil {
		return nil, err
	}
	if req.ExpectedRevision <= 0 {
		return nil, fault.Invalid("expected_revision", "it is required")
	}
	if fields := len(req.UpdateMask.GetPaths()); fields == 0 || fields > 2*len(grant.Fields) {
		return nil, fault.Invalid("update_mask", "name the fields to change, once each")
	}
	revised, err := e.changeGrant(ctx, scope, req, func(snap *state.Snapshot) (*grants.Change, error) { return grants.Revise(snap, req) })
	return result(&remitv1.ReviseGrantResponse{Grant: revised}, err)
}

// changeGrant prepares the change that a request asks for on a snapshot, and then stores it.
func (e *Engine) changeGrant(
	ctx context.Context, scope state.Scope, req proto.Message, prepare func(*state.Snapshot) (*grants.Change, error),
) (*remitv1.Grant, error) {
	var change *grants.Change
	scope.Timed = true
	scope.Large = proto.Size(req) >= largeRequestBytes
	err := e.state.ViewThenUpdate(ctx, scope, func(snap *state.Snapshot) (_ state.Write, err error) {
		change, err = prepare(snap)
		if err != nil {
			return nil, err
		}
		return change.Store, nil
	})
	if err != nil {
		return nil, err
	}
	return change.Grant, nil
}

// RevokeGrant ends a grant and its descendants for good. No Commit that begins after it returns is allowed.
func (e *Engine) RevokeGrant(ctx context.Context, req *remitv1.RevokeGrantRequest) (*remitv1.RevokeGrantResponse, error) {
	scope, err := accessID(ctx, "grant_id", ident.Grant, req.GetGrantId())
	if err := cmp.Or(err, checkSubmitted(req)); err != nil {
		return nil, err
	}
	response := &remitv1.RevokeGrantResponse{}
	err = e.state.ViewThenUpdate(ctx, scope, func(snap *state.Snapshot) (state.Write, error) {
		prepared, err := prepareRevocation(snap, req)
		if err != nil {
			return nil, err
		}
		return func(w *state.Writer) (err error) {
			response.Grant, response.Receipt, err = submitRevocation(w, prepared, req)
			return err
		}, nil
	})
	if err != nil {
		return nil, err
	}
	// Nothing can be committed under the grant any more, so the count needs no lock.
	return result(response, e.state.View(ctx, scope, func(snap *state.Snapshot) error {
		response.CallsInFlight = int32(snap.Grants().CallsInFlight(req.GrantId))
		return nil
	}))
}

func prepareRevocation(snap *state.Snapshot, req *remitv1.RevokeGrantRequest) (*grants.Change, error) {
	chain := snap.Grants().Chain(req.GrantId)
	switch {
	case !maySeeGrant(snap.Caller, chain):
		return nil, fault.Unknown("grant_id")
	case !mayRevoke(snap.Caller, chain):
		return nil, missingRole(snap.Caller, operator, issuer)
	}
	return grants.Revoke(snap, chain, req.Note), nil
}

// submitRevocation counts a grant as revoked already if an ancestor is.
func submitRevocation(w *state.Writer, prepared *grants.Change, req *remitv1.RevokeGrantRequest) (*remitv1.Grant, *remitv1.Receipt, error) {
	chain := w.Grants().Chain(req.GrantId)
	if chain == nil {
		return nil, nil, fault.Unknown("grant_id")
	}
	var revoked *remitv1.Grant
	change := submit.Change{Version: strconv.FormatInt(chain.Leaf().Revision, 10), Make: func() (err error) {
		revoked, err = storeRevocation(w, prepared, req)
		return err
	}}
	if validity, ended := chain.State(w.Now); validity == remitv1.GrantState_GRANT_STATE_REVOKED {
		change.Done = &submit.Deed{By: ended.UpdatedBy, At: ended.UpdatedAt}
		change.Entry = grants.EntryAbout(audit.GrantRevoked, chain)
	}
	receipt, err := submit.Apply(w, req, change)
	if err == nil && revoked == nil {
		revoked = grants.Describe(&w.Snapshot, chain)
	}
	return revoked, receipt, err
}

// storeRevocation prepares the revocation again in the writer if the grant has changed. That is slower than starting
// over, but no stream of revisions can then keep a grant from being revoked.
func storeRevocation(w *state.Writer, change *grants.Change, req *remitv1.RevokeGrantRequest) (*remitv1.Grant, error) {
	err := change.Store(w)
	if !errors.Is(err, state.ErrChanged) {
		return change.Grant, err
	}
	change, err = prepareRevocation(&w.Snapshot, req)
	if err != nil {
		return nil, err
	}
	return change.Grant, change.Store(w)
}

// mayRevoke lets whoever could have given the authority take it back.
func mayRevoke(caller *auth.Caller, chain grant.Chain) bool {
	isEnforcers := len(chain) > 1 || chain[0].ProfileName != ""
	return caller.Has(operator, issuer) || isUser(caller, chain[0].User) || isEnforcers && caller.Has(enforcer)
}
