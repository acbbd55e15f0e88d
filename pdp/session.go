package pdp

import (
	"context"
	"net/url"
	"strings"

	"google.golang.org/grpc/codes"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/credential"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

// CreateLink makes a link that signs the caller in to the console, once.
func (e *Engine) CreateLink(ctx context.Context, _ *remitv1.CreateLinkRequest) (*remitv1.CreateLinkResponse, error) {
	scope, err := accessSignIn(ctx)
	if err != nil {
		return nil, err
	}
	var link credential.Token
	err = e.state.Update(ctx, scope, func(w *state.Writer) error {
		link = credential.CreateLink(w)
		return nil
	})
	response := &remitv1.CreateLinkResponse{Token: link.Text, ExpiresAt: convert.Timestamp(link.ExpiresAt)}
	if e.options.ConsoleURL != "" {
		response.Url = strings.TrimSuffix(e.options.ConsoleURL, "/") + "/link?token=" + url.QueryEscape(link.Text)
	}
	return result(response, err)
}

// StartSession trades a key, an OIDC token or a link for a session that every replica knows.
func (e *Engine) StartSession(ctx context.Context, req *remitv1.StartSessionRequest) (*remitv1.StartSessionResponse, error) {
	// A link is good for this RPC alone, so access would refuse it.
	scope := state.Scope{Caller: auth.FromContext(ctx), Also: store.Shared}
	if scope.Caller == nil || !scope.Caller.Link {
		if _, err := accessSignIn(ctx); err != nil {
			return nil, err
		}
	}
	if err := bounded("request_id", req.GetRequestId(), maxNameBytes); err != nil {
		return nil, err
	}
	var session credential.Token
	err := e.state.Update(ctx, scope, func(w *state.Writer) (err error) {
		session, err = credential.StartSession(w, req.GetRequestId())
		return err
	})
	return result(&remitv1.StartSessionResponse{Token: session.Text, ExpiresAt: convert.Timestamp(session.ExpiresAt)}, err)
}

// EndSession makes the caller's session fail from its next request, on every replica.
func (e *Engine) EndSession(ctx context.Context, _ *remitv1.EndSessionRequest) (*remitv1.EndSessionResponse, error) {
	scope, err := access(ctx)
	if err != nil {
		return nil, err
	}
	if scope.Caller.SessionID == "" {
		return nil, fault.New(codes.FailedPrecondition, "NOT_A_SESSION", "the credential %q is not a session", scope.Caller.Name)
	}
	scope.Also = store.Shared
	return result(&remitv1.EndSessionResponse{}, e.state.Update(ctx, scope, func(w *state.Writer) error {
		credential.EndSession(w)
		return nil
	}))
}

func accessSignIn(ctx context.Context) (state.Scope, error) {
	scope, err := access(ctx)
	switch {
	case err != nil:
		return scope, err
	case scope.Caller.SessionID != "":
		return scope, fault.New(codes.PermissionDenied, "ALREADY_A_SESSION", "a session cannot prolong itself; sign in again")
	case scope.Caller.HeldBy != "":
		return scope, scope.Caller.NotInPerson("sign in")
	case len(scope.Caller.Tenants) == 0:
		return scope, fault.New(codes.PermissionDenied, "NO_TENANT", "the credential %q covers no tenant", scope.Caller.Name)
	}
	scope.Also = store.Shared
	return scope, needRoleOrUser(scope.Caller, operator, auditor)
}
