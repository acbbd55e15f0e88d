package console

import (
	"net/http"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
)

// maxTenantChoices is as many as a person can pick from. With more, they type the name.
const maxTenantChoices = 100

// tenantChoice is the tenants that a form offers.
type tenantChoice struct {
	Names   []string // the first ones, if there are too many
	TooMany bool
}

func (v *visit) tenantChoice() (tenantChoice, error) {
	// A counted list of tenants is answered from memory, however many there are.
	response, err := v.admin.ListTenants(v.ctx, &remitv1.ListTenantsRequest{PageSize: maxTenantChoices, Count: true})
	return tenantChoice{response.GetTenants(), response.GetNextPageToken() != ""}, err
}

// filterField is a text field of a form of filters.
type filterField struct{ Label, Name, Value string }

// Filter makes the field for a parameter of the page's URL.
func (p *page) Filter(label, name string) filterField { return filterField{label, name, p.Query(name)} }

// Filtered reports whether the page's URL has any of these parameters.
func (p *page) Filtered(names ...string) bool {
	for _, name := range names {
		if p.Query(name) != "" {
			return true
		}
	}
	return false
}

// entityNamed reads a name as the command line does: bare, or with its type. It is nil for no name.
func entityNamed(name, impliedType string) *remitv1.EntityRef {
	if name == "" {
		return nil
	}
	entity, err := client.ParseEntity(name, impliedType)
	if err != nil || impliedType != "" && entity.Type != impliedType {
		return &remitv1.EntityRef{Type: impliedType, Id: name}
	}
	return entity
}

func (v *visit) userFilter() *remitv1.EntityRef     { return entityNamed(v.query("user"), "User") }
func (v *visit) agentFilter() *remitv1.EntityRef    { return entityNamed(v.query("agent"), "Agent") }
func (v *visit) resourceFilter() *remitv1.EntityRef { return entityNamed(v.query("resource"), "") }

// enumFilter is the zero value if the parameter is empty.
func enumFilter[E client.Enum](v *visit, name string) (E, error) {
	if v.query(name) == "" {
		return 0, nil
	}
	value, err := client.ParseEnum[E](v.query(name))
	if err != nil {
		return 0, refusal(http.StatusBadRequest, "The address names a %s that does not exist. Choose one from the list.", name)
	}
	return value, nil
}

// period is a span of time that a list can be limited to, and the bars that its chart has.
type period struct {
	Key, Name string
	span      time.Duration // 0 for all time
	bars      int
}

var periods = []period{
	{Key: "1h", Name: "Last hour", span: time.Hour, bars: 30},
	{Key: "24h", Name: "Last 24 hours", span: 24 * time.Hour, bars: 24},
	{Key: "7d", Name: "Last 7 days", span: 7 * 24 * time.Hour, bars: 28},
	{Key: "all", Name: "Any time", bars: 30},
}

// window is the time that a list is limited to. An end that is open is nil.
type window struct {
	period
	since, until *timestamppb.Timestamp
}

// windowFilter prefers a day to a period. The script sends the reader's zone with a day, which is otherwise in UTC.
func (v *visit) windowFilter() (window, error) {
	w := window{period: periods[1]}
	if v.query("day") != "" {
		zone, err := time.LoadLocation(v.query("zone"))
		if err != nil {
			return w, refusal(http.StatusBadRequest, "The address names a time zone that Remit does not know.")
		}
		day, err := time.ParseInLocation(time.DateOnly, v.query("day"), zone)
		if err != nil || day.Year() < 1970 {
			return w, refusal(http.StatusBadRequest, "Write the day as in 2030-01-31.")
		}
		w.since = timestamppb.New(day)
		w.until = timestamppb.New(day.AddDate(0, 0, 1))
		return w, nil
	}
	for _, p := range periods {
		if p.Key == v.query("period") {
			w.period = p
		}
	}
	if w.span > 0 {
		w.since = timestamppb.New(time.Now().Add(-w.span))
	}
	return w, nil
}
