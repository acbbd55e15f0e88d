package policy

import (
	"os"
	"regexp"
	"testing"

	"github.com/remit-pdp/remit/internal/value/amount"
)

func TestTheDocumentedExampleWorks(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/policies.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := map[string]string{}
	for _, match := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		blocks[match[1]] += match[2]
	}
	sources := sourcesOf(t, blocks["cedarschema"], blocks["yaml"], blocks["cedar"])
	if _, problems := problemsOf(sources); len(problems) > 0 {
		t.Fatal(problems)
	}
	f := fixtureOf(t, sources, blocks["json"])
	f.input.Agents = uids(`Agent::"biller"`)
	equal(t, ids(f.expect("refund", `{"invoice_id": "INV-1", "amount": 20}`, Allowed).Tiered), "")
	equal(t, ids(f.expect("refund", `{"invoice_id": "INV-1", "amount": 250}`, Allowed).Tiered), "large-refund")
	approval := Approval{Approver: uid(`User::"omar"`), Tool: "refund", Cost: amount.Costs{{Unit: "usd", Amount: 250 * amount.One}}}
	equal(t, f.set.MayApprove(f.world(), approval).Result, Allowed)
}
