package run

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/engine/private"
	"github.com/remit-pdp/remit/internal/front/console"
)

// oidcFlags let people sign in with an identity provider.
// Groups are separated by ";" because their names, as a directory writes them, hold commas.
type oidcFlags struct {
	Issuer        string   `placeholder:"URL" help:"Accept this provider's tokens as well as keys."`
	Audience      string   `placeholder:"AUD" help:"What a token's aud must hold. Default: the client ID."`
	ClientID      string   `name:"client-id" placeholder:"ID" help:"${oidc_client_id}"`
	ClientSecret  string   `placeholder:"SECRET" help:"${oidc_client_secret}"`
	Scope         []string `placeholder:"SCOPE" help:"What the console asks for beside openid. Default: profile,email."`
	UserClaim     string   `placeholder:"CLAIM" help:"The claim that is the User's ID. Default: sub."`
	RolesClaim    string   `placeholder:"CLAIM" help:"The claim that lists roles or groups. Default: remit_roles."`
	Role          []string `sep:";" placeholder:"GROUP=ROLE" help:"Give a group a role. Then no other value of the claim counts."`
	TenantsClaim  string   `placeholder:"CLAIM" help:"The claim that lists tenants or groups. Default: remit_tenants."`
	Tenant        []string `sep:";" placeholder:"GROUP=TENANT" help:"Give a group a tenant. Then no other value of the claim counts."`
	DefaultTenant []string `placeholder:"NAME" help:"The tenants of a token that gives none; '*' is all."`
	ACR           []string `name:"acr" placeholder:"VALUE" help:"An acr that shows a second factor."`
	AMR           []string `name:"amr" placeholder:"VALUE" help:"${oidc_amr}"`

	ApproverClient []string `placeholder:"ID" help:"Another client whose tokens may approve and sign in. Never name an agent's."`

	RunAudience []string `placeholder:"AUD" help:"The aud of users' tokens that open runs, such as the gateway's URL."`
	AgentClaim  string   `placeholder:"CLAIM" help:"The claim of such a token that is the Agent's ID. Default: act.sub."`
}

// addVerifiers gives an engine a verifier for people's own tokens, and one for those that open runs, as far as the flags ask.
func (f oidcFlags) addVerifiers(options *private.Options, logger *slog.Logger) error {
	if reflect.ValueOf(f).IsZero() {
		return nil
	}
	config, err := f.config(logger)
	if err == nil && config.Audience != "" {
		options.Verifier, err = auth.NewOIDC(config)
	}
	if err == nil && len(f.RunAudience) > 0 {
		options.UserVerifier, err = auth.NewUserVerifier(config, auth.RunTokenConfig{Audiences: f.RunAudience, AgentClaim: f.AgentClaim})
	}
	return err
}

func (f oidcFlags) config(logger *slog.Logger) (none auth.OIDCConfig, err error) {
	if f.Issuer == "" || cmp.Or(f.Audience, f.ClientID) == "" && len(f.RunAudience) == 0 {
		err := errors.New("OIDC needs both --oidc-issuer and --oidc-audience, --oidc-client-id or --oidc-run-audience")
		return none, base.WithHint(err, "to serve without OIDC, give no --oidc flag and unset each REMIT_OIDC_ variable")
	}
	if f.ClientID == "" && (f.ClientSecret != "" || len(f.Scope) > 0) {
		return none, errors.New("--oidc-client-secret and --oidc-scope need --oidc-client-id")
	}
	roles, err := groupTable("--oidc-role", f.Role, client.ParseEnum[remitv1.Role])
	if err != nil {
		return none, err
	}
	tenants, err := groupTable("--oidc-tenant", f.Tenant, func(name string) (string, error) { return name, nil })
	if err != nil {
		return none, err
	}
	return auth.OIDCConfig{
		Issuer:         f.Issuer,
		Audience:       cmp.Or(f.Audience, f.ClientID),
		ClientID:       f.ClientID,
		UserClaim:      f.UserClaim,
		RolesClaim:     f.RolesClaim,
		TenantsClaim:   f.TenantsClaim,
		Roles:          roles,
		Tenants:        tenants,
		DefaultTenants: f.DefaultTenant,
		ACR:            f.ACR,
		AMR:            f.AMR,
		Logger:         logger,

		ApproverClients: f.ApproverClient,
	}, nil
}

func (f oidcFlags) registration() console.OIDC {
	if len(f.Scope) == 0 {
		f.Scope = []string{"profile", "email"}
	}
	return console.OIDC{Issuer: f.Issuer, ClientID: f.ClientID, ClientSecret: f.ClientSecret, Scopes: f.Scope, ACR: f.ACR}
}

// groupTable cuts each pair at its last "=", since a group's name may hold one.
func groupTable[T any](flag string, pairs []string, parse func(string) (T, error)) (map[string][]T, error) {
	byGroup := map[string][]T{}
	for _, pair := range pairs {
		cut := strings.LastIndex(pair, "=")
		if cut < 1 || cut == len(pair)-1 {
			return nil, fmt.Errorf("%s: expected GROUP=VALUE, found %q", flag, pair)
		}
		group := pair[:cut]
		value, err := parse(pair[cut+1:])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		byGroup[group] = append(byGroup[group], value)
	}
	return byGroup, nil
}
