package console

import (
	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client/phrase"
)

func (v *visit) revoke() error {
	request := &remitv1.RevokeGrantRequest{GrantId: v.r.PathValue("id"), Note: v.posted("note"), Submission: v.submission()}
	response, err := v.grants.RevokeGrant(v.ctx, request)
	if err != nil {
		return err
	}
	inFlight := "No call was in flight."
	if response.CallsInFlight > 0 {
		inFlight = phrase.Counted(int(response.CallsInFlight), "call was", "calls were") + " already committed, and may still take effect."
	}
	return v.finish(response.Receipt, "Revoked. "+inFlight, inFlight)
}
