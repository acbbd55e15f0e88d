package main

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"google.golang.org/protobuf/types/known/fieldmaskpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
)

type grantsCmd struct {
	Tenant string `env:"REMIT_TENANT" placeholder:"NAME" help:"The tenant. Default, for lists and labels: all that the credential covers."`

	List   grantsListCmd   `cmd:"" default:"withargs" help:"List grants as a tree, with what is left of their budgets."`
	Show   grantsShowCmd   `cmd:"" help:"Show a grant, or its old revisions."`
	Issue  grantsIssueCmd  `cmd:"" help:"Give an agent authority."`
	Revise grantsReviseCmd `cmd:"" help:"Change a grant."`
	Revoke grantsRevokeCmd `cmd:"" help:"End a grant and all its descendants for good."`
	remote
}

func (*grantsCmd) Help() string {
	return `A grant is named by its ID or its label.

	remit grants list --all
	remit grants show task --history
	remit grants revoke task --note "the ticket is closed"`
}

// grantTerms are the flags that `issue` sets and `revise` changes.
type grantTerms struct {
	Tool      []string     `aliases:"tools" placeholder:"NAME" help:"The tools."`
	Resource  []string     `aliases:"resources" sep:"none" placeholder:"TYPE::ID" help:"What calls may touch; Tenant::NAME is all of it. Repeat it for several."`
	Budget    amountsFlag  `aliases:"budgets" placeholder:"UNIT=AMOUNT" help:"The most that it and its descendants may spend."`
	TTL       durationFlag `name:"ttl" xor:"expiry" placeholder:"DURATION" help:"How long it lasts from now, as 30m or 7d."`
	ExpiresAt timeFlag     `xor:"expiry" placeholder:"TIME" help:"When it ends, as 2030-01-31T09:00:00Z."`
	NotBefore timeFlag     `placeholder:"TIME" help:"When it begins."`
	Condition *string      `xor:"condition" placeholder:"CEDAR" help:"An expression that must hold for every call."`
	MaxHops   *int32       `placeholder:"N" help:"How many further delegations may follow."`
	Label     *string      `placeholder:"TEXT" help:"A name to use in place of its ID."`
}

// Validate refuses what an unset shell variable leaves, which would make a grant wider than was meant.
func (t *grantTerms) Validate() error {
	if t.Condition != nil && *t.Condition == "" {
		return errors.New("--condition is empty")
	}
	return nil
}

// spec returns the terms, and the names of the fields that were given.
func (t *grantTerms) spec() (spec *remitv1.GrantSpec, given []string, err error) {
	spec = &remitv1.GrantSpec{Tools: t.Tool, Budgets: t.Budget, Ttl: t.TTL.value, ExpiresAt: t.ExpiresAt.value, NotBefore: t.NotBefore.value}
	spec.Resources, err = entityFlags("--resource", t.Resource)
	for field := range spec.ProtoReflect().Range {
		given = append(given, string(field.Name()))
	}
	if t.Condition != nil {
		spec.Condition, given = *t.Condition, append(given, "condition")
	}
	if t.MaxHops != nil {
		spec.MaxHops, given = *t.MaxHops, append(given, "max_hops")
	}
	if t.Label != nil {
		spec.Label, given = *t.Label, append(given, "label")
	}
	return spec, given, err
}

type grantsIssueCmd struct {
	Subject   string `required:"" aliases:"agent" placeholder:"AGENT" help:"The agent that gets the authority."`
	Delegator string `xor:"origin" aliases:"user" placeholder:"USER" help:"The user who gives it, for a root grant."`
	Parent    string `xor:"origin" placeholder:"GRANT" help:"The grant that it narrows, for a child."`
	grantTerms
	Standing  bool   `help:"Make a root that calls nothing itself; each child is a new run."`
	RequestID string `placeholder:"TEXT" help:"Makes a repeat return the first grant."`
	Quiet     bool   `short:"q" help:"Print only the grant's ID."`
}

func (*grantsIssueCmd) Help() string {
	return `Tools, resources and an expiry are required.

	remit grants issue --tenant acme --delegator dana --subject billing --label task \
	    --tool get_invoice,refund --resource Tenant::acme --budget usd=100 --ttl 1h --max-hops 1
	remit grants issue --parent task --subject helper --tool get_invoice --resource Invoice::INV-1 --ttl 10m`
}

