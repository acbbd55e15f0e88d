package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// ParseUID reads an entity's name in Cedar's syntax, Type::"id".
func ParseUID(text string) (types.EntityUID, error) {
	var uid types.EntityUID
	if err := uid.UnmarshalCedar([]byte(strings.TrimSpace(text))); err != nil {
		return types.EntityUID{}, fmt.Errorf(`%q is not an entity: write it as Type::"id"`, diag.Shorten(text, 100))
	}
	return uid, nil
}

// EncodeEntity writes an entity in Cedar's explicit JSON. Equal entities give equal bytes.
func EncodeEntity(entity types.Entity) []byte {
	parents := canon.Value{Kind: canon.Array}
	for _, parent := range slices.SortedFunc(entity.Parents.All(), compareUIDs) {
		parents.Items = append(parents.Items, toJSON(parent, false))
	}
	return canon.Value{
		Kind:  canon.Object,
		Keys:  []string{"attrs", "parents", "tags", "uid"},
		Items: []canon.Value{toJSON(entity.Attributes, true), parents, toJSON(entity.Tags, true), toJSON(entity.UID, false)},
	}.AppendJSON(nil)
}

// DecodeEntity reads what EncodeEntity wrote. It needs no schema, and does not keep data.
func DecodeEntity(data []byte) (types.Entity, error) {
	parsed, err := canon.Parse(string(data))
	if err != nil {
		return types.Entity{}, fmt.Errorf("the entity is not valid JSON: %w", err)
	}
	entity, problem := valueReader{}.entity(parsed)
	if problem != nil {
		return types.Entity{}, errors.New(problem.describe("the entity"))
	}
	return entity, nil
}

// ArgumentJSON writes a value as a tool would take it.
func ArgumentJSON(value types.Value) canon.Value { return toJSON(value, false) }

// toJSON writes a value explicitly, with __entity and __extn, or as a tool would take it.
func toJSON(value types.Value, explicit bool) canon.Value {
	switch value := value.(type) {
	case types.String:
		return jsonString(string(value))
	case types.Boolean:
		return canon.Value{Kind: canon.Bool, Text: value.String()}
	case types.Long:
		return canon.Value{Kind: canon.Number, Text: value.String()}
	case types.Set:
		return setJSON(value, explicit)
	case types.Record:
		return recordJSON(value, explicit)
	case types.EntityUID:
		uid := canon.Value{
			Kind:  canon.Object,
			Keys:  []string{"id", "type"},
			Items: []canon.Value{jsonString(string(value.ID)), jsonString(string(value.Type))},
		}
		if explicit {
			return jsonMember("__entity", uid)
		}
		return uid
	}
	if explicit {
		return extensionJSON(constructors[extensionOfValue(value)], value.String())
	}
	if is[types.Decimal](value) {
		return canon.Value{Kind: canon.Number, Text: strings.TrimSuffix(strings.TrimRight(value.String(), "0"), ".")}
	}
	return jsonString(value.String())
}

func setJSON(set types.Set, explicit bool) canon.Value {
	byText := make(map[string]canon.Value, set.Len())
	for member := range set.All() {
		item := toJSON(member, explicit)
		byText[item.JSON()] = item
	}
	list := canon.Value{Kind: canon.Array}
	for _, text := range slices.Sorted(maps.Keys(byText)) {
		list.Items = append(list.Items, byText[text])
	}
	return list
}

func recordJSON(record types.Record, explicit bool) canon.Value {
	object := canon.Value{Kind: canon.Object}
	for _, key := range slices.Sorted(record.Keys()) {
		member, _ := record.Get(key)
		object.Keys = append(object.Keys, string(key))
		object.Items = append(object.Items, toJSON(member, explicit))
	}
	return object
}

func jsonString(text string) canon.Value { return canon.Value{Kind: canon.String, Text: text} }

func jsonMember(key string, value canon.Value) canon.Value {
	return canon.Value{Kind: canon.Object, Keys: []string{key}, Items: []canon.Value{value}}
}

func extensionJSON(function, argument string) canon.Value {
	call := canon.Value{
		Kind:  canon.Object,
		Keys:  []string{"arg", "fn"},
		Items: []canon.Value{jsonString(argument), jsonString(function)},
	}
	return jsonMember("__extn", call)
}
