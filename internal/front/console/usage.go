package console

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

const (
	// callsMeasure is the measure that is no unit, as the API spells it.
	callsMeasure = "calls"
	// maxUsageDays is as many as the API adds up one by one.
	maxUsageDays = 400
)

type usageData struct {
	*remitv1.GetUsageResponse // for its total, its days and what it is by

	Tenants     []string // to choose from
	TypeTenant  bool     // there are too many for that
	Name        string   // the one row that is shown; may be empty
	Noun        string   // what a row is, such as "team"
	Last        string   // the last day that is counted
	Measure     string   // what the chart and the order go by
	Measures    []string
	Groupings   []navigationLink
	Periods     []navigationLink
	Chart       dailyChart
	Names       paged[usageRow]
	Ranked      bool
	RankLink    string
	OverallLink string
	Limits      limitsData
}

// keptParameters say what is added up, and stay the same from link to link.
var keptParameters = []string{"tenant", "by", "from", "to", "measure", "name"}

// Kept is for a form that changes none of them.
func (usageData) Kept() []string { return keptParameters }

type usageRow struct {
	*remitv1.UsageRow
	Share float64 // of the total, in percent
	URL   string
}

func (v *visit) usagePage() error {
	if !v.me.Watcher() {
		return refusal(http.StatusForbidden, "Usage is for operators and auditors.")
	}
	tenants, err := v.tenantChoice()
	if err != nil {
		return err
	}
	data := usageData{Tenants: tenants.Names, TypeTenant: tenants.TooMany, Name: v.r.URL.Query().Get("name")}
	request, err := v.usageRequest(data)
	if err != nil {
		return err
	}
	if request.Tenant == "" {
		return v.show("usage", "Usage", nil)
	}
	data.GetUsageResponse, err = v.usageOverall(request)
	if err != nil {
		return err
	}
	v.describeUsage(&data)
	if err := v.addUsageRows(&data, request); err != nil {
		return err
	}
	data.Limits, err = v.limits(data.Tenant, data.Name)
	if err != nil {
		return err
	}
	return v.show("usage", "Usage", data)
}

// usageRequest takes the first tenant if none is chosen, since amounts and limits are each tenant's own.
func (v *visit) usageRequest(data usageData) (*remitv1.GetUsageRequest, error) {
	request := &remitv1.GetUsageRequest{Tenant: v.query("tenant"), By: v.query("by"), Name: data.Name, SkipCounters: true}
	if request.Tenant == "" && len(data.Tenants) > 0 {
		request.Tenant = data.Tenants[0]
	}
	if v.query("from") == "" && v.query("to") == "" {
		return request, nil
	}
	first, firstErr := time.Parse(time.DateOnly, v.query("from"))
	final, finalErr := time.Parse(time.DateOnly, v.query("to"))
	switch {
	case firstErr != nil || finalErr != nil || first.Year() < 1970:
		return nil, refusal(http.StatusBadRequest, "Give both the first and the last day, as in 2030-01-31.")
	case final.Before(first):
		return nil, refusal(http.StatusBadRequest, "The last day is before the first.")
	case !final.Before(first.AddDate(0, 0, maxUsageDays)):
		return nil, refusal(http.StatusBadRequest, "Choose at most %d days. The command remit usage adds up any number.", maxUsageDays)
	}
	request.Since = first.Format(time.DateOnly)
	request.Until = final.AddDate(0, 0, 1).Format(time.DateOnly)
	return request, nil
}

func (v *visit) usageOverall(rows *remitv1.GetUsageRequest) (*remitv1.GetUsageResponse, error) {
	response, err := v.admin.GetUsage(v.ctx, &remitv1.GetUsageRequest{
		Tenant: rows.Tenant, By: rows.By, Name: rows.Name, Since: rows.Since, Until: rows.Until,
		Daily: true, Count: true, PageSize: 1, SkipCounters: true,
	})
	if status.Code(err) == codes.InvalidArgument {
		return nil, refusal(http.StatusBadRequest, "There is no usage by that tenant, name or attribute. Check how it is spelt.")
	}
	return response, err
}

