package phrase

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/engine/audit"
)

// Field is a name with its values, one a line.
type Field struct {
	Name   string
	Values []string
}

// Fields describe one thing.
type Fields []Field

// Add leaves out empty values, and a field that has no other.
func (f *Fields) Add(name string, values ...string) {
	values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
	if len(values) > 0 {
		*f = append(*f, Field{name, values})
	}
}

// EntryNews returns the fields of one of a call's entries, without those that its earlier entries have shown already.
// Told has what was shown, by name: pass the same map, empty at first, for each entry in order.
func EntryNews(e *audit.Entry, told map[string][]string) (fields Fields) {
	add := func(name string, values ...string) {
		if strings.Join(values, "") != "" && !slices.Equal(told[name], values) {
			told[name] = values
			fields.Add(name, values...)
		}
	}
	add("decision", e.DecisionID)
	add("tool", e.Tool)
	add("arguments", e.Arguments)
	add("resources", Each(e.Resources, loggedResource)...)
	add("derived", e.Derived)
	add("cost", Amounts(e.Cost.Map()))
	add("purpose", e.Purpose)
	add("key", e.IdempotencyKey)
	add("user", e.User)
	add("agents", strings.Join(e.Agents, " > "))
	add("grants", Each(e.Grants, loggedGrant)...)
	add("run", e.RunID)
	add("by", e.ActorUser)
	add("credential", e.Actor)
	add("trace", e.TraceID)
	add("bundle", e.BundleDigest)
	add("contract", e.ContractDigest)
	add("facts", e.Facts)
	add("tier", OnlyIf(e.Tier > 0, fmt.Sprint("T", e.Tier)))
	add("tainted", OnlyIf(e.Tainted, "yes"))
	add("policies", e.Policies...)
	add("limits", OnlyIf(len(e.Limits) > 0, Commas(e.Limits)+" had no room"))
	add("shadow", Commas(e.Shadow)+OnlyIf(e.ShadowVerdict != 0, " would give "+client.EnumName(e.ShadowVerdict)))
	add("approval", e.ApprovalID+OnlyIf(e.Reused, ", given for an earlier call"), OnlyIf(e.HandedToClient, "handed to the client"))
	add("approvers", Each(e.Approvers, loggedApprover)...)
	fields.Add("detail", e.Detail, OnlyIf(e.Replayed, "a repeat of an earlier request"))
	add("left out", omittedMembers(e.Omitted)...)
	fields.Add("used", Amounts(e.Used.Map()))
	fields.Add("effect", e.EffectRef)
	fields.Add("error", e.ErrorCode)
	fields.Add("changed", Each(e.Changed, loggedResource)...)
	fields.Add("change", e.Change)
	fields.Add("note", e.Note)
	return fields
}

// omittedMembers says which members were too large for an entry.
func omittedMembers(digests map[string]string) []string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(digests)) {
		what := name
		if name == "detail" {
			what = "the rest of the detail"
		}
		lines = append(lines, fmt.Sprintf("%s, for being over %d KiB (%s)", what, audit.LargeBytes>>10, digests[name]))
	}
	return lines
}

func loggedGrant(g audit.Grant) string {
	return g.ID + OnlyIf(g.Revision > 0, fmt.Sprint(" at revision ", g.Revision))
}

func loggedApprover(a audit.Approver) string {
	return fmt.Sprintf("%s for T%d%s, shown %s", a.User, a.Tier, OnlyIf(a.InClient, " in the client"), a.Shown)
}

func loggedResource(r audit.Resource) string {
	return Resource(&remitv1.Resource{Type: r.Type, Id: r.ID, Role: r.Role, Text: r.Text})
}
