package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

// place is one key of a subject, as both bundles write it. Either may lack it.
type place struct {
	*comparison
	kind      Kind
	name      string
	key       string // from the subject down, as in "output.mask"
	old, next yamlfile.Node
	at, oldAt diag.Position // of the key, or else of the nearest thing that holds it; zero if there is none
}

func (c *comparison) placeOf(kind Kind, name string, old, next yamlfile.Node) place {
	return place{comparison: c, kind: kind, name: name, old: old, next: next, at: next.At(), oldAt: old.At()}
}

// below steps down to a key of a mapping.
func (p place) below(key string) place {
	if written := p.next.Key(key); written.Present() {
		p.at = written.At()
	}
	if written := p.old.Key(key); written.Present() {
		p.oldAt = written.At()
	}
	p.key = strings.TrimPrefix(p.key+"."+key, ".")
	p.old, p.next = p.old.Child(key), p.next.Child(key)
	return p
}

func (p place) note(verdict Verdict, format string, args ...any) {
	change := Change{Verdict: verdict, Text: fmt.Sprintf(format, args...), At: p.at}
	if p.at.Line == 0 {
		change.At = p.oldAt
		change.Gone = true
	}
	p.add(p.kind, p.name, change)
}

// rewritten reports whether the key's value differs as it is written. Layout and comments do not count.
func (p place) rewritten() bool {
	return p.old.Present() != p.next.Present() || p.old.Value().JSON() != p.next.Value().JSON()
}

// rule judges one key. It is run even if the key is written alike, since a default can depend on other keys.
type rule[T any] struct {
	key   string // with a dot between a mapping and its key
	judge func(p place, old, next T)
}

// apply runs the rules, and finds undecided every difference in a key that they do not name.
func apply[T any](p place, rules []rule[T], old, next T) {
	for _, r := range rules {
		at := p
		for key := range strings.SplitSeq(r.key, ".") {
			at = at.below(key)
		}
		r.judge(at, old, next)
	}
	noteUnknownKeys(p, rules)
}

// noteUnknownKeys is also for something that is new or gone, since a key that nobody knows could turn that verdict round.
func noteUnknownKeys[T any](p place, rules []rule[T]) {
	p.noteKeysOtherThan(phrase.Each(rules, func(r rule[T]) string { return r.key }))
}

func (p place) noteKeysOtherThan(known []string) {
	for _, key := range keysOfBoth(childrenOf(p.old), childrenOf(p.next)) {
		var nested []string
		for _, name := range known {
			if rest, isBelow := strings.CutPrefix(name, key+"."); isBelow {
				nested = append(nested, rest)
			}
		}
		switch at := p.below(key); {
		case slices.Contains(known, key) && !strings.Contains(key, "."):
		case nested != nil && holdsKeys(at.old) && holdsKeys(at.next):
			at.noteKeysOtherThan(nested)
		case at.rewritten():
			at.note(Undecided, "%s changed, and no rule says what that allows", at.key)
		}
	}
}

func holdsKeys(node yamlfile.Node) bool { return node.IsMap() || node.IsNull() || !node.Present() }

func childrenOf(node yamlfile.Node) map[string]yamlfile.Node {
	children := map[string]yamlfile.Node{}
	for _, pair := range node.Pairs() {
		children[pair.Key.String()] = pair.Value
	}
	return children
}

// ifRewritten is the rule for a key whose every change has one verdict. The reason follows "KEY changed".
func ifRewritten[T any](verdict Verdict, reason string) func(place, T, T) {
	return func(p place, _, _ T) {
		if p.rewritten() {
			p.note(verdict, "%s changed%s", p.key, reason)
		}
	}
}

// judgedElsewhere is the rule for a key that names its subject, or that another key's rule takes in.
func judgedElsewhere[T any](place, T, T) {}
