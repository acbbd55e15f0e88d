package glob

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// allTexts returns every text of up to so many letters.
func allTexts(letters string, length int) []string {
	texts := []string{""}
	for i := 0; len(texts[i]) < length; i++ {
		for _, letter := range letters {
			texts = append(texts, texts[i]+string(letter))
		}
	}
	return texts
}

func TestAConflictIsKeptByNoText(t *testing.T) {
	texts, patterns := allTexts("aA./x", 5), allTexts("a./*", 4)
	random := rand.New(rand.NewPCG(1, 2))
	conflicts := 0
	for range 500 {
		var constraints []Constraint
		for range 1 + random.IntN(4) {
			pattern := Parse(patterns[random.IntN(len(patterns))]).Tidy()
			constraints = append(constraints, Constraint{Part(random.IntN(3)), pattern, random.IntN(3) > 0})
		}
		text, found, conflict := Solve(constraints)
		if found != (conflict == nil) || found && !AllAllow(constraints, text) {
			t.Fatalf("%v gives %q, %t, %v", constraints, text, found, conflict)
		}
		if found {
			continue
		}
		conflicts++
		if i := slices.IndexFunc(texts, func(text string) bool { return AllAllow(conflict, text) }); i >= 0 {
			t.Fatalf("%v is called a conflict, but %q keeps to it", conflict, texts[i])
		}
	}
	if conflicts < 50 {
		t.Errorf("only %d conflicts were tried", conflicts)
	}
}

func TestPairsOfPatterns(t *testing.T) {
	texts, spellings := allTexts("abx", 6), allTexts("ab*", 3)
	for _, first := range spellings {
		for _, second := range spellings {
			p, other := Parse(first), Parse(second)
			overlaps := slices.ContainsFunc(texts, func(text string) bool { return p.Match(text) && other.Match(text) })
			exceeds := slices.ContainsFunc(texts, func(text string) bool { return p.Match(text) && !other.Match(text) })
			if p.Overlaps(other) != overlaps || other.Match(p.Sample()) == exceeds {
				t.Fatalf("%q and %q: overlaps is %t, and exceeds is %t", first, second, overlaps, exceeds)
			}
		}
	}
}

func TestBeforeMatchesWhatTheSuffixCompletes(t *testing.T) {
	texts := allTexts("ab", 4)
	for _, spelling := range allTexts("ab*", 5) {
		pattern := Parse(spelling)
		for _, suffix := range allTexts("ab", 3) {
			shorter := pattern.Before(suffix)
			for _, text := range texts {
				if slices.ContainsFunc(shorter, func(p Pattern) bool { return p.Match(text) }) != pattern.Match(text+suffix) {
					t.Fatalf("%q before %q is %q, which is wrong for %q", spelling, suffix, shorter, text)
				}
			}
		}
	}
}
