package diff

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/policy"
)

// keyEdits has an edit of the sample for each key, with its verdict and that of undoing it.
var keyEdits = []struct {
	file, path, value string
	forth, back       Verdict
}{
	{shellFile, "name", "bash", Wider, Wider},
	{payFile, "$schema", "contract.json", Same, Same},
	{payFile, "title", "Pay", Same, Same},
	{payFile, "description", "Pays.", Same, Same},
	{payFile, "icons", "[{src: a.png}]", Same, Same},
	{payFile, "tier_reason", "Because.", Same, Same},
	{payFile, "undo", "Call the bank.", Same, Same},
	{payFile, "waive", "no_annotations", Same, Same},
	{payFile, "annotations", "{readOnlyHint: true}", Undecided, Undecided},
	{payFile, "execution", "{taskSupport: optional}", Undecided, Undecided},
	{payFile, "_meta", "{a: 1}", Undecided, Undecided},
	{payFile, "version", "1", Wider, Narrower},
	{payFile, "class", "C3", Wider, Narrower},
	{payFile, "class", "c4", Same, Same},
	{payFile, "tier", "T0", Wider, Narrower},
	{payFile, "tier", "T2", Wider, Wider},
	{payFile, "tier", "T4", Narrower, Wider},
	{payFile, "inputSchema.properties.amount.maximum", "101", Wider, Narrower},
	{payFile, "outputSchema", "{type: object}", Narrower, Wider},
	{payFile, "check_formats", "false", Wider, Narrower},
	{payFile, "check_formats", "true", Same, Same},
	{payFile, "resources.1", "{type: Account, from: /other}", Undecided, Wider},
	{payFile, "resources", "{type: Account, from: /account, kind: entity}", Same, Same},
	{payFile, "resources.0.from", "/other", Wider, Wider},
	{payFile, "resources.0.type", "Card", Undecided, Undecided},
	{payFile, "resources.0.as", "source", Undecided, Undecided},
	{payFile, "resources.0.expand", "next", Undecided, Undecided},
	{shellFile, "resources.1.kind", "url", Undecided, Undecided},
	{shellFile, "resources.1.subtree", "true", Narrower, Wider},
	{shellFile, "resources.0.dir", "/dir", Undecided, Undecided},
	{shellFile, "resources.0.unknown", "T4", Wider, Narrower},
	{shellFile, "resources", "[{kind: path, from: /path}, {kind: shell, from: /line}]", Undecided, Undecided},
	{payFile, "derive.*.from", "resource.payer", Undecided, Undecided},
	{payFile, "derive.*.into", "", Undecided, Undecided},
	{payFile, "cost.points", "", Wider, Narrower},
	{payFile, "cost.points", "4.5", Wider, Narrower},
	{payFile, "cost.usd", "1000", Undecided, Undecided},
	{payFile, "estimate", "tokens", Narrower, Wider},
	{payFile, "taints", "true", Narrower, Wider},
	{payFile, "scan", "/note", Undecided, Wider},
	{payFile, "sensitive", "/note", Undecided, Wider},
	{payFile, "immaterial", "/note", Undecided, Narrower},
	{shellFile, "workspace", "true", Undecided, Wider},
	{payFile, "require_key", "true", Narrower, Wider},
	{payFile, "timeout", "1h", Wider, Narrower},
	{payFile, "output.max_bytes", "100", Narrower, Wider},
	{payFile, "output.mask", "email", Narrower, Wider},
	{payFile, "output.mask_patterns", "secret", Narrower, Wider},
	{payFile, "output.mask_fields", "/pin", Narrower, Wider},
	{payFile, "output.untrusted", "true", Narrower, Wider},

	{settingsFile, "$schema", "remit.json", Same, Same},
	{settingsFile, "timezone", "Europe/Berlin", Undecided, Undecided},
	{settingsFile, "timezone", "UTC", Same, Same},
	{settingsFile, "step_up", "false", Wider, Narrower},
	{settingsFile, "decision_ttl", "2m", Wider, Narrower},
	{settingsFile, "decision_ttl", "1m", Same, Same},
	{settingsFile, "reserve_ttl", "1h", Wider, Narrower},
	{settingsFile, "act_within", "1h", Wider, Narrower},
	{settingsFile, "approvals.t1", "1h", Wider, Narrower},
	{settingsFile, "approvals.t2", "7d", Wider, Narrower},
	{settingsFile, "approvals.t3", "7d", Wider, Narrower},
	{settingsFile, "approvals.t4", "7d", Wider, Narrower},
	{settingsFile, "approvals.max_pending", "11", Wider, Narrower},
	{settingsFile, "approvals.in_client", "pay", Wider, Narrower},
	{settingsFile, "approvals.reuse.t2", "1h", Wider, Narrower},
	{settingsFile, "approvals.reuse.t3", "1h", Wider, Narrower},
	{settingsFile, "retention.t0", "1d", Wider, Narrower},
	{settingsFile, "retention.t1", "1d", Wider, Narrower},
	{settingsFile, "retention.t2", "1d", Wider, Narrower},
	{settingsFile, "retention.t3", "1d", Wider, Narrower},
	{settingsFile, "retention.t4", "1d", Wider, Narrower},
	{settingsFile, "retention.authorize", "1d", Wider, Narrower},
	{settingsFile, "sources.*", "caller", Undecided, Undecided},
	{settingsFile, "sources.*.url", `"https://other.example/{id}"`, Undecided, Undecided},
	{settingsFile, "identity.groups.type", "Club", Undecided, Undecided},
	{settingsFile, "identity.attributes", "{desk: department}", Undecided, Undecided},

	{settingsFile, "channels.mail", "", Wider, Same},
	{settingsFile, "channels.other", "", Same, Same},
	{settingsFile, "channels.chat", "{type: slack, url_env: CHAT, arguments: true}", Wider, Same},
	{settingsFile, "channels.*.type", "EMAIL", Same, Same},
	{settingsFile, "channels.*", "{type: slack, url_env: MAIL, events: breach}", Undecided, Undecided},
	{settingsFile, "channels.*.url_env", "ELSEWHERE", Undecided, Undecided},
	{settingsFile, "channels.*.secret_env", "PASSWORD", Undecided, Undecided},
	{settingsFile, "channels.*.from", "other@example.com", Undecided, Undecided},
	{settingsFile, "channels.*.to", "other@example.com", Undecided, Undecided},
	{settingsFile, "channels.*.events", "[]", Wider, Same},
	{settingsFile, "channels.*.arguments", "true", Wider, Narrower},

	{settingsFile, "limits.0", "", Wider, Narrower},
	{settingsFile, "limits.0.id", "renamed", Wider, Wider},
	{settingsFile, "limits.0.max", "11", Wider, Narrower},
	{settingsFile, "limits.0.max", "delegator.allowance", Undecided, Undecided},
	{settingsFile, "limits.0.tools", "", Narrower, Wider},
	{settingsFile, "limits.2.except_tools", "shell", Wider, Narrower},
	{settingsFile, "limits.2.tools", "[pay, shell]", Wider, Same},
	{settingsFile, "limits.0.when", "context.input.amount > 5", Wider, Undecided},
	{settingsFile, "limits.0.per", "run", Wider, Wider},
	{settingsFile, "limits.0.per", "delegator", Same, Same},
	{settingsFile, "limits.0.per", "[user, system]", Wider, Wider},
	{settingsFile, "limits.0.unit", "usd", Wider, Wider},
	{settingsFile, "limits.0.count", "denials", Wider, Wider},
	{settingsFile, "limits.0.window", "23h", Wider, Narrower},
	{settingsFile, "limits.0.window", "", Narrower, Wider},
	{settingsFile, "limits.1.period", "week", Narrower, Wider},
	{settingsFile, "limits.1", "{id: money, tools: [pay], unit: usd, window: 24h, max: 500}", Wider, Wider},
	{settingsFile, "limits.1", "{id: money, tools: [pay], unit: usd, window: 2d, max: 500}", Narrower, Wider},
	{settingsFile, "limits.2.max", "4", Undecided, Wider},
	{settingsFile, "limits.2.window", "2h", Undecided, Wider},
	{settingsFile, "limits.0.warn_at", "80%", Narrower, Wider},
	{settingsFile, "limits.0.on_breach.halt", "run", Narrower, Wider},
	{settingsFile, "limits.0.on_breach.notify", "mail", Narrower, Wider},
	{settingsFile, "limits.0.on_breach.tier", "T4", Wider, Narrower},
	// A cost that nothing counted was refused, so the first limit in a unit allows more, and a second does not.
	{settingsFile, "limits.3", "{id: points, unit: points, tools: pay, max: 5}", Wider, Wider},
	{settingsFile, "limits.3", "{id: hourly, unit: usd, tools: pay, max: 5}", Narrower, Wider},
	{settingsFile, "limits.1.tools", "[pay, shell]", Wider, Wider},

	{settingsFile, "profiles.*", "", Narrower, Wider},
	{settingsFile, "profiles.*.users", `['Team::"staff"', 'Team::"temps"']`, Wider, Narrower},
	{settingsFile, "profiles.*.agents", `['Agent::"bot"', 'Agent::"other"']`, Wider, Narrower},
	{settingsFile, "profiles.*.tools", "[pay, shell]", Wider, Narrower},
	{settingsFile, "profiles.*.resources", `'Tenant::"acme"'`, Narrower, Wider},
	{settingsFile, "profiles.*.resources", `'Team::"staff"'`, Wider, Wider}, // It is then for every tenant.
	{settingsFile, "profiles.*.condition", "context.input.amount < 5", Narrower, Wider},
	{settingsFile, "profiles.*.max_hops", "1", Wider, Narrower},
	{settingsFile, "profiles.*.budgets.usd", "51", Wider, Narrower},
	{settingsFile, "profiles.*.budgets.usd", "", Wider, Narrower},
	{settingsFile, "profiles.*.budgets.points", "5", Wider, Wider},
	{settingsFile, "profiles.*.ttl", "9h", Wider, Undecided},
	{settingsFile, "profiles.*.trust_enforcer", "true", Wider, Narrower},
}

