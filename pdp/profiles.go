package pdp

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// ListProfiles lists the active bundle's profiles in the order of their names.
func (e *Engine) ListProfiles(ctx context.Context, req *remitv1.ListProfilesRequest) (*remitv1.ListProfilesResponse, error) {
	_, err := access(ctx, operator, auditor)
	p, pageErr := newPage(req)
	if err := cmp.Or(err, pageErr, bounded("search", req.GetSearch(), maxNameBytes)); err != nil {
		return nil, err
	}
	response := &remitv1.ListProfilesResponse{}
	return result(response, e.state.View(ctx, state.Scope{}, func(snap *state.Snapshot) error {
		names := slices.Sorted(maps.Keys(snap.Bundle.Profiles))
		names = slices.DeleteFunc(names, func(name string) bool { return !mentions(snap.Bundle.Profiles[name], req.GetSearch()) })
		later := func(yield func(string, *grant.Profile) bool) {
			for _, name := range names {
				if name > p.after && !yield(name, snap.Bundle.Profiles[name]) {
					return
				}
			}
		}
		response.Profiles, response.NextPageToken = fill(p, later, func(profile *grant.Profile) *remitv1.Profile {
			return describeProfile(snap.Bundle, profile)
		})
		if req.GetCount() {
			response.Count = &remitv1.Count{Items: int64(len(names))}
		}
		return nil
	}))
}

func mentions(profile *grant.Profile, search string) bool {
	names := append(grant.ToolNames(profile.Terms.Grant), profile.Name)
	for _, group := range slices.Concat(profile.Users, profile.Agents) {
		names = append(names, string(group.ID))
	}
	return anyContains(search, names...)
}

// anyContains ignores letter case.
func anyContains(search string, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(search)) })
}

func describeProfile(active *bundle.Bundle, profile *grant.Profile) *remitv1.Profile {
	ref := func(uid types.EntityUID) *remitv1.EntityRef {
		return &remitv1.EntityRef{Type: string(uid.Type), Id: string(uid.ID)}
	}
	spec := convert.GrantSpec("", nil, profile.Terms.Grant)
	return &remitv1.Profile{
		Name:   profile.Name,
		Users:  convert.Each(profile.Users, ref),
		Agents: convert.Each(profile.Agents, ref),
		Terms: &remitv1.GrantSpec{
			Tools:     spec.Tools,
			Resources: spec.Resources,
			Condition: spec.Condition,
			Ttl:       durationpb.New(profile.TTL),
			MaxHops:   spec.MaxHops,
			Budgets:   spec.Budgets,
		},
		TrustEnforcer:  profile.TrustEnforcer,
		UnboundedUnits: active.UnboundedUnits(profile),
	}
}
