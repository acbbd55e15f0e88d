package console

import (
	"fmt"
	"html/template"
	"slices"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/phrase"
)

// revisionsPerPage is less than other lists have, since each revision takes a request.
const revisionsPerPage = 20

type grantData struct {
	*remitv1.Grant
	Ancestors []*remitv1.Grant // the root first
	Children  paged[*remitv1.Grant]
	History   paged[revision]
	InFlight  paged[*remitv1.CallStatus]
	MayRevoke bool
}

func (v *visit) grantPage() error {
	grant, err := v.grantInForce(v.r.PathValue("id"))
	if err != nil {
		return err
	}
	data := grantData{Grant: grant, MayRevoke: grant.InForce.End == nil && (v.me.Operator() || v.me.Is(grant.User))}
	data.Ancestors, err = v.ancestors(grant)
	if err != nil {
		return err
	}
	data.Children, err = v.grantsInForce("children", &remitv1.ListGrantsRequest{ParentId: grant.Id, IncludeEnded: true, Search: v.query("q")})
	if err != nil {
		return err
	}
	data.History, err = v.history(grant)
	if err != nil {
		return err
	}
	if v.me.Watcher() {
		states := []remitv1.CallState{remitv1.CallState_CALL_STATE_COMMITTED, remitv1.CallState_CALL_STATE_UNKNOWN}
		data.InFlight, err = v.calls("in-flight", &remitv1.ListCallsRequest{GrantId: grant.Id, States: states})
		if err != nil {
			return err
		}
	}
	return v.show("grant", "Grant to "+grant.Spec.GetSubject().GetId(), data)
}

func (v *visit) grantInForce(id string) (*remitv1.Grant, error) {
	response, err := v.grants.GetGrant(v.ctx, &remitv1.GetGrantRequest{GrantId: id, InForce: true})
	return response.GetGrant(), err
}

func (v *visit) ancestors(grant *remitv1.Grant) (line []*remitv1.Grant, _ error) {
	for id := grant.Spec.GetParentId(); id != ""; id = line[0].Spec.GetParentId() {
		parent, err := v.grantInForce(id)
		if status.Code(err) == codes.NotFound { // Retention has deleted it.
			break
		}
		if err != nil {
			return nil, err
		}
		line = slices.Insert(line, 0, parent)
	}
	return line, nil
}

// revision is a grant as it was, and how it differed from the one before.
type revision struct {
	*remitv1.Grant
	Changes []termChange
}

type termChange struct {
	Name     string
	From, To template.HTML
}

// history lists revisions, newest first. A page's token is the number of its first.
func (v *visit) history(current *remitv1.Grant) (history paged[revision], _ error) {
	first, _ := strconv.ParseInt(last(v.trail("history")), 10, 64) // Anything but a number gives the first page.
	if first < 1 || first > current.Revision {
		first = current.Revision
	}
	// The last one read is only for comparison, unless it is the grant as it was issued.
	var grants []*remitv1.Grant
	for number := first; number >= max(first-revisionsPerPage, 1); number-- {
		response, err := v.grants.GetGrant(v.ctx, &remitv1.GetGrantRequest{GrantId: current.Id, Revision: number})
		if err != nil {
			return history, err
		}
		grants = append(grants, response.Grant)
	}
	for i, grant := range grants[:min(len(grants), revisionsPerPage)] {
		item := revision{Grant: grant}
		if grant.Revision > 1 {
			item.Changes = changes(grants[i+1].Spec, grant.Spec)
		}
		history.Items = append(history.Items, item)
	}
	next := phrase.OnlyIf(first > revisionsPerPage, strconv.FormatInt(first-revisionsPerPage, 10))
	history.pager = v.newPager("history", len(history.Items), &remitv1.Count{Items: current.Revision}, next)
	history.Unfinished = false
	return history, nil
}

func changes(before, after *remitv1.GrantSpec) (changed []termChange) {
	note := func(name string, from, to template.HTML) {
		if from != to {
			changed = append(changed, termChange{name, from, to})
		}
	}
	noteText := func(name string, term func(*remitv1.GrantSpec) string) {
		note(name, textOrNone(term(before)), textOrNone(term(after)))
	}
	noteText("Label", (*remitv1.GrantSpec).GetLabel)
	noteText("Tools", func(s *remitv1.GrantSpec) string { return phrase.Commas(s.Tools) })
	noteText("Resources", func(s *remitv1.GrantSpec) string {
		return phrase.Commas(phrase.Each(s.Resources, func(e *remitv1.EntityRef) string { return client.EntityName(e) }))
	})
	noteText("Condition", (*remitv1.GrantSpec).GetCondition)
	noteText("Budgets", func(s *remitv1.GrantSpec) string { return phrase.Amounts(s.Budgets) })
	noteText("Further hops", func(s *remitv1.GrantSpec) string { return fmt.Sprint(s.GetMaxHops()) })
	note("Begins", timeOrNone(before.NotBefore), timeOrNone(after.NotBefore))
	note("Expires", timeOrNone(before.ExpiresAt), timeOrNone(after.ExpiresAt))
	return changed
}

func textOrNone(value string) template.HTML {
	if value == "" {
		return "none"
	}
	return text(value)
}

func timeOrNone(t *timestamppb.Timestamp) template.HTML {
	if t == nil {
		return "none"
	}
	return when(t)
}
