package bundle

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/limit"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/internal/value/diag"
)

const everySetting = `timezone: Europe/Berlin
step_up: false
decision_ttl: 2m
reserve_ttl: 3m
act_within: 4s
approvals: {t1: 1h, t2: 2h, t3: 3h, t4: 2d, max_pending: 3}
retention: {t0: 1d, t1: 2d, t2: 3d, t3: 4d, t4: 1y, authorize: 1h}
channels:
  ops: {url_env: URL, secret_env: SECRET, events: [Breach, call]}
sources:
  Invoice: {url: "https://crm.example/{tenant}/{id}", token_env: TOKEN}
  User: caller
limits:
  - {id: a, except_tools: [look], per: [run, derived.payee, tenant], max: 20, on_breach: {halt: run, notify: ops}}
  - {id: b, tools: look, per: system, unit: eur, window: 1d, max: 0.5, on_breach: {tier: t3}}
  - {id: c, count: denials, max: 2}
`

func TestEverySettingIsRead(t *testing.T) {
	at := func(line int) diag.Position { return diag.Position{File: "remit.yaml", Line: line, Column: 5} }
	want := Settings{
		DecisionTTL: 2 * time.Minute, ReserveTTL: 3 * time.Minute, ActWithin: 4 * time.Second,
		TierTime: [5]time.Duration{0, time.Hour, 2 * time.Hour, 3 * time.Hour, 2 * day}, MaxPending: 3,
		Retention: Retention{[5]time.Duration{day, 2 * day, 3 * day, 4 * day, year}, time.Hour},
		Channels:  map[string]Channel{"ops": {Type: Webhook, URLEnv: "URL", SecretEnv: "SECRET", Events: []string{"breach", "call"}}},
		Sources: map[string]Source{
			"User":    {Caller: true},
			"Invoice": {false, "https://crm.example/{tenant}/{id}", "TOKEN", 2 * time.Second},
		},
		Limits: []*limit.Limit{
			{
				ID:          "a",
				ExceptTools: []string{"look"},
				Per:         []string{"derived.payee", "run"},
				Max:         20 * amount.One,
				OnBreach:    limit.Breach{Halt: "run", Notify: "ops"},
				At:          at(14),
			},
			{
				ID:       "b",
				Tools:    []string{"look"},
				System:   true,
				Unit:     "eur",
				Window:   day,
				Max:      amount.One / 2,
				OnBreach: limit.Breach{Tier: contract.T3},
				At:       at(15),
			},
			{ID: "c", Denials: true, Max: 2 * amount.One, At: at(16)},
		},
	}
	for _, text := range []string{everySetting, "\ufeff" + strings.ReplaceAll(everySetting, "\n", "\r\n")} {
		got := mustCompile(t, sample("remit.yaml", text, "p.cedar", `@notify("ops") `+permitAll)).Settings
		want.Timezone = got.Timezone
		for _, l := range want.Limits {
			l.Zone = got.Timezone
		}
		if got.Timezone.String() != "Europe/Berlin" || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAToolGetsTheLimitsThatCoverIt(t *testing.T) {
	b := mustCompile(t, sample("remit.yaml", everySetting))
	for tool, want := range map[string]string{"pay": "ac", "look": "bc", "no-contract": "ac"} {
		got, covering := "", ""
		for _, l := range b.Limits(tool) {
			got += l.ID
		}
		for _, l := range b.Settings.Limits {
			if l.Covers(tool) {
				covering += l.ID
			}
		}
		if got != want || covering != want {
			t.Errorf("%s has limits %q and is covered by %q, want %q", tool, got, covering, want)
		}
	}
}

func TestImpossibleSettingsAreRefused(t *testing.T) {
	limited := func(keys string) string { return "limits: [{id: a, max: 1, " + keys + "}]" }
	for text, want := range map[string]string{
		"timezone: Mars/Base":                              "unknown timezone",
		"timezone: Local":                                  "unknown timezone",
		"limit: []":                                        `did you mean "limits"?`,
		"reserve_ttl: 25h":                                 "between 1ms and 24h",
		"approvals: {t2: 0s}":                              "between 1ms and 1y",
		"act_within: 30":                                   "expected a duration",
		"approvals: {max_pending: 0}":                      "0",
		"channels: {a: {url_env: U}}":                      `missing key "secret_env"`,
		"sources: {Invoice: ldap}":                         "unknown kind of source",
		"sources: {Bill: caller}":                          `entity type "Bill"`,
		"sources: {Tenant: caller}":                        "cannot have a source",
		"sources: {User: {url: 'https://a.example/'}}":     "has no {id}",
		"sources: {User: {url: 'https://{id}.example'}}":   "in its host",
		"sources: {User: {url: 'https://a.example/{ID}'}}": "placeholder other",
		"limits: [{id: a, max: 1}, {id: a, max: 2}]":       "already has the id",
		"limits: [{id: a, max: 1.5}]":                      "whole number",
		"limits: [{id: a}]":                                `missing key "max"`,
		limited("tools: [pai]"):                            `did you mean "pay"?`,
		limited("except_tools: [nothing]"):                 "unknown tool",
		limited("tools: []"):                               "would count nothing",
		limited("tools: pay, except_tools: look"):          "not both",
		limited("per: [system, run]"):                      "per system and per run",
		limited("per: [team]"):                             "delegator.NAME",
		limited("tools: pay, per: [derived.paye]"):         `did you mean "payee"?`,
		limited("per: [derived.payee]"):                    `"look", which does not derive`,
		limited("unit: usd, count: denials"):               "not both",
		limited("unit: US$"):                               "usd or tokens",
		limited("on_breach: halt"):                         "like {halt: run}",
		limited("window: 0s"):                              "between 1ms",
		limited("on_breach: {notify: ops}"):                "unknown channel",
		limited("on_breach: {tier: T1}"):                   "use T2, T3 or T4",
		limited("on_breach: {tier: T3, halt: run}"):        "not both",
		limited("on_breach: {halt: everything}"):           "one of run",
	} {
		b, problems := Compile(sample("remit.yaml", "\n"+text))
		wantOnly(t, b, problems, "remit.yaml:2:", want)
	}
}

func TestALimitInAUnitThatItsToolsLackIsWarnedOf(t *testing.T) {
	for keys, want := range map[string]string{
		"unit: usd":                        "",
		"unit: usd, tools: [pay, look]":    "",
		"unit: tokens, except_tools: look": "",
		"unit: uds":                        `did you mean "usd"?`,
		"unit: usd, tools: look":           "add usd to",
		"unit: usd, except_tools: pay":     "add usd to",
	} {
		tools := twoTools + "  cost: {usd: 1}\n  estimate: tokens\n"
		b, problems := Compile(sample("tools/all.yaml", tools, "remit.yaml", "limits: [{id: a, max: 1, "+keys+"}]"))
		if b == nil || (want == "") != (len(problems) == 0) || !strings.Contains(problems.Error(), want) {
			t.Errorf("%s: %v", keys, problems)
		}
	}
}

func TestAPastedCredentialIsNotQuoted(t *testing.T) {
	for _, text := range []string{
		"channels: {a: {url_env: 'https://hooks.example/s3cr3t', secret_env: S, event: call}}",
		"channels: {a: {url_env: U, secret_env: whsec_s3cr3t}}",
		"channels: {a: {url: 'https://hooks.example/s3cr3t', secret: s3cr3t}}",
		"channels: {a: {type: email, url: 'smtps://me:s3cr3t@a.example', password: s3cr3t}}",
		"channels: {a: 'https://hooks.example/s3cr3t'}",
		"sources: {User: {url: 'https://me:s3cr3t@a.example/{id}'}}",
		"sources: {User: {url: 'https://a.example/{id}', token_env: sk-s3cr3t}}",
	} {
		if b, problems := Compile(sample("remit.yaml", text)); b != nil || strings.Contains(problems.Error(), "s3cr3t") {
			t.Errorf("%s gave:\n%v", text, problems)
		}
	}
}

// The first example in the manual shows the defaults, and the others fit the billing bundle.
func TestTheManualsExamplesCompile(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/bundle.md")
	must(t, err)
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1)
	if len(examples) < 2 {
		t.Fatal("the page has lost its examples")
	}
	for i, example := range examples {
		files, err := Read("../../../policies/billing")
		must(t, err)
		files["remit.yaml"] = example[1]
		if got := mustCompile(t, files).Settings; i == 0 && !reflect.DeepEqual(got, defaultSettings()) {
			t.Errorf("the page's defaults are %+v", got)
		}
	}
}
