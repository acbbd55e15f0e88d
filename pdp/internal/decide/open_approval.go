package decide

import (
	"encoding/hex"
	"fmt"
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// draft is an approval request that is ready to be stored. Making one hashes all that approvers are shown, so it is made
// on the snapshot, and the writer only checks that it still asks for the right things.
type draft struct {
	decisionID string
	request    *state.Approval
	entry      audit.Entry
}

// openApproval adds a request for this call to the decision's changes.
func (d *Decision) openApproval() {
	a := d.authority
	if a.snapshot != nil {
		a.draft = d.newDraft()
	}
	if a.draft == nil || !d.fits(a.draft) {
		d.snap.Fail(state.ErrChanged)
		return
	}
	if d.outdated != nil {
		d.outdated.Close()
		d.Changes.Approvals = append(d.Changes.Approvals, d.outdated)
	}
	d.id = a.draft.decisionID
	d.approval = a.draft.request.Clone()
	d.refusal.Detail = "opened " + d.approval.Id
	entry := a.draft.entry
	d.Changes.Approvals = append(d.Changes.Approvals, d.approval)
	d.Changes.Entries = append(d.Changes.Entries, &entry)

	message := fmt.Sprintf("The agent %q asks for approval to call %s.", a.Principal.Id, a.Tool)
	notice := d.notify(remitv1.NoticeKind_NOTICE_KIND_APPROVAL, message, "")
	notice.ApprovalId = d.approval.Id
	notice.ApprovalUrl = a.Options.approvalURL(d.approval.Id)
	d.notifyPolicies(d.outcome.Tiered, "asks for approval of")
}

// fits reports whether a draft shows the rules and the taint that the decision has found, and can still be answered.
func (d *Decision) fits(draft *draft) bool {
	a := d.authority
	sameRule := func(x, y *record.ApprovalRule) bool { return x.PolicyId == y.PolicyId && x.LimitId == y.LimitId }
	return slices.EqualFunc(draft.request.Rules, d.needs.Rules, sameRule) &&
		len(d.run.GetSources()) == len(a.run.GetSources()) &&
		d.now < draft.request.AnswerBy
}

func (d *Decision) newDraft() *draft {
	a := d.authority
	whole := d.wholeRequest()
	shown := canon.Digest(d.snap.JSON(convert.Approval(a.tenant, whole)))
	whole.Digest = hex.EncodeToString(shown[:])
	request, err := state.NewApproval(whole)
	d.snap.Fail(err)

	// The log leaves out the large fields here as it does in the decision's own entry.
	logged := convert.Approval(a.tenant, request.Approval)
	if request.Apart.GetResources() != nil {
		logged.Resources = nil
	}
	entry := convert.ApprovalEntry(audit.ApprovalRequested, whole)
	entry.DecisionID = d.id
	entry.Change = d.snap.JSON(logged)
	if a.largeEntries != nil {
		entry.Omitted = a.largeEntries.brief.Omitted
	}
	entry.Prepare()
	return &draft{decisionID: d.id, request: request, entry: *entry}
}

// wholeRequest has everything that an approver is shown.
func (d *Decision) wholeRequest() *record.Approval {
	a := d.authority
	c := a.tool.Contract
	request := &record.Approval{
		Id:          ident.New(ident.Approval, a.tenant, d.snap.Time()),
		Binding:     a.binding,
		Action:      a.actions[actionKey(a.immaterial())],
		Tiers:       d.needs.Answers(),
		Tool:        c.Name,
		Title:       c.Title,
		Description: c.Description,
		Class:       uint32(c.Class),
		Undo:        c.Undo,
		Arguments:   a.maskedArguments,
		Immaterial:  a.immaterial(),
		Resources:   a.resources,
		Derived:     a.derived,
		Cost:        convert.CostRecords(a.cost),
		User:        a.user(),
		Agents:      a.agents,
		GrantId:     a.GrantId,
		RunId:       a.runID(),
		Purpose:     a.Purpose,
		Taint:       a.run.GetSources(),
		Rules:       d.needs.Rules,
		CreatedAt:   d.now,
		Epoch:       a.system.Epoch,
		Enforcer:    a.caller,
		ReuseBasis:  d.reuseBasis(),
	}
	if a.parts != nil {
		request.AskingParts = a.parts.Asking
	}
	if a.maskedArguments != a.arguments.JSON {
		request.SealedArguments = a.system.Keyring.Seal(a.arguments.JSON)
	}
	if a.Tainted && len(request.Taint) == 0 {
		request.Taint = []*record.TaintSource{{DecisionId: d.id, Time: d.now}}
	}
	for _, tier := range request.Tiers {
		request.AnswerBy = max(request.AnswerBy, d.snap.After(a.bundle.Settings.TierTime[tier]))
	}
	return request
}
