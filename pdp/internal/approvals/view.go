// Package approvals is the people's side of an approval request: who may see it, and what their answer does. Opening a
// request and using it are steps of a decision, in package decide. Its errors are API errors.
package approvals

import (
	"slices"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/engine/secret"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/approval"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/decide"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// maxProviderSkew is how far ahead an identity provider's clock may be.
const maxProviderSkew = time.Minute

// View is one request as one caller finds it.
type View struct {
	caller   *auth.Caller
	tenant   string
	user     string           // whom the caller answers as: their own user, or with inClient the call's
	whole    *record.Approval // for the part that never changes
	tier     uint32           // that the caller's answer counts for; 0 if they may not answer
	owner    bool             // the caller would answer as an owner
	inClient bool             // the caller passes on what the call's user answered in the client

	// These follow the latest Refresh.
	request   *state.Approval
	current   remitv1.ApprovalState
	until     int64
	now       int64
	settings  *bundle.Settings
	keyring   *secret.Keyring
	reuses    []*record.Reuse // the request's votes that allow later calls now
	obstacles *remitv1.Obstacles
	outdated  string // what has changed, so that no vote can allow later calls; empty if nothing has
}

// NewView asks the approvers' policies about the snapshot's caller, so it is not for the writer.
func NewView(snap *state.Snapshot, request *state.Approval, entities *state.EntitySource, options *decide.Options) *View {
	v := &View{caller: snap.Caller, user: snap.Caller.User, tenant: string(snap.Tenant), whole: snap.Approvals().Whole(request)}
	tier := approval.TierFor(v.whole, v.caller.User)
	approvers := decide.ApproversOf(snap, request, entities, options)
	if may, owner := approvers.MayAnswer(v.whole, v.caller.User, tier); may {
		v.tier = tier
		v.owner = owner
	}
	entities.FetchIncomplete()
	v.Refresh(snap, request)
	return v
}

// Refresh brings the votes and the state up to date with the request as a later snapshot has it.
func (v *View) Refresh(snap *state.Snapshot, request *state.Approval) {
	v.request = request
	v.current, v.until = snap.Approvals().State(request)
	v.now = snap.Now
	v.settings = &snap.Bundle.Settings
	v.keyring = snap.System.Keyring
	v.reuses = snap.Approvals().Reuses(request)
	v.outdated = whatChanged(snap, request)
	v.obstacles = obstacles(snap, request, v.current, len(v.reuses) > 0)
}

func (v *View) isCaller(user string) bool { return user != "" && user == v.user }

// involved reports whether the caller may answer, or the call is made for them.
func (v *View) involved() bool { return v.tier != 0 || v.isCaller(v.request.User) }

func (v *View) voted() bool {
	return slices.ContainsFunc(v.request.Votes, func(vote *record.Vote) bool { return v.isCaller(vote.User) })
}

// Visible reports whether the caller may find the request in a list.
func (v *View) Visible() bool {
	return v.voted() || v.involved() || v.caller.Has(remitv1.Role_ROLE_OPERATOR, remitv1.Role_ROLE_AUDITOR)
}

// AwaitsCaller reports whether the caller's yes would add anything.
func (v *View) AwaitsCaller() bool {
	pending := v.current == remitv1.ApprovalState_APPROVAL_STATE_PENDING
	return pending && v.tier != 0 && approval.Awaits(v.request.Approval, v.user, v.tier, v.now)
}

// steppedUp reports whether the caller used a second factor within the time of T2.
func (v *View) steppedUp() bool {
	age := time.UnixMicro(v.now).Sub(v.caller.SteppedUpAt)
	return !v.inClient && age > -maxProviderSkew && age < v.settings.TierTime[approval.User]
}

func (v *View) needsStepUp() bool {
	return v.tier == approval.User && v.settings.StepUp && !v.inClient && !v.steppedUp()
}

// Message returns the request as the API shows it to the caller. Only those who are involved in an open request see the
// real values of its sensitive arguments.
func (v *View) Message() *remitv1.Approval {
	message := convert.Approval(v.tenant, v.whole)
	message.State = v.current
	message.Votes = convert.Each(v.request.Votes, v.describeVote)
	message.Reuses = convert.Each(v.reuses, convert.Reuse)
	message.Obstacles = v.obstacles
	if !approval.IsOpen(v.current) {
		return message
	}
	message.MayReject = v.involved() && v.caller.HeldBy == ""
	message.ExpiresAt = convert.Timestamp(v.until)
	message.ClientMayAnswer = v.current == remitv1.ApprovalState_APPROVAL_STATE_PENDING && v.callerMayRelay()
	if arguments, ok := v.keyring.Unseal(v.whole.SealedArguments); ok && (v.involved() || message.ClientMayAnswer) {
		message.ArgumentsJson = arguments
	}
	if v.AwaitsCaller() {
		message.AnswerableTier = convert.Tier(v.tier)
		message.StepUpRequired = v.needsStepUp()
		message.ReuseLimit = v.reuseLimit(v.tier)
	}
	if message.ClientMayAnswer {
		message.ReuseLimit = v.reuseLimit(approval.User)
	}
	if message.ReuseLimit != nil {
		message.SuggestedWithin = convert.Within(v.request.ReuseBasis.SuggestedWithin)
	}
	return message
}

func (v *View) describeVote(vote *record.Vote) *remitv1.Vote {
	described := convert.Vote(vote)
	described.Lapsed = approval.IsOpen(v.current) && approval.HasLapsed(v.request.Approval, vote, v.now)
	return described
}
