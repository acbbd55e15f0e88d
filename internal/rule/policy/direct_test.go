package policy

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/value/diag"
)

// Each word in capitals is replaced by one of its forms. ANY lets in what the validator would refuse,
// as an entity stored under an older schema can.
var grammar = map[string][]string{
	"BOOL": {
		"(BOOL && BOOL)", "(BOOL || BOOL)", "!(BOOL)", "(if BOOL then BOOL else BOOL)", "true", "false", "resource.frozen", "context.tainted",
		"LONG < LONG", "LONG <= LONG", "LONG > LONG", "LONG >= LONG", "LONG == LONG", "TEXT == TEXT", "TEXT != TEXT",
		"ENTITY == ENTITY", "ANY == ANY",
		"DECIMAL.lessThan(DECIMAL)", "DECIMAL.lessThanOrEqual(DECIMAL)", "DECIMAL.greaterThan(DECIMAL)", "DECIMAL.greaterThanOrEqual(DECIMAL)",
		"ENTITY in ENTITY", "ENTITY in ENTITY", "ENTITY is Invoice", `TEXT like "*e*"`,
		"ENTITY has closed", "ENTITY has role", "context.input has note",
		"context.input has price", "context.input.who has __entity", `Recipient::"all".members.contains(ENTITY)`,
		"context.scan.link_hosts.contains(TEXT)", `["lead", "x", TEXT].contains(TEXT)`, "[20, ANY].contains(ANY)", "[].contains(ANY)", "(ANY)",
	},
	"LONG":    {"20", "21", "-1", "context.input.amount", "context.depth", "context.local.hour", "context.contract.version", "(ANY)"},
	"DECIMAL": {`decimal("1.5")`, `decimal("-2.0")`, `decimal("1.50")`, "context.input.price", "resource.total"},
	"TEXT": {
		`"lead"`, `"x"`, "principal.role", "context.input.note", "context.input.invoice",
		"context.role", "context.derived.name", "resource.customer.name",
	},
	"ENTITY": {
		"principal", "resource", "action", "context.delegator", "context.caller", "context.tenant", "resource.customer", "context.derived.payee",
		`Team::"billing"`, `Team::"gone"`, `Org::"acme"`,
		`Agent::"root"`, `Agent::"stale"`, `Agent::"lost"`, `Recipient::"eve"`, `Action::"remit:write"`,
	},
	"ANY": {"LONG", "TEXT", "ENTITY", "DECIMAL", `context.input["if"]`, "context.input.amount.x", "context.nothing"},
}

func expand(random *rand.Rand, text string) string {
	for steps := 0; ; steps++ {
		before := text
		for _, word := range []string{"BOOL", "LONG", "DECIMAL", "TEXT", "ENTITY", "ANY"} {
			forms := grammar[word]
			if word == "BOOL" && steps > 3 {
				forms = forms[4:]
			}
			text = strings.Replace(text, word, forms[random.IntN(len(forms))], 1)
		}
		if text == before {
			return text
		}
	}
}

func TestDirectEvaluationAgreesWithCedarGo(t *testing.T) {
	f := newFixture(t, permitAll)
	f.store(`{"uid": {"type": "Agent", "id": "stale"}, "attrs": {"role": 7}, "parents": []}`)
	f.store(`{"uid": {"type": "Agent", "id": "lost"}, "attrs": {"role": "x"},
		"parents": [{"type": "Team", "id": "gone"}, {"type": "Team", "id": "billing"}]}`)
	effects := []string{"permit", "permit", "forbid", `@tier("T3") forbid`}
	agents := uids(`Agent::"root"`, `Agent::"root"`, `Agent::"child"`, `Agent::"stale"`, `Agent::"lost"`, `Agent::"nobody"`)
	arguments := []string{
		refundOf20,
		`{"invoice": "a/b", "amount": 21, "price": 1.5, "note": "see x", "if": true, "who": {}}`,
		`{"invoice": "a:b", "amount": 0, "note": null}`,
	}
	tool := f.set.Tool("refund")
	random := rand.New(rand.NewPCG(5, 6))
	seen := map[Result]int{}
	for range 4000 {
		var text strings.Builder
		first, count := random.IntN(2), 1+random.IntN(3)
		for _, effect := range effects[first : first+count] {
			fmt.Fprintf(&text, "%s %s when { %s };\n", effect, onRefund, expand(random, "BOOL"))
		}
		var problems diag.List
		tool.action.policies, tool.action.enforced = nil, policyList{reads: &reads{}}
		for p := range parsePolicies(map[string][]byte{"p.cedar": []byte(text.String())}, &problems) {
			tool.action.add(p.Policy, readsOf(p.test))
		}
		if problems.Err() != nil {
			t.Fatalf("%s%v", &text, problems)
		}
		tool.enforcedView = tool.newEnforcedView
		f.input.Agents = []types.EntityUID{agents[random.IntN(len(agents))]}
		c := f.resolved("refund", arguments[random.IntN(len(arguments))])
		if !tool.enforcedView().direct {
			continue
		}
		got, sure := c.judgeDirectly(f.input.Agents[0], c.Resources[0])
		want := c.judge(tool.action.enforced.policies, &c.enforced, f.input.Agents[0], c.Resources[0])
		gist := func(o Outcome) string {
			return fmt.Sprint(o.Result, ids(o.Policies), ids(o.Tiered), o.Agent, o.Resource, o.Detail)
		}
		if sure && gist(got) != gist(want) {
			t.Fatalf("%sfor %v with %s: got %s, want %s", &text, f.input.Agents, c.input.Arguments.JSON, gist(got), gist(want))
		}
		if sure {
			seen[got.Result]++
		}
	}
	if min(seen[Allowed], seen[Forbidden], seen[NoPermit]) < 100 {
		t.Fatalf("too few were answered directly: %v", seen)
	}
}
