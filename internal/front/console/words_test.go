package console

import (
	"testing"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// Activity's filters offer only the reasons and verdicts that have words.
func TestEveryReasonAndVerdictHasWords(t *testing.T) {
	for number, name := range remitv1.Reason_name {
		if number != 0 && denialWords[remitv1.Reason(number)] == "" {
			t.Errorf("%s has no sentence", name)
		}
	}
	for number, name := range remitv1.Verdict_name {
		if number != 0 && verdictWords[remitv1.Verdict(number)] == "" {
			t.Errorf("%s has no word", name)
		}
	}
}

func TestLimitsAndDerivedEntitiesAreNamedInWords(t *testing.T) {
	for got, want := range map[string]string{
		who("limit:probing"): "the limit probing",
		who("olga"):          "olga",
		counterLabel(`{"id":"contoso","type":"Customer"}`): "Customer contoso",
		counterLabel(`{"id":"cut off…`):                    `{"id":"cut off…`,
		counterLabel("support"):                            "support",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
