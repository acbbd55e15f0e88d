package inforce

import (
	"maps"
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/limit"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/pdp/internal/ledger"
)

func (t terms) addSpending() {
	books := ledger.New(t.snap)
	tightest := map[string]ledger.Claim{}
	bound := func(claim ledger.Claim) {
		if earlier, found := tightest[claim.Unit]; !found || claim.Remaining() < earlier.Remaining() {
			tightest[claim.Unit] = claim
		}
	}
	for _, g := range slices.Backward(t.chain) {
		for _, budget := range g.Budgets {
			bound(read(&books, ledger.BudgetClaim(g, budget, nil)))
		}
	}
	tools := t.grantedTools()
	limits := t.spendingLimits(tools)
	for _, l := range limits {
		claim, known := t.tightestCounter(&books, l)
		if !known {
			continue
		}
		skipsSomeTool := slices.ContainsFunc(tools, func(tool string) bool { return !l.Covers(tool) })
		partial := skipsSomeTool || l.When != "" || l.OnBreach.Tier != contract.T0
		t.Limits = append(t.Limits, &remitv1.GrantLimit{
			LimitId:   l.ID,
			Unit:      l.Unit,
			Remaining: claim.Remaining().String(),
			Max:       claim.Max.String(),
			Partial:   partial,
		})
		if !partial {
			bound(claim)
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(tightest)) {
		t.Spendable = append(t.Spendable, t.spendable(tightest[unit], limits))
	}
}

// read gives a claim its tally, which the ledger spares one that wants nothing.
func read(books *ledger.Ledger, claim ledger.Claim) ledger.Claim {
	claim.Wanted = amount.One
	return books.Read(claim)
}

// grantedTools are those that the chain covers, halted or not. An ended grant has none.
func (t terms) grantedTools() []string {
	tools := slices.Clone(t.Tools)
	for _, lost := range t.LostTools {
		if lost.Cause == remitv1.ToolLoss_TOOL_LOSS_HALTED {
			tools = append(tools, lost.Name)
		}
	}
	return tools
}

// spendingLimits returns the limits that count a unit for any of the tools.
func (t terms) spendingLimits(tools []string) (limits []*limit.Limit) {
	for _, tool := range tools {
		for _, l := range t.snap.Bundle.Limits(tool) {
			if l.Unit != "" && !slices.Contains(limits, l) {
				limits = append(limits, l)
			}
		}
	}
	return limits
}

// tightestCounter finds nothing where the counter depends on the call, or is not the caller's to see.
func (t terms) tightestCounter(books *ledger.Ledger, l *limit.Limit) (tightest ledger.Claim, known bool) {
	call := &limit.Call{Run: t.chain.Leaf().RunId, User: t.chain[0].User, Agents: t.chain.Agents()}
	dependsOnCall := func(key string) bool {
		return key != "run" && key != "delegator" && key != "agent" && !limit.IsAttribute(key)
	}
	hidden := l.System && !t.snap.Caller.Covers(auth.AllTenants)
	if hidden || slices.ContainsFunc(l.Per, dependsOnCall) || l.PerRun() && call.Run == "" {
		return tightest, false
	}
	if err := l.Read(call, t.world); err != nil {
		return tightest, false
	}
	for _, claim := range ledger.LimitClaims(t.snap.System, l, call, nil) {
		claim = read(books, claim)
		if !known || claim.Remaining() < tightest.Remaining() {
			tightest = claim
			known = true
		}
	}
	return tightest, known
}

func (t terms) spendable(claim ledger.Claim, limits []*limit.Limit) *remitv1.Spendable {
	spendable := &remitv1.Spendable{
		Unit:      claim.Unit,
		Remaining: claim.Remaining().String(),
		Max:       claim.Max.String(),
		Held:      claim.Tally.Held().String(),
		Spent:     claim.Tally.Spent().String(),
	}
	if claim.Limit != nil {
		spendable.LimitId = claim.Limit.ID
	} else {
		spendable.From = t.nameOf(claim.Grant)
	}
	_, rootHasUnit := t.chain[0].Budget(claim.Unit)
	limited := slices.ContainsFunc(limits, func(l *limit.Limit) bool { return l.Unit == claim.Unit })
	if t.End != nil || !rootHasUnit && !limited {
		spendable.Remaining = "0"
	}
	return spendable
}
