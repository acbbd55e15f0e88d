// Package letter puts a notice into words for Slack and email, and finds the people whom it is for. It reads the store
// as it is when the message is sent. It runs Cedar, so it is not for the writer.
package letter

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/engine/notify"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

var subjects = map[remitv1.NoticeKind]string{
	remitv1.NoticeKind_NOTICE_KIND_CALL:     "An agent made a call",
	remitv1.NoticeKind_NOTICE_KIND_APPROVAL: "Approval needed",
	remitv1.NoticeKind_NOTICE_KIND_POLICY:   "A policy decided a call",
	remitv1.NoticeKind_NOTICE_KIND_WARNING:  "A limit is running out",
	remitv1.NoticeKind_NOTICE_KIND_BREACH:   "A limit was breached",
	remitv1.NoticeKind_NOTICE_KIND_OVERAGE:  "A call used more than expected",
	remitv1.NoticeKind_NOTICE_KIND_UNKNOWN:  "A call's outcome is unknown",
}

// Writer writes letters for one channel, on one snapshot.
type Writer struct {
	Snapshot   *state.Snapshot
	Entities   *state.EntitySource
	Channel    bundle.Channel
	ConsoleURL string // may be empty
}

// Write returns nil if the notice is about a request that no longer waits for anyone.
func (w Writer) Write(notice *remitv1.Notice) *notify.Letter {
	letter := &notify.Letter{Subject: subjects[notice.Kind], Summary: notice.Message}
	if w.Snapshot.Bundle.Policies.Tool(notice.Tool) != nil { // Any other name is the agent's invention.
		letter.Subject += ": " + notice.Tool
	}
	letter.Add("Tenant", notice.Tenant)
	letter.Add("Agent", notice.Agent.GetId())
	letter.Add("Acting for", notice.Delegator.GetId())
	if notice.Kind == remitv1.NoticeKind_NOTICE_KIND_APPROVAL {
		return w.aboutRequest(letter, notice)
	}
	return w.aboutCall(letter, notice)
}

func (w Writer) aboutCall(letter *notify.Letter, notice *remitv1.Notice) *notify.Letter {
	letter.Add("Time", w.spell(notice.Time.AsTime()))
	if w.isAuthorsLink(notice) {
		letter.Links = append(letter.Links, notify.Link{Label: "Undo it", URL: notice.Undo})
	} else {
		letter.Add("To undo it", notice.Undo)
	}
	if notice.UndoBefore != nil {
		letter.Add("Undo it by", w.spell(notice.UndoBefore.AsTime()))
	}
	if w.ConsoleURL != "" {
		letter.Links = append(letter.Links, ConsoleLink(w.ConsoleURL))
	}
	letter.Add("Run", notice.RunId)
	letter.Add("Decision", notice.DecisionId)
	if w.Channel.Arguments {
		addResources(letter, notice.Resources)
		if call := w.Snapshot.Calls().Get(notice.DecisionId); call != nil {
			letter.Add("Arguments", w.Snapshot.Calls().Details(call).Arguments) // It is empty if any of them is sensitive.
		}
	}
	letter.To = slices.Clone(w.Channel.To)
	if notice.Kind == remitv1.NoticeKind_NOTICE_KIND_CALL {
		w.address(letter, []string{notice.Delegator.GetId()})
	}
	return letter
}

// ConsoleLink leads to the console's first page.
func ConsoleLink(consoleURL string) notify.Link {
	return notify.Link{Label: "Open the console", URL: strings.TrimSuffix(consoleURL, "/") + "/"}
}

// isAuthorsLink reports whether a notice's undo is a URL whose host the contract fixes. The rest is the tool's to fill in.
func (w Writer) isAuthorsLink(notice *remitv1.Notice) bool {
	tool := w.Snapshot.Bundle.Policies.Tool(notice.Tool)
	if tool == nil || !contract.IsUndoLink(notice.Undo) || diag.Printable(notice.Undo) != notice.Undo {
		return false
	}
	fixed, _, _ := strings.Cut(tool.Contract.Undo, contract.EffectRef)
	start, err := url.Parse(fixed)
	return err == nil && start.Host != "" && start.Path != "" && strings.HasPrefix(notice.Undo, fixed)
}

// addResources is for a channel that shows arguments, since a resource is taken from them and can be a whole command.
func addResources(letter *notify.Letter, resources []*remitv1.Resource) {
	names := convert.Each(resources, func(r *remitv1.Resource) string { return r.Type + " " + cmp.Or(r.Text, r.Id) })
	letter.Add("Touches", strings.Join(names, ", "))
}

func (w Writer) spell(t time.Time) string {
	return t.In(w.Snapshot.Bundle.Settings.Timezone).Format("Mon 2 Jan 2006, 15:04 MST")
}
