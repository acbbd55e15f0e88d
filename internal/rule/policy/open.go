package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/value/canon"
)

// Open is a plain request from a caller who does not know the schema, and so may say more than it
// declares. What is not declared is dropped; what is declared must fit.
type Open struct {
	Principal, Resource Party
	Action              string
	Context             canon.Value // an object, or null
}

// Party is a principal or a resource, with what the request says of it. In a search, the one that is
// sought has no ID.
type Party struct {
	UID        types.EntityUID
	Properties canon.Value // an object, or null
}

// ReadOpen projects a request onto the schema. Its errors are those of Read.
func (s *Set) ReadOpen(request Open) (Question, error) {
	q, err := s.question(request.Principal.UID, s.actionNamed(request.Action, request.Resource.UID.Type), request.Resource.UID)
	if err != nil {
		return q, err
	}
	if err := s.checkParties(q); err != nil {
		return q, err
	}
	if err := s.supply(&q, "subject", request.Principal); err != nil {
		return q, err
	}
	if err := s.supply(&q, "resource", request.Resource); err != nil {
		return q, err
	}
	declared, _ := q.action.contextType().(resolved.RecordType)
	isRead := func(name string) bool { return q.action.enforced.reads.field(name) != nil }
	context, problem := s.readProperties(request.Context, declared, isRead)
	if problem == nil {
		problem = checkRequired(context, declared)
	}
	if problem != nil {
		return q, withHint(problem.describe("the context"), problem.hint)
	}
	q.Context = types.NewRecord(context)
	return q, nil
}

// actionNamed looks outside any namespace, and then in the resource's.
func (s *Set) actionNamed(name string, resource types.EntityType) types.EntityUID {
	beside := types.NewEntityUID(actionTypeBeside(resource), types.String(name))
	if s.actions[ActionUID(name)] == nil && s.actions[beside] != nil {
		return beside
	}
	return ActionUID(name)
}

// actionTypeBeside returns the type of the actions in an entity type's namespace.
func actionTypeBeside(name types.EntityType) types.EntityType {
	return types.EntityType(qualify(namespaceOf(name), "Action"))
}

// supply checks a party, and adds the properties that the request gives it to the question.
func (s *Set) supply(q *Question, role string, party Party) error {
	if _, err := types.NewEntityType(string(party.UID.Type)); err != nil {
		return fmt.Errorf("the %s's type %q is not a Cedar name", role, party.UID.Type)
	}
	if party.UID.ID == "" {
		return nil
	}
	if err := s.schema.checkID(role, party.UID); err != nil {
		return err
	}
	attributes, problem := s.readProperties(party.Properties, s.schema.resolved.Entities[party.UID.Type].Shape, func(name string) bool {
		return slices.ContainsFunc(q.action.enforced.policies, func(p *Policy) bool { return p.program().attributes[name] })
	})
	if problem != nil {
		return withHint(problem.describe("the "+role+"'s property"), problem.hint)
	}
	if len(attributes) > 0 {
		q.supplied = append(q.supplied, types.Entity{UID: s.Composed(party.UID), Attributes: types.NewRecord(attributes)})
	}
	return nil
}

// readProperties reads the declared members of an object. With no schema, it reads those that a policy uses.
func (s *Set) readProperties(object canon.Value, declared resolved.RecordType, used func(name string) bool) (types.RecordMap, *valueError) {
	reader := valueReader{schema: s.schema, maxMembers: MaxListMembers}
	record := types.RecordMap{}
	for i, key := range object.Keys {
		a, wanted := declared[types.String(key)]
		if s.schema.absent {
			wanted = used(key)
		}
		if !wanted || object.Items[i].Kind == canon.Null {
			continue
		}
		value, problem := reader.value(project(object.Items[i], a.Type), a.Type)
		if problem != nil {
			return nil, problem.under(key)
		}
		record[types.String(key)] = value
	}
	return record, nil
}

// project rewrites everyday JSON as Cedar's for a type, which may be nil. What it cannot rewrite it
// leaves for the reader to refuse.
func project(v canon.Value, t resolved.IsType) canon.Value {
	entity, isEntity := t.(resolved.EntityType)
	switch {
	case v.Kind == canon.Object:
		return projectObject(v, t)
	case v.Kind == canon.Array:
		set, _ := t.(resolved.SetType)
		v.Items = slices.Clone(v.Items)
		for i, item := range v.Items {
			v.Items[i] = project(item, set.Element)
		}
	case v.Kind == canon.Number && strings.Contains(v.Text, ".") && (t == nil || isExtension(t, decimalType)):
		return extensionJSON("decimal", v.Text)
	case v.Kind == canon.Number && isExtension(t, decimalType):
		return extensionJSON("decimal", v.Text+".0")
	case v.Kind == canon.String && isExtension(t, "datetime"):
		return jsonString(cedarTime(v.Text))
	case v.Kind == canon.String && isEntity:
		return toJSON(types.NewEntityUID(types.EntityType(entity), types.String(v.Text)), true)
	}
	return v
}

func isExtension(t resolved.IsType, name resolved.ExtensionType) bool {
	extension, _ := t.(resolved.ExtensionType)
	return extension == name
}

func projectObject(v canon.Value, t resolved.IsType) canon.Value {
	declared, isRecord := t.(resolved.RecordType)
	projected := canon.Value{Kind: canon.Object}
	for i, key := range v.Keys {
		if a, ok := declared[types.String(key)]; (ok || !isRecord) && v.Items[i].Kind != canon.Null {
			projected.Keys = append(projected.Keys, key)
			projected.Items = append(projected.Items, project(v.Items[i], a.Type))
		}
	}
	return projected
}

// cedarTime respells an RFC 3339 time, whose offset Cedar does not take. AuthZEN's own examples leave out the seconds.
func cedarTime(text string) string {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed.UTC().Format("2006-01-02T15:04:05.000Z")
		}
	}
	return text
}

// fillIn gives an entity the supplied attributes that it lacks, and returns those. An entity that was
// missing now exists, with no parents.
func (w *World) fillIn(supplied types.Entity) types.Record {
	e := w.find(supplied.UID)
	whole, taken := supplied.Attributes.Map(), supplied.Attributes.Map()
	for name, stored := range e.entity.Attributes.All() {
		whole[name] = stored
		delete(taken, name)
	}
	e.entity.Attributes = types.NewRecord(whole)
	e.found = true
	if t := w.set.schema.types[supplied.UID.Type]; t != nil {
		e.outdated = w.set.schema.outdatedAttributes(e.entity, t)
	}
	if i := slices.IndexFunc(w.entries, func(known entry) bool { return known.entity.UID == supplied.UID }); i >= 0 {
		w.entries[i] = e
	}
	w.noteProblems(e)
	if w.ancestry != nil {
		clear(w.ancestry.forProblem) // The entity may have lost a problem, or gained one.
	}
	return types.NewRecord(taken)
}
