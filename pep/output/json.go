package output

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/remit-pdp/remit/internal/canon"
)

// document masks text that may be JSON. In JSON, escapes hide nothing, and the layout and the syntax are kept.
func (m masker) document(text string) string {
	if start := strings.TrimLeft(text, " \t\r\n"); start == "" || !strings.ContainsAny(start[:1], `{["`) {
		return m.text(text)
	}
	w := walk{masker: m, source: text, tokens: jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))}
	if w.value(m.fields, false) != nil {
		return m.text(text)
	}
	if _, err := w.tokens.ReadToken(); err != io.EOF {
		return m.text(text)
	}
	return replace(text, w.spans)
}

type walk struct {
	masker
	source string
	tokens *jsontext.Decoder
	spans  []span
}

// value takes what is left of each field's pointer, and whether the value's key names a secret.
func (w *walk) value(fields []canon.Pointer, secret bool) error {
	kind := w.tokens.PeekKind()
	if kind != 'n' && slices.ContainsFunc(fields, func(p canon.Pointer) bool { return len(p) == 0 }) {
		_, err := w.scalar(func(string) string { return maskedValue })
		return err
	}
	if kind == '{' || kind == '[' {
		return w.container(kind, fields)
	}
	_, err := w.scalar(func(text string) string {
		if secret && kind == '"' && isLiteralSecret(text) {
			return maskedSecret
		}
		return w.text(text)
	})
	return err
}

// scalar reads a value whole and returns its text. If mask changes that, a string takes the value's place.
func (w *walk) scalar(mask func(string) string) (string, error) {
	raw, err := w.tokens.ReadValue()
	if err != nil {
		return "", err
	}
	end, length := int(w.tokens.InputOffset()), len(raw)
	if raw.Kind() == '"' {
		raw, _ = jsontext.AppendUnquote(nil, raw) // It was checked as it was read.
	}
	text := string(raw)
	if masked := mask(text); masked != text {
		quoted, _ := jsontext.AppendQuote(nil, masked) // The only error is for invalid UTF-8, which is replaced.
		w.spans = append(w.spans, span{end - length, end, string(quoted)})
	}
	return text, nil
}

func (w *walk) container(kind jsontext.Kind, fields []canon.Pointer) error {
	_, err := w.tokens.ReadToken()
	for i := 0; err == nil && w.tokens.PeekKind() != '}' && w.tokens.PeekKind() != ']'; i++ {
		step := strconv.Itoa(i)
		if kind == '{' {
			step, err = w.scalar(func(key string) string { return w.key(key, i) })
		}
		if err == nil {
			err = w.value(below(fields, step, kind == '['), kind == '{' && namesSecret(step))
		}
	}
	if err == nil {
		_, err = w.tokens.ReadToken()
	}
	return err
}

// key numbers a masked key, so that two of them stay apart.
func (w *walk) key(key string, position int) string {
	if masked := w.text(key); masked != key {
		return fmt.Sprintf("%s %d", masked, position+1)
	}
	return key
}

func below(fields []canon.Pointer, step string, inList bool) (rest []canon.Pointer) {
	for _, field := range fields {
		if field[0] == step || inList && field[0] == canon.Each {
			rest = append(rest, field[1:])
		}
	}
	return rest
}
