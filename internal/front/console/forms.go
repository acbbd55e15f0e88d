package console

import (
	"maps"
	"net/http"
	"net/url"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client/phrase"
)

// Each form has the template "token", which gives it an ID, and names what it showed in a field called shown. The engine
// does the rest: it refuses a form whose subject has changed, and gives a repeated one its first receipt.

// submission goes into the request that a form makes.
func (v *visit) submission() *remitv1.Submission {
	return &remitv1.Submission{Id: v.posted("submission"), Shown: v.posted("shown")}
}

// outcomeOf is what to tell a person whose form was accepted: success, unless somebody had been there first. standing says
// what is so in that case, and may be empty.
func outcomeOf(receipt *remitv1.Receipt, note, success, standing string) message {
	if !receipt.GetAlreadyDone() {
		return message{Text: success}
	}
	told := message{Text: "Already done" + phrase.OnlyIf(receipt.DoneBy != "", " by "+receipt.DoneBy), Time: receipt.DoneAt}
	told.Text += phrase.OnlyIf(told.Time != nil, " on")
	told.Rest = "." + phrase.OnlyIf(standing != "", " "+standing) + phrase.OnlyIf(note != "", " Your note is in the log.")
	return told
}

// finish is done for a form that has a receipt.
func (v *visit) finish(receipt *remitv1.Receipt, success, standing string) error {
	v.tell(outcomeOf(receipt, v.posted("note"), success, standing))
	return v.redirect(v.here())
}

// question is asked before a change that is easily made by a slip.
type question struct {
	Title, Text, Yes string
	Fields           url.Values // of the form, to be sent again
}

var errTurnedBack = refusal(http.StatusOK, "Nothing was changed.")

// confirm runs change once the person has said yes to a question, on a page of its own.
func (v *visit) confirm(q question, change func() error) error {
	switch v.posted("confirmed") {
	case "yes":
		return change()
	case "no":
		return errTurnedBack
	}
	q.Fields = maps.Clone(v.r.PostForm)
	q.Fields.Del("confirmed")
	return v.show("confirm", q.Title, q)
}
