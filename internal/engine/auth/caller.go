// Package auth says who is calling. It establishes identity only; the engine checks roles.
package auth

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// AllTenants in a credential's tenants covers every tenant, and the system.
const AllTenants = "*"

// Caller is an authenticated credential. It is not changed once made.
type Caller struct {
	Name    string
	Tenants []string
	Roles   []remitv1.Role
	User    string // the ID of the User that it stands for; empty if none
	KeyID   string // empty unless it is a key

	// SessionID is set for a console session, and for a Link, which can do nothing but start one.
	SessionID string
	Link      bool
	// LinkSecret can be worked out only from a Link's token. The token of the session that it starts is derived from it.
	LinkSecret []byte

	// HeldBy is set if a token is in the hands of an agent, or of a client that is not Remit's own, and says which.
	// Such a token keeps its roles, but is no proof that its user is there.
	HeldBy string

	// SteppedUpAt is when the user last authenticated with a second factor; zero if not known to have.
	SteppedUpAt time.Time

	// TraceID is set on a copy that serves one request, for its audit entries.
	TraceID string
}

// Has reports whether the caller has one of the roles. An admin has them all.
func (c *Caller) Has(roles ...remitv1.Role) bool {
	return slices.ContainsFunc(c.Roles, func(role remitv1.Role) bool {
		return role == remitv1.Role_ROLE_ADMIN || slices.Contains(roles, role)
	})
}

// ProviderUser is the user if they have signed in with the identity provider themselves, and else "".
func (c *Caller) ProviderUser() string {
	if c.HeldBy != "" || !strings.HasPrefix(c.Name, OIDCPrefix) {
		return ""
	}
	return c.User
}

// Who names the caller to other people, to whom a provider's subject would mean nothing. Unlike Name, it is not unique.
func (c *Caller) Who() string { return cmp.Or(c.ProviderUser(), c.Name) }

// Covers reports whether the credential is good for a tenant.
func (c *Caller) Covers(tenant string) bool {
	return slices.Contains(c.Tenants, AllTenants) || slices.Contains(c.Tenants, tenant)
}

// Verifier authenticates bearer tokens that are not Remit keys. Its errors are API errors and never
// quote the token.
type Verifier interface {
	Verify(ctx context.Context, token string) (*Caller, error)
}

type contextKey struct{}

// NewContext returns a context whose requests are the caller's.
func NewContext(ctx context.Context, caller *Caller) context.Context {
	return context.WithValue(ctx, contextKey{}, caller)
}

// FromContext returns the caller, or nil if nobody was authenticated.
func FromContext(ctx context.Context) *Caller {
	caller, _ := ctx.Value(contextKey{}).(*Caller)
	return caller
}
