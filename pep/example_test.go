package pep_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	"github.com/remit-pdp/remit/pep"
	"github.com/remit-pdp/remit/pep/output"
	"github.com/remit-pdp/remit/pep/peptest"
)

func ExampleDial() {
	remit, err := pep.Dial(pep.Config{Server: "127.0.0.1:7411", Token: os.Getenv("REMIT_TOKEN")})
	if err != nil {
		log.Fatal(err)
	}
	defer remit.Close()
}

// The Go in docs/enforcement/enforcement.md is taken from this file, and this test runs it.
func TestTheManualsGo(t *testing.T) {
	server := peptest.Start(t, peptest.Config{Policies: "../policies/billing", Seed: "../policies/billing/seed.yaml"})
	remit := server.Client
	grantID := server.Grant("task")
	ctx := t.Context()
	refunded := ""
	refund := func(_ context.Context, arguments, _ json.RawMessage) (string, error) {
		refunded += string(arguments)
		return "RF-1", nil
	}

	call := pep.Call{Agent: "billing", GrantID: grantID, Tool: "refund", Arguments: []byte(`{"invoice_id":"INV-1","amount":20}`)}
	effect := func(ctx context.Context, permit pep.Permit) (pep.Result, error) {
		id, err := refund(ctx, permit.Arguments, permit.Derived)
		return pep.Result{EffectRef: id}, err
	}
	result, err := remit.Do(ctx, call, effect)
	if denied, ok := errors.AsType[*pep.DeniedError](err); ok {
		fmt.Println("tell the agent:", denied.Message)
	}
	must(t, err)
	if result.EffectRef != "RF-1" || refunded != `{"amount":20,"invoice_id":"INV-1"}` {
		t.Errorf("%+v, %s", result, refunded)
	}

	reservation, err := remit.Reserve(ctx, call, time.Hour)
	must(t, err)
	result, err = remit.DoReserved(ctx, reservation, effect)
	must(t, errors.Join(err, result.ReportErr))
	if spent := server.Balance(grantID, "usd").GetSpent(); spent != "40" {
		t.Errorf("spent %s", spent)
	}

	tools, err := remit.Tools(ctx, "billing", grantID)
	must(t, err)
	tool := tools[2]
	upstreamKey := "upstream-key"
	reply := json.RawMessage(`{"refund_id":"upstream-key"}`)
	checker, err := output.New(tool, upstreamKey)
	must(t, err)
	checked, err := checker.Check(output.Content{Structured: reply})
	must(t, err)
	if string(checked.Structured) != `{"refund_id":"[masked secret]"}` {
		t.Errorf("the agent sees %s", checked.Structured)
	}

	verifier, err := pep.NewVerifier(pep.VerifierConfig{Server: server.HTTP, Audience: "payments"})
	must(t, err)
	call.Audience = "payments"
	_, err = remit.Do(ctx, call, func(ctx context.Context, permit pep.Permit) (pep.Result, error) {
		token := permit.Receipt
		body := permit.Arguments
		receipt, err := verifier.Verify(ctx, token, "refund", body)
		return pep.Result{EffectRef: receipt.User}, err
	})
	must(t, err)
}
