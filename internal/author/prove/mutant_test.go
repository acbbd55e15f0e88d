package prove_test

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/author/scenario"
	"github.com/remit-pdp/remit/internal/engine/bundle"
)

// edits are the slips that a mutant can have. Each is made at every place where it fits, one at a time.
var edits = [][2]string{
	{`(?s)^.*$`, ``},
	{`(?m)^(permit|forbid)`, `@shadow $1`},
	{`(?m)^permit`, `forbid`},
	{`(?m)^forbid`, `permit`},
	{`(?m)^forbid`, `@tier("T2") forbid`},
	{`@tier\("T."\)`, ``},
	{`@tier\("T[34]"\)`, `@tier("T2")`},
	{`@tier\("T[23]"\)`, `@tier("T4")`},
	{`(?s)\n(when|unless) \{.*;`, `;`},
	{`\bwhen \{`, `unless {`},
	{`\bunless \{`, `when {`},
	{`principal in Team::"[^"]*"`, `principal`},
	{`action (== Action::"[^"]*"|in Action::"[^"]*"|in \[[^\]]*\])`, `action`},
	{`&&`, `||`},
	{`\|\|`, `&&`},
	{` == `, ` != `},
	{` != `, ` == `},
	{` in `, ` == `},
	{` < `, ` <= `},
	{` >= `, ` > `},
	{`!([(a-z])`, `$1`},
	{`greaterThan\(`, `greaterThanOrEqual(`},
	{`containsAll`, `containsAny`},
	{`containsAny`, `containsAll`},
	{`decimal\("`, `decimal("1`},
	{`("[^"\n]*[^"\n (\[:])"`, `${1}x"`},
}

type mutant struct {
	name   string
	bundle *bundle.Bundle
}

// mutantsOf yields every nth of the edits of one policy that leave the bundle valid.
func mutantsOf(original *bundle.Bundle, nth int) func(yield func(mutant) bool) {
	return func(yield func(mutant) bool) {
		count := 0
		for _, p := range original.Policies.Policies() {
			for _, text := range editsOf(p.Text()) {
				if count++; count%nth != 0 {
					continue
				}
				file := strings.Replace(string(original.Files[p.At.File]), p.Text(), text, 1)
				b, _ := bundle.Compile(with(original.Files, p.At.File, file))
				if b != nil && !yield(mutant{fmt.Sprintf("%s %s", p.ID, difference(p.Text(), text)), b}) {
					return
				}
			}
		}
	}
}

func editsOf(policy string) (texts []string) {
	for _, edit := range edits {
		pattern := regexp.MustCompile(edit[0])
		for _, match := range pattern.FindAllStringSubmatchIndex(policy, -1) {
			texts = append(texts, policy[:match[0]]+string(pattern.ExpandString(nil, edit[1], policy, match))+policy[match[1]:])
		}
	}
	return texts
}

// difference quotes the place at which an edited text first differs.
func difference(original, edited string) string {
	at := 0
	for at < min(len(original), len(edited)) && original[at] == edited[at] {
		at++
	}
	return fmt.Sprintf("at %d: %q", at, edited[max(at-30, 0):min(at+30, len(edited))])
}

func TestNoMutantOfAShippedBundleIsUndecidedOrWronglyTheSame(t *testing.T) {
	t.Parallel()
	// The short run takes a sample of the bundles that have hundreds of mutants.
	sample := map[string]int{"coding": 139, "filesystem": 61, "servicedesk": 5}
	for _, dir := range shippedBundles(t) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			solver := newSolver(t)
			original, problems := bundle.Load(dir)
			if original == nil {
				t.Fatal(problems)
			}
			original = compile(t, original.Files) // Its policies then have the files' names within the bundle.
			files, _ := scenario.Load(dir)
			nth := cmp.Or(*every, sample[filepath.Base(dir)], 1)
			counts := map[prove.Verdict]int{}
			for m := range mutantsOf(original, nth) {
				if !strings.Contains(m.name, *mutated) {
					continue
				}
				verdict := checkMutant(t, solver, original, m, files)
				counts[verdict]++
				t.Log(m.name, "is", verdict)
			}
			t.Log(counts)
			if counts[wider] == 0 && *mutated == "" {
				t.Error("no mutant is wider")
			}
		})
	}
}

// checkMutant returns the most that the mutant does to anything.
func checkMutant(t *testing.T, solver *prove.Solver, original *bundle.Bundle, m mutant, files []*scenario.File) prove.Verdict {
	t.Helper()
	results := compare(t, solver, original, m.bundle)
	overall := same
	for _, name := range slices.Sorted(maps.Keys(results)) {
		overall = max(overall, results[name].Verdict)
		if results[name].Verdict == prove.Undecided {
			t.Errorf("%s: %q is undecided: %s", m.name, name, results[name].Reason)
			return prove.Undecided
		}
	}
	if overall != same {
		return overall
	}
	report, err := scenario.Run(t.Context(), m.bundle, files, scenario.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, result := range report.Results {
		if f := result.Failure; f != nil && outcomeOf(f.Expected) != outcomeOf(f.Actual) {
			t.Errorf("%s is the same, but %s", m.name, strings.Join(f.Lines(), "\n"))
		}
	}
	return same
}

var (
	wordsOfADecision = regexp.MustCompile(`^(policies|message|shadow)\b`)
	denials          = regexp.MustCompile(`\b(forbidden|no_permit)\b`)
)

// outcomeOf leaves out of a failure's text what a verdict does not speak of: which policy decided, and in what words.
func outcomeOf(text string) string {
	if wordsOfADecision.MatchString(text) {
		return ""
	}
	return denials.ReplaceAllString(text, "deny")
}
