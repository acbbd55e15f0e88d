package console

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/bidi"

	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// maxStackedMarks is more than any writing system piles on one letter. More would cover other lines.
const maxStackedMarks = 4

// maxPlainSpaces is more than code is indented by. More would pass for the end of the text.
const maxPlainSpaces = 40

const brailleBlank = '\u2800'

// text shows a value from outside. A character that cannot be seen becomes a badge, which no text can
// imitate, and the value's direction cannot reorder its neighbours.
func text(value string) template.HTML { return "<bdi>" + badged(value) + "</bdi>" }

func badged(value string) template.HTML {
	var html strings.Builder
	runes := []rune(value)
	marks := 0
	for i := 0; i < len(runes); {
		r := runes[i]
		if unicode.In(r, unicode.Mn, unicode.Me) {
			marks++
		} else {
			marks = 0
		}
		hidden := isHidden(r) || marks > maxStackedMarks
		count := 1
		for (hidden || r == ' ') && i+count < len(runes) && runes[i+count] == r {
			count++
		}
		atEdge := i == 0 || i+count == len(runes)
		unseenSpaces := r == ' ' && (atEdge || count > maxPlainSpaces)
		if hidden || unseenSpaces {
			writeBadge(&html, r, count)
		} else {
			template.HTMLEscape(&html, []byte(string(runes[i:i+count])))
		}
		i += count
	}
	return template.HTML(html.String())
}

func isHidden(r rune) bool {
	if ' ' <= r && r <= '~' {
		return false
	}
	return r == brailleBlank || diag.Printable(string(r)) != string(r)
}

// writeBadge counts a run, so that a thousand line breaks cannot push the rest out of sight.
func writeBadge(html *strings.Builder, r rune, count int) {
	name := fmt.Sprintf("U+%04X", r)
	class := "unseen"
	after := ""
	switch r {
	case '\n':
		name = "↵"
		class = "unseen plain"
		after = "<br>"
	case '\t':
		name = "tab"
		class = "unseen plain"
	case ' ':
		name = "space"
	}
	if count > 1 {
		name += fmt.Sprint(" ×", count)
	}
	fmt.Fprintf(html, `<span class="%s" dir="ltr">%s</span>%s`, class, name, after)
}

// prose is text for what an author wrote, whose line breaks mean nothing.
func prose(value string) template.HTML { return text(strings.Join(strings.Fields(value), " ")) }

// literal shows a JSON value whole. A string is boxed, so that "10" is not 10 and its ends can be seen.
func literal(value canon.Value) template.HTML {
	var html strings.Builder
	writeLiteral(&html, value)
	return template.HTML(html.String())
}

func writeLiteral(html *strings.Builder, value canon.Value) {
	switch {
	case value.Kind == canon.String && value.Text != "":
		fmt.Fprintf(html, `<span class="string">%s</span>`, text(value.Text))
		if mixesAlphabets(value.Text) {
			html.WriteString(` <span class="tag warn">mixes alphabets</span>`)
		}
		if mixesDirections(value.Text) {
			html.WriteString(`<p class="order"><span class="tag warn">mixes directions</span> In the order sent: `)
			fmt.Fprintf(html, `<span class="string"><bdo dir="ltr">%s</bdo></span></p>`, badged(value.Text))
		}
	case len(value.Items) == 0:
		fmt.Fprintf(html, `<span class="scalar">%s</span>`, text(value.JSON()))
	case value.Kind == canon.Array:
		html.WriteString(`<ol class="items">`)
		for _, item := range value.Items {
			html.WriteString("<li>")
			writeLiteral(html, item)
			html.WriteString("</li>")
		}
		html.WriteString("</ol>")
	default:
		html.WriteString(`<dl class="members">`)
		for i, key := range value.Keys {
			fmt.Fprintf(html, "<dt>%s</dt><dd>", text(key))
			writeLiteral(html, value.Items[i])
			html.WriteString("</dd>")
		}
		html.WriteString("</dl>")
	}
}

// derived shows a value that Remit read itself. Such a value can be an entity, which an argument that
// only looks like one is not.
func derived(value canon.Value) template.HTML {
	if !slices.Equal(value.Keys, []string{"id", "type"}) {
		return literal(value)
	}
	id, kind := value.Items[0], value.Items[1]
	if id.Kind != canon.String || kind.Kind != canon.String {
		return literal(value)
	}
	return `<span class="entity"><span class="type">` + text(kind.Text) + "</span> " + text(id.Text) + "</span>"
}

// mixesAlphabets reports a word with letters that pass for Latin ones beside Latin ones.
func mixesAlphabets(value string) bool {
	has := func(word string, scripts ...*unicode.RangeTable) bool {
		return strings.ContainsFunc(word, func(r rune) bool { return unicode.In(r, scripts...) })
	}
	for word := range strings.FieldsSeq(value) {
		if has(word, unicode.Latin) && has(word, unicode.Cyrillic, unicode.Greek, unicode.Armenian, unicode.Cherokee) {
			return true
		}
	}
	return false
}

// mixesDirections reports a text that a browser draws out of order with no control character in it:
// one right-to-left letter can make two numbers, or two paths, change places.
func mixesDirections(value string) bool {
	has := func(classes ...bidi.Class) bool {
		return strings.ContainsFunc(value, func(r rune) bool {
			properties, _ := bidi.LookupRune(r)
			return slices.Contains(classes, properties.Class()) && !isHidden(r)
		})
	}
	return has(bidi.R, bidi.AL, bidi.AN) && has(bidi.L, bidi.EN)
}

// parseJSON reads what the API gives as a JSON object. Anything else is shown as the text that it is.
func parseJSON(object string) canon.Value {
	value, err := canon.Parse(cmp.Or(object, "{}"))
	if err != nil || value.Kind != canon.Object {
		return canon.Value{Kind: canon.Object, Keys: []string{"(as sent)"}, Items: []canon.Value{{Kind: canon.String, Text: object}}}
	}
	return value
}