func TestEachKeyIsJudgedBothWays(t *testing.T) {
	t.Parallel()
	files := sampleFiles()
	for _, e := range keyEdits {
		t.Run(e.path+"="+e.value, func(t *testing.T) { hasVerdicts(t, files, edited(files, e.file, e.path, e.value), e.forth, e.back) })
	}
}

// schemaPaths returns the path of each key that an editors' schema has, and of each mapping whose keys it fixes.
func schemaPaths(s *jsonschema.Schema, at string) (keys, mappings []string) {
	if s == nil {
		return nil, nil
	}
	if s.AdditionalProperties == false {
		mappings = append(mappings, at)
	}
	below := map[*jsonschema.Schema]string{s.Ref: at}
	for _, part := range slices.Concat(s.AllOf, s.AnyOf) {
		below[part] = at
	}
	for key, member := range s.Properties {
		keys = append(keys, at+key)
		below[member] = at + key + "."
	}
	for _, member := range []any{s.AdditionalProperties, s.Items} {
		if member, ok := member.(*jsonschema.Schema); ok && at != "" {
			below[member] = at + "*."
		}
	}
	for part, at := range below {
		moreKeys, moreMappings := schemaPaths(part, at)
		keys = append(keys, moreKeys...)
		mappings = append(mappings, moreMappings...)
	}
	return sortedSet(keys), sortedSet(mappings)
}

