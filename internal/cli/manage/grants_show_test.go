package manage

import (
	"slices"
	"testing"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

func TestAGrantIsListedByItsOwnTermsOnlyIfTheServerGivesNoneInForce(t *testing.T) {
	grant := &remitv1.Grant{
		Id:       "grant",
		Spec:     &remitv1.GrantSpec{Tools: []string{"read", "refund"}},
		Balances: []*remitv1.Balance{{Unit: "usd", Limit: "100", Remaining: "40"}},
	}
	expect := func(want ...string) {
		t.Helper()
		row := grantTree([]*remitv1.Grant{grant})[1]
		if got := row[len(row)-2:]; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect("40 of 100 usd", "read, refund")
	grant.InForce = &remitv1.GrantInForce{Tools: []string{"read"}, Spendable: []*remitv1.Spendable{{Unit: "usd", Max: "50", Remaining: "5"}}}
	expect("5 of 50 usd", "read")
}
