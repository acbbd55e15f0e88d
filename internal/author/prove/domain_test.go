package prove_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/engine/private"
	"github.com/remit-pdp/remit/pdp"
	"github.com/remit-pdp/remit/store"
)

// domain is what random policies about one action are made of, and all the requests that they are tried on.
type domain struct {
	action, subject string
	atoms           []string
	edits           []fileEdit
	requests        []string // a tool's arguments, or a plain action's context
	chains          [][]string
}

type fileEdit struct{ file, old, new string }

func (d domain) isTool() bool { return d.action == d.subject }

// product fills a format with every choice of its values.
func product(format string, choices ...[]string) []string {
	texts := []string{format}
	for _, values := range choices {
		var next []string
		for _, text := range texts {
			for _, value := range values {
				next = append(next, strings.Replace(text, "%s", value, 1))
			}
		}
		texts = next
	}
	return texts
}

var (
	accounts = []string{"one", "two", "three", "four", "absent"}
	// Each chain is a user and then agents.
	chains = [][]string{{"ann", "clerk"}, {"bob", "robot"}, {"ann", "robot", "clerk"}, {"absent", "stray"}, {"bob", "absent"}}

	accountAtoms = []string{
		`resource has frozen && resource.frozen`, `resource has frozen`, `resource in Team::"a"`, `resource in [Team::"b", Team::"c"]`,
		`resource.labels.contains("x")`, `resource.labels.containsAny(["x", "y"])`, `["x"].containsAll(resource.labels)`,
		`resource.labels.isEmpty()`, `resource.labels == Account::"one".labels`, `resource.owner.level > 1`, `resource.owner has boss`,
		`resource.owner has boss && resource.owner.boss in Team::"a"`, `resource.hasTag("k") && resource.getTag("k") like "v*"`,
		`resource == Account::"two"`, `principal in Team::"a"`, `principal in Team::"b"`, `Team::"b" in Team::"a"`,
		`resource.owner.level * 4611686018427387904 > 0`,
	}
	callAtoms = []string{
		`principal.role == "clerk"`, `context.caller.role like "c*"`, `principal == context.caller`, `context.depth > 0`,
		`context.delegator in Team::"a"`, `context.delegator.level <= 1`, `context.tainted`, `context.local.hour < 12`,
		`resource.owner == context.delegator`, `context.contract.class == "C1"`, `action in Action::"remit:read"`,
	}
	pathAtoms = product("resource is Path && %s", []string{
		`resource in Path::"/w"`, `resource in Path::"/w/a"`, `resource == Path::"/w/a/key.pem"`, `resource.path like "/w/*"`,
		`resource.path like "*/.git/*"`, `resource.path like "/w/a*"`, `resource.extension == "pem"`, `resource.name like ".*"`,
		`resource.name == "a"`, `Path::"/w/a" in resource`, `resource in Path::"/"`, `context.role == "write"`, `context.role == "read"`,
	})
	hostAtoms = product("resource is Host && %s", []string{
		`resource in Host::"a.example"`, `resource == Host::"a.example"`, `resource in Host::"example"`, `resource.name like "*a.example"`,
		`resource.name like "*.a.example"`, `resource in Host::"10.0.0.1"`, `resource in Host::"0.0.1"`, `resource.name like "10.*"`,
		`Host::"w.a.example" in resource`,
	})
	commandAtoms = product("resource is Command && %s", []string{
		`resource in Command::"git"`, `resource in Command::"git push"`, `resource == Command::"git push"`, `resource.program == "git"`,
		`resource in Command::"tool run"`, `resource in Command::"tool"`, `resource.flags.contains("-f")`, `resource.args.contains("push")`,
		`resource.args.isEmpty()`, `resource.text like "git *"`, `resource.text like "* -f*"`, `resource.text == "git push"`,
		`resource.env.isEmpty()`, `resource == Command::"?"`, `resource.program like "*/git"`, `resource.program == "rm"`,
	})

	entityEdits = []fileEdit{
		{"entities.json", "[]", `[{"uid": {"type": "Team", "id": "c"}, "attrs": {}, "parents": [{"type": "Team", "id": "a"}]}]`},
		{"entities.json", "[]", `[{"uid": {"type": "Team", "id": "b"}, "attrs": {}, "parents": []}]`},
		{"entities.json", "[]", `[{"uid": {"type": "Team", "id": "gone"}, "attrs": {}, "parents": []}]`},
		{"entities.json", "[]", `[{"uid": {"type": "User", "id": "absent"}, "attrs": {"level": 2}, "parents": [{"type": "Team", "id": "b"}]}]`},
	}
)

