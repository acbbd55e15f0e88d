package prove_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/engine/bundle"
)

const (
	same     = prove.Same
	narrower = prove.Narrower
	wider    = prove.Wider
)

func rule(effect, action, condition string) string {
	return fmt.Sprintf("%s (principal, action == Action::%q, resource) when { %s };\n", effect, action, condition)
}

func permit(action, condition string) string { return rule("permit", action, condition) }

// allBut permits an action except on a condition, where it needs a tier or, for "", is denied.
func allBut(action, tier, condition string) string {
	if tier != "" {
		tier = fmt.Sprintf("@tier(%q) ", tier)
	}
	return permit(action, "true") + tier + rule("forbid", action, condition)
}

func checkBothWays(t *testing.T, solver *prove.Solver, name string, a, b bundle.Files, forth, back prove.Verdict) {
	t.Helper()
	first, second := compile(t, a), compile(t, b)
	if got := compare(t, solver, first, second)[name]; got.Verdict != forth {
		t.Errorf("the change is %s, not %s: %s %+v", got.Verdict, forth, got.Reason, got.Example)
	}
	if got := compare(t, solver, second, first)[name]; got.Verdict != back {
		t.Errorf("undoing it is %s, not %s: %s %+v", got.Verdict, back, got.Reason, got.Example)
	}
}

func TestChangesToPolicies(t *testing.T) {
	t.Parallel()
	const large = `context.input.amount.greaterThan(decimal("100.0"))`
	const view = `Action::"view"`
	pay := func(condition string) string { return permit("pay", condition) }
	approve := func(condition string) string { return allBut("pay", "T3", large) + permit("remit:approve", condition) }
	owners := allBut("pay", "T4", large) + permit("remit:approve", `principal in Team::"a"`)
	solver := newSolver(t)
	for _, c := range []struct {
		name, subject, before, after string
		forth, back                  prove.Verdict
	}{
		{"a permit of everything", "pay", pay(large), pay(large) + "permit (principal, action, resource);", wider, narrower},
		{"the same in other words", "pay", pay("context.input.count < 5"), pay("!(context.input.count >= 5)"), same, same},
		{"the least step of a decimal", "pay", pay(large), pay(`context.input.amount.greaterThanOrEqual(decimal("100.0001"))`), same, same},
		{"a decimal's bound", "pay", pay(large), pay(`context.input.amount.greaterThanOrEqual(decimal("100.0"))`), wider, narrower},
		{
			"past the schema's bound", "pay", pay(`context.input.amount.lessThan(decimal("2000.0"))`),
			pay(`context.input.amount.lessThan(decimal("3000.0"))`), same, same,
		},
		{
			"a number that no policy can read exactly", "pay",
			pay(`context.input.amount.lessThan(decimal("2000.0"))`), pay("true"), wider, narrower,
		},
		{"an enumeration", "pay", pay(`context.input.method != "cash"`), pay(`["card", "wire"].contains(context.input.method)`), same, same},
		{
			"a forbid that overflows denies", "pay", allBut("pay", "", "context.input.count * 4611686018427387904 < 0"),
			allBut("pay", "", "context.input.count < 0"), wider, narrower,
		},
		{
			"a permit that overflows is passed over", "pay",
			pay("context.input.count > 0") + pay("context.input.count * 4611686018427387904 < 0"), pay("context.input.count > 0"), same, same,
		},
		{"a missing entity denies", "pay", allBut("pay", "", `Agent::"x".role like "" && Agent::"x".role == "a"`), pay("true"), wider, narrower},
		{"a tier in place of a denial", "pay", allBut("pay", "", large), allBut("pay", "T4", large), wider, narrower},
		{"T4 covers T3", "pay", allBut("pay", "T4", large), allBut("pay", "T3", large), wider, narrower},
		{"T3 does not cover T2", "pay", allBut("pay", "T2", large), allBut("pay", "T3", large), wider, wider},
		{"T1 counts", "pay", allBut("pay", "T1", "context.tainted"), pay("true"), wider, narrower},
		{"a forbid made a shadow", "pay", allBut("pay", "", large), pay("true") + "@shadow " + rule("forbid", "pay", large), wider, narrower},
		{"a shadow added", "pay", pay(large), pay(large) + "@shadow " + rule("forbid", "pay", "true"), same, same},
		{"a set", "pay", pay(`resource.labels == ["a"]`), pay(`["a"].containsAll(resource.labels)`), wider, narrower},
		{"a tag", "pay", pay(`resource.hasTag("k") && resource.getTag("k") == "v"`), pay(`resource.hasTag("k")`), wider, narrower},
		{"a derived value", "pay", pay("context.derived.owner == context.delegator"), pay("resource.owner == context.delegator"), same, same},
		{"a pattern", "pay", pay(`principal.role like "ab*"`), pay(`principal.role like "a*"`), wider, narrower},
		{"every agent of a chain", "pay", pay(`principal.role == "a"`), pay(`context.caller.role == "a"`), wider, narrower},
		{"the hour", "pay", pay("context.local.hour < 17"), pay("context.local.hour < 18"), wider, narrower},
		{
			"ancestors of ancestors", "pay", pay(`principal in Team::"a" && Team::"a" in Team::"b"`),
			pay(`principal in Team::"a" && Team::"a" in Team::"b" && principal in Team::"b"`), same, same,
		},
		{"the members of a list", "mail", permit("mail", `context.role == "copy"`), permit("mail", "true"), wider, narrower},
		{"a folder", "move", permit("move", `resource in Path::"/a/b"`), permit("move", `resource in Path::"/a"`), wider, narrower},
		{"a folder is no prefix", "move", permit("move", `resource in Path::"/a"`), permit("move", `resource.path like "/a*"`), wider, narrower},
		{
			"a named path below a subtree", "move", allBut("move", "", `resource == Path::"/a/b" && context.role == "read"`),
			permit("move", "true"), wider, narrower,
		},
		{
			"a domain", "fetch", permit("fetch", `resource in Host::"a.b.example"`),
			permit("fetch", `resource in Host::"b.example"`), wider, narrower,
		},
		{
			"a command", "shell", allBut("shell", "", `resource in Command::"git"`),
			allBut("shell", "", `resource in Command::"git push"`), wider, narrower,
		},
		{"a plain action", view, permit("view", "principal.level > 2"), permit("view", "principal.level > 1"), wider, narrower},
		{
			"an address", view, permit("view", `context has from && context.from.isInRange(ip("10.1.0.0/16"))`),
			permit("view", `context has from && context.from.isInRange(ip("10.0.0.0/8"))`), wider, narrower,
		},
		{"an operator", "", approve(`principal in Team::"a"`), approve(`principal in [Team::"a", Team::"b"]`), wider, narrower},
		{"nobody approves their own call", "", approve("principal != context.delegator"), approve("true"), same, same},
		{"an owner", "", owners, owners + permit("remit:approve_as_owner", `principal in Team::"a"`), wider, narrower},
		{
			"text stays text", "pay", pay("false"),
			pay(`context.input has note && context.input.note == "\")\n(assert false) '\u{85}\u{202e}: #" && principal.role == "\u{7f}"`),
			wider, narrower,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkBothWays(t, solver, c.subject, shop(c.before), shop(c.after), c.forth, c.back)
		})
	}
}

