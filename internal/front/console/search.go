package console

import (
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/value/ident"
)

// searchData is what a text names. The grants are found by their indexes, so their age does not matter.
type searchData struct {
	Text                      string
	IsID                      bool
	Labelled, OfUser, OfAgent paged[*remitv1.Grant]
	Notices                   paged[*remitv1.Notice]
	Calls                     paged[*remitv1.CallStatus]
	Tenants                   paged[string]
}

// Found reports whether any list has something to show.
func (d searchData) Found() bool {
	return d.Labelled.Any() || d.OfUser.Any() || d.OfAgent.Any() || d.Notices.Any() || d.Calls.Any() || d.Tenants.Any()
}

// searchPage goes straight to what an ID names, and otherwise lists what has the name.
func (v *visit) searchPage() error {
	data := searchData{Text: v.query("q")}
	// An ID is often copied with the quotes or the full stop that stood beside it.
	id := strings.Trim(data.Text, "\"'`“”.,;:()<>")
	page, err := v.pageOfID(id)
	if err != nil {
		return err
	}
	if page != "" {
		return v.redirect(page)
	}
	data.IsID = v.isOwnID(ident.Decision, id) || v.isOwnID(ident.Notice, id)
	if data.IsID {
		err = v.findID(&data, id)
	} else {
		err = v.findName(&data)
	}
	if err != nil {
		return err
	}
	return v.show("search", "Search", data)
}

// isOwnID reports whether a text has the form of an ID in one of the person's tenants.
func (v *visit) isOwnID(kind ident.Kind, text string) bool {
	id, ok := ident.Parse(kind, text)
	return ok && id.Tenant != "" && v.me.Covers(id.Tenant)
}

// pageOfID is empty if the text is not an ID that has a page for this person.
func (v *visit) pageOfID(id string) (string, error) {
	switch {
	case v.isOwnID(ident.Approval, id):
		return v.link("approvals", id), nil
	case v.isOwnID(ident.Decision, id) && v.me.Auditor():
		return v.link("calls", id), nil
	case !v.isOwnID(ident.Grant, id):
		return "", nil
	}
	_, err := v.grants.GetGrant(v.ctx, &remitv1.GetGrantRequest{GrantId: id})
	if status.Code(err) == codes.NotFound && v.me.Auditor() { // The log outlasts a run's grant.
		return v.link("runs", id), nil
	}
	return v.link("grants", id), err
}

// findID looks for a notice, or for a call whose story the person may not read.
func (v *visit) findID(data *searchData, id string) (err error) {
	tenant := ident.TenantOf(id)
	if v.isOwnID(ident.Decision, id) && v.me.Watcher() {
		data.Calls, err = v.calls("calls", &remitv1.ListCallsRequest{Tenant: tenant, DecisionId: id})
		return err
	}
	request := &remitv1.ListNoticesRequest{Tenant: tenant, Search: id}
	data.Notices, err = readPage(v, "notices", v.admin.ListNotices, request, (*remitv1.ListNoticesResponse).GetNotices)
	return err
}

// findName lists the tenants, and nothing else, if there is no text.
func (v *visit) findName(data *searchData) (err error) {
	tenants := &remitv1.ListTenantsRequest{Search: data.Text}
	data.Tenants, err = readPage(v, "tenants", v.admin.ListTenants, tenants, (*remitv1.ListTenantsResponse).GetTenants)
	if err != nil || data.Text == "" {
		return err
	}
	data.Labelled, err = v.grantsInForce("labelled", &remitv1.ListGrantsRequest{Label: data.Text, IncludeEnded: true})
	if err != nil {
		return err
	}
	data.OfUser, err = v.grantsInForce("of-user", &remitv1.ListGrantsRequest{User: entityNamed(data.Text, "User"), IncludeEnded: true})
	if err != nil {
		return err
	}
	data.OfAgent, err = v.grantsInForce("of-agent", &remitv1.ListGrantsRequest{Subject: entityNamed(data.Text, "Agent"), IncludeEnded: true})
	return err
}
