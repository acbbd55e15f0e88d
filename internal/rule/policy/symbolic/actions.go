package symbolic

import (
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/rule/policy"
)

// ComparePlain asks about a plain action: one question for each pair of types that its principal and resource can have.
func ComparePlain(before, after *Bundle, uid types.EntityUID) []*Question {
	var pairs [][2]types.EntityType
	for _, b := range []*Bundle{after, before} {
		action, _ := b.set.Action(uid)
		if !action.Plain {
			continue
		}
		for _, principal := range action.AppliesTo.Principals {
			for _, resource := range action.AppliesTo.Resources {
				if pair := [2]types.EntityType{principal, resource}; !slices.Contains(pairs, pair) {
					pairs = append(pairs, pair)
				}
			}
		}
	}
	questions := make([]*Question, len(pairs))
	for i, pair := range pairs {
		questions[i] = comparePlain(newQuestion(before, after), uid, pair[0], pair[1])
	}
	return questions
}

func comparePlain(q *Question, uid types.EntityUID, principalType, resourceType types.EntityType) *Question {
	last := q.sides[1]
	r := request{
		principal:    entity{principalType, q.text("principal", last.hintOfType(principalType))},
		action:       q.entityOf(uid),
		resource:     entity{resourceType, q.text("resource", last.hintOfType(resourceType))},
		mayBeMissing: true,
	}
	outcomes := []outcome{q.denial(), q.denial()}
	for i, s := range q.sides {
		action, _ := s.set.Action(uid)
		to := action.AppliesTo
		if !action.Plain || !slices.Contains(to.Principals, principalType) || !slices.Contains(to.Resources, resourceType) {
			continue
		}
		r.context = s.unknownRecord(place{name: "context"}, to.Context)
		fits := q.And(s.fitsType(r.principal), s.fitsType(r.resource), q.flag("the context fits "+s.spell(to.Context), true))
		outcomes[i].allowed = q.And(fits, s.judge(action.Enforced, r, false).allowed)
	}
	q.compare(outcomes[0], outcomes[1])
	q.describe = func(x *example) []Request {
		plain := &policy.Plain{Principal: x.uid(r.principal), Action: uid, Resource: x.uid(r.resource)}
		plain.ContextJSON = policy.JSON(x.value(r.context))
		return []Request{{Plain: plain}}
	}
	return q.finish()
}

func (s *side) fitsType(e entity) term {
	if t := s.types[e.kind]; t != nil && t.IDs != nil {
		return s.isAmong(e.id, t.IDs)
	}
	return s.True
}

// contextOf returns the type of one part of an action's context.
func contextOf(action policy.Action, name types.String) resolved.RecordType {
	fields, _ := action.AppliesTo.Context[name].Type.(resolved.RecordType)
	return fields
}
