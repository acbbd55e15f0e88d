package oversee

import (
	"cmp"
	"context"
	"iter"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/value/ident"
)

type auditFilter struct {
	logFlags
	Since   base.PastTime              `placeholder:"WHEN" help:"Only from this time or day on, or in the last 2h, 30d and so on."`
	Until   base.PastTime              `placeholder:"WHEN" help:"Only before this."`
	RunID   string                     `name:"run" placeholder:"GRANT" help:"Only this run's: the ID or label of its first grant."`
	User    string                     `placeholder:"USER" help:"Only those for this user."`
	Agent   string                     `placeholder:"AGENT" help:"Only those with this agent anywhere in the chain."`
	Tool    string                     `placeholder:"TOOL" help:"Only this tool's."`
	Verdict base.Enum[remitv1.Verdict] `placeholder:"VERDICT" help:"Only allow, deny, approval_required or duplicate."`
	Kind    []string                   `placeholder:"KIND" help:"Only these kinds, such as commit or grant_revoked."`
	Shadow  bool                       `help:"Only those that a @shadow policy matched, with what it would have decided."`
}

func (f *auditFilter) request(ctx context.Context, api *client.Client) (r *remitv1.ListEntriesRequest, err error) {
	r = &remitv1.ListEntriesRequest{Since: f.Since.Value, Until: f.Until.Value, Tool: f.Tool, Verdict: f.Verdict.Value, Shadow: f.Shadow}
	r.Kinds = phrase.Each(f.Kind, func(kind string) string {
		return strings.ReplaceAll(strings.ToLower(kind), "-", "_")
	})
	r.User, err = base.ParseEntityID("--user", f.User, "User")
	if err != nil {
		return nil, err
	}
	r.Agent, err = base.ParseEntityID("--agent", f.Agent, "Agent")
	if err != nil {
		return nil, err
	}
	r.RunId, err = base.FindGrantID(ctx, api, f.Tenant, f.RunID)
	f.logFlags = f.orTenantOf(ident.Grant, r.RunId)
	return r, err
}

// loggedEntry is an entry with the JSON that it was read from.
type loggedEntry struct {
	*audit.Entry
	text string
}

func (e loggedEntry) MarshalJSON() ([]byte, error) { return []byte(e.text), nil }

func listEntries(ctx context.Context, api *client.Client, request *remitv1.ListEntriesRequest) iter.Seq2[loggedEntry, error] {
	return func(yield func(loggedEntry, error) bool) {
		texts := client.Pages(ctx, api.Audit.ListEntries, request, (*remitv1.ListEntriesResponse).GetEntriesJson)
		for text, err := range texts {
			entry := loggedEntry{text: text}
			if err == nil {
				entry.Entry, err = audit.Decode([]byte(text))
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}

func printEntries(out *base.Printer, entries []loggedEntry, text func()) error {
	return out.Result(map[string]any{"entries": append([]loggedEntry{}, entries...)}, text)
}

type auditListCmd struct {
	auditFilter
	IDs bool `name:"ids" help:"List coding agents' sessions like any others: every entry, with its ID."`
	base.Recent
	base.Remote
}

func (c *auditListCmd) Run(ctx context.Context, out *base.Printer, api *client.Client) error {
	request, err := c.request(ctx, api)
	if err != nil {
		return err
	}
	list := func(tenant string) iter.Seq2[loggedEntry, error] {
		request.Tenant = tenant
		request.NewestFirst = true
		request.PageSize = c.PageSize()
		return listEntries(ctx, api, request)
	}
	entries, err := base.FromTenants(ctx, api, c.namedLog(), c.PerTenant(), list)
	if err != nil {
		return err
	}
	entries = base.Newest(out, c.Recent, entries, func(e loggedEntry) *timestamppb.Timestamp {
		return timestamppb.New(e.Time)
	})
	return printEntries(out, entries, func() {
		if !c.IDs && !c.Shadow && areOfSessions(entries) {
			out.List(sessionRows(entries), "entries")
			return
		}
		rows := base.Table{{"TIME", "TENANT", "INDEX", "KIND", "WHO", "TOOL", "RESULT", "ID"}}
		if c.Shadow {
			rows[0] = append(rows[0], "SHADOW", "WOULD GIVE")
		}
		for _, e := range entries {
			rows.Row(listedCells(e.Entry, c.Shadow)...)
		}
		out.List(rows, "entries")
	})
}

// listedCells is entryCells, and what the shadow policies said if that is asked for.
func listedCells(e *audit.Entry, withShadow bool) []string {
	if !withShadow {
		return entryCells(e)
	}
	return append(entryCells(e), phrase.Commas(e.Shadow), client.EnumName(e.ShadowVerdict))
}

// whoOf returns the agent of a call, and the actor of any other entry.
func whoOf(e *audit.Entry) string {
	if len(e.Agents) > 0 && e.DecisionID != "" {
		return e.Agents[len(e.Agents)-1]
	}
	return cmp.Or(e.ActorUser, e.Actor)
}

// entryCells shows a call by its decision, and any other entry by its grant.
func entryCells(e *audit.Entry) []string {
	id := e.DecisionID
	if len(e.Grants) > 0 && id == "" {
		id = e.Grants[len(e.Grants)-1].ID
	}
	return []string{
		e.Time.Format(time.RFC3339),
		e.Tenant,
		strconv.FormatInt(e.Index, 10),
		string(e.Kind),
		whoOf(e),
		e.Tool,
		entryResult(e),
		id,
	}
}

func entryResult(e *audit.Entry) string {
	allowed := e.Verdict == remitv1.Verdict_VERDICT_ALLOW
	switch {
	case e.HandedToClient:
		return "handed to the client"
	case allowed && e.Reused:
		return "allow:approval reused"
	case allowed && len(e.Approvers) > 0 && e.Approvers[0].InClient:
		return "allow:agreed in the client"
	}
	reason := phrase.OnlyIf(e.Reason != 0, ":"+client.EnumName(e.Reason))
	outcome := phrase.OnlyIf(e.Verdict == 0, client.EnumName(e.Outcome))
	return client.EnumName(e.Verdict) + reason + outcome
}
