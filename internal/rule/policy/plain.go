package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// Plain is a Cedar request for an action that is not a tool's.
type Plain struct {
	Principal   types.EntityUID
	Action      types.EntityUID
	Resource    types.EntityUID
	ContextJSON string // "" means {}
}

// Question is a plain request that has been read against the schema. A search puts one candidate
// after another in the place of its Principal or Resource.
type Question struct {
	cedar.Request
	action   *action
	supplied []types.Entity // attributes that the request brought for its principal and resource
}

// Read checks a request against the schema. An error means that it does not fit, or names an action
// of Remit's; it quotes no value of the context.
func (s *Set) Read(request Plain) (Question, error) {
	q, err := s.question(request.Principal, request.Action, request.Resource)
	if err == nil {
		err = cmp.Or(s.checkParties(q), s.schema.checkID("principal", q.Principal), s.schema.checkID("resource", q.Resource))
	}
	if err == nil {
		q.Context, err = s.schema.readContext(request.ContextJSON, q.action.contextType())
	}
	return q, err
}

// Answer decides as stock Cedar does, except that a forbid that errors denies. It also returns the
// attributes that it took from the request, because the world had none of their names.
func (w *World) Answer(q Question) (outcome Outcome, taken []types.Entity) {
	for _, supplied := range q.supplied {
		supplied.Attributes = w.fillIn(supplied)
		if supplied.Attributes.Len() > 0 {
			taken = append(taken, supplied)
		}
	}
	return w.decide(rules{mayBeMissing: true}, q.action, q.Request), taken
}

func (s *Set) question(principal, uid, resource types.EntityUID) (Question, error) {
	request := cedar.Request{Principal: s.Composed(principal), Action: uid, Resource: s.Composed(resource)}
	q := Question{Request: request, action: s.actions[uid]}
	switch a := q.action; {
	case strings.HasPrefix(string(uid.ID), reservedPrefix):
		return q, fmt.Errorf("the action %s is Remit's own, and cannot be evaluated", uid)
	case s.schema.absent:
		q.action = s.actions[everyAction]
	case a == nil:
		return q, withHint(fmt.Sprintf("the schema does not declare the action %s", uid), s.suggestAction(uid))
	case a.tool != nil:
		return q, fmt.Errorf("the action %s is a tool's: use Authorize", uid)
	case a.appliesTo == nil:
		return q, fmt.Errorf("the action %s applies to no principal or resource", uid)
	}
	return q, nil
}

func (s *Set) suggestAction(uid types.EntityUID) string {
	var names []string
	for other, a := range s.actions {
		if other.Type == uid.Type && a.isPlain() {
			names = append(names, string(other.ID))
		}
	}
	return diag.Suggest(string(uid.ID), names)
}

func (a *action) isPlain() bool { return a.appliesTo != nil && a.tool == nil && !isApproval(a.uid) }

// contextType is nil if there is no schema.
func (a *action) contextType() resolved.IsType {
	if a.appliesTo == nil {
		return nil
	}
	return a.appliesTo.Context
}

func (s *Set) checkParties(q Question) error {
	check := func(party string, name types.EntityType, allowed []types.EntityType) error {
		if slices.Contains(allowed, name) {
			return nil
		}
		return fmt.Errorf("the %s of %s cannot have the type %q, only one of %v", party, q.Action, name, allowed)
	}
	if to := q.action.appliesTo; to != nil {
		return cmp.Or(check("principal", q.Principal.Type, to.Principals), check("resource", q.Resource.Type, to.Resources))
	}
	return nil
}

func (s *schema) checkID(party string, uid types.EntityUID) error {
	if !s.hasID(uid) {
		return fmt.Errorf("the %s %s is not one of the values of its type", party, uid)
	}
	return nil
}

func (s *schema) readContext(text string, declared resolved.IsType) (types.Record, error) {
	if strings.TrimSpace(text) == "" {
		text = "{}"
	}
	parsed, err := canon.Parse(text)
	if err != nil {
		return types.Record{}, fmt.Errorf("the context is not valid JSON: %w", err)
	}
	record, problem := valueReader{schema: s, maxMembers: MaxListMembers}.record(parsed, declared)
	if problem != nil {
		return types.Record{}, withHint(problem.describe("the context"), problem.hint)
	}
	return record, nil
}

func withHint(message, hint string) error {
	if hint == "" {
		return errors.New(message)
	}
	return errors.New(message + "; " + hint)
}