func TestChangesAroundThePolicies(t *testing.T) {
	t.Parallel()
	const tools = "tools/shop.yaml"
	const nested = `[{"uid": {"type": "Team", "id": "b"}, "attrs": {}, "parents": [{"type": "Team", "id": "a"}]}]`
	solver := newSolver(t)
	for _, c := range []struct {
		name, subject, rules, file, old, new string
		forth, back                          prove.Verdict
	}{
		{"a default", "pay", permit("pay", `context.input.method == "wire"`), tools, "default: card", "default: wire", wider, narrower},
		{"a default that is not read", "pay", permit("pay", "true"), tools, "default: card", "default: wire", same, same},
		{"a description", "pay", permit("pay", "true"), tools, "Pay.", "Pay up.", same, same},
		{"a class", "pay", permit("pay", "true"), tools, "class: C1", "class: C4", narrower, wider},
		{"a new tool", "get", "permit (principal, action, resource);", tools, "name: fetch", "name: get", wider, narrower},
		{"what is unknown of a line", "shell", permit("shell", "true"), tools, "unknown: T2", "unknown: T3", wider, wider},
		{"a subtree", "move", allBut("move", "", `resource == Path::"/a/b"`), tools, ", subtree: true", "", wider, narrower},
		{"a shared entity", "pay", permit("pay", `principal in Team::"a"`), "entities.json", "[]", nested, wider, narrower},
		{"the time zone", "pay", permit("pay", "context.local.hour < 17"), "remit.yaml", "UTC", "Asia/Tokyo", wider, wider},
	} {
		t.Run(c.name, func(t *testing.T) {
			before := with(with(shop(c.rules), "entities.json", "[]"), "remit.yaml", "timezone: UTC")
			checkBothWays(t, solver, c.subject, before, edited(t, before, c.file, c.old, c.new), c.forth, c.back)
		})
	}
}

