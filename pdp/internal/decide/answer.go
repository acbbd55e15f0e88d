package decide

import (
	"cmp"
	"context"
	"encoding/hex"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/receipt"
	"github.com/remit-pdp/remit/pdp/internal/convert"
)

// Answer is the decision as the enforcement point sees it. A refusal says nothing of the call's resources. It reads no
// snapshot, so call it after the transaction.
func (d *Decision) Answer() *remitv1.Decision {
	a := d.authority
	answer := &remitv1.Decision{
		Id:           d.id,
		Policies:     decidingPolicies(d.outcome, d.refusal),
		BundleDigest: a.bundle.Digest,
		Tiers:        convert.Tiers(d.needs.Tiers),
		Replayed:     d.replayed,
		FirstCall:    d.EarlierStatus(),
	}
	answer.Verdict, answer.Reason = VerdictOf(d.refusal)
	if a.chain != nil {
		answer.RunId = a.runID()
	}
	if a.chain != nil && a.tool != nil {
		answer.ContractDigest = a.tool.Contract.Digest
		answer.CheckOutput = a.tool.Contract.HasOutputRules()
	}
	if d.approval != nil {
		answer.ApprovalId = d.approval.Id
		answer.ApprovalUrl = a.Options.approvalURL(d.approval.Id)
	}
	if d.refusal != nil {
		answer.Message = d.refusal.Message
		answer.Shortfall = d.refusal.shortfall
		return answer
	}
	answer.AskUser = d.handedOver != ""
	answer.Message = d.handedOver
	answer.ArgumentsJson = a.arguments.JSON
	answer.DerivedJson = a.derived
	answer.Cost = a.cost.Map()
	answer.Resources = convert.Resources(a.resources)
	answer.ExpiresAt = convert.Timestamp(d.expiresAt)
	if d.stored != nil {
		answer.ActBefore = convert.Timestamp(d.stored.ActBefore)
		answer.ApprovalId = d.stored.ApprovalId
	}
	return answer
}

// EarlierStatus describes Earlier without its result, and with no more of its resources than its record holds. It is nil
// if there is no earlier call.
func (d *Decision) EarlierStatus() *remitv1.CallStatus {
	if d.Earlier == nil {
		return nil
	}
	return convert.CallStatus(d.authority.tenant, d.Earlier.Call, d.Earlier.StateAt(d.now))
}

// ArgumentsToSend returns an allowed call's arguments less the defaults that it did not read, other than those to keep.
func (d *Decision) ArgumentsToSend(ctx context.Context, keep []string) string {
	a := d.authority
	reads := func(argument canon.Pointer) bool { return a.tool.Reads(argument, a.conditions) }
	// The call is committed, so the answer must not depend on whether its caller is still there.
	return a.tool.Contract.OmitDefaults(context.WithoutCancel(ctx), a.arguments, reads, keep).JSON
}

// WithDerived puts an allow's derived values into the arguments to send, or into the canonical ones if those are empty.
func (d *Decision) WithDerived(toSend string) (string, error) {
	a := d.authority
	return a.tool.Contract.WithDerived(cmp.Or(toSend, a.arguments.JSON), a.derived)
}

// Receipt signs, for a Commit that is allowed, the arguments that the tool has to receive. It returns both.
// It starts from toSend, or from the canonical arguments if that is empty.
func (d *Decision) Receipt(audience, toSend string) (token, argumentsJSON string, err error) {
	a := d.authority
	argumentsJSON, err = d.WithDerived(toSend)
	if err != nil {
		return "", "", err
	}
	token, err = receipt.Sign(a.system.Keyring.SigningKey(receipt.KeyPurpose), receipt.Claims{
		Claims: jwt.Claims{
			Issuer:   receipt.Issuer,
			Audience: jwt.Audience{audience},
			Subject:  a.user(),
			ID:       d.id,
			IssuedAt: jwt.NewNumericDate(time.UnixMicro(d.stored.CommittedAt)),
			Expiry:   jwt.NewNumericDate(time.UnixMicro(d.stored.ActBefore)),
		},
		Actor:           receipt.Chain(a.agents),
		Tenant:          a.tenant,
		RunID:           a.runID(),
		Enforcer:        a.caller,
		Tool:            a.Tool,
		CallDigest:      hex.EncodeToString(a.callDigest[:]),
		ArgumentsSHA256: receipt.HashArguments(argumentsJSON),
	})
	return token, argumentsJSON, err
}
