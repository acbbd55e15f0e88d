package policy

import (
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/amount"
)

const onView = ` (principal, action == Action::"view", resource) `

func (f *fixture) view(context string) (Outcome, error) {
	question, err := f.set.Read(Plain{uid(`User::"nobody"`), uid(`Action::"view"`), uid(`Invoice::"a:b"`), context})
	if err != nil {
		return Outcome{}, err
	}
	outcome, _ := f.world().Answer(question)
	return outcome, nil
}

func TestEvaluateReadsEveryJSONForm(t *testing.T) {
	f := newFixture(t, "permit"+onView+`when { context has ip && context.ip.isLoopback() || context has who && context.who == principal
		|| context has prices && context.prices.contains({value: decimal("1.5")}) || context has at && context.at == datetime("2026-01-02") };`)
	for context, want := range map[string]Result{
		``:                                   NoPermit,
		`{"ip": "192.0.2.1"}`:                NoPermit,
		`{"ip": "127.0.0.1"}`:                Allowed,
		`{"ip": {"fn": "ip", "arg": "::1"}}`: Allowed,
		`{"ip": {"__extn": {"fn": "ip", "arg": "::1"}}}`:          Allowed,
		`{"prices": [{"value": "1.50"}]}`:                         Allowed,
		`{"who": {"type": "User", "id": "nobody"}}`:               Allowed,
		`{"who": {"__entity": {"type": "User", "id": "nobody"}}}`: Allowed,
		`{"at": {"fn": "offset", "args": [{"__extn": {"fn": "datetime", "arg": "2026-01-01"}},
			{"__extn": {"fn": "duration", "arg": "1d"}}]}}`: Allowed,
	} {
		if outcome, err := f.view(context); err != nil || outcome.Result != want {
			t.Errorf("%s: %v, %v", context, outcome.Result, err)
		}
	}
}

func TestEvaluateRefusesWithoutQuotingTheContext(t *testing.T) {
	f := newFixture(t, permitAll)
	for context, want := range map[string]string{
		`{"ip": "secret"}`:   "/ip is not a valid",
		`{"n": "secret"}`:    "/n must have the type Long",
		`{"whom": "secret"}`: `"who"?`,
		`{"colour": {"type": "Colour", "id": "secret"}}`: "not one of the values",
		`{"prices": [{}]}`:                          "/prices/0/value is required",
		`{"ip": {"fn": "secret", "arg": "secret"}}`: "/ip",
		`{"n": null}`:                               "null",
		`["secret"]`:                                "must be an object",
		`{"n": secret}`:                             "not valid JSON",
	} {
		_, err := f.view(context)
		mentions(t, err, want)
		if err != nil && strings.Contains(err.Error(), "secret") {
			t.Error(err)
		}
	}
	for action, want := range map[string]string{
		"refund":        "use Authorize",
		"remit:approve": "Remit's own",
		"nope":          "does not declare",
		"view":          `cannot have the type "Agent"`,
	} {
		_, err := f.set.Read(Plain{Principal: uid(`Agent::"root"`), Action: ActionUID(action), Resource: uid(`Invoice::"a:b"`)})
		mentions(t, err, want)
	}
}

func TestEvaluateDepartsFromCedarOnlyForErrors(t *testing.T) {
	for policy, want := range map[string]Result{
		"forbid" + onView + `when { principal in Team::"banned" };`:                          Allowed,
		"forbid" + onView + "when { context has n && context.n * 9223372036854775807 < 0 };": Errored,
		`@tier("T3") forbid` + onView + ";":                                                  Forbidden,
	} {
		outcome, _ := newFixture(t, permitAll+policy).view(`{"n": 4711}`)
		equal(t, outcome.Result, want)
		equal(t, strings.Contains(outcome.Detail, "4711"), false)
	}
}

func TestPlainCedarNeedsNoSchema(t *testing.T) {
	f := fixtureOf(t, sourcesOf(t, "", "", `permit (principal, action in Action::"read", resource) when { context.ok };`),
		`[{"uid": {"type": "Action", "id": "view"}, "attrs": {}, "parents": [{"type": "Action", "id": "read"}]}]`)
	outcome, _ := f.view(`{"ok": true}`)
	equal(t, outcome.Result, Allowed)
	clear(f.source.entities)
	outcome, _ = f.view(`{"ok": true}`)
	equal(t, outcome.Result, NoPermit)
}

func TestAnEscapeBesideOtherKeysIsNoEntity(t *testing.T) {
	f := fixtureOf(t, sourcesOf(t, "", "", `permit (principal, action, resource) when { context.who == principal };`), `[]`)
	outcome, _ := f.view(`{"who": {"__entity": {"type": "User", "id": "nobody"}}}`)
	equal(t, outcome.Result, Allowed)
	_, err := f.view(`{"who": {"__entity": {"type": "User", "id": "nobody"}, "more": 1}}`)
	mentions(t, err, "/who/__entity is a name that Cedar reserves")
}

func TestOnlyAPolicyThatNamesApprovingMakesAnApprover(t *testing.T) {
	const operators = `permit (principal in Team::"billing", action == Action::"remit:approve", resource == Tool::"refund") when {
		context.cost.usd.lessThanOrEqual(decimal("100.0")) && context.tier == "T3" && context.class == "C5" &&
		context.resources.Invoice.contains(Invoice::"a:b") && context.tenant == Tenant::"acme" && context.delegator != principal };`
	for _, c := range []struct {
		policies string
		change   func(*Approval)
		want     Result
	}{
		{permitAll, func(*Approval) {}, NoPermit},
		{`permit (principal, action, resource) when { action != Action::"remit:approve_as_owner" };`, func(*Approval) {}, NoPermit},
		{operators, func(*Approval) {}, Allowed},
		{operators + "forbid (principal, action, resource);", func(*Approval) {}, Allowed},
		{operators + `forbid (principal, action, resource) when { action == Action::"remit:approve" };`, func(*Approval) {}, Forbidden},
		{operators, func(a *Approval) { a.AsOwner = true }, NoPermit},
		{operators, func(a *Approval) { a.Cost[0].Amount++ }, NoPermit},
		{operators, func(a *Approval) { a.Approver = uid(`Agent::"root"`) }, NoPermit},
		{operators, func(a *Approval) { a.Approver = uid(`User::"nobody"`) }, UnknownEntity},
	} {
		f := newFixture(t, c.policies)
		request := Approval{Approver: uid(`User::"dana"`), Tool: "refund", Delegator: uid(`User::"omar"`), Caller: uid(`Agent::"root"`),
			Tier: contract.T3, Class: contract.C5, Cost: amount.Costs{{Unit: "usd", Amount: 100 * amount.One}}, Resources: uids(`Invoice::"a:b"`)}
		c.change(&request)
		if got := f.set.MayApprove(f.world(), request).Result; got != c.want {
			t.Errorf("%s %+v: %v", c.policies, request, got)
		}
	}
}