func TestAnExampleIsReadable(t *testing.T) {
	t.Parallel()
	rules := func(limit string) bundle.Files {
		return shop(`@id("own") ` + permit("pay", `principal in Team::"billing" && resource.owner == context.delegator`) +
			`@id("large") @tier("T3") ` + rule("forbid", "pay", `context.input.amount.greaterThan(decimal("`+limit+`"))`))
	}
	example := compare(t, newSolver(t), compile(t, rules("100.0")), compile(t, rules("101.0")))["pay"].Example
	got := strings.Join(append([]string{example.Request, example.Before, example.After}, example.Given...), "\n")
	const want = `Agent::"agent", working for User::"user", calls pay with {"account":"account-1","amount":101}
needs T3 (large)
is allowed (own)
User::"user" has level = 1
Agent::"agent" is in Team::"billing", and has role = "role-1"
Account::"account-1" has labels = [], owner = User::"user"`
	if got != want {
		t.Errorf("the example is:\n%s", got)
	}
}

func TestWhatCannotBeExpressedIsUndecided(t *testing.T) {
	t.Parallel()
	solver := newSolver(t)
	grids := func(rules string) bundle.Files {
		return edited(t, shop(rules), "shop.cedarschema", "role: String", "role: String, grid: Set<Set<Long>>")
	}
	claims := func(rules string) bundle.Files {
		return with(shop(rules), "remit.yaml", "identity: {groups: {claim: groups, type: Team}}")
	}
	approve := func(condition string) string { return permit("remit:approve", condition) }
	const first, second = "context.delegator.level == 1", "context.delegator.level == 2"
	for name, pair := range map[string][2]bundle.Files{
		"pay":           {grids(permit("pay", "principal.grid.contains([1])")), grids(permit("pay", "principal.grid.contains([2])"))},
		"":              {claims(approve(first) + approve(second)), claims(approve(first + " || " + second))},
		prove.AnyAction: {{"rules.cedar": []byte(permit("view", "context.a"))}, {"rules.cedar": []byte(permit("view", "context.b"))}},
	} {
		before, after := compile(t, pair[0]), compile(t, pair[1])
		if got := compare(t, solver, before, after)[name]; got.Verdict != prove.Undecided || got.Reason == "" {
			t.Errorf("%q is %+v", name, got)
		}
		if got := compare(t, solver, before, compile(t, pair[0]))[name]; got.Verdict != same {
			t.Errorf("unchanged, %q is %+v", name, got)
		}
	}
}

func TestOnlyWhatChangedNeedsASolver(t *testing.T) {
	rest := permit("fetch", "true") + permit("view", "true") + permit("remit:approve", "true")
	before, after := shop(rest+permit("pay", "context.input.count < 5")), shop(rest+permit("pay", "context.input.count < 6"))
	for name, got := range compare(t, nil, compile(t, before), compile(t, after)) {
		if isChanged := name == "pay"; got.NeedsSolver != isChanged || (got.Verdict == same) == isChanged {
			t.Errorf("%q is %+v", name, got)
		}
	}
}

func TestASolverThatFailsIsAnError(t *testing.T) {
	before, after := compile(t, shop(permit("pay", "context.input.count < 5"))), compile(t, shop(permit("pay", "true")))
	path, err := exec.LookPath("true")
	if err != nil {
		t.Skip("there is no program named true")
	}
	impostor, _ := prove.FindSolver(path)
	if _, err := prove.Compare(t.Context(), impostor, before, after); err == nil || !strings.Contains(err.Error(), "does not answer as") {
		t.Errorf("another program than z3 gives %v", err)
	}
	solver := newSolver(t)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := prove.Compare(ended, solver, before, after); !errors.Is(err, context.Canceled) {
		t.Errorf("an ended context gives %v", err)
	}
	solver.Close()
	if got := compare(t, solver, before, after)["pay"]; got.Verdict != wider {
		t.Errorf("afterwards the change is %+v", got)
	}
}
