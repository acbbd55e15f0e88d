package diff

import (
	"fmt"
	"time"

	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/value/diag"
)

func texts[T fmt.Stringer](values []T) []string { return phrase.Each(values, T.String) }

const (
	maxListed     = 5
	maxShownRunes = 120
)

func few(names []string) string {
	shown := phrase.Commas(phrase.Each(names[:min(len(names), maxListed)], shorten))
	if len(names) > maxListed {
		shown += fmt.Sprintf(" and %d more", len(names)-maxListed)
	}
	return shown
}

func shorten(text string) string { return diag.Shorten(text, maxShownRunes) }

func quote(text string) string { return "`" + shorten(text) + "`" }

// spellDuration writes a duration as remit.yaml would. Zero is a setting that is off.
func spellDuration(d time.Duration) string {
	const day = 24 * time.Hour
	const year = 365 * day
	switch {
	case d == 0:
		return "none"
	case d%year == 0:
		return fmt.Sprintf("%dy", d/year)
	case d%day == 0 && d > day:
		return fmt.Sprintf("%dd", d/day)
	}
	return phrase.Duration(d)
}
