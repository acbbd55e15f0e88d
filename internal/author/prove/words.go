package prove

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// maxArgumentRunes is how much of the arguments is shown. The scenario has all of them.
const maxArgumentRunes = 500

func (t trial) example(got answer) *Example {
	return &Example{Request: t.requestInWords(), Given: t.givenInWords(), After: got.words(), Policies: got.policyIDs()}
}

func (t trial) requestInWords() string {
	var words string
	switch call, plain, asked := t.request.Call, t.request.Plain, t.request.Approval; {
	case plain != nil:
		words = fmt.Sprintf("%s asks for %s on %s", plain.Principal, plain.Action, plain.Resource)
		if plain.ContextJSON != "{}" {
			words += " with the context " + diag.Shorten(plain.ContextJSON, maxArgumentRunes)
		}
	case call == nil:
		words = fmt.Sprintf("%s approves at %s a call of %s by %s, working for %s",
			asked.Approver, asked.Tier, asked.Tool, asked.Caller, asked.Delegator)
	default:
		caller := grant.Agent(call.Agents[len(call.Agents)-1])
		words = fmt.Sprintf("%s, working for %s, calls %s with %s",
			caller, grant.User(call.User), call.Tool, diag.Shorten(call.Arguments, maxArgumentRunes))
		if asked != nil {
			words += fmt.Sprintf(", and %s approves it at %s", asked.Approver, asked.Tier)
		}
	}
	return diag.Printable(words)
}

func (t trial) givenInWords() []string {
	var lines []string
	for _, entity := range t.stored {
		if facts := entityFacts(entity); len(facts) > 0 {
			lines = append(lines, entity.UID.String()+" "+strings.Join(facts, ", and "))
		}
	}
	for _, uid := range t.request.Missing {
		lines = append(lines, uid.String()+" is not stored")
	}
	if t.request.IsAboutTenant {
		lines = append(lines, "the tenant is "+t.request.Tenant)
	}
	if t.request.Call != nil {
		lines = append(lines, t.circumstances()...)
	} else if asked := t.request.Approval; asked != nil {
		for _, cost := range asked.Cost {
			lines = append(lines, fmt.Sprintf("the call costs %s %s", cost.Amount, cost.Unit))
		}
		for _, uid := range asked.Resources {
			lines = append(lines, "the call touches "+uid.String())
		}
	}
	for i := range lines {
		lines[i] = diag.Printable(lines[i])
	}
	return lines
}

func entityFacts(entity types.Entity) (facts []string) {
	var parents []string
	for parent := range entity.Parents.All() {
		parents = append(parents, parent.String())
	}
	if len(parents) > 0 {
		slices.Sort(parents)
		facts = append(facts, "is in "+strings.Join(parents, ", "))
	}
	if entity.Attributes.Len() > 0 {
		facts = append(facts, "has "+assignments(entity.Attributes))
	}
	if entity.Tags.Len() > 0 {
		facts = append(facts, "has the tags "+assignments(entity.Tags))
	}
	return facts
}

func assignments(record types.Record) string {
	var all []string
	for _, name := range slices.Sorted(record.Keys()) {
		value, _ := record.Get(name)
		all = append(all, string(name)+" = "+string(value.MarshalCedar()))
	}
	return strings.Join(all, ", ")
}

func (t trial) circumstances() (lines []string) {
	call := t.request.Call
	if len(call.Agents) > 1 {
		var chain []string
		for _, agent := range call.Agents {
			chain = append(chain, grant.Agent(agent).String())
		}
		lines = append(lines, "the work was handed down from "+strings.Join(chain, " to "))
	}
	if call.Tainted {
		lines = append(lines, "the run has read untrusted content")
	}
	if call.IsTimed {
		lines = append(lines, "it is "+call.Now.In(t.bundle.Policies.Timezone()).Format("Monday 2006-01-02 15:04:05.999 MST"))
	}
	if call.Workspace != "" {
		lines = append(lines, "the workspace is "+call.Workspace)
	}
	if call.Home != "" {
		lines = append(lines, "the home folder is "+call.Home)
	}
	for _, link := range slices.Sorted(maps.Keys(call.Links)) {
		lines = append(lines, link+" is a link to "+call.Links[link])
	}
	return lines
}
