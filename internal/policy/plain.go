package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/canon"
)

// Plain is a Cedar request for an action that is not a tool's.
type Plain struct {
	Principal   types.EntityUID
	Action      types.EntityUID
	Resource    types.EntityUID
	ContextJSON string // "" means {}
}

// Evaluate decides as stock Cedar does, except that a forbid that errors denies. An error means
// that the request does not fit the schema or names an action of Remit's; it quotes no value of
// the context.
func (s *Set) Evaluate(w *World, request Plain) (Outcome, error) {
	a, err := s.plainAction(request)
	if err != nil {
		return Outcome{}, err
	}
	var declared resolved.IsType
	if a.appliesTo != nil {
		declared = a.appliesTo.Context
	}
	context, err := s.schema.readContext(request.ContextJSON, declared)
	if err != nil {
		return Outcome{}, err
	}
	return w.decide(rules{mayBeMissing: true}, a, cedar.Request{
		Principal: request.Principal, Action: request.Action, Resource: request.Resource, Context: context,
	}), nil
}

func (s *Set) plainAction(request Plain) (*action, error) {
	a := s.actions[request.Action]
	switch {
	case strings.HasPrefix(string(request.Action.ID), reservedPrefix):
		return nil, fmt.Errorf("the action %s is Remit's own, and cannot be evaluated", request.Action)
	case s.schema.absent:
		return s.actions[everyAction], nil
	case a == nil:
		return nil, fmt.Errorf("the schema does not declare the action %s", request.Action)
	case a.tool != nil:
		return nil, fmt.Errorf("the action %s is a tool's: use Authorize", request.Action)
	case a.appliesTo == nil:
		return nil, fmt.Errorf("the action %s applies to no principal or resource", request.Action)
	}
	return a, errors.Join(
		s.schema.checkParty("principal", request.Principal, a.appliesTo.Principals, a),
		s.schema.checkParty("resource", request.Resource, a.appliesTo.Resources, a))
}

func (s *schema) checkParty(party string, uid types.EntityUID, allowed []types.EntityType, a *action) error {
	if !slices.Contains(allowed, uid.Type) {
		return fmt.Errorf("the %s of %s cannot have the type %q, only one of %v", party, a.uid, uid.Type, allowed)
	}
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
	record, problem := valueReader{schema: s, maxMembers: maxListMembers}.record(parsed, declared)
	if problem != nil {
		return types.Record{}, errors.New(strings.TrimSuffix(problem.describe("the context")+"; "+problem.hint, "; "))
	}
	return record, nil
}