func editorsSchemas() map[string]*jsonschema.Schema {
	read := func(name string) *jsonschema.Schema {
		return must(jsonschema.NewCompiler().Compile("../scaffold/schemas/" + name + ".schema.json"))
	}
	return map[string]*jsonschema.Schema{payFile: read("contract"), settingsFile: read("remit")}
}

// withKeyOfALaterRelease gives a bundle a key as it would have one that its reader accepts and this package has never heard of.
func withKeyOfALaterRelease(b *bundle.Bundle, file, path string) *bundle.Bundle {
	later := *b
	later.Files = edited(b.Files, file, path, "later")
	later.Contracts = slices.Clone(b.Contracts)
	pay := *b.Contract("pay")
	pay.Digest = "another"
	later.Contracts[0] = &pay
	return &later
}

func TestEveryKeyOfTheEditorsSchemasIsJudgedOrUndecided(t *testing.T) {
	t.Parallel()
	index := regexp.MustCompile(`\.\d+`)
	judged := map[string]bool{}
	for _, e := range keyEdits {
		steps := strings.Split(index.ReplaceAllString(e.path, ".*"), ".")
		for i := range steps {
			judged[strings.Replace(e.file, shellFile, payFile, 1)+strings.Join(steps[:i+1], ".")] = true
		}
	}
	b := compiled(t, sampleFiles())
	count := 0
	for file, schema := range editorsSchemas() {
		keys, _ := schemaPaths(schema, "")
		count += len(keys)
		for _, key := range keys {
			// The sample writes resources as a list, and the schema also has the form for a list of one.
			if judged[file+key] || judged[file+strings.Replace(key, "resources.", "resources.*.", 1)] {
				continue
			}
			if report := outsideCedar(b, withKeyOfALaterRelease(b, file, key)); report.Verdict() != Undecided {
				t.Errorf("%s of %s comes out %s, and keyEdits has no edit to show that this is right", key, file, report.Verdict())
			}
		}
	}
	if count < 100 {
		t.Errorf("only %d keys were found", count)
	}
}

