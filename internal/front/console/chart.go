package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/engine/audit"
)

// stacked is the order of a bar's verdicts, from the axis up.
var stacked = []remitv1.Verdict{
	remitv1.Verdict_VERDICT_ALLOW,
	remitv1.Verdict_VERDICT_DUPLICATE,
	remitv1.Verdict_VERDICT_APPROVAL_REQUIRED,
	remitv1.Verdict_VERDICT_DENY,
}

// chart is verdicts over time, in a box that is 100 wide and 100 high.
type chart struct {
	Since, Until  time.Time
	CompleteSince time.Time // zero if the whole period is counted
	Uncounted     float64   // the width before that
	Peak          int
	Blocks        []block
	Totals        []total
}

type block struct {
	X, Y, Width, Height float64
	Verdict, Title      string
}

type total struct {
	Verdict remitv1.Verdict
	Count   int
}

func newChart(decisions []*audit.Entry, p period, until, completeSince time.Time) chart {
	c := chart{Since: until.Add(-p.span), Until: until, CompleteSince: completeSince}
	if !completeSince.IsZero() {
		c.Uncounted = 100 * float64(completeSince.Sub(c.Since)) / float64(p.span)
	}
	step := p.span / time.Duration(p.bars)
	heights := make([]int, p.bars)
	counts := map[remitv1.Verdict][]int{}
	for _, verdict := range stacked {
		counts[verdict] = make([]int, p.bars)
	}
	for _, d := range decisions {
		if counts[d.Verdict] == nil {
			continue
		}
		i := min(max(int(d.Time.Sub(c.Since)/step), 0), p.bars-1)
		counts[d.Verdict][i]++
		heights[i]++
		c.Peak = max(c.Peak, heights[i])
	}
	tops := make([]float64, p.bars)
	for _, verdict := range stacked {
		c.stack(verdict, counts[verdict], tops)
	}
	return c
}

// stack puts one verdict's counts on top of the bars.
func (c *chart) stack(verdict remitv1.Verdict, counts []int, tops []float64) {
	sum := 0
	for i, count := range counts {
		if count == 0 {
			continue
		}
		height := 100 * float64(count) / float64(c.Peak)
		sum += count
		added := newBlock(i, len(counts), tops[i], height)
		added.Verdict, added.Title = client.EnumName(verdict), fmt.Sprint(count, " ", verdictWord(verdict))
		c.Blocks = append(c.Blocks, added)
		tops[i] += height
	}
	if sum > 0 {
		c.Totals = append(c.Totals, total{verdict, sum})
	}
}

// dailyChart is one measure of usage by the day, in the same box.
type dailyChart struct {
	First, Last string
	Peak        string // the tallest bar's amount
	Bars        []block
}

func newDailyChart(days []*remitv1.UsageRow, measure string) (c dailyChart) {
	if len(days) == 0 {
		return c
	}
	tallest := slices.MaxFunc(days, func(a, b *remitv1.UsageRow) int { return cmp.Compare(measureOf(a, measure), measureOf(b, measure)) })
	c = dailyChart{First: dayInWords(days[0].Name), Last: dayInWords(last(days).Name), Peak: grouped(amountOf(tallest, measure))}
	for i, day := range days {
		size := measureOf(day, measure)
		if size <= 0 {
			continue
		}
		height := max(percent(size, measureOf(tallest, measure)), minBarHeight)
		bar := newBlock(i, len(days), 0, height)
		bar.Title = fmt.Sprintf("%s: %s %s", dayInWords(day.Name), grouped(amountOf(day, measure)), measure)
		c.Bars = append(c.Bars, bar)
	}
	return c
}

// minBarHeight keeps a day with little usage from looking like one with none.
const minBarHeight = 1

// newBlock stands on base, in the i-th of so many places.
func newBlock(i, places int, base, height float64) block {
	slot := 100 / float64(places)
	return block{X: slot * (float64(i) + 0.1), Y: 100 - base - height, Width: slot * 0.8, Height: height}
}

func dayInWords(date string) string {
	day, _ := time.Parse(time.DateOnly, date) // The API wrote it.
	return day.Format("2 Jan 2006")
}
