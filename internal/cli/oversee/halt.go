package oversee

import (
	"context"
	"errors"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/phrase"
)

// haltTarget holds the flags that say what to halt or resume.
type haltTarget struct {
	Everything bool   `xor:"target,scope" aliases:"all" help:"Every call in every tenant."`
	Tenant     string `xor:"scope" placeholder:"NAME" help:"A whole tenant; or, with another target, only there."`
	Tool       string `xor:"target" placeholder:"NAME" help:"A tool."`
	Agent      string `xor:"target" placeholder:"AGENT" help:"Every chain that an agent is part of."`
	User       string `xor:"target" placeholder:"USER" help:"Every chain that begins with a user."`
	Grant      string `xor:"target" name:"run" aliases:"grant" placeholder:"GRANT" help:"A run or any grant, with its descendants."`
}

func (t haltTarget) isEmpty() bool { return t == haltTarget{} }

func (t haltTarget) resolve(ctx context.Context, api *client.Client) (target *remitv1.HaltTarget, err error) {
	if t.Grant != "" {
		id, err := base.FindGrantID(ctx, api, t.Tenant, t.Grant)
		return &remitv1.HaltTarget{GrantId: id}, err
	}
	target = &remitv1.HaltTarget{Everything: t.Everything, Tenant: t.Tenant, Tool: t.Tool}
	target.Agent, err = base.ParseEntityID("--agent", t.Agent, "Agent")
	if err != nil {
		return nil, err
	}
	target.User, err = base.ParseEntityID("--user", t.User, "User")
	return target, err
}

const targetHint = "name one with --tool, --agent, --user, --run, --tenant or --everything"

// HaltCmd is `remit halt`.
type HaltCmd struct {
	haltTarget
	WritesOnly bool   `help:"Stop only tools of class C3 to C5."`
	Note       string `blank:"" placeholder:"TEXT" help:"Why, for the log."`
	base.Remote
}

func (*HaltCmd) Help() string {
	return `A halt applies from the very next decision, until "remit resume" names the same target.

	remit halt --tool refund --note "payments are down"
	remit halt --tenant acme --agent billing --writes-only
	remit halt`
}

func (c *HaltCmd) Run(ctx context.Context, out *base.Printer, api *client.Client) error {
	if c.isEmpty() && (c.WritesOnly || c.Note != "") {
		return base.WithHint(errors.New("nothing was halted: there is no target"), targetHint)
	}
	if c.isEmpty() {
		return listHalts(ctx, out, api)
	}
	target, err := c.resolve(ctx, api)
	if err != nil {
		return err
	}
	response, err := api.Admin.Halt(ctx, &remitv1.HaltRequest{Target: target, WritesOnly: c.WritesOnly, Note: c.Note})
	if err != nil {
		return err
	}
	halt := response.Halt
	if halt.MatchesNothing {
		defer out.Notef("no live grant names it, so it stops only later ones; check the spelling with remit grants list\n")
	}
	return out.Result(halt, func() {
		out.Printf("halted %s%s\n", phrase.Target(halt.Target), phrase.OnlyIf(halt.WritesOnly, ", writes only"))
	})
}

func listHalts(ctx context.Context, out *base.Printer, api *client.Client) error {
	request := &remitv1.ListHaltsRequest{PageSize: base.MaxPageSize}
	halts, err := client.Collect(client.Pages(ctx, api.Admin.ListHalts, request, (*remitv1.ListHaltsResponse).GetHalts), 0)
	if err != nil {
		return err
	}
	return out.Result(&remitv1.ListHaltsResponse{Halts: halts}, func() {
		rows := base.Table{{"HALTED", "STOPS", "SINCE", "BY", "NOTE"}}
		for _, halt := range halts {
			stops := "all calls"
			if halt.WritesOnly {
				stops = "writes"
			}
			rows.Row(phrase.Target(halt.Target), stops, phrase.Time(halt.HaltedAt), halt.HaltedBy, halt.Note)
		}
		out.List(rows, "halts are in force; see remit halt --help to set one")
	})
}

// ResumeCmd is `remit resume`.
type ResumeCmd struct {
	haltTarget
	Note string `blank:"" placeholder:"TEXT" help:"Why, for the log."`
	base.Remote
}

func (*ResumeCmd) Help() string {
	return `Name exactly the target that was halted; "remit halt" lists them. --everything lifts the halt on
everything, and no other.

	remit resume --tool refund`
}

func (c *ResumeCmd) Run(ctx context.Context, out *base.Printer, api *client.Client) error {
	if c.isEmpty() {
		return base.WithHint(errors.New("nothing was resumed: there is no target"), targetHint)
	}
	target, err := c.resolve(ctx, api)
	if err != nil {
		return err
	}
	response, err := api.Admin.Resume(ctx, &remitv1.ResumeRequest{Target: target, Note: c.Note})
	if err != nil {
		return err
	}
	return out.Result(response.Halt, func() { out.Printf("resumed %s\n", phrase.Target(response.Halt.GetTarget())) })
}
