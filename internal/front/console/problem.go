package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/remit-pdp/remit/internal/value/fault"
)

// This is the only place where an error of the API is put into words. Its own message is for programmers, and names fields
// and credentials, so no part of that is ever shown.

// message is something that a visitor is told. A time in it is kept apart, so that it can be shown in their zone.
type message struct {
	Text string
	Time *timestamppb.Timestamp // follows Text; may be nil
	Rest string                 // follows Time
}

// problem is an error as a visitor is told it.
type problem struct {
	Status int
	message
}

func (p *problem) Error() string { return p.Text }

func refusal(status int, format string, args ...any) error {
	return &problem{status, message{Text: fmt.Sprintf(format, args...)}}
}

// byCode has the errors that are the visitor's to mend, with what is said if nothing more is known.
var byCode = map[codes.Code]struct {
	status int
	text   string
}{
	codes.InvalidArgument:    {http.StatusBadRequest, "Something in the address or the form cannot be used. Check what you typed."},
	codes.Unauthenticated:    {http.StatusForbidden, "Remit did not accept that sign-in. The server's log has the cause."},
	codes.PermissionDenied:   {http.StatusForbidden, "You may not do that."},
	codes.NotFound:           {http.StatusNotFound, "That does not exist, or is not yours to see."},
	codes.AlreadyExists:      {http.StatusConflict, "That exists already."},
	codes.Aborted:            {http.StatusConflict, "Something changed meanwhile, so nothing was done. Try again."},
	codes.FailedPrecondition: {http.StatusConflict, "That cannot be done as things stand. Read the page again."},
	codes.ResourceExhausted:  {http.StatusTooManyRequests, "That is more than Remit takes at once, so nothing was done."},
}

var byCause = map[string]string{
	"CHANGED":           "This has changed since you opened the page, so nothing was done. Read it again as it is now.",
	"STALE_APPROVAL":    "The page that you answered did not show this request as it is, so nothing was approved. Read it again.",
	"APPROVAL_EXPIRED":  "The request had expired or its grant had ended, so your answer was not recorded.",
	"APPROVAL_REJECTED": "The request had been rejected, so your answer was not recorded.",
	"APPROVAL_SPENT":    "The call had already been made, so your answer was not recorded.",
	"NOT_AN_APPROVER":   "You may not answer this request, so nothing was recorded.",
	"NOT_A_USER":        "Your key stands for no user, so it can watch and cannot answer.",
	"NOT_IN_PERSON":     "That sign-in belongs to an agent or another program. Only a person may use the console.",
	"NOT_REUSABLE":      "This call can now be approved only once, so nothing was approved. Read it again.",
	"REUSE_TOO_LONG":    "Later calls cannot be allowed for that long, so nothing was approved. Choose a shorter time.",
	"TOO_MANY_REUSES":   "Too many approvals of this run allow later calls already. Withdraw one, or approve only this call.",
	"NOT_COMMITTED":     "That call was never allowed to act, so there is nothing to reconcile.",
	"MAY_STILL_ACT":     "The call may still act, so nothing can be given back yet.",
	"MISSING_ROLE":      "Your account lacks the role for that. Ask whoever runs Remit.",
	"FOREIGN_TENANT":    "That concerns a tenant that is not yours.",
	"NO_TENANT":         "Your account has no tenant in Remit. Ask whoever runs it to map one of your groups to a tenant.",
	"SESSION_ENDED":     "That link has expired, or was already used. Ask for a new one with remit console.",
	"TOKEN_EXPIRED":     "That sign-in took too long. Start it again.",
	"PRUNED":            "That part of the log has been pruned.",
	"OVERLOADED":        "Remit is too busy just now, so nothing was done. Try again shortly.",
}

// byField is for a value that is malformed or names nothing, by the field of the request that it went into.
var byField = map[string]string{
	"note":            "The note is too long.",
	"tell":            "What you tell the agent is too long.",
	"effect_ref":      "The effect's reference is too long.",
	"used":            "Those amounts cannot be charged. Give none for a call that never started.",
	"outcome":         "Say what happened to the call.",
	"reuse.duration":  "Choose for how long to allow later calls.",
	"tenant":          "Choose a tenant by its exact name.",
	"target":          "That name is too long, or is not one of something that can be halted.",
	"target.tenant":   "There is no tenant of that name.",
	"target.tool":     "There is no tool of that name, so nothing was halted.",
	"target.grant_id": "There is no run or grant with that ID, so nothing was halted.",
}

// explain puts an error into words. What those leave out goes only to the server's log.
func (v *visit) explain(err error) *problem {
	if own, ok := errors.AsType[*problem](err); ok {
		return own
	}
	general, refused := byCode[status.Code(err)]
	if !refused {
		if v.r.Context().Err() == nil {
			v.logger.Error("a console request failed", "route", v.r.Pattern, "error", err.Error())
		}
		const text = "Remit cannot answer just now. If you asked for a change, reload to see whether it was made."
		return &problem{http.StatusServiceUnavailable, message{Text: text}}
	}
	text := byCause[fault.Cause(err)]
	if general.status == http.StatusBadRequest || general.status == http.StatusNotFound {
		text = cmp.Or(text, byField[fault.Blamed(err)])
	}
	if text == "" {
		v.logger.Warn("a console request was refused", "route", v.r.Pattern, "error", err.Error())
		text = general.text
	}
	if end := fault.End(err); end != nil {
		return &problem{general.status, message{Text: text + " Try again after", Time: end, Rest: "."}}
	}
	return &problem{general.status, message{Text: text}}
}

func (v *visit) problemPage(err error) {
	if status.Code(err) == codes.NotFound {
		err = errMissing
	}
	v.problem = err
	name, title := "problem", "That did not work"
	if errors.Is(err, errMissing) {
		title = "Not found"
	}
	var data any
	if v.me.Name == "" {
		name, title = "sign-in", "Sign in"
		data = v.signInData()
	}
	if err := v.show(name, title, data); err != nil {
		failure := v.explain(err)
		http.Error(v.w, failure.Text, failure.Status)
	}
}

var errMissing = refusal(http.StatusNotFound, "There is no such page, or it is not one that you may see.")

func (v *visit) missingPage() error { return errMissing }
