// Package timeline groups a run's audit entries into what happened: one event for each call, and one for each thing that a
// person did. It only reads what the log says, and decides nothing.
package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/value/amount"
)

// Kinds are the entries that a timeline is made of.
var Kinds = []audit.Kind{
	audit.Authorize, audit.Reserve, audit.Commit, audit.Release, audit.Expire, audit.Report, audit.Unknown, audit.Reconcile,
	audit.Approved, audit.Rejected, audit.ReuseWithdrawn, audit.TaintCleared, audit.GrantIssued, audit.GrantRevised, audit.GrantRevoked,
	audit.Halted, audit.Resumed,
}

// Event is a call, or one entry that is about no call.
type Event struct {
	Time time.Time
	// Entry is a call's last decision. If the log has none, or the event is no call, it is the event's first entry.
	*audit.Entry
	IsCall    bool
	Committed bool
	Ending    *audit.Entry // the call's last report, release or the like; nil if there is none
	Asked     int          // how often the call was made while it waited for one approval
}

// Timeline is events, newest first.
type Timeline []*Event

// New takes entries in any order.
func New(entries []*audit.Entry) Timeline {
	// An Authorize entry is queued before it is written, so its place in the log can be after its Commit.
	entries = slices.SortedStableFunc(slices.Values(entries), func(a, b *audit.Entry) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(stage(a), stage(b)), cmp.Compare(a.Index, b.Index))
	})
	var line Timeline
	calls := map[string]*Event{}
	for _, entry := range entries {
		key := callKey(entry)
		event := calls[key]
		if event == nil {
			event = &Event{Time: entry.Time, Entry: entry, IsCall: key != ""}
			line = append(line, event)
		}
		if key != "" {
			calls[key] = event
			event.add(entry)
		}
	}
	slices.Reverse(line)
	return line
}

func stage(entry *audit.Entry) int { return slices.Index(Kinds, entry.Kind) }

// callKey is the same for all the entries of a call, and for a call that is repeated while it waits. It is empty for other entries.
func callKey(entry *audit.Entry) string {
	if stage(entry) > slices.Index(Kinds, audit.Reconcile) {
		return ""
	}
	if entry.Kind == audit.Authorize && entry.Verdict == remitv1.Verdict_VERDICT_APPROVAL_REQUIRED && entry.ApprovalID != "" {
		return entry.ApprovalID
	}
	return entry.DecisionID
}

func (e *Event) add(entry *audit.Entry) {
	switch {
	case entry.Verdict == remitv1.Verdict_VERDICT_UNSPECIFIED:
		e.Ending = entry
	case e.Committed:
		// Whatever is presented again after a Commit changes nothing about the call that was made.
	default:
		e.Entry = entry
		e.Committed = entry.Kind == audit.Commit && entry.Verdict == remitv1.Verdict_VERDICT_ALLOW
		if entry.Verdict == remitv1.Verdict_VERDICT_APPROVAL_REQUIRED {
			e.Asked++
		}
	}
}

// Stopped reports whether a call was denied, or had to ask.
func (e *Event) Stopped() bool {
	return e.Verdict == remitv1.Verdict_VERDICT_DENY || e.Verdict == remitv1.Verdict_VERDICT_APPROVAL_REQUIRED || e.HandedToClient
}

// StoppedBy names the policies that forbade a call or made it ask. After any other denial the log names those that
// permitted it. A shell line that asks has its parts marked instead.
func (e *Event) StoppedBy() []string {
	switch e.Reason {
	case remitv1.Reason_REASON_FORBIDDEN, remitv1.Reason_REASON_POLICY_ERROR:
		return e.Policies
	case remitv1.Reason_REASON_UNSPECIFIED:
		if e.Parts == nil {
			return e.Policies
		}
	}
	return nil
}

// Used is what was reported as used, which can differ from the cost.
func (e *Event) Used() amount.Costs {
	if e.Ending == nil {
		return nil
	}
	return e.Ending.Used
}

// Totals counts calls.
type Totals struct{ Made, Asked, Denied int }

// Totals counts a call as made if it was committed and not reported as never started.
func (t Timeline) Totals() (totals Totals) {
	for _, event := range t {
		if event.Committed && (event.Ending == nil || event.Ending.Outcome != remitv1.Outcome_OUTCOME_NOT_ATTEMPTED) {
			totals.Made++
		}
		if event.Verdict == remitv1.Verdict_VERDICT_DENY {
			totals.Denied++
		} else if event.Stopped() {
			totals.Asked++
		}
	}
	return totals
}

// Holders names the run's user and its first agent.
func (t Timeline) Holders() (user, agent string) {
	for _, event := range t {
		if event.User != "" && len(event.Agents) > 0 {
			return event.User, event.Agents[0]
		}
	}
	return "", ""
}

// Starts reports whether the timeline goes back to the issuing of a grant.
func (t Timeline) Starts(grantID string) bool {
	return slices.ContainsFunc(t, func(e *Event) bool {
		return e.Kind == audit.GrantIssued && len(e.Grants) > 0 && e.Grants[len(e.Grants)-1].ID == grantID
	})
}

// Select returns the events that have a text, in any letter case.
func (t Timeline) Select(search string, onlyStopped bool) []*Event {
	search = strings.ToLower(search)
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), search) }
	return slices.DeleteFunc(slices.Clone(t), func(e *Event) bool {
		texts := slices.Concat([]string{e.DecisionID, e.ApprovalID, e.Tool, e.Arguments, e.Note}, e.Agents, e.Policies)
		return onlyStopped && !e.Stopped() || !slices.ContainsFunc(texts, has)
	})
}
