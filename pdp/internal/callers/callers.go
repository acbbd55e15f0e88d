// Package callers lists who might make a call: the live grants, and each user and agent that a profile is for. It leaves
// it to package decide to say which of them could.
package callers

import (
	"iter"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// A position starts with the section of the list that it is in. The sections are in the order of these letters.
const (
	amongGrants      = "g" // followed by the grant's serial
	amongNamedUsers  = "n" // followed by "SEAT:USER", for a user that the bundle names
	amongStoredUsers = "s" // likewise, for any other
)

// Search says whom to list.
type Search struct {
	Tool        *contract.Contract
	User, Agent string // empty means any
}

// Candidate is a grant, or a user and an agent that a profile is for.
type Candidate struct {
	grantID              string
	profile, user, agent string
}

// List yields the position of each record that it looks at, with a candidate or with nil.
func (s Search) List(snap *state.Snapshot, after string) iter.Seq2[string, *Candidate] {
	return func(yield func(string, *Candidate) bool) {
		if after < amongNamedUsers && !s.yieldGrants(snap, strings.TrimPrefix(after, amongGrants), yield) {
			return
		}
		s.yieldMembers(snap, after, yield)
	}
}

// yieldGrants reports whether the list goes on.
func (s Search) yieldGrants(snap *state.Snapshot, after string, yield func(string, *Candidate) bool) bool {
	for serial, chain := range snap.Grants().List(state.GrantFilter{User: s.User, Subject: s.Agent}, after) {
		var candidate *Candidate
		if chain != nil && chain.Lacking(s.Tool) == nil {
			candidate = &Candidate{grantID: chain.Leaf().Id}
		}
		if !yield(amongGrants+serial, candidate) {
			return false
		}
	}
	return true
}

// Suppose returns the chain that the call would be made under, and how to show it. For a standing grant or a profile, that
// ends in a run which has only just begun and is not stored. The chain is nil if the grant or the profile has gone.
func (c *Candidate) Suppose(snap *state.Snapshot) (grant.Chain, *remitv1.PossibleCaller) {
	if c.grantID == "" {
		chain := c.runOfProfile(snap)
		return chain, describe(chain)
	}
	chain := snap.Grants().Chain(c.grantID)
	if chain == nil {
		return nil, nil
	}
	leaf := chain.Leaf()
	caller := describe(chain)
	caller.GrantId = leaf.Id
	caller.Label = leaf.Label
	caller.Standing = leaf.Standing
	caller.ExpiresAt = convert.Timestamp(chain.ExpiresAt())
	if !leaf.Standing {
		return chain, caller
	}
	run := begin(snap, &record.Grant{ParentId: leaf.Id, User: leaf.User, Subject: leaf.Subject, ExpiresAt: leaf.ExpiresAt, Inherit: true})
	return append(slices.Clone(chain), run).InForce(snap.Bundle.Profiles), caller
}

func (c *Candidate) runOfProfile(snap *state.Snapshot) grant.Chain {
	profile := snap.Bundle.Profiles[c.profile]
	if profile == nil {
		return nil
	}
	terms := proto.CloneOf(profile.Terms.Grant)
	terms.User = c.user
	terms.Subject = c.agent
	terms.ProfileName = c.profile
	terms.ExpiresAt = snap.After(profile.TTL)
	run := begin(snap, terms)
	run.Token = &record.UserToken{ExpiresAt: terms.ExpiresAt} // It adds nothing to what is stored of the user.
	return grant.Chain{run}.InForce(snap.Bundle.Profiles)
}

func begin(snap *state.Snapshot, run *record.Grant) *grant.Grant {
	run.Id = ident.New(ident.Grant, string(snap.Tenant), snap.Time())
	run.RunId = run.Id
	run.Revision = 1
	run.CreatedAt = snap.Now
	return grant.New(run)
}

func describe(chain grant.Chain) *remitv1.PossibleCaller {
	if chain == nil {
		return nil
	}
	return &remitv1.PossibleCaller{
		Profile: chain[0].ProfileName,
		User:    convert.User(chain[0].User),
		Agents:  convert.Each(chain.Agents(), convert.Agent),
	}
}
