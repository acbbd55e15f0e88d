package console

import (
	"fmt"
	"slices"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/value/amount"
)

const (
	maxGrants    = 200
	maxRevisions = 20
	maxCalls     = 100
)

// branch is a grant with the grants that it has delegated.
type branch struct {
	*remitv1.Grant
	Children []*branch
	Current  bool // the one whose page this is
}

// forest puts each grant under its parent, which comes before it. One whose parent is not listed is a root.
func forest(grants []*remitv1.Grant, currentID string) (roots []*branch) {
	byID := map[string]*branch{}
	for _, grant := range grants {
		b := &branch{Grant: grant, Current: grant.Id == currentID}
		if parent := byID[grant.Spec.GetParentId()]; parent != nil {
			parent.Children = append(parent.Children, b)
		} else {
			roots = append(roots, b)
		}
		byID[grant.Id] = b
	}
	return roots
}

type grantsData struct {
	Tenants tenancy
	Trees   []tenantTree
}

type tenantTree struct {
	Tenant string
	Roots  []*branch
	Next   string
}

func (v *visit) grantsPage() (err error) {
	var data grantsData
	data.Tenants, err = v.tenancy()
	if err != nil {
		return err
	}
	user := v.query("user")
	if user == "" && len(v.me.Roles) == 0 {
		// A person with no role sees only their own grants. Naming them spares Remit a search of everyone's.
		user = v.me.User
	}
	for _, tenant := range data.Tenants.Shown {
		found, err := v.listGrants(&remitv1.ListGrantsRequest{
			Tenant:       tenant,
			User:         entityOrNil("User", user),
			Subject:      entityOrNil("Agent", v.query("agent")),
			IncludeEnded: v.query("ended") != "",
			PageToken:    v.query("page"),
		}, maxGrants)
		if err != nil {
			return err
		} else if len(found.Items) > 0 || found.Next != "" {
			data.Trees = append(data.Trees, tenantTree{tenant, forest(found.Items, ""), found.Next})
		}
	}
	return v.show("grants", "Grants", data)
}

func entityOrNil(kind, id string) *remitv1.EntityRef {
	if id == "" {
		return nil
	}
	return &remitv1.EntityRef{Type: kind, Id: id}
}

func (v *visit) listGrants(request *remitv1.ListGrantsRequest, limit int) (listed[*remitv1.Grant], error) {
	return fetch(v.ctx, v.grants.ListGrants, request, (*remitv1.ListGrantsResponse).GetGrants, limit)
}

func (v *visit) getGrant(id string, revision int64) (*remitv1.Grant, error) {
	response, err := v.grants.GetGrant(v.ctx, &remitv1.GetGrantRequest{GrantId: id, Revision: revision})
	return response.GetGrant(), err
}

type grantData struct {
	*remitv1.Grant
	Family       []*branch
	MoreChildren bool
	History      []revision
	Earlier      int64 // the newest revision that History leaves out; 0 if none
	InFlight     listed[*remitv1.CallStatus]
	Revoked      bool
	MayRevoke    bool
}

func (v *visit) grantPage() error {
	grant, err := v.getGrant(v.r.PathValue("id"), 0)
	if err != nil {
		return err
	}
	data := grantData{Grant: grant, Revoked: grant.State == remitv1.GrantState_GRANT_STATE_REVOKED}
	ended := data.Revoked || grant.State == remitv1.GrantState_GRANT_STATE_EXPIRED
	data.MayRevoke = !ended && (v.me.Operator() || v.me.Is(grant.User))
	data.Family, data.MoreChildren, err = v.family(grant)
	if err != nil {
		return err
	}
	data.History, data.Earlier, err = v.history(grant)
	if err != nil {
		return err
	}
	if v.me.Watcher() {
		states := []remitv1.CallState{remitv1.CallState_CALL_STATE_COMMITTED, remitv1.CallState_CALL_STATE_UNKNOWN}
		data.InFlight, err = v.listCalls(&remitv1.ListCallsRequest{GrantId: grant.Id, States: states}, maxCalls)
		if err != nil {
			return err
		}
	}
	return v.show("grant", "Grant to "+grant.Spec.GetSubject().GetId(), data)
}

// family is a grant's ancestors, itself and its children.
func (v *visit) family(grant *remitv1.Grant) (roots []*branch, more bool, _ error) {
	line := []*remitv1.Grant{grant}
	for line[0].Spec.GetParentId() != "" {
		parent, err := v.getGrant(line[0].Spec.ParentId, 0)
		if status.Code(err) == codes.NotFound { // Retention has deleted it.
			break
		} else if err != nil {
			return nil, false, err
		}
		line = slices.Insert(line, 0, parent)
	}
	children, err := v.listGrants(&remitv1.ListGrantsRequest{ParentId: grant.Id, IncludeEnded: !grant.Spec.GetStanding()}, maxGrants)
	return forest(append(line, children.Items...), grant.Id), children.Next != "", err
}

// revision is a grant as it was, and how it differed from the one before.
type revision struct {
	*remitv1.Grant
	Changes []termChange
}

type termChange struct{ Name, From, To string }

// history lists revisions, newest first, from the one that the query names.
func (v *visit) history(current *remitv1.Grant) (history []revision, earlier int64, _ error) {
	from, _ := strconv.ParseInt(v.query("revision"), 10, 64)
	if from < 1 || from > current.Revision {
		from = current.Revision
	}
	grant, err := v.getGrant(current.Id, from)
	for ; err == nil && len(history) < maxRevisions; from-- {
		if from == 1 {
			return append(history, revision{Grant: grant}), 0, nil
		}
		var before *remitv1.Grant
		before, err = v.getGrant(current.Id, from-1)
		history = append(history, revision{grant, changes(before.GetSpec(), grant.Spec)})
		grant = before
	}
	return history, from, err
}

func changes(before, after *remitv1.GrantSpec) (changed []termChange) {
	note := func(name string, term func(*remitv1.GrantSpec) string) {
		if term(before) != term(after) {
			changed = append(changed, termChange{name, term(before), term(after)})
		}
	}
	note("Label", (*remitv1.GrantSpec).GetLabel)
	note("Tools", func(s *remitv1.GrantSpec) string { return phrase.Commas(s.GetTools()) })
	note("Resources", func(s *remitv1.GrantSpec) string {
		return phrase.Commas(phrase.Each(s.GetResources(), func(e *remitv1.EntityRef) string { return client.EntityName(e) }))
	})
	note("Condition", (*remitv1.GrantSpec).GetCondition)
	note("Budgets", func(s *remitv1.GrantSpec) string { return phrase.Amounts(s.GetBudgets()) })
	note("Further hops", func(s *remitv1.GrantSpec) string { return fmt.Sprint(s.GetMaxHops()) })
	note("Begins", func(s *remitv1.GrantSpec) string { return phrase.Time(s.GetNotBefore()) })
	note("Expires", func(s *remitv1.GrantSpec) string { return phrase.Time(s.GetExpiresAt()) })
	return changed
}

// bar is a budget in hundredths of its width.
type bar struct{ Spent, Held float64 }

func newBar(balance *remitv1.Balance) bar {
	size := func(text string) float64 {
		parsed, _ := amount.Parse(text) // The API wrote it.
		return float64(parsed)
	}
	spent, held := size(balance.Spent), size(balance.Held)
	whole := max(size(balance.Limit), spent+held, 1)
	return bar{100 * spent / whole, 100 * held / whole}
}
