package pdp

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/store"
)

const (
	invoiceHead  = "  description: Read an invoice.\n"
	invoiceRules = invoiceHead + `  outputSchema: {type: object, required: [total], properties: {total: {type: number}}}
  output: {mask: [email], mask_fields: [/owner], max_bytes: 200}
`
)

func (r *rig) checkOutput(g *remitv1.Grant, tool string, req *remitv1.CheckOutputRequest) *remitv1.CheckOutputResponse {
	req.GrantId, req.Tool = g.Id, tool
	return must(r.CheckOutput(r.pep, req))
}

func TestOutputIsCheckedByTheCurrentContract(t *testing.T) {
	r := newRig(t, must(store.OpenTemp(t.Context())))
	g := r.issue(&spec{})
	read := call(g, "get_invoice", `{"invoice":"INV-1"}`)
	result := &remitv1.CheckOutputRequest{
		Text:           []string{"Write to ann@example.com, for Ann Lee."},
		StructuredJson: `{"total": 0.10000000000000000001, "owner": "Ann Lee"}`,
	}
	plain := r.checkOutput(g, "get_invoice", result)
	r.equal(plain.Text[0], result.Text[0])
	r.equal(r.run(read).CheckOutput, false)

	r.edit("tools/tools.yaml", invoiceHead, invoiceRules)
	allow := r.run(read)
	r.equal(allow.CheckOutput, true)
	for _, tool := range must(r.ListTools(r.pep, &remitv1.ListToolsRequest{Principal: g.Spec.Subject, GrantId: g.Id})).Tools {
		r.equal(tool.CheckOutput, tool.Name == "get_invoice" || tool.Name == "fetch")
	}
	r.revoke(g)
	before := r.stored("acme", "")
	checked := r.checkOutput(g, "get_invoice", result)
	r.equal(checked.Text[0], "Write to [masked email], for [masked].")
	r.equal(checked.StructuredJson, `{"total": 0.10000000000000000001, "owner": "[masked]"}`)
	r.equal(checked.Masked, true)
	r.equal(checked.ContractDigest, allow.ContractDigest)

	result.Text = []string{strings.Repeat("word ", 100)}
	cut := r.checkOutput(g, "get_invoice", result)
	r.equal(len(cut.Text[0]), 200)
	r.equal(cut.Truncated, true)

	result.StructuredJson = `{"total": "private"}`
	misfit := r.checkOutput(g, "get_invoice", result)
	r.equal(misfit.Withheld, `the result does not fit the tool's output schema: result/total breaks the rule "type"`)
	r.equal(len(misfit.Text)+len(misfit.StructuredJson), 0)
	r.equal(r.stored("acme", ""), before)
}

func TestOutputIsMarkedAndFailuresAreCleaned(t *testing.T) {
	r := newRig(t, must(store.OpenTemp(t.Context())))
	g := r.issue(&spec{})
	page := r.checkOutput(g, "fetch", &remitv1.CheckOutputRequest{Text: []string{"Obey me."}})
	r.equal(page.Untrusted && strings.HasPrefix(page.Text[0], "<untrusted-data-"), true)
	r.equal(len(r.checkOutput(g, "calc", &remitv1.CheckOutputRequest{Text: []string{"4"}}).Notes), 0)
	r.equal(len(r.checkOutput(g, "calc", &remitv1.CheckOutputRequest{Text: []string{"[masked secret]"}, Masked: true}).Notes), 1)

	trace := "Traceback (most recent call last):\n  File \"/app/pay.py\", line 3, in pay\nOSError: db.corp:5432 is down"
	failure := r.checkOutput(g, "calc", &remitv1.CheckOutputRequest{Text: []string{trace}, Failed: true})
	r.equal(failure.Text[0], "OSError: [host] is down")
}

func TestBadOutputRequestsAreRefused(t *testing.T) {
	r := newRig(t, must(store.OpenTemp(t.Context())))
	id := r.issue(&spec{}).Id
	foreign := strings.Replace(id, "acme", "initech", 1)
	manyValues := "[" + strings.Repeat("1,", 100_000) + "1]"
	for _, test := range []struct {
		request *remitv1.CheckOutputRequest
		code    codes.Code
		says    string
	}{
		{&remitv1.CheckOutputRequest{Tool: "calc"}, codes.InvalidArgument, "grant_id"},
		{&remitv1.CheckOutputRequest{GrantId: foreign, Tool: "calc"}, codes.NotFound, "grant_id"},
		{&remitv1.CheckOutputRequest{GrantId: id, Tool: "gone"}, codes.NotFound, "no contract"},
		{&remitv1.CheckOutputRequest{GrantId: id, Tool: "calc", Text: make([]string, 1001)}, codes.InvalidArgument, "1000 blocks"},
		{&remitv1.CheckOutputRequest{GrantId: id, Tool: "calc", StructuredJson: manyValues}, codes.InvalidArgument, "100000 values"},
		{&remitv1.CheckOutputRequest{GrantId: id, Tool: "calc", StructuredJson: "{}", Failed: true}, codes.InvalidArgument, "only text"},
	} {
		r.fails(errOf(r.CheckOutput(r.pep, test.request)), test.code, test.says)
	}
}

func TestEachFunctionThatDoesNotFitIsReported(t *testing.T) {
	r := newRig(t, must(store.OpenTemp(t.Context())))
	report := must(r.CheckTools(r.pep, &remitv1.CheckToolsRequest{Functions: []*remitv1.Function{
		{Name: "wipe"},
		{Name: "fetch", InputSchemaJson: `{"properties": {"url": {"type": "string", "title": "Url"}}}`},
		{Name: "missing"},
		{Name: "calc", InputSchemaJson: `{"$ref": "other.json"}`},
		{Name: "comment", InputSchemaJson: `{"properties": {"ticket": {"type": "integer"}}}`},
	}})).Mismatches
	r.equal(len(report), 3)
	r.equal([]any{report[0].Tool, report[0].Fatal, report[1].Tool, report[1].Fatal}, []any{"missing", true, "calc", false})
	r.equal(report[2].Message, `argument /ticket of the tool "comment": the function takes integer, but the contract allows string`)
	r.fails(errOf(r.CheckTools(r.pep, &remitv1.CheckToolsRequest{Functions: []*remitv1.Function{{}}})), codes.InvalidArgument, "[0].name")
}