func toolEdit(old, replacement string) fileEdit { return fileEdit{"tools/shop.yaml", old, replacement} }

func classEdit(description string) fileEdit {
	return toolEdit(description+"\n  class: C1", description+"\n  class: C4")
}

func domains() []domain {
	paths := []string{"/", "/w", "/w/a", "/w/ab", "/w/a/key.pem", "/w/K.PEM", "/w/.git", "/w/.git/x", "/x/a", "/w/link"}
	hosts := []string{"a.example", "w.a.example", "ba.example", "example", "b.org", "10.0.0.1"}
	return []domain{{
		action: "pay", subject: "pay", chains: chains,
		atoms: slices.Concat(accountAtoms, callAtoms, []string{
			`context.input.amount.greaterThan(decimal("10.0"))`, `context.input.amount.lessThan(decimal("10.0001"))`,
			`context.input.amount.lessThanOrEqual(decimal("1000.0"))`, `context.input.count > 1`, `context.input.count + 1 > 0`,
			`context.input.count == resource.owner.level`, `context.input.method == "card"`, `context.input.method like "c*"`,
			`context.input has note`, `context.input has note && context.input.note == principal.role`, `context.derived.owner.level == 1`,
			`context.input has flags && context.input.flags.containsAll(resource.labels)`,
		}),
		edits: append([]fileEdit{
			toolEdit("default: card", "default: wire"), toolEdit("default: 1", "default: 2"), classEdit("Pay."),
			toolEdit("resource.owner}", "resource.owner.boss}"), {"remit.yaml", "UTC", "Asia/Tokyo"},
		}, entityEdits...),
		requests: product(`{"account": "%s", "amount": %s%s}`, accounts, []string{"10", "10.0001", "10.00001"}, []string{
			``, `, "count": 2, "method": "wire", "flags": ["x"]`, `, "count": 9223372036854775807, "note": "clerk", "flags": []`,
			`, "count": 9223372036854775808, "method": "cash", "note": ""`,
		}),
	}, {
		action: "mail", subject: "mail", chains: chains,
		atoms: slices.Concat(accountAtoms, callAtoms, []string{
			`context.role == "to"`, `context.input has list`, `context.input has copies && context.input.copies.contains("one")`,
		}),
		edits: append([]fileEdit{toolEdit("as: copy", "as: to"), toolEdit(", {type: Account, from: /copies, as: copy}", "")}, entityEdits...),
		requests: product(`{%s"copies": [%s]}`, []string{``, `"list": "pair", `, `"list": "single", `, `"list": "empty", `},
			[]string{``, `"one"`, `"two"`, `"three", "one"`, `"four"`, `"absent"`}),
	}, {
		action: "move", subject: "move", chains: chains[:1],
		atoms: append([]string{
			`resource in context.workspace`, `context has home && context.home in resource`, `context.input.to like "/w/*"`,
			`resource.path == context.input.from`,
		}, pathAtoms...),
		edits: []fileEdit{
			toolEdit(", subtree: true", ""), toolEdit("as: write", "as: write, subtree: true"), toolEdit("as: read", "as: write"),
		},
		requests: product(`{"from": "%s", "to": "%s"}`, paths, paths),
	}, {
		action: "fetch", subject: "fetch", chains: chains[:1], atoms: hostAtoms,
		edits:    []fileEdit{classEdit("Fetch.")},
		requests: product(`{"urls": ["https://%s/", "https://%s/"]}`, hosts, hosts),
	}, {
		action: "shell", subject: "shell", chains: chains[:1],
		atoms: slices.Concat(commandAtoms, commandAtoms, pathAtoms, hostAtoms[:2], []string{"resource is Command"}),
		edits: []fileEdit{toolEdit("unknown: T2", "unknown: T3"), toolEdit(", unknown: T2", ""), classEdit("Run.")},
		requests: product(`{"cwd": "/w", "line": "%s%s"}`, []string{
			"git", "git push", "git push -f", "git -C a push origin", "/usr/bin/git push", "./git push", "git status push", "A=1 git push",
			"tool", "tool run", "tool -f run", "tool -f", "tool x run", "rm -rf a", "rm -r /w", "cat a/key.pem", "$X", "git $X",
			"curl https://w.a.example/", "sudo git push", "'git push'", "",
		}, []string{"", " > .git/x", " < /x/a", "\\nls"}),
	}, {
		action: "view", subject: `Action::"view"`,
		atoms: slices.Concat(accountAtoms, []string{
			`resource.owner == principal`, `principal.level > 1`, `principal has boss`, `context has n && context.n < principal.level`,
			`context has n && -context.n > 0`, `context has from && context.from.isLoopback()`,
			`context has from && context.from.isInRange(ip("127.0.0.0/16"))`,
		}),
		edits: entityEdits,
		requests: []string{
			`{}`, `{"n": 1, "from": "127.0.0.1"}`, `{"n": -9223372036854775808, "from": "::1"}`, `{"n": -1, "from": "127.0.0.0/7"}`,
		},
	}}
}

