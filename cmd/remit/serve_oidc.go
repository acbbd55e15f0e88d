package main

import (
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/auth"
	"github.com/remit-pdp/remit/internal/client"
)

// Groups are separated by ";" because their names, as a directory writes them, hold commas.
type oidcFlags struct {
	Issuer        string   `placeholder:"URL" help:"Accept this provider's tokens as well as keys."`
	Audience      string   `placeholder:"AUD" help:"What a token's aud must hold. Required with an issuer."`
	UserClaim     string   `placeholder:"CLAIM" help:"The claim that is the User's ID. Default: sub."`
	RolesClaim    string   `placeholder:"CLAIM" help:"The claim that lists roles or groups. Default: remit_roles."`
	Role          []string `sep:";" placeholder:"GROUP=ROLE" help:"Give a group a role. Then no other value of the claim counts."`
	TenantsClaim  string   `placeholder:"CLAIM" help:"The claim that lists tenants or groups. Default: remit_tenants."`
	Tenant        []string `sep:";" placeholder:"GROUP=TENANT" help:"Give a group a tenant. Then no other value of the claim counts."`
	DefaultTenant []string `placeholder:"NAME" help:"The tenants of a token that gives none; '*' is all."`
	ACR           []string `name:"acr" placeholder:"VALUE" help:"An acr that shows a second factor."`
	AMR           []string `name:"amr" placeholder:"VALUE" help:"An amr that shows a second factor; pwd+otp needs both. Either flag replaces the defaults of both."`
}

// verifier is nil if no OIDC flag was given.
func (f oidcFlags) verifier(logger *slog.Logger) (auth.Verifier, error) {
	if reflect.ValueOf(f).IsZero() {
		return nil, nil
	}
	if f.Issuer == "" || f.Audience == "" {
		return nil, errors.New("OIDC needs both --oidc-issuer and --oidc-audience")
	}
	roles, err := groupTable("--oidc-role", f.Role, client.ParseEnum[remitv1.Role])
	if err != nil {
		return nil, err
	}
	tenants, err := groupTable("--oidc-tenant", f.Tenant, func(name string) (string, error) { return name, nil })
	if err != nil {
		return nil, err
	}
	return auth.NewOIDC(auth.OIDCConfig{
		Issuer: f.Issuer, Audience: f.Audience, UserClaim: f.UserClaim, RolesClaim: f.RolesClaim, TenantsClaim: f.TenantsClaim,
		Roles: roles, Tenants: tenants, DefaultTenants: f.DefaultTenant, ACR: f.ACR, AMR: f.AMR, Logger: logger,
	})
}

// groupTable cuts each pair at its last "=", since a group's name may hold one.
func groupTable[T any](flag string, pairs []string, parse func(string) (T, error)) (map[string][]T, error) {
	table := map[string][]T{}
	for _, pair := range pairs {
		cut := strings.LastIndex(pair, "=")
		if cut < 1 || cut == len(pair)-1 {
			return nil, fmt.Errorf("%s: expected GROUP=VALUE, found %q", flag, pair)
		}
		value, err := parse(pair[cut+1:])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		table[pair[:cut]] = append(table[pair[:cut]], value)
	}
	return table, nil
}
