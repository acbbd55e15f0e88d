package diff

import (
	"cmp"
	"slices"
	"time"

	"github.com/remit-pdp/remit/internal/rule/contract"
)

// direction says which way a value has to move to allow more.
type direction bool

const (
	moreIsWider direction = true
	lessIsWider direction = false
)

func (d direction) verdict(rose bool) Verdict {
	if rose == bool(d) {
		return Wider
	}
	return Narrower
}

func compareNumber[N cmp.Ordered](p place, d direction, old, next N) {
	if old != next {
		p.note(d.verdict(next > old), "%s goes from %v to %v", p.key, old, next)
	}
}

func (p place) compareDuration(d direction, old, next time.Duration) {
	if old != next {
		p.note(d.verdict(next > old), "%s goes from %s to %s", p.key, spellDuration(old), spellDuration(next))
	}
}

// compareFlag takes true for the greater value.
func (p place) compareFlag(d direction, old, next bool) {
	if old != next {
		p.note(d.verdict(next), "%s goes from %t to %t", p.key, old, next)
	}
}

// compareSet gives one verdict to the members that were added, and one to those that were dropped.
func (p place) compareSet(ifAdded, ifDropped Verdict, old, next []string) {
	if added := without(next, old); len(added) > 0 {
		p.note(ifAdded, "%s gains %s", p.key, few(added))
	}
	if dropped := without(old, next); len(dropped) > 0 {
		p.note(ifDropped, "%s loses %s", p.key, few(dropped))
	}
}

// compareGuard is for a text that holds calls back unless it is empty. Nothing says which of two such texts holds more back.
func (p place) compareGuard(old, next string) {
	switch {
	case old == next:
	case old == "":
		p.note(Narrower, "%s is new: %s", p.key, quote(next))
	case next == "":
		p.note(Wider, "%s is gone; it was %s", p.key, quote(old))
	default:
		p.note(Undecided, "%s goes from %s to %s", p.key, quote(old), quote(next))
	}
}

// dropsTier reports whether a call that needed one tier no longer does. Only T4 covers another tier, since other people answer.
func dropsTier(old, next contract.Tier) bool {
	covered := old == contract.T0 || old == contract.T3 && next == contract.T4
	return old != next && !covered
}

// compareLift is for the tier that lets a call go ahead which would be refused. T0 means that none does.
func (p place) compareLift(old, next contract.Tier) {
	switch {
	case old == next:
	case old == contract.T0:
		p.note(Wider, "%s lets %s approve what was refused", p.key, next)
	case next == contract.T0:
		p.note(Narrower, "%s refuses what %s could approve", p.key, old)
	default:
		p.compareTier(old, next)
	}
}

func (p place) compareTier(old, next contract.Tier) {
	switch {
	case old == next:
	case !dropsTier(old, next):
		p.note(Narrower, "%s goes from %s to %s", p.key, old, next)
	case next > old:
		p.note(Wider, "%s goes from %s to %s, which does not include %[2]s", p.key, old, next)
	default:
		p.note(Wider, "%s goes from %s to %s", p.key, old, next)
	}
}

func without(members, others []string) []string {
	excluded := make(map[string]bool, len(others))
	for _, other := range others {
		excluded[other] = true
	}
	return slices.DeleteFunc(slices.Clone(members), func(member string) bool { return excluded[member] })
}