// shopEntities has entities with and without each attribute, and some that name entities which are not stored.
var shopEntities = strings.NewReplacer("<", `{"type": "`, "|", `", "id": "`, ">", `"}`).Replace(`[
	{"uid": <Team|a>, "attrs": {}, "parents": []},
	{"uid": <Team|b>, "attrs": {}, "parents": [<Team|a>]},
	{"uid": <Team|c>, "attrs": {}, "parents": []},
	{"uid": <User|ann>, "attrs": {"level": 1, "boss": <User|bob>}, "parents": [<Team|c>]},
	{"uid": <User|bob>, "attrs": {"level": 2}, "parents": [<Team|b>]},
	{"uid": <User|cy>, "attrs": {"level": 0, "boss": <User|absent>}, "parents": [<Team|gone>]},
	{"uid": <Agent|clerk>, "attrs": {"role": "clerk"}, "parents": [<Team|b>]},
	{"uid": <Agent|robot>, "attrs": {"role": "robot"}, "parents": [<Team|c>]},
	{"uid": <Agent|stray>, "attrs": {"role": "cook"}, "parents": [<Team|gone>]},
	{"uid": <Account|one>, "attrs": {"owner": <User|ann>, "labels": ["x"]}, "parents": [<Team|b>], "tags": {"k": "v"}},
	{"uid": <Account|two>, "attrs": {"owner": <User|bob>, "labels": [], "frozen": true}, "parents": [], "tags": {"k": "w"}},
	{"uid": <Account|three>, "attrs": {"owner": <User|cy>, "labels": ["x", "z"], "frozen": false}, "parents": [<Team|c>]},
	{"uid": <Account|four>, "attrs": {"owner": <User|absent>, "labels": ["y"]}, "parents": [<Team|a>, <Team|gone>]},
	{"uid": <List|pair>, "attrs": {"members": [<Account|one>, <Account|two>]}, "parents": []},
	{"uid": <List|single>, "attrs": {"members": [<Account|three>]}, "parents": []},
	{"uid": <List|empty>, "attrs": {"members": []}, "parents": []}
]`)

