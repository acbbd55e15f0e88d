// Package scenario reads the files that describe a starting state and the steps that follow, and
// plays them through the engine's API. It holds no rule of its own.
package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// SeedAPI is the part of the engine that seeding needs.
type SeedAPI interface {
	ListTenants(context.Context, *remitv1.ListTenantsRequest) (*remitv1.ListTenantsResponse, error)
	PutEntities(context.Context, *remitv1.PutEntitiesRequest) (*remitv1.PutEntitiesResponse, error)
	IssueGrant(context.Context, *remitv1.IssueGrantRequest) (*remitv1.IssueGrantResponse, error)
}

// ReseedAPI adds what following an edit of a seed file needs.
type ReseedAPI interface {
	SeedAPI
	ListGrants(context.Context, *remitv1.ListGrantsRequest) (*remitv1.ListGrantsResponse, error)
	GetGrant(context.Context, *remitv1.GetGrantRequest) (*remitv1.GetGrantResponse, error)
	ReviseGrant(context.Context, *remitv1.ReviseGrantRequest) (*remitv1.ReviseGrantResponse, error)
}

// Seed stores the `given` block of a seed or scenario file, and returns its grants as they now stand,
// parents first. Seeding again undoes nothing: a grant is issued once under its name, and revised only when
// its terms are edited. A tenant that holds anything keeps the entities that it has. Problems in the file are a diag.List.
func Seed(ctx context.Context, api ReseedAPI, path string) ([]*remitv1.Grant, error) {
	given, err := readSeed(path)
	if err != nil {
		return nil, err
	}
	inUse, err := tenantsInUse(ctx, api)
	if err != nil {
		return nil, err
	}
	given.Entities = slices.DeleteFunc(given.Entities, func(e TenantEntities) bool { return inUse[e.Tenant] })
	return given.apply(ctx, api, seeder{api}.issue)
}

func readSeed(path string) (*Given, error) {
	var r reader
	root, err := r.read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the seed file %s: %w", path, err)
	}
	given := r.given(root.Fields(fileKeys...).Need("given"))
	return given, r.finishProblems().Err()
}

func tenantsInUse(ctx context.Context, api SeedAPI) (map[string]bool, error) {
	inUse := map[string]bool{}
	tenants := client.Pages(ctx, asRPC(api.ListTenants), &remitv1.ListTenantsRequest{}, (*remitv1.ListTenantsResponse).GetTenants)
	for tenant, err := range tenants {
		if err != nil {
			return nil, err
		}
		inUse[tenant] = true
	}
	return inUse, nil
}

// apply stores the entities and issues the grants, which it returns in the order of g.Grants.
func (g *Given) apply(ctx context.Context, api SeedAPI, issue issueFunc) ([]*remitv1.Grant, error) {
	for _, entities := range g.Entities {
		_, err := api.PutEntities(ctx, &remitv1.PutEntitiesRequest{Tenant: entities.Tenant, EntitiesJson: entities.List.JSON})
		if err != nil {
			return nil, entities.List.Locate(err)
		}
	}
	var issued []*remitv1.Grant
	byName := map[string]*remitv1.Grant{}
	for _, grant := range g.Grants {
		spec := proto.CloneOf(grant.Spec)
		parent := byName[grant.Parent]
		spec.ParentId = parent.GetId()
		current, err := issue(ctx, grant.Name, cmp.Or(spec.Tenant, parent.GetSpec().GetTenant()), spec)
		if err != nil {
			return nil, grant.locate(err)
		}
		issued = append(issued, current)
		byName[grant.Name] = current
	}
	return issued, nil
}

// locate turns the engine's refusal of the grant into a problem at the key that it blames.
func (g NamedGrant) locate(err error) error {
	var problems diag.List
	switch refusal := status.Convert(err); refusal.Code() {
	case codes.AlreadyExists:
		problems.Errorf(g.Node.At(), "grant %q was seeded before, with other terms, and %s", g.Name, refusal.Message()).Hint =
			"undo the edit and use `remit grants revise`, or rename it to issue a new grant"
	case codes.InvalidArgument, codes.FailedPrecondition, codes.NotFound:
		message := strings.TrimPrefix(refusal.Message(), "spec.")
		problems.Errorf(g.keyAt(message), "grant %q: %s", g.Name, message)
	default:
		return err
	}
	return problems
}

func (g NamedGrant) keyAt(message string) diag.Position {
	if end := strings.IndexAny(message, ".[:"); end > 0 && g.Node.Child(message[:end]).Present() {
		return g.Node.Child(message[:end]).At()
	}
	return g.Node.At()
}
