package decide

import (
	"fmt"

	"github.com/cedar-policy/cedar-go/types"
	"google.golang.org/protobuf/encoding/protojson"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// maxCommandRunes is how much of a command's text is kept beside its ID. The arguments have all of it.
const maxCommandRunes = 500

func resourceRecord(resource policy.Resource) *record.Resource {
	stored := &record.Resource{Type: string(resource.UID.Type), Id: string(resource.UID.ID), Role: resource.Role}
	if resource.Command != nil {
		stored.Text = diag.Shorten(resource.Command.Text, maxCommandRunes)
	}
	return stored
}

// checkUnknownParts follows the policies, so that a plain forbid on a known part is what the agent hears of.
func (a *Authority) checkUnknownParts() *Refusal {
	for _, part := range a.snapshot.call.UnknownParts() {
		if part.Tier == contract.T0 {
			message := fmt.Sprintf("Part of the line cannot be checked: %s. Write the commands and their operands out in full.", part.Description)
			return Deny(remitv1.Reason_REASON_FORBIDDEN, message, "the contract denies what is unknown: "+part.Description)
		}
		message := fmt.Sprintf("No rule has seen into part of this line: %s.", part.Description)
		a.unknownRules = append(a.unknownRules, &record.ApprovalRule{Tier: uint32(part.Tier), UnknownPart: true, Message: message})
	}
	return nil
}

// judgeParts notes, for the log and for approvers, what the rules say of each part of a shell line.
func (a *Authority) judgeParts() {
	if !a.judged || !a.tool.TakesShell() {
		return
	}
	a.parts = &audit.Parts{}
	for i, finding := range a.snapshot.call.Findings(a.outcome) {
		switch finding {
		case policy.PartAllowed:
			a.parts.Allowed = append(a.parts.Allowed, int32(i))
		case policy.PartAsking:
			a.parts.Asking = append(a.parts.Asking, int32(i))
		case policy.PartForbidden:
			a.parts.Forbidden = append(a.parts.Forbidden, int32(i))
		}
	}
}

// blamePart notes the part of a shell line that a grant does not cover. The other parts are then never judged.
func (a *Authority) blamePart(outside types.EntityUID) {
	if !a.tool.TakesShell() {
		return
	}
	a.parts = &audit.Parts{}
	for i, resource := range a.snapshot.call.Resources {
		if resource.UID == outside {
			a.parts.Forbidden = append(a.parts.Forbidden, int32(i))
		}
	}
}

// nameCommand tells the agent which command of its line was refused. That is its own text, so nothing leaks.
func nameCommand(refusal *Refusal, outcome policy.Outcome) {
	if outcome.Command == nil {
		return
	}
	text := diag.Printable(diag.Shorten(outcome.Command.Text, 200))
	refusal.Message += " The part that is refused: " + text
	refusal.Detail += ", as " + text
}

// siteJSON spells the call's site for the log and for its record. It is "" if the site cannot matter.
func (a *Authority) siteJSON() string {
	if a.Site == nil || a.tool == nil || !a.tool.Contract.UsesSite() {
		return ""
	}
	text, err := protojson.Marshal(a.Site)
	a.snapshot.Fail(err)
	return string(text)
}

// ParseSite undoes siteJSON.
func ParseSite(text string) (*remitv1.Site, error) {
	if text == "" {
		return nil, nil
	}
	site := &remitv1.Site{}
	return site, protojson.Unmarshal([]byte(text), site)
}
