//go:build unix

package bench

import (
	"fmt"
	"strconv"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// usageRow times GetUsage, since starting `remit usage` would take longer than its answer and hide any growth.
func usageRow(p *plan) {
	if !p.wants(usageTime) {
		return
	}
	usual, large := p.askingForUsage(p.stored/100), p.askingForUsage(p.stored/10)
	// A reader adds up the calls that the sweeper has not summed yet, and after a burst the sweeper rests for up to a minute.
	usual.server.thaw()
	large.server.thaw()
	time.Sleep(65 * p.turn)
	usual.server.freeze()
	large.server.freeze()
	p.takeTurns(1, usual, large)
	p.compare(usageTime, usual, large)
}

// askingForUsage starts a server and commits calls on it. Each answer then has to have exactly what they spent.
func (p *plan) askingForUsage(calls int) *contender {
	r := p.startRemit(p.shape, "limits: [{id: monthly, unit: usd, per: [agent.role], period: month, max: 1000000000000}]\n", 1)
	filler := r.sharingRuns().committing("filling", nil)
	calls = max(calls, 1)
	for left := calls; left > 0; left -= filler.size {
		filler.size = min(left, 4000)
		p.play(filler, callers)
	}
	request := &remitv1.GetUsageRequest{Tenant: tenant, By: "tool", Since: time.Now().AddDate(0, 0, -40).Format(time.DateOnly)}
	spent := strconv.FormatInt(r.spent.Load(), 10)
	return &contender{name: fmt.Sprintf("Remit, GetUsage over %d calls", calls), server: r.server, do: func(_, _ int) error {
		usage, err := r.admin.Admin.GetUsage(r.Context(), request)
		if err == nil && (usage.Total.Calls != int64(calls) || usage.Total.Spent["usd"] != spent) {
			return fmt.Errorf("usage has %v, and %d calls spent %s", usage.Total, calls, spent)
		}
		return err
	}}
}
