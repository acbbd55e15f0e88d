package console

import (
	"cmp"
	"net/http"
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/value/ident"
)

// callData is a call's story. Its head is what all the entries say of the call together.
type callData struct {
	ID, Tenant, Tool, User    string
	Agents                    []string
	GrantID, RunID, RequestID string
	Arguments, Purpose        string
	Steps                     []storyStep
	More, StartIsGone         bool
	Unknown                   *remitv1.CallStatus // set while it needs reconciling
}

type storyStep struct {
	*audit.Entry
	News, Particulars phrase.Fields
}

var (
	inHead      = []string{"decision", "tool", "user", "agents", "run", "arguments", "purpose"}
	particulars = []string{"grants", "key", "trace", "bundle", "contract", "facts", "approval", "change"}
)

func (v *visit) callPage() error {
	if !v.me.Auditor() {
		return refusal(http.StatusForbidden, "A call's story is read from the audit log, which is for auditors.")
	}
	data := callData{ID: v.r.PathValue("id")}
	data.Tenant = ident.TenantOf(data.ID)
	if !v.isOwnID(ident.Decision, data.ID) {
		return errMissing
	}
	entries, more, err := v.readEntries(&remitv1.ListEntriesRequest{Tenant: data.Tenant, DecisionId: data.ID})
	if err != nil {
		return err
	}
	call, err := v.findCall(data.ID)
	if err != nil {
		return err
	}
	if len(entries) == 0 && call == nil {
		return refusal(http.StatusNotFound, "The log has nothing of that call. If the ID is right, its entries may have been pruned.")
	}
	// An Authorize entry is queued before it is written, so the log can have it after its Commit.
	slices.SortStableFunc(entries, func(a, b *audit.Entry) int { return a.Time.Compare(b.Time) })
	data.More = more
	data.StartIsGone = !slices.ContainsFunc(entries, func(e *audit.Entry) bool { return e.Kind == audit.Authorize })
	data.tell(entries)
	if len(entries) == 0 {
		data.describe(call)
	}
	if call.GetState() == remitv1.CallState_CALL_STATE_UNKNOWN {
		data.Unknown = call
	}
	return v.show("call", "Call to "+data.Tool, data)
}

func (d *callData) tell(entries []*audit.Entry) {
	told := map[string][]string{}
	headed := map[string]bool{}
	for _, e := range entries {
		step := storyStep{Entry: e}
		for _, field := range phrase.EntryNews(e, told) {
			switch {
			case slices.Contains(particulars, field.Name) || field.Name == "credential" && e.ActorUser != "":
				step.Particulars = append(step.Particulars, field)
			case slices.Contains(inHead, field.Name) && !headed[field.Name]:
				headed[field.Name] = true // If it changes, the step shows that.
			default:
				step.News = append(step.News, field)
			}
		}
		d.Steps = append(d.Steps, step)
		d.Tool = cmp.Or(d.Tool, e.Tool)
		d.User = cmp.Or(d.User, e.User)
		d.Arguments = cmp.Or(d.Arguments, e.Arguments)
		d.Purpose = cmp.Or(d.Purpose, e.Purpose)
		d.GrantID = cmp.Or(d.GrantID, last(e.Grants).ID)
		d.RunID = cmp.Or(d.RunID, e.RunID)
		d.RequestID = cmp.Or(d.RequestID, e.ApprovalID)
		if len(d.Agents) == 0 {
			d.Agents = e.Agents
		}
	}
}

// describe fills in the head of a call whose entries have all been pruned.
func (d *callData) describe(call *remitv1.CallStatus) {
	d.Tool = call.Tool
	d.User = call.Delegator.GetId()
	d.Agents = []string{call.Principal.GetId()}
	d.GrantID = call.GrantId
	d.RunID = call.RunId
}
