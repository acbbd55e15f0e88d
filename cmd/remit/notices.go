package main

import (
	"context"
	"iter"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
)

type noticesCmd struct {
	Tenant string                       `env:"REMIT_TENANT" placeholder:"NAME" help:"Only this tenant's. Default: all that the credential covers."`
	Kind   enumFlag[remitv1.NoticeKind] `placeholder:"KIND" help:"Only call, approval, policy, breach, overage or unknown."`
	recent
	remote
}

func (*noticesCmd) Help() string {
	return `Example:

	remit notices --kind breach --limit 10`
}

func (c *noticesCmd) Run(ctx context.Context, out *printer, api *client.Client) error {
	notices, err := gather(ctx, api, c.Tenant, c.fetch(), func(tenant string) iter.Seq2[*remitv1.Notice, error] {
		request := &remitv1.ListNoticesRequest{Tenant: tenant, Kind: c.Kind.value, PageSize: c.pageSize()}
		return client.Pages(ctx, api.Admin.ListNotices, request, (*remitv1.ListNoticesResponse).GetNotices)
	})
	if err != nil {
		return err
	}
	notices = newest(out, c.recent, notices, (*remitv1.Notice).GetTime)
	return out.result(&remitv1.ListNoticesResponse{Notices: notices}, func() { out.list(noticeRows(notices), "notices") })
}

func noticeRows(notices []*remitv1.Notice) table {
	rows := table{{"TIME", "TENANT", "KIND", "MESSAGE"}}
	for _, notice := range notices {
		rows.row(timeText(notice.Time), notice.Tenant, client.EnumName(notice.Kind), notice.Message)
		if notice.ApprovalId != "" {
			rows = append(rows, []string{"", "", "", "request: " + notice.ApprovalId})
		}
		if notice.Undo != "" {
			rows = append(rows, []string{"", "", "", "undo" + onlyIf(notice.UndoBefore != nil, " by "+timeText(notice.UndoBefore)) + ": " + oneLine(notice.Undo)})
		}
	}
	return rows
}
