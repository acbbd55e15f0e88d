package diff

import (
	"fmt"
	"slices"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/contract"
)

type settings = *bundle.Settings

func settingsRules() []rule[settings] {
	rules := []rule[settings]{
		{"$schema", judgedElsewhere[settings]},
		{"timezone", compareTimezone},
		{"step_up", func(p place, old, next settings) { p.compareFlag(lessIsWider, old.StepUp, next.StepUp) }},
		{"decision_ttl", func(p place, old, next settings) { p.compareDuration(moreIsWider, old.DecisionTTL, next.DecisionTTL) }},
		{"reserve_ttl", func(p place, old, next settings) { p.compareDuration(moreIsWider, old.ReserveTTL, next.ReserveTTL) }},
		{"act_within", func(p place, old, next settings) { p.compareDuration(moreIsWider, old.ActWithin, next.ActWithin) }},
		{"approvals.t1", tierTime(contract.T1, lessIsWider)}, // It is the time to undo a call.
		{"approvals.t2", tierTime(contract.T2, moreIsWider)},
		{"approvals.t3", tierTime(contract.T3, moreIsWider)},
		{"approvals.t4", tierTime(contract.T4, moreIsWider)},
		{"approvals.max_pending", func(p place, old, next settings) { compareNumber(p, moreIsWider, old.MaxPending, next.MaxPending) }},
		{"approvals.in_client", func(p place, old, next settings) { p.compareSet(Wider, Narrower, old.InClient, next.InClient) }},
		{"approvals.reuse.t2", reuseTime(contract.T2)},
		{"approvals.reuse.t3", reuseTime(contract.T3)},
		{"retention.authorize", func(p place, old, next settings) {
			p.compareDuration(lessIsWider, old.Retention.Authorize, next.Retention.Authorize)
		}},
		{"sources", ifRewritten[settings](Undecided, ", so policies may see other entities")},
		{"identity", ifRewritten[settings](Undecided, ", so a token may give its user other groups or attributes")},
		{"channels", compareChannels},
		{"limits", compareLimits},
		{"profiles", compareProfiles},
	}
	for tier := range contract.T4 + 1 {
		rules = append(rules, rule[settings]{fmt.Sprintf("retention.t%d", tier), func(p place, old, next settings) {
			p.compareDuration(lessIsWider, old.Retention.Tier[tier], next.Retention.Tier[tier])
		}})
	}
	return rules
}

func (c *comparison) compareSettings() {
	p := c.placeOf(Settings, "", c.before.Files.SettingsEntry(), c.after.Files.SettingsEntry())
	apply(p, settingsRules(), &c.before.Settings, &c.after.Settings)
}

func tierTime(tier contract.Tier, d direction) func(place, settings, settings) {
	return func(p place, old, next settings) { p.compareDuration(d, old.TierTime[tier], next.TierTime[tier]) }
}

func reuseTime(tier contract.Tier) func(place, settings, settings) {
	return func(p place, old, next settings) {
		p.compareDuration(moreIsWider, old.ReuseTime[tier], next.ReuseTime[tier])
	}
}

func compareTimezone(p place, old, next settings) {
	if old.Timezone.String() != next.Timezone.String() {
		p.note(Undecided, "timezone goes from %s to %s, which moves the hours of conditions and the start of periods",
			old.Timezone, next.Timezone)
	}
}

type channel = bundle.Channel

func channelRules() []rule[channel] {
	reachesOthers := func(differs func(old, next channel) bool) func(place, channel, channel) {
		return func(p place, old, next channel) {
			if differs(old, next) {
				p.note(Undecided, "%s changed, so its notices may reach other people, or nobody", p.key)
			}
		}
	}
	return []rule[channel]{
		{"type", reachesOthers(func(old, next channel) bool { return old.Type != next.Type })},
		{"url_env", reachesOthers(func(old, next channel) bool { return old.URLEnv != next.URLEnv })},
		{"secret_env", reachesOthers(func(old, next channel) bool { return old.SecretEnv != next.SecretEnv })},
		{"from", reachesOthers(func(old, next channel) bool { return old.From != next.From })},
		{"to", reachesOthers(func(old, next channel) bool { return !slices.Equal(old.To, next.To) })},
		{"events", func(p place, old, next channel) { p.compareSet(Same, Wider, old.Events, next.Events) }},
		{"arguments", func(p place, old, next channel) { p.compareFlag(moreIsWider, old.Arguments, next.Arguments) }},
	}
}

func compareChannels(p place, old, next settings) {
	rules := channelRules()
	oldEntries, newEntries := childrenOf(p.old), childrenOf(p.next)
	for _, name := range keysOfBoth(old.Channels, next.Channels) {
		was, existed := old.Channels[name]
		is, exists := next.Channels[name]
		at := p.placeOf(Channel, name, oldEntries[name], newEntries[name])
		switch {
		case existed && exists:
			apply(at, rules, was, is)
			continue
		case exists && is.Arguments:
			at.note(Wider, "it is new, and its messages show the arguments of calls")
		case exists:
			at.note(Same, "it is new")
		case len(was.Events) > 0:
			at.note(Wider, "it is gone; it was told of %s", few(was.Events))
		default:
			at.note(Same, "it is gone") // Each policy and limit that named it has its own verdict.
		}
		noteUnknownKeys(at, rules)
	}
}
