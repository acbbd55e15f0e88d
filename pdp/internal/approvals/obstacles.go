package approvals

import (
	"bytes"

	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/rule/approval"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/halts"
	"github.com/remit-pdp/remit/pdp/internal/ledger"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// obstacles asks those steps of a decision that need only what a request stores. It is nil if they all pass. Of a
// request that is not open, it asks only whether a halt stops the later calls that it allows.
func obstacles(snap *state.Snapshot, request *state.Approval, current remitv1.ApprovalState, allowsLater bool) *remitv1.Obstacles {
	if !approval.IsOpen(current) && !allowsLater {
		return nil
	}
	chain := snap.Grants().Chain(request.GrantId)
	if chain == nil {
		return nil
	}
	tool := snap.Bundle.Contract(request.Tool)
	found := &remitv1.Obstacles{}
	if approval.IsOpen(current) {
		hopsLeft, _ := chain.HopsLeft()
		found.Shortfall = shortfall(snap, chain, request, current)
		found.ToolNotGranted = tool == nil || hopsLeft < 0 || chain.Lacking(tool) != nil
		run := snap.Run(request.RunId)
		found.Tainted = len(request.Taint) == 0 && run.Tainted()
		found.RejectedApprovalId = rejectedTwin(run, request, snap.Now)
	}
	if halt, halted := snap.Halts().Stopping(chain, request.Tool, tool != nil && tool.Class.Writes()); halted {
		found.Halt = halts.Describe(snap, halt)
	}
	if proto.Size(found) == 0 {
		return nil
	}
	return found
}

// rejectedTwin returns the ID of a request for the same action whose rejection holds, or "". Another agent of the run
// may have made it.
func rejectedTwin(run state.Run, request *state.Approval, now int64) string {
	for _, open := range run.GetRequests() {
		if now < open.RejectedUntil && len(open.Action) > 0 && bytes.Equal(open.Action, request.Action) {
			return open.Id
		}
	}
	return ""
}

func shortfall(snap *state.Snapshot, chain grant.Chain, request *state.Approval, current remitv1.ApprovalState) *remitv1.Shortfall {
	tallies := ledger.New(snap)
	cost := convert.Costs(request.Cost)
	for _, g := range chain {
		for _, budget := range g.Budgets {
			claim := tallies.Read(ledger.BudgetClaim(g, budget, cost))
			if claim.Tally != nil && current == remitv1.ApprovalState_APPROVAL_STATE_APPROVED {
				claim.OwnHold = min(claim.Wanted, claim.Tally.Held()) // The call itself may have been reserved by now.
			}
			if !claim.Fits() {
				return &remitv1.Shortfall{GrantId: g.Id, Unit: claim.Unit, Requested: claim.Wanted.String(), Remaining: claim.Remaining().String()}
			}
		}
	}
	return nil
}
