package console

import (
	"net/http"
	"slices"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/audit"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/ident"
	"github.com/remit-pdp/remit/internal/phrase"
)

const maxStoryEntries = 200

// callData is a call's story. Its head is what all the entries say of the call together.
type callData struct {
	ID, Tenant, Tool, User    string
	Agents                    []string
	GrantID, RunID, RequestID string
	Arguments, Purpose        string
	Steps                     []storyStep
	More                      bool
	Unknown                   *remitv1.CallStatus // set while it needs reconciling
}

type storyStep struct {
	*audit.Entry
	News phrase.Fields
}

// inHead are the fields that the story does not repeat.
var inHead = []string{"decision", "tool", "user", "agents", "run", "arguments", "purpose"}

func (v *visit) callPage() error {
	if !v.me.Auditor() {
		return refusal(http.StatusForbidden, "A call's story is read from the audit log, which is for auditors.")
	}
	data := callData{ID: v.r.PathValue("id")}
	id, ok := ident.Parse(ident.Decision, data.ID)
	if data.Tenant = id.Tenant; !ok || id.Tenant == "" || !v.me.Covers(id.Tenant) {
		return errMissing
	}
	entries, more, err := v.listEntries(&remitv1.ListEntriesRequest{Tenant: id.Tenant, DecisionId: data.ID}, maxStoryEntries)
	if err != nil {
		return err
	} else if len(entries) == 0 {
		return errMissing
	}
	// An Authorize entry is queued, so it can stand after its Commit.
	slices.SortStableFunc(entries, func(a, b *audit.Entry) int { return a.Time.Compare(b.Time) })
	data.More = more
	data.tell(entries)
	if data.Unknown, err = v.findUnknown(data); err != nil {
		return err
	}
	return v.show("call", "Call to "+data.Tool, data)
}

func (d *callData) tell(entries []*audit.Entry) {
	told := map[string][]string{}
	for _, e := range entries {
		news := slices.DeleteFunc(phrase.EntryNews(e, told), func(field phrase.Field) bool {
			// A call that was changed between its steps shows so at that step.
			return slices.Contains(inHead, field.Name) && !d.differs(field.Name, e)
		})
		d.Steps = append(d.Steps, storyStep{e, news})
		for head, value := range map[*string]string{
			&d.Tool: e.Tool, &d.User: e.User, &d.GrantID: last(e.Grants).ID, &d.RunID: e.RunID,
			&d.RequestID: e.ApprovalID, &d.Arguments: e.Arguments, &d.Purpose: e.Purpose,
		} {
			if *head == "" {
				*head = value
			}
		}
		if len(d.Agents) == 0 {
			d.Agents = e.Agents
		}
	}
}

func (d *callData) differs(field string, e *audit.Entry) bool {
	return field == "tool" && d.Tool != "" && d.Tool != e.Tool || field == "arguments" && d.Arguments != "" && d.Arguments != e.Arguments
}

func (v *visit) findUnknown(story callData) (*remitv1.CallStatus, error) {
	request := &remitv1.ListCallsRequest{Tenant: story.Tenant, GrantId: story.GrantID, States: []remitv1.CallState{remitv1.CallState_CALL_STATE_UNKNOWN}}
	for call, err := range client.Pages(v.ctx, v.admin.ListCalls, request, (*remitv1.ListCallsResponse).GetCalls) {
		if err != nil || call.DecisionId == story.ID {
			return call, err
		}
	}
	return nil, nil
}

func (v *visit) reconcile() error {
	outcome, err := client.ParseEnum[remitv1.Outcome](v.posted("outcome"))
	if err != nil {
		return refusal(http.StatusBadRequest, "Say what happened to the call.")
	}
	request := &remitv1.ReconcileRequest{DecisionId: v.posted("about"), Outcome: outcome, Used: map[string]string{}, EffectRef: v.posted("effect_ref"), Note: v.posted("note")}
	for field := range v.r.PostForm {
		if unit, ok := strings.CutPrefix(field, "used."); ok && v.posted(field) != "" {
			request.Used[unit] = v.posted(field)
		}
	}
	response, err := v.admin.Reconcile(v.ctx, request)
	if err != nil {
		return err
	}
	charged := phrase.Amounts(response.Call.GetCharged())
	return v.done("Reconciled as " + strings.ReplaceAll(client.EnumName(outcome), "_", " ") + "." + phrase.OnlyIf(charged != "", " It is charged "+charged+"."))
}
