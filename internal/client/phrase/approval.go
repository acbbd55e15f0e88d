package phrase

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// ReuseEnds says what ends an approval of later calls before its time.
const ReuseEnds = "It ends early on a rejection, on new untrusted content, or when the grant or the bundle changes."

// maxNames is how many resources or people a sentence names.
const maxNames = 5

// ReuseScope says which later calls an approval of the request would allow. within may be nil. Show it before a person agrees.
func ReuseScope(request *remitv1.Approval, within *remitv1.EntityRef) string {
	cost := OnlyIf(len(request.Cost) > 0, " and each cost at most "+Amounts(request.Cost))
	const sentence = "later calls of %s in this run %s, whatever their other arguments, if they need approval for the same reasons%s"
	return fmt.Sprintf(sentence, request.Tool, reusedResources(request, within), cost)
}

func reusedResources(request *remitv1.Approval, within *remitv1.EntityRef) string {
	switch within.GetType() {
	case "Path":
		return "on anything in " + strconv.Quote(within.Id)
	case "Command":
		return "with any command that starts with " + strconv.Quote(within.Id) + ", with any options, operands, variables and input"
	}
	if slices.ContainsFunc(request.Resources, func(resource *remitv1.Resource) bool { return resource.Type == "Command" }) {
		return "with exactly this shell line"
	}
	if namesNoResource(request) {
		return "that do not differ in a name or text that a policy reads"
	}
	return "on exactly " + few(Each(request.Resources, Resource))
}

// namesNoResource reports whether the tool stands in as the call's only resource.
func namesNoResource(request *remitv1.Approval) bool {
	return len(request.Resources) == 1 && request.Resources[0].Type == "Tool" && request.Resources[0].Id == request.Tool
}

// InBrief tells a request from the others of its tool, in a list: by its commands, its resources or else its arguments.
func InBrief(request *remitv1.Approval) string {
	const maxLength = 80
	if namesNoResource(request) {
		return diag.Shorten(request.ArgumentsJson, maxLength)
	}
	names := Each(request.Resources, func(resource *remitv1.Resource) string { return cmp.Or(resource.Text, resource.Id) })
	return diag.Shorten(Commas(names), maxLength)
}

// Reuse says who allowed which later calls, and until when.
func Reuse(request *remitv1.Approval, reuse *remitv1.Reuse) string {
	return fmt.Sprintf("%s allowed, until %s, %s", client.EntityName(reuse.User), Time(reuse.ExpiresAt), ReuseScope(request, reuse.Within))
}

// Needed says who still has to approve for a tier.
func Needed(needed *remitv1.NeededAnswer) string {
	howMany := fmt.Sprintf("%d more for %s", needed.Count, Tier(needed.Tier)) + OnlyIf(needed.OwnerNeeded, ", with an owner")
	names := Each(needed.Users, func(user *remitv1.EntityRef) string {
		isOwner := slices.ContainsFunc(needed.Owners, func(owner *remitv1.EntityRef) bool { return owner.Id == user.Id })
		return user.Id + OnlyIf(isOwner, " (owner)")
	})
	switch {
	case len(names) > 0:
		return howMany + ": " + few(names) + OnlyIf(needed.Incomplete, ", and perhaps others")
	case needed.Incomplete:
		return howMany
	}
	return howMany + ", but no stored user may answer"
}

func few(names []string) string {
	if len(names) <= maxNames {
		return Commas(names)
	}
	return fmt.Sprintf("%s and %d more", Commas(names[:maxNames]), len(names)-maxNames)
}

// Duration is an exact length of time, as "30m" or "1h30m".
func Duration(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
