package manage

import (
	"context"
	"errors"
	"fmt"
	"iter"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/value/diag"
)

type grantsListCmd struct {
	All     bool   `short:"a" help:"Also list revoked and expired grants."`
	Subject string `aliases:"agent" placeholder:"AGENT" help:"Only grants to this agent."`
	User    string `placeholder:"USER" help:"Only chains that begin with this user."`
	Label   string `placeholder:"TEXT" help:"Only grants with this label."`
}

func (c *grantsListCmd) Run(ctx context.Context, out *base.Printer, api *client.Client, parent *GrantsCmd) error {
	subject, err := base.ParseEntity("--subject", c.Subject, "Agent")
	if err != nil {
		return err
	}
	user, err := base.ParseEntity("--user", c.User, "User")
	if err != nil {
		return err
	}
	list := func(tenant string) iter.Seq2[*remitv1.Grant, error] {
		request := &remitv1.ListGrantsRequest{
			Tenant:       tenant,
			Subject:      subject,
			User:         user,
			Label:        c.Label,
			IncludeEnded: c.All,
			InForce:      true,
			PageSize:     base.MaxPageSize,
		}
		return client.Pages(ctx, api.Grants.ListGrants, request, (*remitv1.ListGrantsResponse).GetGrants)
	}
	grants, err := base.FromTenants(ctx, api, parent.Tenant, 0, list)
	if err != nil {
		return err
	}
	return out.Result(&remitv1.ListGrantsResponse{Grants: grants}, func() {
		out.List(grantTree(grants), phrase.OnlyIf(!c.All, "live ")+"grants")
	})
}

// grantTree puts each grant under its parent. One whose parent is not listed stands at the top.
func grantTree(grants []*remitv1.Grant) base.Table {
	listed := map[string]bool{}
	children := map[string][]*remitv1.Grant{}
	for _, grant := range grants { // They come oldest first, so parents before children.
		parent := grant.Spec.GetParentId()
		if !listed[parent] {
			parent = ""
		}
		listed[grant.Id] = true
		children[parent] = append(children[parent], grant)
	}
	rows := base.Table{{"GRANT", "LABEL", "USER", "AGENT", "STATE", "EXPIRES", "LEFT", "TOOLS"}}
	// The branch is drawn before the grant itself, and the stem before each of its descendants.
	var add func(grant *remitv1.Grant, branch, stem string)
	add = func(grant *remitv1.Grant, branch, stem string) {
		expires, left, tools := listedTerms(grant)
		rows.Row(
			branch+grant.Id,
			diag.Shorten(grant.Spec.GetLabel(), 30),
			grant.User.GetId(),
			grant.Spec.GetSubject().GetId(),
			grantStateText(grant),
			phrase.OnlyIf(grant.State != remitv1.GrantState_GRANT_STATE_REVOKED, expires),
			phrase.Commas(left),
			phrase.Commas(tools),
		)
		for i, child := range children[grant.Id] {
			if i < len(children[grant.Id])-1 {
				add(child, stem+"├─ ", stem+"│  ")
			} else {
				add(child, stem+"└─ ", stem+"   ")
			}
		}
	}
	for _, root := range children[""] {
		add(root, "", "")
	}
	return rows
}

// listedTerms are a grant's terms in force, with the tools that it had if it has ended. An older server does not say what
// is in force, so they are then the grant's own.
func listedTerms(grant *remitv1.Grant) (expires string, left, tools []string) {
	if grant.InForce == nil {
		return phrase.Relative(grant.Spec.GetExpiresAt()), phrase.Each(grant.Balances, remainingText), grant.Spec.GetTools()
	}
	left = phrase.Each(grant.InForce.Spendable, func(can *remitv1.Spendable) string {
		return can.Remaining + " of " + can.Max + " " + can.Unit
	})
	tools = grant.InForce.Tools
	if base.HasEnded(grant) {
		tools = grant.Spec.GetTools()
	}
	return phrase.Relative(grant.InForce.ExpiresAt), left, tools
}

