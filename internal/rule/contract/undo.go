package contract

import (
	"net/url"
	"slices"
	"strings"
)

// EffectRef is the place in a contract's undo that a call's reference to its effect fills.
const EffectRef = "{effect_ref}"

// FillUndo puts a call's reference into an undo. In a URL, it leaves the place open if the reference would lead elsewhere.
func FillUndo(undo, effectRef string) string {
	if strings.Contains(undo, "://") {
		if isDots(effectRef) {
			return undo
		}
		effectRef = strings.ReplaceAll(url.QueryEscape(effectRef), "+", "%20")
	}
	if effectRef == "" {
		return undo
	}
	return strings.ReplaceAll(undo, EffectRef, effectRef)
}

// IsUndoLink reports whether a filled undo is a whole http or https URL, which a browser would follow as it is written.
func IsUndoLink(undo string) bool {
	parsed, err := url.Parse(undo)
	if err != nil || strings.Contains(undo, " ") || strings.Contains(undo, EffectRef) {
		return false
	}
	isWeb := parsed.Scheme == "https" || parsed.Scheme == "http"
	return isWeb && parsed.Host != "" && parsed.User == nil && !slices.ContainsFunc(strings.Split(parsed.Path, "/"), isDots)
}

func isDots(segment string) bool { return segment == "." || segment == ".." }
