package console

import (
	"net/http"
	"testing"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func TestAnApproverAllowsAFolderWithdrawsItAndTellsTheAgentWhy(t *testing.T) {
	d := startDesk(t, remittest.Config{Policies: remittest.Path("policies/filesystem")})
	grant := d.run(func(spec *remitv1.GrantSpec) { spec.Tools, spec.Budgets = []string{"edit_file"}, nil })
	edit := func(path string) *remitv1.Call {
		return callOf(grant, "edit_file", `{"path":"`+path+`","edits":[{"oldText":"a","newText":"<b>"}]}`)
	}
	dana := d.visitorWith(d.keyOf("dana", "acme"))
	id := d.ask(edit("/app/src/a"))
	page := "approvals/" + id
	dana.get(page).is(t, http.StatusOK, `-</span><span>a<`, `+</span><span>&lt;b&gt;<`,
		"1 more for T2: dana", "on anything in &#34;/app/src&#34;", "<option>1h<")
	dana.post(page, "answer", "approve", "digest", d.request(id).Digest, "scope", "wider", "for", "soon").is(t, http.StatusBadRequest)
	dana.post(page, "answer", "approve", "digest", d.request(id).Digest, "scope", "wider", "for", "30m").is(t, http.StatusSeeOther)
	d.perform(edit("/app/src/b"), remitv1.Outcome_OUTCOME_SUCCEEDED)
	d.ask(edit("/app/b"))
	dana.get("in-force").is(t, http.StatusOK, id)
	dana.get(page).is(t, http.StatusOK, "Withdraw for later calls")

	dana.post(page, "answer", "withdraw").is(t, http.StatusSeeOther)
	lacks(t, dana.get("in-force").is(t, http.StatusOK).body, id)
	page = "approvals/" + d.ask(edit("/app/src/b"))
	dana.post(page, "answer", "reject", "note", "private", "tell", "Edit c.").is(t, http.StatusSeeOther)
	equal(t, d.authorize(edit("/app/src/b")).Message, "An approver rejected this call. They say: Edit c.")
}
