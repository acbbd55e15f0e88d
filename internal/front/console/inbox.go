package console

import (
	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

type inboxData struct {
	Tenants                 tenantChoice
	Waiting, Others, Closed paged[*remitv1.Approval]
	Notices                 paged[*remitv1.Notice]
}

func (v *visit) inboxPage() (err error) {
	var data inboxData
	data.Tenants, err = v.tenantChoice()
	if err != nil {
		return err
	}
	if v.me.User != "" {
		data.Waiting, err = v.requests("waiting", &remitv1.ListApprovalsRequest{SoonestFirst: true, Answerable: true})
		if err != nil {
			return err
		}
	}
	data.Others, err = v.requests("others", &remitv1.ListApprovalsRequest{SoonestFirst: true, NotAnswerable: true})
	if err != nil {
		return err
	}
	data.Closed, err = v.requests("closed", &remitv1.ListApprovalsRequest{NotPending: true})
	if err != nil {
		return err
	}
	data.Notices, err = v.notices()
	if err != nil {
		return err
	}
	return v.show("inbox", "Approvals", data)
}

// requests reads a list of approval requests, in the tenant and with the text that the address asks for.
func (v *visit) requests(name string, request *remitv1.ListApprovalsRequest) (paged[*remitv1.Approval], error) {
	request.Tenant = v.query("tenant")
	request.AllTenants = true
	request.Search = v.query("q")
	return readPage(v, name, v.approvals.ListApprovals, request, (*remitv1.ListApprovalsResponse).GetApprovals)
}

func (v *visit) notices() (paged[*remitv1.Notice], error) {
	request := &remitv1.ListNoticesRequest{
		Tenant:     v.query("tenant"),
		AllTenants: true,
		Search:     v.query("q"),
		Kind:       remitv1.NoticeKind_NOTICE_KIND_CALL,
	}
	return readPage(v, "notices", v.admin.ListNotices, request, (*remitv1.ListNoticesResponse).GetNotices)
}

func isOfCall(notice *remitv1.Notice) bool { return notice.Kind == remitv1.NoticeKind_NOTICE_KIND_CALL }
