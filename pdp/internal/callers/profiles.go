package callers

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cedar-policy/cedar-go/types"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// seat is a profile with one of the agents that it is for.
type seat struct {
	profile *grant.Profile
	agent   string
}

// Profiles says whom each profile of the tenant that covers the tool is for.
func (s Search) Profiles(snap *state.Snapshot) []*remitv1.ProfileMembers {
	return convert.Each(s.profiles(snap), func(p *grant.Profile) *remitv1.ProfileMembers {
		return &remitv1.ProfileMembers{Profile: p.Name, Users: convert.Each(p.Users, reference), Agents: convert.Each(p.Agents, reference)}
	})
}

func reference(uid types.EntityUID) *remitv1.EntityRef {
	return &remitv1.EntityRef{Type: string(uid.Type), Id: string(uid.ID)}
}

func (s Search) profiles(snap *state.Snapshot) (covering []*grant.Profile) {
	for _, name := range slices.Sorted(maps.Keys(snap.Bundle.Profiles)) {
		profile := snap.Bundle.Profiles[name]
		if profile.Terms.Covers(s.Tool) && profile.IsFor(string(snap.Tenant)) {
			covering = append(covering, profile)
		}
	}
	return covering
}

// storedWorld leaves out the entities that come from the enforcement point or a URL, which make nobody a member.
func storedWorld(snap *state.Snapshot) *policy.World {
	return snap.Bundle.Policies.World(string(snap.Tenant), snap.Entities().Source(nil).Stored())
}

func (s Search) seats(snap *state.Snapshot) (seats []seat) {
	profiles := s.profiles(snap)
	if len(profiles) == 0 {
		return nil
	}
	agents := s.agents(snap, profiles)
	world := storedWorld(snap)
	for _, profile := range profiles {
		for _, agent := range agents {
			if world.Within(grant.Agent(agent), profile.Agents) {
				seats = append(seats, seat{profile, agent})
			}
		}
	}
	return seats
}

// agents returns those that are stored, and those that the bundle names.
func (s Search) agents(snap *state.Snapshot, profiles []*grant.Profile) []string {
	if s.Agent != "" {
		return []string{s.Agent}
	}
	agents := slices.Clone(snap.Bundle.Policies.KnownIDs(grant.AgentType))
	for id := range snap.Entities().List(grant.AgentType, "") {
		agents = append(agents, id)
	}
	for _, profile := range profiles {
		for _, uid := range profile.Agents {
			if uid.Type == grant.AgentType {
				agents = append(agents, string(uid.ID))
			}
		}
	}
	slices.Sort(agents)
	return slices.Compact(agents)
}

// yieldMembers tries each user in each seat. A page can end between two seats of one user.
func (s Search) yieldMembers(snap *state.Snapshot, after string, yield func(string, *Candidate) bool) {
	seats := s.seats(snap)
	if len(seats) == 0 {
		return
	}
	section, lastUser, seatsDone := parsePosition(after)
	for section, user := range s.usersFrom(snap, section, lastUser) {
		world := storedWorld(snap) // One for each user, since a world remembers all that it has read.
		for i, seat := range seats {
			if user == lastUser && i < seatsDone {
				continue
			}
			var candidate *Candidate
			if world.Has(grant.User(user)) && world.Within(grant.User(user), seat.profile.Users) {
				candidate = &Candidate{profile: seat.profile.Name, user: user, agent: seat.agent}
			}
			if !yield(section+strconv.Itoa(i+1)+":"+user, candidate) {
				return
			}
		}
	}
}

func parsePosition(position string) (section, user string, seatsDone int) {
	if position < amongNamedUsers {
		return amongNamedUsers, "", 0
	}
	count, user, _ := strings.Cut(position[1:], ":")
	seatsDone, _ = strconv.Atoi(count) // A token that this list never gave only repeats a user.
	return position[:1], user, seatsDone
}

// usersFrom yields each user with its section, starting with the given one.
func (s Search) usersFrom(snap *state.Snapshot, section, first string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		if s.User != "" {
			yield(amongNamedUsers, s.User)
			return
		}
		named := snap.Bundle.Policies.KnownIDs(grant.UserType)
		storedAfter := ""
		if section == amongNamedUsers {
			start, _ := slices.BinarySearch(named, first)
			for _, user := range named[start:] {
				if !yield(amongNamedUsers, user) {
					return
				}
			}
		} else {
			storedAfter = first
			if !yield(amongStoredUsers, first) {
				return
			}
		}
		for user := range snap.Entities().List(grant.UserType, storedAfter) {
			_, isNamed := slices.BinarySearch(named, user)
			if !isNamed && !yield(amongStoredUsers, user) {
				return
			}
		}
	}
}
