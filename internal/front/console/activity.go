package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
)

type activityData struct {
	Tenants        tenantChoice
	OfLog          bool // it lists decisions, and not calls
	Periods        []period
	Window         window
	Verdicts       []remitv1.Verdict
	Reasons        []remitv1.Reason
	Unknown, Calls paged[*remitv1.CallStatus]
	Decisions      paged[*audit.Entry]
	Chart          *chart // nil if there is nothing to draw
}

func (v *visit) activityPage() (err error) {
	if !v.me.Watcher() {
		return refusal(http.StatusForbidden, "Activity is for operators and auditors.")
	}
	data := activityData{Periods: periods, Verdicts: stacked, Reasons: slices.Sorted(maps.Keys(denialWords))}
	// The log forgets an Authorize long before the call that it allowed, so an auditor may ask for the calls too.
	data.OfLog = v.me.Auditor() && v.query("show") != "calls"
	data.Window, err = v.windowFilter()
	if err != nil {
		return err
	}
	data.Tenants, err = v.tenantChoice()
	if err != nil {
		return err
	}
	// An unknown outcome stays charged however old it is, so no period hides one, and the oldest comes first.
	unknown := v.callFilters(remitv1.CallState_CALL_STATE_UNKNOWN)
	unknown.OldestFirst = true
	data.Unknown, err = v.calls("unknown", unknown)
	if err != nil {
		return err
	}
	if data.OfLog {
		err = v.addDecisions(&data)
	} else {
		made := v.callFilters(remitv1.CallState_CALL_STATE_COMMITTED, remitv1.CallState_CALL_STATE_SETTLED)
		made.Since = data.Window.since
		made.Until = data.Window.until
		data.Calls, err = v.calls("calls", made)
	}
	if err != nil {
		return err
	}
	return v.show("activity", "Activity", data)
}

func (v *visit) callFilters(states ...remitv1.CallState) *remitv1.ListCallsRequest {
	return &remitv1.ListCallsRequest{
		Tenant:   v.query("tenant"),
		States:   states,
		Tool:     v.query("tool"),
		User:     v.userFilter().GetId(),
		Agent:    v.agentFilter().GetId(),
		Resource: v.resourceFilter(),
	}
}

func (v *visit) calls(name string, request *remitv1.ListCallsRequest) (paged[*remitv1.CallStatus], error) {
	request.AllTenants = true
	return readPage(v, name, v.admin.ListCalls, request, (*remitv1.ListCallsResponse).GetCalls)
}

func (v *visit) decisionFilters(w window) (*remitv1.ListEntriesRequest, error) {
	verdict, verdictErr := enumFilter[remitv1.Verdict](v, "verdict")
	reason, reasonErr := enumFilter[remitv1.Reason](v, "reason")
	return &remitv1.ListEntriesRequest{
		Tenant:      v.query("tenant"),
		AllTenants:  true,
		Decisions:   true,
		NewestFirst: true,
		Since:       w.since,
		Until:       w.until,
		Verdict:     verdict,
		Reason:      reason,
		Tool:        v.query("tool"),
		User:        v.userFilter().GetId(),
		Agent:       v.agentFilter().GetId(),
		Resource:    v.resourceFilter(),
		RunId:       v.query("run"),
	}, cmp.Or(verdictErr, reasonErr)
}

func (v *visit) addDecisions(data *activityData) error {
	request, err := v.decisionFilters(data.Window)
	if err != nil {
		return err
	}
	lines, err := readPage(v, "decisions", v.audit.ListEntries, request, (*remitv1.ListEntriesResponse).GetEntriesJson)
	if err != nil {
		return err
	}
	data.Decisions.pager = lines.pager
	data.Decisions.Items, err = decodeEntries(lines.Items)
	if err != nil || lines.Shown == 0 {
		return err
	}
	// A first page that is short has all that one search finds.
	counted, more := data.Decisions.Items, lines.Next != ""
	if lines.First != "" || more && !lines.Unfinished {
		counted, more, err = v.readEntries(request)
	}
	if err != nil || len(counted) == 0 {
		return err
	}
	data.Decisions.Count = &remitv1.Count{Items: int64(len(counted)), Incomplete: more}
	data.Chart = chartOf(counted, more, data.Window)
	return nil
}

// chartOf draws the latest decisions of a window, which come newest first.
func chartOf(decisions []*audit.Entry, more bool, w window) *chart {
	oldest := last(decisions).Time
	until := time.Now()
	if w.until != nil {
		until = w.until.AsTime()
	}
	p := w.period
	p.span = max(until.Sub(oldest), time.Hour)
	if w.since != nil {
		p.span = until.Sub(w.since.AsTime())
	}
	var completeSince time.Time
	if more {
		completeSince = oldest
	}
	return new(newChart(decisions, p, until, completeSince))
}
