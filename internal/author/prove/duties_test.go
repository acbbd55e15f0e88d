package prove_test

import (
	"testing"

	"github.com/remit-pdp/remit/internal/author/prove"
)

func TestItMattersWhichPolicyMatches(t *testing.T) {
	t.Parallel()
	const channel = "channels: {watch: {url_env: URL, secret_env: SECRET}}"
	const reuse = "approvals: {reuse: {t2: 1h}}"
	const notify, ask = `@notify("watch") `, `@tier("T2") `
	over := func(count string) string { return rule("forbid", "pay", "context.input.count > "+count) }
	all, few := permit("pay", "true"), permit("pay", "context.input.count < 5")
	broad := all + `@id("broad") ` + ask + over("5")
	strict := func(id, count string) string { return `@id("` + id + `") ` + ask + over(count) }
	solver := newSolver(t)
	for _, c := range []struct {
		name, settings, before, after string
		forth, back                   prove.Verdict
	}{
		{"a permit loses its notice", channel, notify + few, few, wider, same},
		{"another permit takes its calls", channel, notify + few + all, permit("pay", "context.input.count < 2") + all, wider, same},
		{"the only permit allows less", channel, notify + all, notify + few, narrower, wider},
		{"a tripwire is removed", channel, few + notify + over("9"), few, wider, same},
		{"a tripwire is reworded", channel, few + notify + over("9"), few + notify + over("8 + 1"), same, same},
		{"a notice starts higher", channel, broad + notify + strict("huge", "9"), broad + notify + strict("huge", "99"), wider, same},
		{"a second question is dropped", reuse, broad + strict("huge", "9"), broad, wider, same},
		{"the same without reuse", channel, broad + strict("huge", "9"), broad, same, same},
		{"a second question is renamed and asked sooner", reuse, broad + strict("huge", "9"), broad + strict("big", "7"), same, wider},
		{"the only question is asked sooner", reuse, broad, all + strict("broad", "2"), narrower, wider},
	} {
		t.Run(c.name, func(t *testing.T) {
			before, after := with(shop(c.before), "remit.yaml", c.settings), with(shop(c.after), "remit.yaml", c.settings)
			checkBothWays(t, solver, "pay", before, after, c.forth, c.back)
		})
	}
}
