package console

import remitv1 "github.com/remit-pdp/remit/gen/remit/v1"

// inForcePage lists the approvals that allow later calls.
func (v *visit) inForcePage() error {
	approvals, err := v.requests("in-force", &remitv1.ListApprovalsRequest{Reusable: true, SoonestFirst: true})
	if err != nil {
		return err
	}
	return v.show("in-force", "Approvals in force", approvals)
}

func (v *visit) withdrawFromList() error { return v.withdrawReuse(v.posted("about")) }

// MayWithdraw is false only for someone who sees an approval as an auditor, and has no other part in it. Anyone else who
// sees it is an operator, its user, or could have given it.
func (p person) MayWithdraw(request *remitv1.Approval) bool {
	for _, reuse := range request.Reuses {
		if p.Is(reuse.User) {
			return true
		}
	}
	return p.Operator() || p.Is(request.Delegator) || !p.Auditor()
}