func (c *grantsIssueCmd) Run(ctx context.Context, out *printer, api *client.Client, grants *grantsCmd) error {
	spec, _, err := c.spec()
	if err != nil {
		return err
	}
	spec.Tenant, spec.Standing = grants.Tenant, c.Standing
	if spec.Subject, err = entityFlag("--subject", c.Subject, "Agent"); err != nil {
		return err
	}
	if spec.Delegator, err = entityFlag("--delegator", c.Delegator, "User"); err != nil {
		return err
	}
	if spec.ParentId, err = findGrantID(ctx, api, grants.Tenant, c.Parent); err != nil {
		return err
	}
	response, err := api.Grants.IssueGrant(ctx, &remitv1.IssueGrantRequest{Spec: spec, RequestId: c.RequestID})
	if err != nil {
		return err
	}
	if c.Quiet {
		return out.result(response.Grant, func() { out.printf("%s\n", response.Grant.Id) })
	}
	return printGrant(out, response.Grant)
}

type grantsReviseCmd struct {
	Grant string `arg:"" help:"The grant's ID or label."`
	grantTerms
	DropBudget    []string `placeholder:"UNIT" help:"Remove the budget in this unit."`
	DropCondition bool     `xor:"condition" help:"Remove the condition."`
	Revision      int64    `placeholder:"N" help:"Refuse unless this is still its revision."`
	Note          string   `blank:"" placeholder:"TEXT" help:"Why, for the log."`
}

func (*grantsReviseCmd) Help() string {
	return `Only what you name changes. --tool and --resource replace their lists; --budget keeps the other units. Decisions made under the old revision can no longer be committed.

	remit grants revise task --budget usd=250 --ttl 2h --note "a larger batch"`
}

func (c *grantsReviseCmd) Run(ctx context.Context, out *printer, api *client.Client, grants *grantsCmd) error {
	grant, err := findGrant(ctx, api, grants.Tenant, c.Grant)
	if err != nil {
		return err
	}
	request, err := c.request(grant)
	if err != nil {
		return err
	}
	response, err := api.Grants.ReviseGrant(ctx, request)
	if err != nil {
		return err
	}
	return printGrant(out, response.Grant)
}

func (c *grantsReviseCmd) request(grant *remitv1.Grant) (*remitv1.ReviseGrantRequest, error) {
	spec, given, err := c.spec()
	if err != nil {
		return nil, err
	}
	if len(c.Budget)+len(c.DropBudget) > 0 {
		if spec.Budgets, err = c.budgets(grant); err != nil {
			return nil, err
		}
		given = append(given, "budgets")
	}
	if c.DropCondition {
		given = append(given, "condition")
	}
	if len(given) == 0 {
		return nil, withHint(errors.New("nothing to change"), "see remit grants revise --help")
	}
	request := &remitv1.ReviseGrantRequest{GrantId: grant.Id, ExpectedRevision: grant.Revision, Spec: spec, UpdateMask: &fieldmaskpb.FieldMask{Paths: given}, Note: c.Note}
	request.UpdateMask.Normalize()
	if c.Revision != 0 {
		request.ExpectedRevision = c.Revision
	}
	return request, nil
}

// budgets keeps the units that were not named, since the API replaces them all.
func (c *grantsReviseCmd) budgets(grant *remitv1.Grant) (map[string]string, error) {
	budgets := map[string]string{}
	maps.Copy(budgets, grant.Spec.GetBudgets())
	for _, unit := range c.DropBudget {
		if _, ok := budgets[unit]; !ok {
			return nil, fmt.Errorf("--drop-budget: the grant has no budget in %q", unit)
		}
		delete(budgets, unit)
	}
	maps.Copy(budgets, c.Budget)
	return budgets, nil
}

type grantsRevokeCmd struct {
	Grant string `arg:"" help:"The grant's ID or label."`
	Note  string `blank:"" placeholder:"TEXT" help:"Why, for the log."`
}

func (c *grantsRevokeCmd) Run(ctx context.Context, out *printer, api *client.Client, grants *grantsCmd) error {
	id, err := findGrantID(ctx, api, grants.Tenant, c.Grant)
	if err != nil {
		return err
	}
	response, err := api.Grants.RevokeGrant(ctx, &remitv1.RevokeGrantRequest{GrantId: id, Note: c.Note})
	if err != nil {
		return err
	}
	return out.result(response, func() {
		out.printf("revoked %s, with %s in flight\n", id, counted(int(response.CallsInFlight), "call", "calls"))
		if response.CallsInFlight > 0 {
			out.notef("hint: see remit calls list --grant %s --state committed,unknown\n", id)
		}
	})
}
