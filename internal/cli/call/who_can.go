package call

import (
	"cmp"
	"context"
	"slices"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/phrase"
)

// WhoCanCmd is `remit who-can`.
type WhoCanCmd struct {
	Tool      string       `arg:"" help:"The tool's name."`
	Arguments *string      `arg:"" optional:"" help:"A JSON object, @FILE, or - for standard input. Default: any call of the tool."`
	Tenant    string       `env:"REMIT_TENANT" placeholder:"NAME" help:"Only this tenant. Default: each that the credential covers."`
	User      string       `placeholder:"USER" help:"Only for this user."`
	Agent     string       `placeholder:"AGENT" help:"Only this agent."`
	Facts     string       `placeholder:"JSON|@FILE" help:"Entities of the types whose source is the caller."`
	ExtraCost base.Amounts `placeholder:"UNIT=AMOUNT" help:"Cost on top of the contract's."`
	Tainted   bool         `help:"Suppose that every run has seen untrusted content."`
	Workspace string       `placeholder:"DIR" help:"Suppose that the call is made from this folder. Its links are not followed."`
	base.Remote
}

func (*WhoCanCmd) Help() string {
	return `It takes the call through the steps of a decision under each live grant, and under each profile for each of its
stored users and agents. Nothing is held, requested or logged. Without arguments it lists those who are offered the tool.

	remit who-can refund '{"invoice_id":"INV-1","amount":500}'
	remit who-can refund --tenant acme --user dana`
}

// tenantCallers is all the pages of one tenant.
type tenantCallers struct {
	tenant string
	*remitv1.ListCallersResponse
}

func (c *WhoCanCmd) Run(ctx context.Context, out *base.Printer, api *client.Client) error {
	request, err := c.request()
	if err != nil {
		return err
	}
	tenants, err := api.Tenants(ctx, c.Tenant)
	if err != nil {
		return err
	}
	var found []tenantCallers
	for _, tenant := range tenants {
		request.Tenant = tenant
		callers, err := listCallers(ctx, api, request)
		if err != nil {
			return err
		}
		found = append(found, tenantCallers{tenant, callers})
	}
	if out.WantsJSON() {
		return printCallersJSON(out, found)
	}
	printCallers(out, found)
	if c.Tenant != "" && len(found[0].Callers) == 0 {
		return noteUnknownTenant(ctx, out, api, c.Tenant)
	}
	return nil
}

// noteUnknownTenant keeps a mistyped tenant from passing for one in which nobody can make the call.
func noteUnknownTenant(ctx context.Context, out *base.Printer, api *client.Client, tenant string) error {
	known, err := api.Tenants(ctx, "")
	if err == nil && !slices.Contains(known, tenant) {
		out.Notef("the server holds nothing of a tenant %q\n", tenant)
	}
	return err
}

func (c *WhoCanCmd) request() (*remitv1.ListCallersRequest, error) {
	call := &remitv1.Call{Tool: c.Tool, ExtraCost: c.ExtraCost, Tainted: c.Tainted}
	request := &remitv1.ListCallersRequest{Call: call, AnyArguments: c.Arguments == nil, PageSize: base.MaxPageSize}
	var argumentsErr, factsErr, userErr, agentErr error
	if c.Arguments != nil {
		call.ArgumentsJson, argumentsErr = base.ReadJSON(*c.Arguments)
	}
	call.FactsJson, factsErr = base.ReadJSON(c.Facts)
	request.User, userErr = base.ParseEntity("--user", c.User, "User")
	call.Principal, agentErr = base.ParseEntity("--agent", c.Agent, "Agent")
	if c.Workspace != "" {
		survey, err := startSurvey(c.Workspace)
		if err != nil {
			return nil, err
		}
		call.Site = survey.Message()
	}
	return request, cmp.Or(argumentsErr, factsErr, userErr, agentErr)
}

func listCallers(ctx context.Context, api *client.Client, request *remitv1.ListCallersRequest) (*remitv1.ListCallersResponse, error) {
	all := &remitv1.ListCallersResponse{}
	callersOf := func(page *remitv1.ListCallersResponse) []*remitv1.PossibleCaller {
		all.Profiles = append(all.Profiles, page.Profiles...)
		return page.Callers
	}
	callers, err := client.Collect(client.Pages(ctx, api.Grants.ListCallers, request, callersOf), 0)
	all.Callers = callers
	return all, err
}

func printCallersJSON(out *base.Printer, found []tenantCallers) error {
	byTenant := map[string]any{}
	for _, callers := range found {
		encoded, err := base.Marshal(callers.ListCallersResponse)
		if err != nil {
			return err
		}
		byTenant[callers.tenant] = encoded
	}
	return out.JSON(map[string]any{"tenants": byTenant})
}

func printCallers(out *base.Printer, found []tenantCallers) {
	rows := base.Table{{"TENANT", "USER", "AGENT", "VERDICT", "EXPIRES", "UNDER"}}
	for _, callers := range found {
		for _, caller := range callers.Callers {
			rows.Row(
				callers.tenant,
				caller.User.GetId(),
				strings.Join(phrase.Each(caller.Agents, (*remitv1.EntityRef).GetId), " > "),
				describeVerdict(caller),
				phrase.OnlyIf(caller.ExpiresAt != nil, phrase.Relative(caller.ExpiresAt)),
				describeAuthority(caller),
			)
		}
	}
	out.List(rows, "grant or stored user could make this call now")
	told := map[string]bool{}
	for _, callers := range found {
		for _, profile := range callers.Profiles {
			if !told[profile.Profile] {
				told[profile.Profile] = true
				const note = "the profile %s also covers the tool for any user in %s with any agent in %s; only those who are stored there were tried\n"
				out.Notef(note, profile.Profile, entityNames(profile.Users), entityNames(profile.Agents))
			}
		}
	}
}

func entityNames(entities []*remitv1.EntityRef) string {
	return strings.Join(base.EntityNames(entities), " or ")
}

func describeVerdict(caller *remitv1.PossibleCaller) string {
	switch caller.Verdict {
	case remitv1.Verdict_VERDICT_UNSPECIFIED:
		return "offered"
	case remitv1.Verdict_VERDICT_APPROVAL_REQUIRED:
		var needed []string
		for _, tier := range caller.Tiers {
			if tier != remitv1.Tier_TIER_T1 {
				needed = append(needed, phrase.Tier(tier))
			}
		}
		return "needs " + strings.Join(needed, "+")
	}
	return client.EnumName(caller.Verdict)
}

func describeAuthority(caller *remitv1.PossibleCaller) string {
	if caller.GrantId == "" {
		return "a new run of the profile " + caller.Profile
	}
	grant := caller.GrantId + phrase.OnlyIf(caller.Label != "", " ("+caller.Label+")")
	return phrase.OnlyIf(caller.Standing, "a new run of ") + grant
}
