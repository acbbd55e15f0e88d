package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"

	"golang.org/x/term"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
)

type approvalsCmd struct {
	List    approvalsListCmd    `cmd:"" default:"withargs" help:"List the requests that wait for an answer."`
	Show    approvalsShowCmd    `cmd:"" help:"Show exactly what a request would allow."`
	Approve approvalsApproveCmd `cmd:"" help:"Allow one call, once."`
	Reject  approvalsRejectCmd  `cmd:"" help:"Refuse the call."`
	remote
}

func (*approvalsCmd) Help() string {
	return `Answering needs a credential that stands for a user: an OIDC token, or a key made with --user.

	remit approvals list --mine --token-file olga.token
	remit approvals approve "$id" --token-file olga.token`
}

type approvalsListCmd struct {
	Tenant string                          `env:"REMIT_TENANT" placeholder:"NAME" help:"Only this tenant's. Default: all that the credential covers."`
	State  enumFlag[remitv1.ApprovalState] `xor:"which" placeholder:"STATE" help:"pending (the default), approved, rejected, expired or spent."`
	All    bool                            `xor:"which" short:"a" help:"List requests in every state."`
	Mine   bool                            `help:"Only those that you may answer now."`
	recent
}

func (c *approvalsListCmd) Run(ctx context.Context, out *printer, api *client.Client) error {
	state := c.State.value
	if !c.All {
		state = cmp.Or(state, remitv1.ApprovalState_APPROVAL_STATE_PENDING)
	}
	approvals, err := gather(ctx, api, c.Tenant, c.fetch(), func(tenant string) iter.Seq2[*remitv1.Approval, error] {
		request := &remitv1.ListApprovalsRequest{Tenant: tenant, State: state, Answerable: c.Mine, PageSize: c.pageSize()}
		return client.Pages(ctx, api.Approvals.ListApprovals, request, (*remitv1.ListApprovalsResponse).GetApprovals)
	})
	if err != nil {
		return err
	}
	approvals = newest(out, c.recent, approvals, (*remitv1.Approval).GetCreatedAt)
	return out.result(&remitv1.ListApprovalsResponse{Approvals: approvals}, func() {
		out.list(approvalRows(approvals), strings.TrimSpace(client.EnumName(state)+" approval requests"))
	})
}

type approvalsShowCmd struct {
	Approval string `arg:"" help:"The request's ID."`
}

func (c *approvalsShowCmd) Run(ctx context.Context, out *printer, api *client.Client) error {
	response, err := api.Approvals.GetApproval(ctx, &remitv1.GetApprovalRequest{ApprovalId: c.Approval})
	if err != nil {
		return err
	}
	return out.result(response.Approval, func() { out.table("", approvalFields(response.Approval)) })
}

type approvalsApproveCmd struct {
	Approval string `arg:"" help:"The request's ID."`
	Digest   string `placeholder:"DIGEST" help:"The digest that \"approvals show\" printed. It approves only that."`
	Yes      bool   `short:"y" help:"Approve what is shown without asking."`
	Note     string `blank:"" placeholder:"TEXT" help:"For the log."`
}

func (*approvalsApproveCmd) Help() string {
	return "It shows the request, asks, and sends the digest of what it showed. Away from a terminal it needs --digest or --yes."
}

func (c *approvalsApproveCmd) Run(ctx context.Context, out *printer, api *client.Client) (err error) {
	digest := c.Digest
	if digest == "" {
		if digest, err = c.review(ctx, out, api); err != nil {
			return err
		}
	}
	response, err := api.Approvals.Approve(ctx, &remitv1.ApproveRequest{ApprovalId: c.Approval, Digest: digest, Note: c.Note})
	if err != nil {
		return err
	}
	approval := response.Approval
	return out.result(approval, func() {
		if approval.State == remitv1.ApprovalState_APPROVAL_STATE_APPROVED {
			out.printf("approved %s; the agent can make the call once, until %s\n", approval.Id, deadlineText(approval.ExpiresAt))
		} else {
			out.printf("recorded your approval of %s; it still needs another\n", approval.Id)
		}
	})
}

// review shows the request beside the question, on stderr, and returns the digest of what was agreed to.
func (c *approvalsApproveCmd) review(ctx context.Context, out *printer, api *client.Client) (string, error) {
	response, err := api.Approvals.GetApproval(ctx, &remitv1.GetApprovalRequest{ApprovalId: c.Approval})
	if err != nil {
		return "", err
	}
	approval, screen := response.Approval, &printer{stdout: out.stderr, stderr: out.stderr}
	screen.table("", approvalFields(approval))
	switch {
	case approval.State != remitv1.ApprovalState_APPROVAL_STATE_PENDING:
		return "", fmt.Errorf("the request is already %s", client.EnumName(approval.State))
	case c.Yes:
	case !term.IsTerminal(int(os.Stdin.Fd())):
		return "", withHint(errors.New("not approved: there is no terminal to ask on"), "to approve exactly this, add --digest %s", approval.Digest)
	case !confirm(ctx, screen, "Approve this call?"):
		return "", errors.New("not approved")
	}
	return approval.Digest, screen.err
}

func confirm(ctx context.Context, screen *printer, question string) bool {
	screen.printf("\n%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No answer is a no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}

type approvalsRejectCmd struct {
	Approval string `arg:"" help:"The request's ID."`
	Note     string `blank:"" placeholder:"TEXT" help:"For the log. The agent is not told."`
}

func (c *approvalsRejectCmd) Run(ctx context.Context, out *printer, api *client.Client) error {
	response, err := api.Approvals.Reject(ctx, &remitv1.RejectRequest{ApprovalId: c.Approval, Note: c.Note})
	if err != nil {
		return err
	}
	return out.result(response.Approval, func() { out.printf("rejected %s\n", c.Approval) })
}
