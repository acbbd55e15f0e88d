package manage

import (
	"cmp"
	"fmt"
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/phrase"
)

// addOwnTerms is for an ended grant, an old revision, and one that was just issued or revised.
func addOwnTerms(fields *base.Table, grant *remitv1.Grant) {
	spec := grant.GetSpec()
	fields.Field("tools", phrase.Commas(spec.GetTools()))
	fields.Field("resources", base.EntityNames(spec.GetResources())...)
	fields.Field("condition", spec.GetCondition())
	fields.Field("budgets", budgetTexts(grant)...)
	fields.Field("max hops", phrase.OnlyIf(spec.GetMaxHops() > 0, fmt.Sprint(spec.GetMaxHops())))
	fields.Field("begins", base.Deadline(spec.GetNotBefore()))
	fields.Field("expires", base.Deadline(spec.GetExpiresAt()))
}

// addTermsInForce names the ancestor beside each term that one has narrowed.
func addTermsInForce(fields *base.Table, grant *remitv1.Grant) {
	terms := grant.InForce
	fields.Field("unusable", terms.Unusable)
	fields.Field("halted", phrase.Each(terms.Halts, haltText)...)
	fields.Field("tools", cmp.Or(phrase.Commas(terms.Tools), "none"))
	fields.Field("lost tools", phrase.Each(phrase.LostTools(terms), func(lost *phrase.ToolsLost) string {
		return phrase.Commas(lost.Tools) + ": " + lost.Why + phrase.OnlyIf(lost.By != nil, " "+ancestorName(lost.By))
	})...)
	fields.Field("resources", base.EntityNames(terms.Resources)...)
	fields.Field("narrowed", phrase.Each(terms.NarrowedResources, func(narrowed *remitv1.NarrowedResource) string {
		return client.EntityName(narrowed.Resource) + ": only what is also in the resources of " + ancestorName(narrowed.From)
	})...)
	fields.Field("condition", phrase.Each(terms.Conditions, func(condition *remitv1.GrantCondition) string {
		return condition.Condition + setBy(condition.From)
	})...)
	fields.Field("budgets", budgetTexts(grant)...)
	fields.Field("can spend", tighterAmounts(grant)...)
	fields.Field("max hops", phrase.OnlyIf(terms.HopsLeft > 0 || terms.HopsFrom != nil, fmt.Sprint(terms.HopsLeft)+setBy(terms.HopsFrom)))
	fields.Field("begins", base.Deadline(terms.NotBefore)+setBy(terms.NotBeforeFrom))
	fields.Field("expires", base.Deadline(terms.ExpiresAt)+setBy(terms.ExpiresFrom))
}

func ancestorName(name *remitv1.GrantName) string {
	return name.GetId() + phrase.OnlyIf(name.GetLabel() != "", " ("+name.GetLabel()+")")
}

func setBy(ancestor *remitv1.GrantName) string {
	return phrase.OnlyIf(ancestor != nil, ", set by "+ancestorName(ancestor))
}

func haltText(halt *remitv1.Halt) string {
	return phrase.Target(halt.Target) + phrase.OnlyIf(halt.WritesOnly, ", writes only") +
		phrase.OnlyIf(halt.HaltedBy != "", ", by "+halt.HaltedBy) + " at " + phrase.Time(halt.HaltedAt) +
		phrase.OnlyIf(halt.Note != "", ": "+halt.Note)
}

// tighterAmounts says what can be spent, where that is not what the grant's own budget has left.
func tighterAmounts(grant *remitv1.Grant) (texts []string) {
	for _, can := range grant.InForce.Spendable {
		amount := can.Remaining + " " + can.Unit
		isOwnBalance := func(own *remitv1.Balance) bool { return own.Unit == can.Unit && own.Remaining == can.Remaining }
		switch {
		case can.LimitId != "":
			texts = append(texts, amount+", left of the limit "+can.LimitId)
		case can.From != nil:
			texts = append(texts, amount+", left of the budget of "+ancestorName(can.From))
		case !slices.ContainsFunc(grant.Balances, isOwnBalance):
			texts = append(texts, amount+", since neither the root nor a limit has that unit")
		}
	}
	return texts
}

func endText(end *remitv1.GrantEnd) string {
	if end == nil {
		return ""
	}
	text := "expired at " + phrase.Time(end.Time)
	if end.Revoked {
		text = "revoked by " + end.RevokedBy + " at " + phrase.Time(end.Time)
	}
	return phrase.OnlyIf(end.From != nil, "with "+ancestorName(end.From)+", ") + text + phrase.OnlyIf(end.Note != "", ": "+end.Note)
}