func (v *visit) describeUsage(data *usageData) {
	data.Noun = attributeNoun(data.By)
	data.Last = last(data.Days).GetName()
	data.Measures = append(slices.Sorted(maps.Keys(data.Total.GetSpent())), callsMeasure)
	data.Measure = data.Measures[0]
	if slices.Contains(data.Measures, "usd") {
		data.Measure = "usd"
	}
	if slices.Contains(data.Measures, v.query("measure")) {
		data.Measure = v.query("measure")
	}
	data.Chart = newDailyChart(data.Days, data.Measure)
	data.OverallLink = v.usageLink("name", "")
	groupings := slices.Concat(data.Attributes, []string{"user", "agent", "tool"})
	if !slices.Contains(groupings, data.By) {
		groupings = append(groupings, data.By)
	}
	for _, by := range groupings {
		data.Groupings = append(data.Groupings, navigationLink{"By " + attributeNoun(by), v.usageLink("by", by, "name", ""), by == data.By})
	}
	zone, _ := time.LoadLocation(data.Timezone)
	for _, p := range usagePeriods(time.Now().In(cmp.Or(zone, time.UTC))) {
		from, to := p.first.Format(time.DateOnly), p.final.Format(time.DateOnly)
		data.Periods = append(data.Periods, navigationLink{p.name, v.usageLink("from", from, "to", to), from == data.Since && to == data.Last})
	}
}

type usagePeriod struct {
	name         string
	first, final time.Time
}

func usagePeriods(now time.Time) []usagePeriod {
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
	month := today.AddDate(0, 0, 1-today.Day())
	return []usagePeriod{
		{"This month", month, month.AddDate(0, 1, -1)},
		{"Last month", month.AddDate(0, -1, 0), month.AddDate(0, 0, -1)},
		{"Last 7 days", today.AddDate(0, 0, -6), today},
		{"Last 30 days", today.AddDate(0, 0, -29), today},
	}
}

// attributeNoun turns delegator.team into "team", and agent.owner into "agent’s owner".
func attributeNoun(key string) string {
	if key == "delegator" {
		return "user"
	}
	key = strings.TrimPrefix(key, "delegator.")
	return strings.NewReplacer("agent.", "agent’s ", "_", " ").Replace(key)
}

// addUsageRows puts the largest first where that is cheap, or is asked for: it takes reading every name.
func (v *visit) addUsageRows(data *usageData, request *remitv1.GetUsageRequest) (err error) {
	data.Ranked = !data.Count.GetIncomplete() || v.query("order") == "largest"
	data.RankLink = v.usageLink("order", "largest")
	if data.Ranked {
		request.LargestFirst = data.Measure
	}
	whole := measureOf(data.Total, data.Measure)
	data.Names, err = readPage(v, "names", v.admin.GetUsage, request, func(response *remitv1.GetUsageResponse) (rows []usageRow) {
		for _, row := range response.Rows {
			rows = append(rows, usageRow{row, percent(measureOf(row, data.Measure), whole), v.usageLink("name", row.Name)})
		}
		return rows
	})
	return err
}

// usageLink is this page with some parameters changed, and each list at its start.
func (v *visit) usageLink(namesAndValues ...string) string {
	query := url.Values{}
	for _, name := range keptParameters {
		query.Set(name, v.r.URL.Query().Get(name))
	}
	for pair := range slices.Chunk(namesAndValues, 2) {
		query.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return v.link("usage") + "?" + query.Encode()
}

// amountOf is a row's calls, or what it spent of a unit.
func amountOf(row *remitv1.UsageRow, measure string) string {
	if measure == callsMeasure {
		return strconv.FormatInt(row.GetCalls(), 10)
	}
	return cmp.Or(row.GetSpent()[measure], "0")
}

// measureOf is amountOf for drawing.
func measureOf(row *remitv1.UsageRow, measure string) float64 {
	size, _ := strconv.ParseFloat(amountOf(row, measure), 64) // The API wrote it.
	return size
}

func percent(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return 100 * part / whole
}

// grouped puts commas between the thousands of an exact amount.
func grouped(amount string) string {
	whole, fraction, hasFraction := strings.Cut(amount, ".")
	number, err := strconv.ParseInt(whole, 10, 64)
	if err != nil || number <= 0 {
		return amount
	}
	if hasFraction {
		return thousands(number) + "." + fraction
	}
	return thousands(number)
}
