package oversee

import (
	"cmp"
	"strconv"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/rule/approval"
	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/diag"
)

func approvalRows(approvals []*remitv1.Approval) base.Table {
	rows := base.Table{{"REQUEST", "STATE", "TIERS", "TOOL", "USER", "AGENT", "COST", "EXPIRES", "ON"}}
	for _, approval := range approvals {
		var caller string // The last agent of the chain.
		for _, agent := range approval.Agents {
			caller = agent.Id
		}
		rows.Row(
			approval.Id,
			client.EnumName(approval.State),
			phrase.Commas(phrase.Each(approval.Tiers, phrase.Tier)),
			approval.Tool,
			approval.Delegator.GetId(),
			caller,
			phrase.Amounts(approval.Cost),
			phrase.OnlyIf(isOpen(approval), phrase.Relative(approval.ExpiresAt)),
			phrase.InBrief(approval),
		)
	}
	return rows
}

func reuseRows(approvals []*remitv1.Approval) base.Table {
	rows := base.Table{{"REQUEST", "TIER", "BY", "TOOL", "RUN", "EXPIRES", "ON"}}
	for _, approval := range approvals {
		for _, reuse := range approval.Reuses {
			on := phrase.Commas(phrase.Each(approval.Resources, phrase.Resource))
			if reuse.Within != nil {
				on = "anything in " + client.EntityName(reuse.Within)
			}
			rows.Row(approval.Id, phrase.Tier(reuse.Tier), reuse.User.GetId(), approval.Tool, approval.RunId, phrase.Relative(reuse.ExpiresAt), on)
		}
	}
	return rows
}

// printRequest prints a request's fields, and below them the arguments that change a file, as differences.
func printRequest(out *base.Printer, approval *remitv1.Approval) {
	arguments := cmp.Or(approval.ArgumentsJson, "{}")
	lines := memberTexts(arguments)
	parsed, _ := canon.Parse(arguments) // If it does not parse it has no keys, and is shown as it is.
	var differences []phrase.Difference
	for i, key := range parsed.Keys {
		if found := phrase.Differences(parsed, key); found != nil {
			differences = append(differences, found...)
			lines[i] = strconv.Quote(key) + ": shown below"
		}
	}
	out.Table("", approvalFields(approval, lines))
	for _, difference := range differences {
		out.Printf("\n%s:\n", difference.Heading)
		for _, line := range difference.Lines {
			// Tabs stay, for the sake of indented code. The bar keeps a line of a patch from passing for one of Remit's.
			out.Raw("  │ " + strings.Join(phrase.Each(strings.Split(line, "\t"), diag.Printable), "\t") + "\n")
		}
	}
}

func isOpen(request *remitv1.Approval) bool { return approval.IsOpen(request.State) }

// approvalFields is everything that an approver's digest stands for. Nothing in it is shortened.
func approvalFields(approval *remitv1.Approval, arguments []string) (fields base.Table) {
	fields.Field("request", approval.Id)
	state := client.EnumName(approval.State)
	if isOpen(approval) {
		state += ", until " + base.Deadline(approval.ExpiresAt)
	}
	fields.Field("state", state)
	fields.Field("stopped by", obstacleTexts(approval.Obstacles)...)
	tool := approval.Tool
	if approval.Title != "" {
		tool += " (" + approval.Title + ")"
	}
	fields.Field("tool", tool, base.OneLine(approval.Description))
	fields.Field("arguments", arguments...)
	fields.Field("may change", phrase.Commas(approval.Immaterial))
	fields.Field("target", phrase.Each(approval.Resources, phrase.Resource)...)
	fields.Field("derived", memberTexts(approval.DerivedJson)...)
	fields.Field("cost", phrase.Amounts(approval.Cost))
	fields.Field("class", phrase.Class(approval.Class)+": "+phrase.ClassMeanings[approval.Class])
	fields.Field("undo", cmp.Or(base.OneLine(approval.Undo), "none: the contract names no way to undo it"))
	fields.Field("user", client.EntityName(approval.Delegator)+" in "+approval.Tenant)
	fields.Field("agents", strings.Join(base.EntityNames(approval.Agents), " → "))
	fields.Field("grant", approval.GrantId)
	if approval.Purpose != "" {
		fields.Field("purpose", "the agent's own claim, not checked: "+strconv.Quote(approval.Purpose))
	}
	fields.Field("tainted by", phrase.Each(approval.Taint, phrase.Taint)...)
	fields.Field("needs", phrase.Each(approval.Tiers, func(tier remitv1.Tier) string {
		return phrase.Tier(tier) + ": " + phrase.TierMeanings[tier]
	})...)
	fields.Field("because", phrase.Each(approval.Rules, phrase.Rule)...)
	fields.Field("answers", phrase.Each(approval.Votes, voteText)...)
	fields.Field("waits for", phrase.Each(approval.Needed, phrase.Needed)...)
	fields.Field("reused", phrase.Each(approval.Reuses, func(reuse *remitv1.Reuse) string { return phrase.Reuse(approval, reuse) })...)
	tier := approval.AnswerableTier
	mayAnswer := phrase.OnlyIf(tier != remitv1.Tier_TIER_UNSPECIFIED, "may answer for "+phrase.Tier(tier))
	mustSignIn := phrase.OnlyIf(approval.StepUpRequired, "must first sign in afresh, with a second factor")
	mayReuse := phrase.OnlyIf(approval.ReuseLimit != nil, "may allow later calls for up to "+phrase.Duration(approval.ReuseLimit.AsDuration()))
	fields.Field("you", mayAnswer, mustSignIn, mayReuse)
	fields.Field("digest", approval.Digest)
	return fields
}

// obstacleTexts says what would stop the call even with approval.
func obstacleTexts(obstacles *remitv1.Obstacles) []string {
	short := obstacles.GetShortfall()
	return []string{
		phrase.OnlyIf(obstacles.GetHalt() != nil, "a halt of "+phrase.Halt(obstacles.GetHalt())),
		phrase.OnlyIf(short != nil, "a budget that has only "+short.GetRemaining()+" "+short.GetUnit()+" left"),
		phrase.OnlyIf(obstacles.GetToolNotGranted(), "its grant, which no longer covers the tool"),
		phrase.OnlyIf(obstacles.GetTainted(), "untrusted content that its run has read since it asked"),
		phrase.OnlyIf(obstacles.GetRejectedApprovalId() != "", "the rejection of "+obstacles.GetRejectedApprovalId()),
	}
}

// memberTexts puts each member of a JSON object on a line. Keys and values stay quoted, so that
// none can pass for another.
func memberTexts(object string) []string {
	value, err := canon.Parse(object)
	if err != nil || len(value.Keys) == 0 {
		return []string{object}
	}
	lines := make([]string, len(value.Keys))
	for i, key := range value.Keys {
		lines[i] = strconv.Quote(key) + ": " + value.Items[i].JSON()
	}
	return lines
}

func voteText(vote *remitv1.Vote) string {
	answer := "rejected"
	if vote.Approved {
		answer = "approved for " + phrase.Tier(vote.Tier)
	}
	note := phrase.OnlyIf(vote.Note != "", ": "+strconv.Quote(vote.Note))
	told := phrase.OnlyIf(vote.Tell != "", "; told the agent "+strconv.Quote(vote.Tell))
	where := phrase.OnlyIf(vote.InClient, " in the client")
	return client.EntityName(vote.User) + " " + answer + where + " at " + phrase.Time(vote.Time) + note + told
}
