package diff

import (
	"slices"

	"github.com/remit-pdp/remit/internal/value/canon"
)

func isFalse(schema canon.Value) bool { return schema.Kind == canon.Bool && schema.Text == "false" }

// isClosed reports whether it is plain that a schema refuses every key that it does not name.
func (s subschema) isClosed(schema canon.Value) bool {
	others, hasOthers := schema.Get("additionalProperties")
	if hasOthers {
		return s.plain && isFalse(others)
	}
	properties, hasProperties := schema.Get("properties")
	isTop := len(s.value) == 0
	return s.plain && s.closes && hasProperties && (isTop || len(properties.Keys) > 0)
}

// isOpen reports whether it is plain that a schema takes any key that it does not name, with any value.
func (s subschema) isOpen(schema canon.Value) bool {
	others, hasOthers := schema.Get("additionalProperties")
	return s.plain && !s.closes && (!hasOthers || asObject(others).JSON() == "{}")
}

func (s subschema) compareProperties(had, has bool) {
	at := s.step("properties")
	if had != has && len(at.was.Keys)+len(at.is.Keys) == 0 {
		at.sayChanged(Undecided, "properties")
	}
	for _, name := range sortedSet(slices.Concat(at.was.Keys, at.is.Keys)) {
		property := at.step(name).describing(name)
		_, existed := at.was.Get(name)
		_, exists := at.is.Get(name)
		switch {
		case existed && exists:
			property.compare()
		case exists:
			property.say(s.verdictOnNewProperty(), "it is newly declared")
		default:
			property.say(s.verdictOnLostProperty(name), "it is no longer declared")
		}
	}
}

func (s subschema) verdictOnNewProperty() Verdict {
	switch {
	case s.isClosed(s.was):
		return Wider
	case s.isOpen(s.was):
		return Narrower
	}
	return Undecided
}

func (s subschema) verdictOnLostProperty(name string) Verdict {
	// A name that is only required counts as declared too, and can then have any value.
	stillLetIn := slices.Contains(namesIn(memberOf(s.is, "required")), name)
	switch {
	case s.isOpen(s.is):
		return Wider
	case s.isClosed(s.is) && !stillLetIn:
		return Narrower
	}
	return Undecided
}

func (s subschema) compareRequired() {
	at := s.step("required")
	was, is := namesIn(at.was), namesIn(at.is)
	ifAdded := Narrower
	if s.closes && len(without(without(is, was), memberOf(s.was, "properties").Keys)) > 0 {
		ifAdded = Undecided // To require a name is also to declare it.
	}
	at.compareMembers("required", ifAdded, Wider, was, is)
}

func (s subschema) compareOtherKeys() {
	const keyword = "additionalProperties"
	at := s.step(keyword)
	switch {
	case s.isClosed(s.was) && s.isClosed(s.is):
		at.sayChanged(Same, keyword)
	case isFalse(at.is) && s.plain:
		at.sayChanged(Narrower, keyword)
	case s.isClosed(s.was):
		at.sayChanged(Wider, keyword)
	default:
		at.sayChanged(Undecided, keyword)
	}
}
