package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
)

// The functions here put the API's values into words. Each returns "" for a value that is not set.

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func commas(words []string) string { return strings.Join(words, ", ") }

func onlyIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func timeText(t *timestamppb.Timestamp) string {
	return onlyIf(t != nil, t.AsTime().Format(time.RFC3339))
}

// relativeText says roughly how far a time is from now, as "in 59m" or "3d ago".
func relativeText(t *timestamppb.Timestamp) string {
	if t == nil {
		return ""
	}
	distance := time.Until(t.AsTime())
	if distance < 0 {
		return spanText(distance.Abs()) + " ago"
	}
	return "in " + spanText(distance)
}

func spanText(span time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case span < 2*time.Minute:
		return fmt.Sprintf("%.0fs", span.Seconds())
	case span < 2*time.Hour:
		return fmt.Sprintf("%.0fm", span.Minutes())
	case span < 2*day:
		return fmt.Sprintf("%.0fh", span.Hours())
	}
	return fmt.Sprintf("%.0fd", span.Hours()/24)
}

func deadlineText(t *timestamppb.Timestamp) string {
	return onlyIf(t != nil, timeText(t)+" ("+relativeText(t)+")")
}

func amountsText(amounts map[string]string) string {
	return commas(each(slices.Sorted(maps.Keys(amounts)), func(unit string) string { return amounts[unit] + " " + unit }))
}

func entityText(entity *remitv1.EntityRef) string { return client.EntityName(entity) }

func resourceText(resource *remitv1.Resource) string {
	return client.EntityName(resource) + onlyIf(resource.Role != "", " as "+resource.Role)
}

func tierText(tier remitv1.Tier) string    { return strings.ToUpper(client.EnumName(tier)) }
func classText(class remitv1.Class) string { return strings.ToUpper(client.EnumName(class)) }

func policyText(policy *remitv1.PolicyRef) string {
	return fmt.Sprintf("%s (%s:%d)", policy.Id, policy.File, policy.Line)
}

func taintText(source *remitv1.TaintSource) string {
	what := "reported by the enforcement point"
	if source.Tool != "" {
		what = source.Tool + onlyIf(len(source.Resources) > 0, " on "+commas(each(source.Resources, resourceText)))
	}
	return what + " at " + timeText(source.Time)
}

// oneLine joins the lines of an author's prose.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