func grantStateText(grant *remitv1.Grant) string {
	state := phrase.GrantState(grant)
	if state == "active" && grant.Spec.GetStanding() {
		state = "standing"
	}
	return state + phrase.OnlyIf(phrase.PartlyHalted(grant.InForce), ",partly-halted") + phrase.OnlyIf(len(grant.Taint) > 0, ",tainted")
}

func remainingText(balance *remitv1.Balance) string {
	return balance.Remaining + " of " + balance.Limit + " " + balance.Unit
}

type grantsShowCmd struct {
	Grant    string `arg:"" help:"The grant's ID or label."`
	Revision int64  `xor:"which" placeholder:"N" help:"Show this revision."`
	History  bool   `xor:"which" help:"Show every revision, oldest first."`
}

func (c *grantsShowCmd) Run(ctx context.Context, out *base.Printer, api *client.Client, parent *GrantsCmd) error {
	id, err := base.FindGrantID(ctx, api, parent.Tenant, c.Grant)
	if err == nil && id == "" {
		err = errors.New("the grant's ID or label is empty")
	}
	if err != nil {
		return err
	}
	grant, err := getRevision(ctx, api, id, c.Revision)
	if err != nil {
		return err
	}
	if c.History {
		return printHistory(ctx, out, api, grant)
	}
	return printGrant(out, grant)
}

func getRevision(ctx context.Context, api *client.Client, id string, revision int64) (*remitv1.Grant, error) {
	response, err := api.Grants.GetGrant(ctx, &remitv1.GetGrantRequest{GrantId: id, Revision: revision, InForce: true})
	return response.GetGrant(), err
}

func printHistory(ctx context.Context, out *base.Printer, api *client.Client, current *remitv1.Grant) error {
	var old []*remitv1.Grant
	for revision := int64(1); revision < current.Revision; revision++ {
		grant, err := getRevision(ctx, api, current.Id, revision)
		if err != nil {
			return err
		}
		old = append(old, grant)
	}
	return out.Result(&remitv1.ListGrantsResponse{Grants: append(old, current)}, func() {
		for _, grant := range old {
			out.Table("", grantFields(grant))
			out.Raw("\n")
		}
		out.Table("", grantFields(current))
	})
}

func printGrant(out *base.Printer, grant *remitv1.Grant) error {
	return out.Result(grant, func() { out.Table("", grantFields(grant)) })
}

func grantFields(grant *remitv1.Grant) (fields base.Table) {
	spec := grant.GetSpec()
	fields.Field("grant", grant.Id)
	fields.Field("label", spec.GetLabel())
	fields.Field("state", grantStateText(grant))
	fields.Field("ended", endText(grant.InForce.GetEnd()))
	fields.Field("tenant", spec.GetTenant())
	fields.Field("user", client.EntityName(grant.User))
	if spec.GetParentId() != "" {
		fields.Field("parent", spec.GetParentId()+", held by "+client.EntityName(spec.GetDelegator()))
	}
	fields.Field("profile", grant.Profile)
	fields.Field("token's groups", base.EntityNames(grant.TokenGroups)...)
	fields.Field("token expires", base.Deadline(grant.TokenExpiresAt))
	fields.Field("run", phrase.OnlyIf(grant.RunId != grant.Id, grant.RunId))
	fields.Field("subject", client.EntityName(spec.GetSubject()))
	if grant.InForce == nil || base.HasEnded(grant) {
		addOwnTerms(&fields, grant)
	} else {
		addTermsInForce(&fields, grant)
	}
	fields.Field("tainted by", phrase.Each(grant.Taint, phrase.Taint)...)
	fields.Field("revision", fmt.Sprintf("%d, by %s at %s", grant.Revision, grant.UpdatedBy, phrase.Time(grant.UpdatedAt)))
	fields.Field("note", grant.Note)
	return fields
}

func budgetTexts(grant *remitv1.Grant) []string {
	if len(grant.Balances) == 0 { // An old revision has only its limits.
		return []string{phrase.Amounts(grant.Spec.GetBudgets())}
	}
	return phrase.Each(grant.Balances, func(balance *remitv1.Balance) string {
		return fmt.Sprintf("%s left (%s spent, %s held)", remainingText(balance), balance.Spent, balance.Held)
	})
}
