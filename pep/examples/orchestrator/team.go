package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/pep"
)

// Each may use half of the 10,000 tokens. That is more than there is, and Remit keeps the sum within it.
const tokensEach = "5000"

type model func(ctx context.Context, prompt string, maxTokens int) (answer string, tokens int, err error)

type subAgent struct {
	name, grantID   string
	answers, tokens int
	stopped         string // what Remit told it in the end
}

func orchestrate(ctx context.Context, remit *pep.Client, tenant, label string, ask model) ([]*subAgent, error) {
	team := []*subAgent{{name: "researcher"}, {name: "writer"}, {name: "reviewer"}}
	if err := delegate(ctx, remit, tenant, label, team); err != nil {
		return nil, err
	}
	var running sync.WaitGroup
	errs := make([]error, len(team))
	for i, member := range team {
		running.Go(func() { errs[i] = member.work(ctx, remit, ask) })
	}
	running.Wait()
	return team, errors.Join(errs...)
}

// delegate gives each sub-agent a child of the orchestrator's grant.
func delegate(ctx context.Context, remit *pep.Client, tenant, label string, team []*subAgent) error {
	grants := remitv1.NewGrantServiceClient(remit.Conn())
	found, err := grants.ListGrants(ctx, &remitv1.ListGrantsRequest{Tenant: tenant, Label: label})
	if err != nil {
		return err
	}
	if len(found.GetGrants()) != 1 {
		return fmt.Errorf("%d live grants are labelled %q", len(found.GetGrants()), label)
	}
	parent := found.GetGrants()[0]
	for _, member := range team {
		child, err := remit.Delegate(ctx, &remitv1.GrantSpec{
			ParentId:  parent.GetId(),
			Subject:   &remitv1.EntityRef{Type: "Agent", Id: member.name},
			Tools:     []string{"llm"},
			Resources: parent.GetSpec().GetResources(),
			Budgets:   map[string]string{"tokens": tokensEach},
			Ttl:       durationpb.New(10 * time.Minute),
		})
		if err != nil {
			return err
		}
		member.grantID = child.GetId()
	}
	return nil
}

// work never stops of its own accord, like an agent that is stuck in a loop.
func (a *subAgent) work(ctx context.Context, remit *pep.Client, ask model) error {
	for {
		prompt := fmt.Sprintf("You are the %s. Improve part %d of the report.", a.name, a.answers+1)
		arguments, _ := json.Marshal(map[string]string{"prompt": prompt})
		_, err := remit.Do(ctx, pep.Call{
			Agent:     a.name,
			GrantID:   a.grantID,
			Tool:      "llm",
			Arguments: arguments,
			ExtraCost: map[string]string{"tokens": strconv.Itoa(countTokens(prompt))},
		}, a.effect(ask))
		if denied, ok := errors.AsType[*pep.DeniedError](err); ok {
			a.stopped = denied.Message
			return nil
		} else if err != nil {
			return err
		}
	}
}

// effect reports what the model really used, which frees the rest for the others.
func (a *subAgent) effect(ask model) pep.Effect {
	return func(ctx context.Context, permit pep.Permit) (pep.Result, error) {
		var args struct {
			Prompt    string `json:"prompt"`
			MaxTokens int    `json:"max_tokens"`
		}
		if err := json.Unmarshal(permit.Arguments, &args); err != nil {
			return pep.Result{Outcome: pep.NotAttempted}, err
		}
		_, tokens, err := ask(ctx, args.Prompt, args.MaxTokens)
		if err != nil {
			return pep.Result{}, err
		}
		a.answers++
		a.tokens += tokens
		return pep.Result{Used: map[string]string{"tokens": strconv.Itoa(tokens)}}, nil
	}
}

func countTokens(text string) int { return len(strings.Fields(text)) }
