package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/canon"
)

// subschema is one place in a tool's input or output schema, as both bundles have it. Absent is null.
//
// A rule may find Narrower only a change that makes JSON Schema accept less, whatever stands beside it. Remit's closed
// objects are the exception: there a declared name also lets a key in, so those rules need a plain schema.
type subschema struct {
	place
	was, is  canon.Value
	document string        // inputSchema or outputSchema
	value    canon.Pointer // to what it describes
	closes   bool          // an object with properties refuses other keys, as in arguments and not in results
	plain    bool          // no combinator or pattern here or above can describe the same value
	inverted bool          // it may be used under `not`, `oneOf` or `if`, where accepting less can accept more
}

func compareInputSchema(p place, old, next tool) {
	if old.InputSchema == next.InputSchema {
		return
	}
	const noArguments = `{"properties":{}}`
	compareSchemas(p, cmp.Or(old.InputSchema, noArguments), cmp.Or(next.InputSchema, noArguments), true)
	// A default that no longer fits its schema is not filled in.
	if lost := without(old.DefaultPlaces(), next.DefaultPlaces()); len(lost) > 0 {
		p.note(Undecided, "the default at %s is no longer filled in, so the tool may apply its own unseen", few(lost))
	}
	if retyped := retypedArguments(nil, old.Shape, next.Shape); len(retyped) > 0 {
		p.note(Undecided, "conditions now see %s as another type", few(retyped))
	}
}

func compareOutputSchema(p place, old, next tool) {
	switch {
	case old.OutputSchema == next.OutputSchema:
	case old.OutputSchema == "":
		p.note(Narrower, "outputSchema is new")
	case next.OutputSchema == "":
		p.note(Wider, "outputSchema is gone, so results are no longer checked")
	default:
		compareSchemas(p, old.OutputSchema, next.OutputSchema, false)
	}
}

func compareSchemas(p place, old, next string, closes bool) {
	was, _ := canon.Parse(old) // The bundles are valid, so both parse.
	is, _ := canon.Parse(next)
	root := subschema{place: p, was: was, is: is, document: p.key, closes: closes, plain: true}
	root.inverted = refersIntoItself(was) || refersIntoItself(is)
	root.compare()
}

// refersIntoItself reports whether a reference may lead elsewhere than to a definition.
func refersIntoItself(schema canon.Value) bool {
	for i, item := range schema.Items {
		if schema.Kind == canon.Object && isStrayReference(schema.Keys[i], item) || refersIntoItself(item) {
			return true
		}
	}
	return false
}

func isStrayReference(keyword string, target canon.Value) bool {
	isDefinition := strings.HasPrefix(target.Text, "#/$defs/") || strings.HasPrefix(target.Text, "#/definitions/")
	return keyword == "$dynamicRef" || keyword == "$recursiveRef" || keyword == "$ref" && !isDefinition
}

// retypedArguments returns the arguments of both shapes that have another type in Cedar.
func retypedArguments(at canon.Pointer, old, next *contract.Shape) (retyped []string) {
	if old.Kind != next.Kind {
		return []string{at.String()}
	}
	if old.Kind == contract.Set {
		return retypedArguments(slices.Concat(at, canon.Pointer{canon.Each}), old.Element, next.Element)
	}
	for _, field := range old.Fields {
		i, found := slices.BinarySearchFunc(next.Fields, field.Name, func(f contract.Field, name string) int { return cmp.Compare(f.Name, name) })
		if found {
			retyped = append(retyped, retypedArguments(slices.Concat(at, canon.Pointer{field.Name}), field.Shape, next.Fields[i].Shape)...)
		}
	}
	return retyped
}

// step goes down to a keyword, or to one member of its mapping or list.
func (s subschema) step(key string) subschema {
	s.place = s.below(key)
	s.was, s.is = memberOf(s.was, key), memberOf(s.is, key)
	return s
}

func memberOf(holder canon.Value, key string) canon.Value {
	if i, isIndex := canon.Index(key); isIndex && holder.Kind == canon.Array && i < len(holder.Items) {
		return holder.Items[i]
	}
	member, _ := holder.Get(key)
	return member
}

func (s subschema) describing(member string) subschema {
	s.value = slices.Concat(s.value, canon.Pointer{member})
	return s
}

// say notes a change. The text follows the name of the argument.
func (s subschema) say(verdict Verdict, format string, args ...any) {
	if s.inverted && verdict != Same {
		verdict = Undecided
	}
	name := s.document
	if len(s.value) > 0 {
		name += " " + shorten(s.value.String())
	}
	s.note(verdict, "%s: "+format, append([]any{name}, args...)...)
}

func (s subschema) compare() {
	if s.was.JSON() == s.is.JSON() {
		return
	}
	s.was, s.is = asObject(s.was), asObject(s.is)
	if s.was.Kind != canon.Object || s.is.Kind != canon.Object {
		s.say(Undecided, "it goes from %s to %s", spellValue(s.was), spellValue(s.is))
		return
	}
	keywords := sortedSet(slices.Concat(s.was.Keys, s.is.Keys))
	s.plain = s.plain && !slices.ContainsFunc(keywords, describesInPlace)
	s.compareBounds()
	for _, keyword := range keywords {
		was, had := s.was.Get(keyword)
		is, has := s.is.Get(keyword)
		if had != has || was.JSON() != is.JSON() {
			s.compareKeyword(keyword, had, has)
		}
	}
}

// asObject writes a schema that is absent, or is true, as the empty one.
func asObject(schema canon.Value) canon.Value {
	if schema.Kind == canon.Null || schema.Kind == canon.Bool && schema.Text == "true" {
		return canon.Value{Kind: canon.Object}
	}
	return schema
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

func spellValue(value canon.Value) string { return shorten(value.JSON()) }

func describesInPlace(keyword string) bool {
	switch keyword {
	case "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "$ref", "dependencies", "dependentSchemas",
		"patternProperties", "unevaluatedProperties", "unevaluatedItems", "prefixItems", "additionalItems", "contains":
		return true
	}
	return false
}