// decision is what a verdict speaks of.
type decision struct {
	request string
	allowed bool
	needs   [5]bool // by tier
}

func (d decision) isWiderThan(before decision) bool {
	for tier, needed := range before.needs {
		if d.allowed && needed && !d.needs[tier] {
			return true
		}
	}
	return d.allowed && !before.allowed
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ref(kind, id string) *remitv1.EntityRef { return &remitv1.EntityRef{Type: kind, Id: id} }

// decideAll puts every request to a whole engine.
func (d domain) decideAll(t *testing.T, b *bundle.Bundle) (all []decision) {
	t.Helper()
	ctx := pdp.Trusted(t.Context(), "test")
	db := must(store.OpenTemp(ctx))
	defer db.Close()
	now := func() time.Time { return time.Date(2026, time.March, 2, 10, 0, 0, 0, time.UTC) }
	config := pdp.Config{Store: db, Logger: slog.New(slog.DiscardHandler)}
	engine, _, err := pdp.OpenPrivate(ctx, config, private.Options{Bundle: b, Now: now, Manual: true})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	must(engine.PutEntities(ctx, &remitv1.PutEntitiesRequest{Tenant: "acme", EntitiesJson: shopEntities}))
	if !d.isTool() {
		return d.evaluateAll(t, engine)
	}
	for i, chain := range d.chains {
		var leaf *remitv1.Grant
		for hop, agent := range chain[1:] {
			spec := &remitv1.GrantSpec{
				ParentId: leaf.GetId(), Subject: ref("Agent", agent), Tools: []string{d.action}, Ttl: durationpb.New(time.Hour),
				Resources: []*remitv1.EntityRef{ref("Tenant", "acme")}, Budgets: map[string]string{"usd": "1000"}, MaxHops: int32(1 - hop),
			}
			if hop == 0 {
				spec.Tenant, spec.Delegator = "acme", ref("User", chain[0])
			}
			leaf = must(engine.IssueGrant(ctx, &remitv1.IssueGrantRequest{Spec: spec})).Grant
		}
		for _, arguments := range d.requests {
			call := &remitv1.Call{
				GrantId: leaf.Id, Principal: leaf.Spec.Subject, Tool: d.action, ArgumentsJson: arguments, Tainted: i%2 == 1,
				Site: &remitv1.Site{Workspace: "/w", Home: "/x/a", Links: map[string]string{"/w/link": "/x/key.pem"}},
			}
			got := must(engine.Explain(ctx, &remitv1.ExplainRequest{Call: call})).Decision
			one := decision{request: fmt.Sprint(chain, arguments), allowed: got.Verdict != remitv1.Verdict_VERDICT_DENY}
			for _, tier := range got.Tiers {
				one.needs[tier.String()[len("TIER_T")]-'0'] = one.allowed
			}
			one.needs[3] = one.needs[3] || one.needs[4]
			all = append(all, one)
		}
	}
	return all
}

func (d domain) evaluateAll(t *testing.T, engine *pdp.Engine) (all []decision) {
	request := &remitv1.EvaluateRequest{Tenant: "acme"}
	for _, text := range product("%s %s %s", []string{"ann", "bob", "cy", "absent"}, accounts, d.requests) {
		parts := strings.SplitN(text, " ", 3)
		query := &remitv1.Query{Principal: ref("User", parts[0]), Action: ref("Action", d.action), Resource: ref("Account", parts[1])}
		query.ContextJson = parts[2]
		request.Queries = append(request.Queries, query)
		all = append(all, decision{request: text})
	}
	for i, got := range must(engine.Evaluate(pdp.Trusted(t.Context(), "test"), request)).Evaluations {
		all[i].allowed = got.Verdict == remitv1.Verdict_VERDICT_ALLOW
	}
	return all
}
