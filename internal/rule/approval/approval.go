// Package approval holds the rules of approval requests: who must say yes for each tier, and for how
// long that counts. Times are Unix microseconds.
package approval

import (
	"math"
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/contract"
)

// The tiers, as records store them.
const (
	Notice   = uint32(contract.T1) // nobody answers; a notice follows the call
	User     = uint32(contract.T2) // the user of the call
	Operator = uint32(contract.T3) // one operator who is not that user
	Two      = uint32(contract.T4) // two operators, one of them an owner
)

// Tiers returns the tiers that the rules ask for, in order. T4 covers T3.
func Tiers(rules []*record.ApprovalRule) []uint32 {
	var tiers []uint32
	for _, rule := range rules {
		tiers = append(tiers, rule.Tier)
	}
	slices.Sort(tiers)
	tiers = slices.Compact(tiers)
	if slices.Contains(tiers, Two) {
		tiers = slices.DeleteFunc(tiers, func(tier uint32) bool { return tier == Operator })
	}
	return tiers
}

// Needed leaves T1, which needs nobody's answer, out of sorted tiers.
func Needed(tiers []uint32) []uint32 {
	if len(tiers) > 0 && tiers[0] == Notice {
		return tiers[1:]
	}
	return tiers
}

// Covers reports whether a request asks for every tier that is needed.
func Covers(request *record.Approval, needed []uint32) bool {
	for _, tier := range needed {
		coveredByTwo := tier == Operator && slices.Contains(request.Tiers, Two)
		if !slices.Contains(request.Tiers, tier) && !coveredByTwo {
			return false
		}
	}
	return true
}

// State returns the state of a request, and until when it holds. The time is 0 for a spent or expired request.
func State(request *record.Approval, now int64) (remitv1.ApprovalState, int64) {
	if request.Spent {
		return remitv1.ApprovalState_APPROVAL_STATE_SPENT, 0
	}
	if until := RejectedUntil(request); until != 0 {
		return remitv1.ApprovalState_APPROVAL_STATE_REJECTED, until
	}
	if request.Closed {
		return remitv1.ApprovalState_APPROVAL_STATE_EXPIRED, 0
	}
	until := ApprovedUntil(request.Tiers, request.Votes)
	switch {
	case now < until:
		return remitv1.ApprovalState_APPROVAL_STATE_APPROVED, until
	case now < request.AnswerBy:
		return remitv1.ApprovalState_APPROVAL_STATE_PENDING, request.AnswerBy
	}
	return remitv1.ApprovalState_APPROVAL_STATE_EXPIRED, 0
}

// IsOpen reports whether a request in this state can still lead to its call.
func IsOpen(state remitv1.ApprovalState) bool {
	return state == remitv1.ApprovalState_APPROVAL_STATE_PENDING || state == remitv1.ApprovalState_APPROVAL_STATE_APPROVED
}

// ApprovedUntil returns how long the votes satisfy every tier, or 0 if they do not.
func ApprovedUntil(tiers []uint32, votes []*record.Vote) int64 {
	until := int64(math.MaxInt64)
	for _, tier := range tiers {
		until = min(until, tierUntil(tier, votes))
	}
	return until
}

// tierUntil returns how long the votes satisfy one tier, or 0 if they do not. The last vote for it sets the time.
func tierUntil(tier uint32, votes []*record.Vote) (until int64) {
	people := map[string]bool{}
	hasOwner := false
	for _, vote := range votes {
		if vote.Tier == tier && vote.Approved {
			people[vote.User] = true
			hasOwner = hasOwner || vote.Owner
			until = vote.ValidUntil
		}
	}
	if tier == Two && (len(people) < 2 || !hasOwner) {
		return 0
	}
	return until
}

// TierFor returns the tier that a person's answer would count for, whatever Cedar says of them: T2
// for the call's user, and the operators' tier for anyone else. It is 0 if the request has none.
func TierFor(request *record.Approval, user string) uint32 {
	isCallsUser := user == request.User
	for _, tier := range request.Tiers {
		isUsersTier := tier == User
		if isUsersTier == isCallsUser {
			return tier
		}
	}
	return 0
}

// Awaits reports whether a person's answer for a tier would add anything.
func Awaits(request *record.Approval, user string, tier uint32, now int64) bool {
	hasVoted := slices.ContainsFunc(request.Votes, func(vote *record.Vote) bool { return vote.User == user })
	if tier == Two && hasVoted {
		return false
	}
	return tierUntil(tier, request.Votes) <= now
}

// HasLapsed reports whether a yes has outlived its time, so that its tier needs another. For T4 the last vote sets the time.
func HasLapsed(request *record.Approval, vote *record.Vote, now int64) bool {
	until := vote.ValidUntil
	if vote.Tier == Two {
		until = tierUntil(Two, request.Votes)
	}
	return vote.Approved && until != 0 && until <= now
}

// Missing says how many more people must approve for a tier, and whether one of them must be an owner.
func Missing(request *record.Approval, tier uint32, now int64) (people int, owner bool) {
	if now < tierUntil(tier, request.Votes) {
		return 0, false
	}
	if tier != Two {
		return 1, false
	}
	people, owner = 2, true
	for _, vote := range request.Votes {
		if vote.Tier == Two && vote.Approved {
			people--
			owner = owner && !vote.Owner
		}
	}
	return max(people, 1), owner
}

// Shows reports whether a request showed its approvers every one of these rules that needs an answer. A policy whose
// message has changed is another rule, since the message is the reason that they were given.
func Shows(request *record.Approval, rules []*record.ApprovalRule) bool {
	for _, rule := range rules {
		isShown := func(shown *record.ApprovalRule) bool {
			sameRule := shown.PolicyId == rule.PolicyId && shown.LimitId == rule.LimitId && shown.UnknownPart == rule.UnknownPart
			sameReason := rule.PolicyId == "" || shown.Message == rule.Message
			return sameRule && sameReason && (shown.Tier == rule.Tier || shown.Tier == Two && rule.Tier == Operator)
		}
		if rule.Tier != Notice && !slices.ContainsFunc(request.Rules, isShown) {
			return false
		}
	}
	return true
}

// RejectedUntil returns until when a request's rejection holds, or 0 if nobody has rejected it.
func RejectedUntil(request *record.Approval) int64 {
	for _, vote := range request.Votes {
		if !vote.Approved {
			return vote.ValidUntil
		}
	}
	return 0
}
