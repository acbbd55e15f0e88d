package decide

import (
	"cmp"
	"fmt"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

func (a *Authority) findGrant() *Refusal {
	const message = "This agent has no such grant."
	chain := a.supposed
	if chain == nil {
		chain = a.snapshot.Grants().Chain(a.GrantId)
	}
	switch {
	case chain == nil:
		return Deny(remitv1.Reason_REASON_UNKNOWN_GRANT, message, "the credential's tenants have no such grant")
	case chain.Leaf().Subject != a.Principal.Id:
		return Deny(remitv1.Reason_REASON_UNKNOWN_GRANT, message, fmt.Sprintf("%s is for %s", a.GrantId, grant.Agent(chain.Leaf().Subject)))
	case a.ExpectedTenant != "" && a.ExpectedTenant != a.tenant:
		return Deny(remitv1.Reason_REASON_UNKNOWN_GRANT, message, "the grant is not in the expected tenant")
	}
	a.chain = chain
	a.agents = chain.Agents()
	a.addClaims()
	a.run = a.snapshot.Run(a.runID())
	return nil
}

func (a *Authority) checkHalts() *Refusal {
	halt := a.coveringHalt(a.snapshot.Snapshot)
	if halt == nil {
		return nil
	}
	a.halted = true
	message := "Calls are halted until an operator resumes them."
	if halt.WritesOnly {
		message = "Calls that change anything are halted until an operator resumes them."
	}
	return Deny(remitv1.Reason_REASON_HALTED, message, describeHalt(halt))
}

func (a *Authority) coveringHalt(snap *state.Snapshot) *record.Halt {
	writes := a.tool != nil && a.tool.Contract.Class.Writes()
	return snap.Halts().Covering(a.chain, a.Tool, writes)
}

func describeHalt(halt *record.Halt) string {
	what := halt.Kind
	if halt.Name != "" {
		what += fmt.Sprintf(" %q", halt.Name)
	}
	why := cmp.Or(halt.Note, "no reason was given")
	return fmt.Sprintf("%s was halted by %s at %s: %s", what, halt.HaltedBy, grant.Clock(halt.HaltedAt), why)
}

func (a *Authority) checkValidity() *Refusal {
	switch validity, g := a.chain.State(a.now); validity {
	case remitv1.GrantState_GRANT_STATE_REVOKED:
		detail := fmt.Sprintf("%s was revoked by %s at %s", g.Id, g.UpdatedBy, grant.Clock(g.UpdatedAt))
		return Deny(remitv1.Reason_REASON_GRANT_REVOKED, "The grant was revoked.", detail).by(g)
	case remitv1.GrantState_GRANT_STATE_EXPIRED:
		detail := g.Id + " expired at " + grant.Clock(g.ExpiresAt)
		return Deny(remitv1.Reason_REASON_GRANT_EXPIRED, "The grant has expired.", detail).by(g)
	case remitv1.GrantState_GRANT_STATE_NOT_YET_VALID:
		begins := " begins at " + grant.Clock(g.NotBefore)
		return Deny(remitv1.Reason_REASON_GRANT_NOT_YET_VALID, "The grant"+begins+".", g.Id+begins).by(g)
	}
	if leaf := a.chain.Leaf(); leaf.Standing {
		const message = "A standing grant makes no calls; a run must be started under it."
		return Deny(remitv1.Reason_REASON_GRANT_STANDING, message, leaf.Id+" is standing").by(leaf)
	}
	return a.checkProfile()
}

func (a *Authority) checkContract() *Refusal {
	const changed = "The tool's contract has changed; list the tools again."
	switch {
	case a.tool == nil && a.ticket == nil:
		return Deny(remitv1.Reason_REASON_UNKNOWN_TOOL, "There is no such tool.", "the bundle has no contract for it")
	case a.ticket != nil && !a.hasContractOf(a.ticket):
		return Deny(remitv1.Reason_REASON_CONTRACT_CHANGED, changed, "the contract changed after Authorize")
	case a.ContractDigest != "" && a.ContractDigest != a.tool.Contract.Digest:
		return Deny(remitv1.Reason_REASON_CONTRACT_CHANGED, changed, "the call names another contract than the current one")
	case a.ticket != nil && !a.ticket.HasRevisions(a.chain.Revisions()):
		const message = "The grant has changed; authorize the call again."
		return Deny(remitv1.Reason_REASON_GRANT_CHANGED, message, "a grant of the chain was revised after Authorize")
	}
	return nil
}

func (a *Authority) checkToolGranted() *Refusal {
	const message = "The grant does not cover this tool."
	if left, g := a.chain.HopsLeft(); left < 0 {
		return Deny(remitv1.Reason_REASON_TOOL_NOT_GRANTED, message, g.Id+" no longer allows this many hops").by(g)
	}
	c := a.tool.Contract
	g := a.chain.Lacking(c)
	if g == nil {
		return nil
	}
	detail := g.Id + " does not name " + c.Name
	if granted := g.Tool(c.Name); granted != nil {
		detail = fmt.Sprintf("%s covers version %d up to class C%d, and the contract is now version %d of class %s",
			g.Id, granted.Version, granted.Class, c.Version, c.Class)
	}
	return Deny(remitv1.Reason_REASON_TOOL_NOT_GRANTED, message, detail).by(g)
}
