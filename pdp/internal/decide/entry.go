package decide

import (
	"slices"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/pdp/internal/convert"
)

// A call within these bounds has no member that the log would leave out, however it is escaped.
const (
	smallCallBytes     = 2 << 10
	smallCallResources = 8
)

// largeEntries is what the log says of a large call, encoded ahead of time.
type largeEntries struct {
	whole audit.Entry
	brief audit.Entry // without the large members
}

// prepareEntry does the work on the decision's entry whose cost follows the size of the call.
func (a *Authority) prepareEntry() {
	a.judgeParts()
	// Arguments that fit no contract are left out, since nothing says which of them are sensitive.
	if a.tool != nil && a.argumentsProblem == nil {
		a.maskedArguments = a.tool.Contract.Masked(a.arguments, func(value string) string { return a.system.Keyring.Mask(a.tenant, value) })
	}
	a.factsJSON = FactsJSON(a.snapshot.entities.TakeOutside())
	a.site = a.siteJSON()
	a.sawExactTime = a.clockUse() == policy.ExactClock
	size := len(a.maskedArguments) + len(a.derived) + len(a.factsJSON) + len(a.site)
	for _, resource := range a.resources {
		size += len(resource.Type) + len(resource.Id) + len(resource.Role) + len(resource.Text)
	}
	if size <= smallCallBytes && len(a.resources) <= smallCallResources {
		return
	}
	large := &largeEntries{whole: a.describeCall()}
	large.whole.Prepare()
	large.brief = large.whole
	large.brief.OmitLarge()
	a.largeEntries = large
}

// describeCall starts an entry that is complete in itself, with sensitive arguments masked.
func (a *Authority) describeCall() audit.Entry {
	entry := audit.Entry{
		Tool:           a.Tool,
		BundleDigest:   a.bundle.Digest,
		Arguments:      a.maskedArguments,
		Masked:         a.maskedArguments != a.arguments.JSON,
		Resources:      convert.LoggedResources(a.resources),
		Derived:        a.derived,
		Cost:           a.cost,
		ExtraCost:      a.ExtraCosts,
		IdempotencyKey: a.IdempotencyKey,
		Purpose:        a.Purpose,
		Tainted:        a.tainted(),
		Site:           a.site,
		Facts:          a.factsJSON,
	}
	if a.tool != nil {
		entry.ContractDigest = a.tool.Contract.Digest
	}
	if a.sawExactTime {
		entry.Time = time.UnixMicro(a.now).UTC() // A replay has to see the very time that the policies saw.
	}
	if a.chain == nil {
		entry.Agents = []string{a.Principal.Id}
		entry.Grants = []audit.Grant{{ID: a.GrantId}}
		return entry
	}
	entry.RunID = a.runID()
	entry.User = a.user()
	entry.Agents = a.agents
	entry.Grants = convert.LoggedGrants(a.chain)
	return entry
}

// entry adds the verdict to what the authority has described. Only the entry that lets an effect happen has the call's
// large members, so that they stand in the log once, and a denial costs little space however large its call.
func (d *Decision) entry(kind audit.Kind) *audit.Entry {
	var entry audit.Entry
	switch large := d.authority.largeEntries; {
	case large == nil:
		entry = d.authority.describeCall()
	case kind == audit.Commit && d.Allowed() && !d.replayed:
		entry = large.whole
	default:
		entry = large.brief
	}
	entry.EntitiesVersion = d.snap.Entities().Version()
	entry.Kind = kind
	entry.DecisionID = d.id
	entry.Verdict, entry.Reason = VerdictOf(d.refusal)
	entry.Policies = decidingPolicies(d.outcome, d.refusal)
	entry.Parts = d.authority.parts
	entry.Tier = convert.HighestTier(d.needs.Tiers)
	entry.Replayed = d.replayed
	for _, claim := range d.breaches {
		entry.Limits = append(entry.Limits, claim.Limit.ID)
	}
	entry.Limits = slices.Compact(entry.Limits)
	d.describeApproval(&entry)
	d.describeShadow(&entry)
	if d.refusal != nil {
		entry.Detail = d.refusal.Detail
		entry.OmitLarge()
	}
	return &entry
}

func (d *Decision) approvalID() string {
	if d.approval == nil {
		return ""
	}
	return d.approval.Id
}

func (d *Decision) describeApproval(entry *audit.Entry) {
	entry.ClientAsks = d.authority.ClientAsks
	entry.HandedToClient = d.Allowed() && d.handedOver != ""
	if d.approval == nil {
		return
	}
	entry.ApprovalID = d.approval.Id
	entry.Reused = d.reuses != nil
	for _, vote := range d.approval.Votes {
		gaveReuse := slices.ContainsFunc(d.reuses, func(reuse *record.Reuse) bool { return reuse.User == vote.User })
		if vote.Approved && (gaveReuse || !entry.Reused) {
			entry.Approvers = append(entry.Approvers, convert.LoggedApprover(d.approval.Approval, vote))
		}
	}
}

// describeShadow says what the @shadow policies that matched would have made of Cedar's answer.
func (d *Decision) describeShadow(entry *audit.Entry) {
	if len(d.outcome.Shadow) == 0 {
		return
	}
	var permits, forbids, asks bool
	for _, p := range d.outcome.Shadow {
		permits = permits || !p.Forbid
		forbids = forbids || p.Forbid && p.Tier == contract.T0
		asks = asks || p.Tier >= contract.T2
	}
	verdict := entry.Verdict
	if permits && d.outcome.Result == policy.NoPermit {
		verdict = remitv1.Verdict_VERDICT_ALLOW
	}
	if forbids {
		verdict = remitv1.Verdict_VERDICT_DENY
	}
	if asks && verdict == remitv1.Verdict_VERDICT_ALLOW {
		verdict = remitv1.Verdict_VERDICT_APPROVAL_REQUIRED
	}
	entry.Shadow = convert.PolicyIDs(d.outcome.Shadow)
	entry.ShadowVerdict = verdict
}
