package main

import (
	"context"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
)

type explainCmd struct {
	callFlags
	remote
}

func (*explainCmd) Help() string {
	return `It shows each step up to the one that stops the call, and what would have to change. Nothing is held, charged or requested. It exits as "remit call" would.

	remit explain refund '{"invoice_id":"INV-1","amount":500}' --grant task`
}

func (c *explainCmd) Run(ctx context.Context, out *printer, api *client.Client) error {
	call, err := c.build(ctx, api)
	if err != nil {
		return err
	}
	response, err := api.Decisions.Explain(ctx, &remitv1.ExplainRequest{Call: call})
	if err != nil {
		return err
	}
	if err := out.result(response, func() { printExplanation(out, response) }); err != nil {
		return err
	}
	return verdictExit(response.Decision)
}

func printExplanation(out *printer, explanation *remitv1.ExplainResponse) {
	var rows table
	for _, step := range explanation.Steps {
		mark := "STOP"
		if step.Passed {
			mark = "ok"
		}
		rows = append(rows, []string{mark, step.Name, step.Detail})
		for _, line := range stepNotes(step) {
			if line != "" {
				rows = append(rows, []string{"", "", line})
			}
		}
	}
	out.printf("%s\n", verdictText(explanation.Decision))
	out.table("  ", rows)
	if message := explanation.Decision.GetMessage(); message != "" {
		out.printf("The agent is told: %s\n", message)
	}
}

func stepNotes(step *remitv1.Step) []string {
	notes := each(step.Policies, func(policy *remitv1.PolicyRef) string { return "policy: " + policyText(policy) })
	return append(notes,
		onlyIf(step.GrantId != "", "grant: "+step.GrantId),
		onlyIf(step.Agent != nil, "agent: "+entityText(step.Agent)),
		onlyIf(step.Remedy != "", "to pass: "+step.Remedy))
}
