package diff

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/value/canon"
)

// compareKeyword judges a keyword that differs. One that is not named here is undecided.
func (s subschema) compareKeyword(keyword string, had, has bool) {
	at := s.step(keyword)
	switch keyword {
	case "title", "description", "$comment", "examples", "example", "deprecated", "markdownDescription", "enumDescriptions":
		at.say(Same, "%s changed", keyword)
	case "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum": // compareBounds has judged these.
	case "maxLength", "maxItems":
		at.compareSize(keyword, moreIsWider, had, has)
	case "minLength", "minItems":
		at.compareSize(keyword, lessIsWider, had, has)
	case "pattern", "format", "multipleOf":
		at.compareRestriction(keyword, had, has, func() { at.sayChanged(Undecided, keyword) })
	case "const", "enum":
		s.compareChoices(keyword, had, has)
	case "type":
		at.compareRestriction(keyword, had, has, func() { at.compareMembers(keyword, Wider, Narrower, typesOf(at.was), typesOf(at.is)) })
	case "required":
		s.compareRequired()
	case "properties":
		s.compareProperties(had, has)
	case "additionalProperties":
		s.compareOtherKeys()
	case "items":
		at.compareItems(had, has)
	case "allOf", "anyOf", "oneOf", "$defs", "definitions":
		at.compareParts(keyword)
	default:
		at.sayChanged(Undecided, keyword)
	}
}

func (s subschema) sayChanged(verdict Verdict, keyword string) {
	switch {
	case !s.old.Present():
		s.say(verdict, "%s is new: %s", keyword, spellValue(s.is))
	case !s.next.Present():
		s.say(verdict, "%s is gone; it was %s", keyword, spellValue(s.was))
	default:
		s.say(verdict, "%s goes from %s to %s", keyword, spellValue(s.was), spellValue(s.is))
	}
}

// compareRestriction is for a keyword that can only refuse values.
func (s subschema) compareRestriction(keyword string, had, has bool, compareBoth func()) {
	switch {
	case !had:
		s.sayChanged(Narrower, keyword)
	case !has:
		s.sayChanged(Wider, keyword)
	default:
		compareBoth()
	}
}

func (s subschema) compareSize(keyword string, d direction, had, has bool) {
	s.compareRestriction(keyword, had, has, func() {
		was, is := numberOf(s.was), numberOf(s.is)
		if was == nil || is == nil {
			s.sayChanged(Undecided, keyword)
			return
		}
		s.sayChanged(d.verdict(is.Cmp(was) > 0), keyword)
	})
}

// numberOf returns nil for any other value.
func numberOf(value canon.Value) *big.Rat {
	if value.Kind != canon.Number {
		return nil
	}
	number, _ := new(big.Rat).SetString(value.Text)
	return number
}

func (s subschema) compareMembers(keyword string, ifAdded, ifDropped Verdict, old, next []string) {
	if added := without(next, old); len(added) > 0 {
		s.say(ifAdded, "%s gains %s", keyword, few(added))
	}
	if dropped := without(old, next); len(dropped) > 0 {
		s.say(ifDropped, "%s loses %s", keyword, few(dropped))
	}
}

func (s subschema) compareChoices(keyword string, had, has bool) {
	at := s.step(keyword)
	if strings.Contains(at.is.JSON(), "{") {
		at.sayChanged(Undecided, keyword) // A default that would make an object miss its choices is left out.
		return
	}
	at.compareRestriction(keyword, had, has, func() {
		if keyword == "const" {
			at.sayChanged(Wider, keyword)
			return
		}
		at.compareMembers(keyword, Wider, Narrower, phrase.Each(at.was.Items, canon.Value.JSON), phrase.Each(at.is.Items, canon.Value.JSON))
	})
}

func namesIn(list canon.Value) []string {
	return phrase.Each(list.Items, func(name canon.Value) string { return name.Text })
}

// typesOf lists integer beside number, which takes it in.
func typesOf(types canon.Value) []string {
	names := namesIn(types)
	if types.Kind == canon.String {
		names = []string{types.Text}
	}
	if slices.Contains(names, "number") {
		names = append(names, "integer")
	}
	return sortedSet(names)
}

func (s subschema) compareItems(had, has bool) {
	if had != has && (s.inverted || !s.plain) {
		s.sayChanged(Undecided, "items") // Under unevaluatedItems, even an empty schema lets the members in.
		return
	}
	s.describing(canon.Each).compare()
}

// compareParts finds undecided any change in them other than to a remark.
func (s subschema) compareParts(keyword string) {
	if s.was.Kind != s.is.Kind || len(s.was.Items) != len(s.is.Items) || !slices.Equal(s.was.Keys, s.is.Keys) {
		s.say(Undecided, "%s changed", keyword)
		return
	}
	s.inverted = true
	s.plain = false
	for i := range s.is.Items {
		if s.is.Kind == canon.Object {
			s.step(s.is.Keys[i]).describing(keyword).describing(s.is.Keys[i]).compare()
		} else {
			s.step(strconv.Itoa(i)).compare()
		}
	}
}

// bound is the tighter of a schema's inclusive and exclusive limit on one side.
type bound struct {
	limit     *big.Rat // nil if there is none
	exclusive bool
	keyword   string
	text      string
}

// compareBounds takes the two keywords of each side together, so that one can replace the other.
func (s subschema) compareBounds() {
	s.compareSide(+1, "maximum", "exclusiveMaximum")
	s.compareSide(-1, "minimum", "exclusiveMinimum")
}

// compareSide takes the side on which values are refused: +1 above the limit, and -1 below.
func (s subschema) compareSide(side int, inclusive, exclusive string) {
	if flag := s.step(exclusive); flag.was.JSON() != flag.is.JSON() && (flag.was.Kind == canon.Bool || flag.is.Kind == canon.Bool) {
		flag.sayChanged(Undecided, exclusive) // In draft 4 it is a flag on the other keyword.
		return
	}
	was, is := boundOf(s.was, side, inclusive, exclusive), boundOf(s.is, side, inclusive, exclusive)
	switch order := was.compare(is, side); {
	case order == 0:
	case is.limit == nil:
		s.say(Wider, "%s is gone; it was %s", was.keyword, was.text)
	case was.limit == nil:
		s.step(is.keyword).say(Narrower, "%s is new: %s", is.keyword, is.text)
	default:
		renamed := phrase.OnlyIf(is.keyword != was.keyword, is.keyword+" ")
		s.step(is.keyword).say(moreIsWider.verdict(order < 0), "%s goes from %s to %s%s", was.keyword, was.text, renamed, is.text)
	}
}

func boundOf(schema canon.Value, side int, inclusive, exclusive string) (tightest bound) {
	for _, keyword := range []string{inclusive, exclusive} {
		value := memberOf(schema, keyword)
		candidate := bound{limit: numberOf(value), exclusive: keyword == exclusive, keyword: keyword, text: shorten(value.Text)}
		if candidate.compare(tightest, side) < 0 {
			tightest = candidate
		}
	}
	return tightest
}

// compare is negative if b lets fewer numbers pass than other does.
func (b bound) compare(other bound, side int) int {
	switch {
	case b.limit == nil && other.limit == nil:
		return 0
	case b.limit == nil:
		return 1
	case other.limit == nil:
		return -1
	case b.limit.Cmp(other.limit) != 0:
		return side * b.limit.Cmp(other.limit)
	case b.exclusive == other.exclusive:
		return 0
	case b.exclusive:
		return -1
	}
	return 1
}
