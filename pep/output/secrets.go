package output

import (
	"regexp"
	"slices"
	"strings"
)

// Each pattern starts with a literal, which the regexp package finds as fast as strings.Index.
var secretShapes = slices.Concat(
	secretsLike(startsWord,
		`remit_[\w-]+\.[A-Z2-7]{26}`,
		`eyJ[\w-]{8,}\.[\w-]{2,}\.[\w.-]*[\w-]`, // a JWT
		`AKIA[A-Z0-9]{16}`, `ASIA[A-Z0-9]{16}`,
		`gh[pousr]_[A-Za-z0-9]{30,}`, `github_pat_\w{22,}`, `glpat-[\w-]{20,}`, `npm_[A-Za-z0-9]{36}`, `pypi-[\w-]{50,}`,
		`xox[abeprs]-[\w-]{10,}`, `xapp-[\w-]{20,}`,
		`sk_(?:live|test)_\w{16,}`, `rk_(?:live|test)_\w{16,}`, `whsec_[\w+/=]{24,}`,
		`sk-[\w-]{32,}`, `AIza[\w-]{35}`, `ya29\.[\w-]{20,}`, `hf_[A-Za-z]{34}`, `hvs\.[\w-]{24,}`,
	),
	secretsLike(nil,
		`-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z0-9 ]*-----|$)`,
		`://[^\s/:@"']*:(?P<hide>[^\s/"']+)@`,
	),
	anyCase(secretsLike(hasDigit, `bearer (?P<hide>[\w.~+/-]{12,}=*)`)),
	anyCase(secretsLike(nil, `authorization["']?\s?[:=] ?["']?(?:basic|bearer|token) (?P<hide>[\w.~+/-]{8,}=*)`)),
	anyCase(assignments()),
)

func secretsLike(accept func(string, span) bool, patterns ...string) (shapes []shape) {
	for _, text := range patterns {
		pattern := regexp.MustCompile(text)
		needs, _ := pattern.LiteralPrefix()
		shapes = append(shapes, shape{pattern: pattern, mask: maskedSecret, needs: needs, accept: accept})
	}
	return shapes
}

func anyCase(shapes []shape) []shape {
	for i := range shapes {
		shapes[i].folded = true
	}
	return shapes
}

func hasDigit(text string, s span) bool { return strings.ContainsAny(text[s.from:s.to], "0123456789") }

var (
	secretWords = []string{"password", "passwd", "passphrase", "secret", "token", "key"}
	// Most keys are not secret, and a token can be a place in a list.
	secretName = regexp.MustCompile(`(?:password|passwd|passphrase|secret|token|(?:api|access|private|secret|signing|encryption|account)[_-]?key)$`)
	cursorName = regexp.MustCompile(`(?:page|paging|pagination|next|continuation|cursor|sync|progress)[_-]?token$`)
	nameBefore = regexp.MustCompile(`([\w-]+)\\?["']?[ \t]?(?::=|=>|[:=])[ \t]?\\?["']?$`)
)

func namesSecret(name string) bool {
	name = lowerASCII(name)
	return slices.ContainsFunc(secretWords, func(word string) bool { return strings.HasSuffix(name, word) }) &&
		secretName.MatchString(name) && !cursorName.MatchString(name)
}

// isLiteralSecret passes over a reference to a secret, such as ${PASSWORD} or {{ .Token }}.
func isLiteralSecret(value string) bool {
	return value != "" && !strings.HasPrefix(value, "${") && !strings.HasPrefix(value, "{{") && !strings.HasPrefix(value, "[masked")
}

// assignments find a value by its name, as in DB_PASSWORD=… or "api_key": "…".
func assignments() (shapes []shape) {
	const assign = `\\?["']?[ \t]?(?::=|=>|[:=])[ \t]?`
	for _, word := range secretWords {
		shapes = append(shapes, secretsLike(isAssigned, word+assign+`\\?"(?P<hide>(?:[^"\\\n]|\\[^"\n])+)\\?"`, word+assign+`'(?P<hide>[^'\n]+)'`)...)
		shapes = append(shapes, secretsLike(isAssignedBare, word+assign+`(?P<hide>[^\s"'\\=>]\S*)`)...)
	}
	return shapes
}

// assignedTo returns the name that a value follows, and all from there to the value.
func assignedTo(text string, s span) (name, lead string) {
	if match := nameBefore.FindStringSubmatch(text[max(s.from-48, 0):s.from]); match != nil {
		return match[1], match[0]
	}
	return "", ""
}

func isAssigned(text string, s span) bool {
	name, _ := assignedTo(text, s)
	return namesSecret(name) && isLiteralSecret(text[s.from:s.to])
}

var (
	expression = regexp.MustCompile(`^(?:[$&*]?[A-Za-z_.]*[,;)}]*|[\w.]*[(\[{<].*)$`)
	variable   = regexp.MustCompile(`^\$[{(A-Z]`)
)

// isAssignedBare tells a setting from source code, such as token = next() or password: string.
func isAssignedBare(text string, s span) bool {
	name, lead := assignedTo(text, s)
	value := text[s.from:s.to]
	setting := lead == name+"=" && (name == strings.ToUpper(name) || !strings.ContainsAny(value, "(),") && !strings.EqualFold(name, value))
	return namesSecret(name) && !variable.MatchString(value) && (setting || len(value) > 5 && !expression.MatchString(value))
}
