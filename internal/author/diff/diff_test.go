package diff

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/value/diag"
)

func TestLayoutAndFileNamesChangeNothing(t *testing.T) {
	moved := bundle.Files{}
	for name, text := range sample {
		moved[strings.Replace(name, "tools/", "tools/all/", 1)] = []byte("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))
	}
	report := outsideCedar(compiled(t, sampleFiles()), compiled(t, moved))
	if lines := allSentences(report); len(lines) > 0 || !report.Safe() {
		t.Errorf("it is %s: %q", report.Verdict(), lines)
	}
}

func TestADefaultThatFollowsAnotherKeyIsCompared(t *testing.T) {
	reads := edited(edited(sampleFiles(), shellFile, "class", "C2"), shellFile, "tier", "T1")
	report := outsideCedar(compiled(t, reads), compiled(t, edited(reads, shellFile, "class", "C3")))
	want := []string{"tool shell: taints goes from true to false", "tool shell: output.untrusted goes from true to false"}
	if got := sentences(report, Wider); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAWeekIsNotWithinAMonth(t *testing.T) {
	weekly := edited(sampleFiles(), settingsFile, "limits.1.period", "week")
	hasVerdicts(t, weekly, edited(weekly, settingsFile, "limits.1.period", "month"), Wider, Wider)
}

func TestATighterContractIsUndecidedWhereAConditionCouldNotice(t *testing.T) {
	files := edited(sampleFiles(), settingsFile, "limits.0.when", `action in Action::"remit:call" && !context.tainted`)
	hasVerdicts(t, files, edited(files, payFile, "class", "C5"), Undecided, Wider)
	hasVerdicts(t, files, edited(files, shellFile, "taints", "true"), Undecided, Wider)
}

func TestMoreTaintIsNarrowerOnlyIfNoPolicyRewardsIt(t *testing.T) {
	for policy, want := range map[string]Verdict{
		`forbid (principal, action == Action::"pay", resource) when { context.input.amount > 5 && context.tainted };`: Narrower,
		`permit (principal, action == Action::"shell", resource) unless { context.tainted };`:                         Narrower,
		`permit (principal, action == Action::"shell", resource) when { context.tainted };`:                           Undecided,
		`forbid (principal, action == Action::"pay", resource) unless { context.tainted };`:                           Undecided,
		`forbid (principal, action == Action::"pay", resource) when { context.tainted == false };`:                    Undecided,
	} {
		files := withFile(sampleFiles(), "taint.cedar", policy)
		t.Run(policy, func(t *testing.T) { hasVerdicts(t, files, edited(files, payFile, "taints", "true"), want, Wider) })
	}
}

func TestEntitiesAndTypesAreUndecidedUnlessNothingCanSeeTheChange(t *testing.T) {
	const ana = `{"uid": {"type": "User", "id": "ana"}, "attrs": {}, "parents": []}`
	const bo = `{"uid": {"type": "User", "id": "bo"}, "attrs": {}, "parents": []}`
	files := withFile(sampleFiles(), "entities.json", "["+ana+","+bo+"]")
	promoted := strings.Replace(ana, "[]", `[{"type": "Team", "id": "staff"}]`, 1)
	schema := sample["types.cedarschema"]
	for name, c := range map[string]struct {
		file, text string
		want       Verdict
	}{
		"another order":         {"entities.json", "[" + bo + ",\n" + ana + "]", Same},
		"a new parent":          {"entities.json", "[" + promoted + "," + bo + "]", Undecided},
		"one fewer":             {"entities.json", "[" + bo + "]", Undecided},
		"a type on its own":     {"types.cedarschema", schema + "entity Pet in [Team];", Same},
		"parents in any order":  {"types.cedarschema", strings.Replace(schema, "[Team, Club]", "[Club, Team]", 1), Same},
		"another parent type":   {"types.cedarschema", strings.Replace(schema, "Account in [Team]", "Account in [Team, Club]", 1), Undecided},
		"an optional attribute": {"types.cedarschema", strings.Replace(schema, "payer:", "payer?:", 1), Undecided},
	} {
		t.Run(name, func(t *testing.T) { hasVerdicts(t, files, withFile(files, c.file, c.text), c.want, c.want) })
	}
}

func TestAStricterContractIsUndecidedIfAnotherRuleReadsIt(t *testing.T) {
	approvers := func(condition string) bundle.Files {
		const scope = `permit (principal, action == Action::"remit:approve", resource)`
		return withFile(sampleFiles(), "approvers.cedar", scope+" when { "+condition+" };")
	}
	limited := edited(sampleFiles(), settingsFile, "limits.0.when", "context.contract.version == 2")
	byCost, byTier := approvers(`context.cost.points.greaterThan(decimal("5.0"))`), approvers(`context.tier == "T4"`)
	for name, c := range map[string]struct {
		reads, ignores bundle.Files
		key, value     string
	}{
		"a version that a limit reads": {limited, byCost, "version", "3"},
		"a cost that approvers read":   {byCost, byTier, "cost.points", "6"},
		"a new estimate":               {byCost, byTier, "estimate", "[points]"},
		"a tier that approvers read":   {byTier, byCost, "tier", "T4"},
	} {
		t.Run(name, func(t *testing.T) {
			hasVerdict(t, outsideCedar(compiled(t, c.reads), compiled(t, edited(c.reads, payFile, c.key, c.value))), Undecided)
			hasVerdict(t, outsideCedar(compiled(t, c.ignores), compiled(t, edited(c.ignores, payFile, c.key, c.value))), Narrower)
		})
	}
	asksOwner := withFile(byTier, "ask.cedar", `@tier("T4") forbid (principal, action == Action::"pay", resource);`)
	hasVerdict(t, outsideCedar(compiled(t, byTier), compiled(t, asksOwner)), Undecided)
	hasVerdict(t, outsideCedar(compiled(t, asksOwner), compiled(t, asksOwner)), Same)
}

func TestANewToolIsWiderUnlessTheProverFindsNoCallOfIt(t *testing.T) {
	fewer := maps.Clone(sampleFiles())
	delete(fewer, shellFile)
	before, after := compiled(t, fewer), compiled(t, sampleFiles())
	for proved, want := range map[Verdict]Verdict{Same: Same, Undecided: Wider, Wider: Wider} {
		hasVerdict(t, join(before, after, []prove.Result{{Kind: prove.Tool, Name: "shell", Verdict: proved}}), want)
	}
	hasVerdict(t, join(before, after, nil), Wider)
}

func TestAChangeIsPlacedAtItsLine(t *testing.T) {
	old := bundle.Files{}
	for name, text := range sample {
		old[name] = []byte(text)
	}
	old["stop.cedar"] = []byte("\n\n" + `@id("stop") forbid (principal, action == Action::"pay", resource);`)
	next := withFile(old, payFile, strings.Replace(sample[payFile], "maximum: 100", "maximum: 200", 1))
	next = withFile(next, settingsFile, strings.Replace(sample[settingsFile], "  - {id: money", "  #", 1))
	delete(next, "stop.cedar")
	example := &prove.Example{BeforePolicies: []string{"stop"}, Policies: []string{"pay"}}
	report := join(compiled(t, old), compiled(t, next), []prove.Result{{Kind: prove.Tool, Name: "pay", Verdict: Wider, Example: example}})

	var places []string
	for _, subject := range report.With(Wider) {
		for _, change := range subject.Changes {
			at := diag.Position{File: change.At.File, Line: change.At.Line}.String()
			if change.Gone {
				at = "old " + at
			}
			places = append(places, at+" "+change.Text)
		}
	}
	want := []string{
		"old stop.cedar:3 more is allowed than before",
		"tools/pay.yaml:13 inputSchema /amount: maximum goes from 100 to 200",
		"old remit.yaml:9 it is gone; it allowed 500 usd in each day",
	}
	if !slices.Equal(places, want) {
		t.Errorf("got\n%s", strings.Join(places, "\n"))
	}
}
