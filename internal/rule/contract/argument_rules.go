package contract

import (
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/value/canon"
)

// Rules is what is sure of one argument in every call that the input schema accepts. It leaves out whatever depends on
// the branch of a union or on a rare keyword, so the schema may well refuse a value that keeps to these rules.
type Rules struct {
	// Required says that the key is there once defaults are filled in, if its object is. Its value may still be null.
	Required bool
	// Default is nil if there is none, or if DefaultIsSure is false.
	Default *canon.Value
	// DefaultIsSure says that an absent key always gets Default, and nothing if that is nil.
	DefaultIsSure bool

	parts    []*node // each describes every value other than null
	possible typeSet
}

// Bound is a limit that a number must be above or below.
type Bound struct {
	Limit            string
	Above, Inclusive bool
}

// Rules returns those of the arguments as a whole.
func (c *Contract) Rules() Rules {
	if strings.Contains(c.InputSchema, `"$dynamicRef"`) || strings.Contains(c.InputSchema, `"$recursiveRef"`) {
		return Rules{possible: objectType} // Such a reference may lead elsewhere than its node says.
	}
	rules := rulesOf([]*node{c.schema.root})
	rules.possible = objectType
	rules.DefaultIsSure = true
	return rules
}

// HasDefaults is false if the input schema has no default anywhere.
func (c *Contract) HasDefaults() bool { return strings.Contains(c.InputSchema, `"default"`) }

func rulesOf(schemas []*node) Rules {
	r := Rules{possible: anyType}
	for _, n := range schemas {
		r.possible &= n.possible
		r.add(n)
	}
	return r
}

func (r *Rules) add(n *node) {
	if slices.Contains(r.parts, n) {
		return
	}
	r.parts = append(r.parts, n)
	for _, part := range n.all {
		r.add(part)
	}
	for _, union := range [][]*node{n.anyOf, n.oneOf} {
		if branches := besidesNull(union); len(branches) == 1 {
			r.add(branches[0])
		}
	}
}

func besidesNull(branches []*node) []*node {
	return slices.DeleteFunc(slices.Clone(branches), func(n *node) bool { return n.possible&^nullType == 0 })
}

// isSimple reports whether an object's keys are described by its parts' properties alone.
func (r Rules) isSimple() bool {
	return len(r.parts) > 0 && !slices.ContainsFunc(r.parts, func(n *node) bool {
		hasBranches := len(besidesNull(n.anyOf)) > 1 || len(besidesNull(n.oneOf)) > 1
		return hasBranches || n.libraryOnly || n.choices != nil || n.patterns != nil || n.others != nil && len(r.parts) > 1
	})
}

// Member returns the rules of one key of an object.
func (r Rules) Member(name string) Rules {
	var declared []*property
	var schemas []*node
	for _, part := range r.parts {
		if p := part.property(name); p != nil {
			declared = append(declared, p)
			schemas = append(schemas, p.schema)
		}
	}
	member := rulesOf(schemas)
	member.Required = slices.ContainsFunc(r.parts, func(n *node) bool { return slices.Contains(n.required, name) })
	member.DefaultIsSure = r.DefaultIsSure && r.isSimple() && len(declared) <= 1
	if member.DefaultIsSure && len(declared) == 1 {
		member.Default = declared[0].defaultValue
	}
	return member
}

// Element returns the rules of every member of a list.
func (r Rules) Element() Rules {
	var schemas []*node
	for _, part := range r.parts {
		if part.items != nil && part.prefix == nil {
			schemas = append(schemas, part.items)
		}
	}
	return rulesOf(schemas)
}

// MayBeNull reports whether null may pass.
func (r Rules) MayBeNull() bool { return r.possible&nullType != 0 }

// MayBeList reports whether a list may pass.
func (r Rules) MayBeList() bool { return r.possible&arrayType != 0 }

// IsAlways reports whether every value but null has the JSON type that a shape is made from.
func (r Rules) IsAlways(kind ShapeKind) bool {
	allowed := [...]typeSet{String: stringType, Long: integerType, Decimal: numberType, Bool: boolType, Set: arrayType, Record: objectType}
	return r.possible&^(allowed[kind]|nullType) == 0
}

// IsClosed reports whether an object has no keys but those that are declared.
func (r Rules) IsClosed() bool {
	declares := func(n *node) bool { return n.closes && len(n.properties) > 0 }
	letsOthersIn := func(n *node) bool {
		isUndeclared := func(name string) bool { return len(r.Member(name).parts) == 0 }
		return n.opens || slices.ContainsFunc(n.required, isUndeclared)
	}
	return r.isSimple() && slices.ContainsFunc(r.parts, declares) && !slices.ContainsFunc(r.parts, letsOthersIn)
}

// Bounds returns the limits of a number.
func (r Rules) Bounds() (bounds []Bound) {
	for _, part := range r.parts {
		if part.scalar == nil {
			continue
		}
		for _, b := range part.scalar.bounds {
			bounds = append(bounds, Bound{Limit: b.limit, Above: b.side > 0, Inclusive: b.inclusive})
		}
	}
	return bounds
}

// Choices returns the lists of values that enum and const allow. A value is in each of them.
func (r Rules) Choices() (lists [][]canon.Value) {
	for _, part := range r.parts {
		if len(part.choices) > 0 {
			lists = append(lists, part.choices)
		}
	}
	return lists
}

// Items returns how many members a list has at least and at most.
func (r Rules) Items() (least, most int) {
	most = unbounded
	for _, part := range r.parts {
		least = max(least, part.minItems)
		most = min(most, part.maxItems)
	}
	return least, most
}

// Example returns a value that is likely to pass.
func (r Rules) Example() canon.Value {
	var maker exampleMaker
	return maker.value(maker.parts(r.parts...))
}

// MayAccept is false for a text of the wrong length, or one that does not match a pattern or a format.
func (r Rules) MayAccept(text string) bool {
	length := len([]rune(text))
	return !slices.ContainsFunc(r.parts, func(n *node) bool {
		s := n.scalar
		if s == nil {
			return false
		}
		return length < s.minLength || length > s.maxLength || s.pattern != nil && !matchesExample(s.pattern, text) ||
			s.format != nil && s.format.Validate(text) != nil
	})
}
