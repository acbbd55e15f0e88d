package e2e

import (
	"fmt"
	"testing"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
)

// billing works under the billing seed's grant "task", which has 100 usd.
type billing struct {
	t   *testing.T
	api *client.Client
}

func (b billing) grant() *remitv1.Grant {
	b.t.Helper()
	found, err := b.api.Grants.ListGrants(b.t.Context(), &remitv1.ListGrantsRequest{Tenant: "acme", Label: "task", IncludeEnded: true})
	if err != nil || len(found.GetGrants()) != 1 {
		b.t.Fatalf("the seeded grant: %v, %v", found, err)
	}
	return found.Grants[0]
}

func (b billing) spent() string { return b.grant().GetBalances()[0].GetSpent() }

func (b billing) refund(usd int) *remitv1.Call {
	grant := b.grant()
	return &remitv1.Call{Principal: grant.Spec.Subject, GrantId: grant.Id, Tool: "refund", ArgumentsJson: fmt.Sprintf(`{"invoice_id":"INV-1","amount":%d}`, usd)}
}

func (b billing) authorize(call *remitv1.Call) *remitv1.Decision {
	b.t.Helper()
	response, err := b.api.Decisions.Authorize(b.t.Context(), &remitv1.AuthorizeRequest{Call: call})
	if err != nil {
		b.t.Fatal(err)
	}
	return response.Decision
}

func (b billing) commit(decisionID string, call *remitv1.Call, attempt string) *remitv1.Decision {
	b.t.Helper()
	response, err := b.api.Decisions.Commit(b.t.Context(), &remitv1.CommitRequest{DecisionId: decisionID, Call: call, AttemptId: attempt})
	if err != nil {
		b.t.Fatal(err)
	}
	return response.Decision
}
