package prove

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// scenarioFile is YAML in the making. Whatever comes from a bundle or the solver goes into it as JSON, which YAML can read.
type scenarioFile struct{ strings.Builder }

func (f *scenarioFile) line(depth int, format string, args ...any) {
	f.WriteString(strings.Repeat("  ", depth) + fmt.Sprintf(format, args...) + "\n")
}

// scenario writes the request, to which the bundle gives one answer, as a test that expects another.
func (t trial) scenario(got, expected answer) string {
	var f scenarioFile
	stored, facts := t.splitEntities()
	f.line(0, "given:")
	if call := t.request.Call; call != nil && call.IsTimed {
		f.line(1, "now: %s", call.Now.Format(time.RFC3339Nano))
	}
	f.line(1, "entities:")
	f.entities(2, yamlText(t.request.Tenant), stored)
	if t.request.Call != nil {
		t.writeGrants(&f, got.cost)
	}
	f.line(0, "tests:")
	f.line(1, "- name: %s", yamlText(diag.Shorten(t.requestInWords(), 150)))
	f.line(2, "steps:")
	if t.request.Call != nil {
		t.writeCall(&f, facts)
	} else {
		t.writePlain(&f)
	}
	f.line(4, "expect: %s", expected.expectation())
	if asked := t.request.Approval; asked != nil {
		f.line(4, "as: asked")
		f.line(3, "- approve: {decision: asked, by: %s}", yamlUID(asked.Approver))
		f.line(4, "expect: {error: permission_denied}")
	}
	return f.String()
}

// splitEntities sets apart the entities that an enforcement point sends with a call.
func (t trial) splitEntities() (stored, facts []types.Entity) {
	for _, entity := range t.stored {
		if t.request.Call != nil && t.bundle.Settings.Sources[string(entity.UID.Type)].Caller {
			facts = append(facts, entity)
		} else {
			stored = append(stored, entity)
		}
	}
	return stored, facts
}

func (f *scenarioFile) entities(depth int, key string, entities []types.Entity) {
	if len(entities) == 0 {
		f.line(depth, "%s: []", key)
		return
	}
	f.line(depth, "%s:", key)
	for _, entity := range entities {
		f.line(depth+1, "- %s", yamlJSON(string(policy.EncodeEntity(entity))))
	}
}

func grantName(index int) string {
	if index == 0 {
		return "run"
	}
	return fmt.Sprintf("hop-%d", index)
}

func (t trial) writeGrants(f *scenarioFile, cost amount.Costs) {
	call := t.request.Call
	f.line(1, "grants:")
	for i, agent := range call.Agents {
		f.line(2, "%s:", grantName(i))
		if i == 0 {
			f.line(3, "tenant: %s", yamlText(t.request.Tenant))
			f.line(3, "delegator: %s", yamlUID(types.NewEntityUID("User", types.String(call.User))))
		} else {
			f.line(3, "parent: %s", grantName(i-1))
		}
		f.line(3, "subject: %s", yamlUID(types.NewEntityUID("Agent", types.String(agent))))
		f.line(3, "tools: [%s]", yamlText(call.Tool))
		f.line(3, "resources: [%s]", yamlUID(types.NewEntityUID("Tenant", types.String(t.request.Tenant))))
		f.line(3, "ttl: 1h")
		if len(cost) > 0 {
			f.line(3, "budgets: %s", yamlCosts(cost))
		}
		if hops := len(call.Agents) - 1 - i; hops > 0 {
			f.line(3, "max_hops: %d", hops)
		}
	}
}

func (t trial) writeCall(f *scenarioFile, facts []types.Entity) {
	call := t.request.Call
	tool := t.bundle.Contract(call.Tool)
	f.line(3, "- authorize:")
	f.line(5, "grant: %s", grantName(len(call.Agents)-1))
	f.line(5, "tool: %s", yamlText(call.Tool))
	f.line(5, "args: %s", yamlJSON(call.Arguments))
	if len(tool.Estimate) > 0 {
		f.line(5, "extra_cost: %s", yamlCosts(estimates(tool)))
	}
	if tool.RequireKey {
		f.line(5, "idempotency_key: first")
	}
	if call.Tainted {
		f.line(5, "tainted: true")
	}
	if len(facts) > 0 {
		f.entities(5, "facts", facts)
	}
	site, _ := json.Marshal(struct { // Texts always encode.
		Workspace string            `json:"workspace,omitempty"`
		Home      string            `json:"home,omitempty"`
		Links     map[string]string `json:"links,omitempty"`
	}{call.Workspace, call.Home, call.Links})
	if string(site) != "{}" {
		f.line(5, "site: %s", yamlJSON(string(site)))
	}
}

func (t trial) writePlain(f *scenarioFile) {
	plain := t.request.Plain
	f.line(3, "- evaluate:")
	f.line(5, "principal: %s", yamlUID(plain.Principal))
	f.line(5, "action: %s", yamlUID(plain.Action))
	f.line(5, "resource: %s", yamlUID(plain.Resource))
	f.line(5, "context: %s", yamlJSON(plain.ContextJSON))
}

func (a answer) expectation() string {
	var policies string
	if a.expectsPolicies {
		ids := phrase.Each(a.namedPolicies(), func(p *policy.Policy) string { return yamlText(p.ID) })
		policies = ", policies: [" + strings.Join(ids, ", ") + "]"
	}
	tiers := ", tiers: [" + strings.Join(a.tiers(), ", ") + "]"
	switch {
	case !a.allowed && a.expectsPolicies:
		return "{verdict: deny" + policies + "}"
	case !a.allowed:
		return "deny"
	case a.needsAnswer():
		return "{verdict: approval_required" + tiers + policies + "}"
	}
	return "{verdict: allow" + tiers + policies + "}"
}

var notPlainASCII = regexp.MustCompile(`[^ -~]`)

// yamlJSON escapes the characters that YAML does not take as they are, and those that a terminal should not get.
func yamlJSON(text string) string {
	return notPlainASCII.ReplaceAllStringFunc(text, func(character string) string {
		if diag.Printable(character) == character {
			return character
		}
		return fmt.Sprintf(`\U%08x`, []rune(character)[0])
	})
}

func yamlText(text string) string {
	if diag.Printable(text) == text {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	quoted, _ := json.Marshal(text) // A text always encodes.
	return yamlJSON(string(quoted))
}

func yamlUID(uid types.EntityUID) string {
	return fmt.Sprintf("{type: %s, id: %s}", yamlText(string(uid.Type)), yamlText(string(uid.ID)))
}

func yamlCosts(costs amount.Costs) string {
	pairs := make([]string, len(costs))
	for i, cost := range costs {
		pairs[i] = fmt.Sprintf("%s: %s", yamlText(cost.Unit), cost.Amount)
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}
