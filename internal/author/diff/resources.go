package diff

import (
	"slices"

	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/rule/contract"
)

type resource = contract.Resource

func resourceRules() []rule[resource] {
	namesOthers := func(differs func(old, next resource) bool) func(place, resource, resource) {
		return func(p place, old, next resource) {
			if differs(old, next) {
				p.note(Undecided, "%s changed, so grants, limits and policies see other resources", p.key)
			}
		}
	}
	return []rule[resource]{
		{"from", judgedElsewhere[resource]},
		{"kind", namesOthers(func(old, next resource) bool { return old.Kind != next.Kind })},
		{"type", namesOthers(func(old, next resource) bool { return old.Type != next.Type })},
		{"as", namesOthers(func(old, next resource) bool { return old.As != next.As })},
		{"expand", namesOthers(func(old, next resource) bool { return old.Expand != next.Expand })},
		{"dir", namesOthers(func(old, next resource) bool { return !slices.Equal(old.Dir, next.Dir) })},
		{"subtree", compareSubtree},
		{"unknown", func(p place, old, next resource) { p.compareLift(old.UnknownTier, next.UnknownTier) }},
	}
}

// compareResources finds a new resource undecided: a grant may cover it that did not cover the tool itself, and a call
// that named no resource, and was refused for that, may now name one.
func compareResources(p place, old, next tool) {
	pointerOf := func(r resource) string { return r.From.String() }
	was, is := phrase.Each(old.Resources, pointerOf), phrase.Each(next.Resources, pointerOf)
	if !slices.Equal(was, is) {
		p.compareSet(Undecided, Wider, was, is)
		if len(without(was, is))+len(without(is, was)) == 0 {
			p.note(Undecided, "resources goes from [%s] to [%s]", few(was), few(is))
		}
		return
	}
	oldEntries, newEntries := p.old.OneOrList(), p.next.OneOrList()
	for i := range next.Resources {
		at := p.placeOf(Tool, p.name, oldEntries[i], newEntries[i])
		at.key = "resources[" + is[i] + "]"
		apply(at, resourceRules(), old.Resources[i], next.Resources[i])
	}
}

func compareSubtree(p place, old, next resource) {
	if next.Subtree && !old.Subtree && p.hasConditions(p.name) {
		p.note(Undecided, "%s is new, so the condition of a limit or a profile sees more paths", p.key)
		return
	}
	p.compareFlag(lessIsWider, old.Subtree, next.Subtree)
}