func TestAKeyThatIsAddedToTheFormatLaterIsUndecided(t *testing.T) {
	t.Parallel()
	b := compiled(t, sampleFiles())
	for file, schema := range editorsSchemas() {
		_, mappings := schemaPaths(schema, "")
		for _, mapping := range slices.DeleteFunc(mappings, func(path string) bool { return path == "resources." }) {
			t.Run(file+" "+mapping, func(t *testing.T) {
				hasVerdict(t, outsideCedar(b, withKeyOfALaterRelease(b, file, mapping+"unheard_of")), Undecided)
			})
		}
	}
	t.Run("on something new that would be narrower", func(t *testing.T) {
		stricter := compiled(t, edited(b.Files, settingsFile, "limits.3", "{id: more, max: 1}"))
		hasVerdict(t, outsideCedar(b, stricter), Narrower)
		hasVerdict(t, outsideCedar(b, withKeyOfALaterRelease(stricter, settingsFile, "limits.3.on_breach.unheard_of")), Undecided)
	})
	t.Run("a kind of file", func(t *testing.T) {
		later := *b
		later.Files = withFile(b.Files, "rules.rego", "allow := true")
		hasVerdict(t, outsideCedar(b, &later), Undecided)
	})
}

// An annotation is no key of a file, so nothing else would notice that a new one has an effect.
func TestEveryPartOfAPolicyIsAccountedFor(t *testing.T) {
	accounted := map[string]string{
		"ID": "a name", "At": "a place", "Message": "words",
		"Forbid": "the prover", "Shadow": "the prover", "Tier": "the prover", "Notify": "compareNotifyingPolicies",
	}
	for field := range reflect.TypeFor[policy.Policy]().Fields() {
		if field.IsExported() && accounted[field.Name] == "" {
			t.Errorf("say what a change to a policy's %s allows; so far there are %v", field.Name, slices.Sorted(maps.Keys(accounted)))
		}
	}
}
