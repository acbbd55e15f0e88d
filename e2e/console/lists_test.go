package console

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/value/ident"
)

var nextLink = regexp.MustCompile(`rel="next" href="([^"#]+)`)

// walk turns every page of one list, and returns what a pattern's group finds in them.
func (v *visitor) walk(path, list, pattern string) (found []string) {
	v.t.Helper()
	page, _, _ := strings.Cut(path, "?")
	for {
		section := v.get(path).is(v.t, http.StatusOK).part(v.t, list).body
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(section, -1) {
			found = append(found, match[1])
		}
		next := nextLink.FindStringSubmatch(section)
		if next == nil {
			return found
		}
		path = page + html.UnescapeString(next[1])
	}
}

// lists requires that a list has exactly these IDs, in this order, and says how many they are.
func (v *visitor) lists(path, list, linkPattern string, want []string) {
	v.t.Helper()
	equal(v.t, strings.Join(v.walk(path, list, linkPattern), "\n"), strings.Join(want, "\n"))
	holds(v.t, v.get(path).part(v.t, list).body, fmt.Sprintf(`class="count">%d<`, len(want)))
}

const (
	requestLinks = `href="/console/approvals/([^"]+)"`
	callLinks    = `href="/console/calls/([^"]+)"`
	grantLinks   = `class="name" href="/console/grants/([^"]+)"`
)

func reversed(ids []string) []string {
	ids = slices.Clone(ids)
	slices.Reverse(ids)
	return ids
}

// crowd is a server with more of everything than a page holds. Each list of IDs is in the order of their making.
type crowd struct {
	*desk
	key                                      string
	olga                                     *visitor
	standing                                 *remitv1.Grant
	runs, waiting, closed, noticed, unknowns []string
}

const crowdSize = 55

func newCrowd(t *testing.T) crowd {
	config := deskConfig(t, "")
	editFile(t, config.Policies, "remit.yaml", "window: 1h, max: 3,", "window: 1h, max: 300,")
	c := crowd{desk: startDesk(t, config)}
	c.key = c.Key(&remitv1.Credential{Name: "olga", User: user("olga"), Tenants: []string{"*"}, Roles: []remitv1.Role{operator, auditor}})
	c.olga = c.visitorWith(c.key)
	c.standing = c.run(func(s *remitv1.GrantSpec) { s.Standing, s.Label = true, "standing" })
	for i := range crowdSize {
		run := c.delegate(c.standing, fmt.Sprint("ticket ", i))
		c.runs = append(c.runs, run.Id)
		c.waiting = append(c.waiting, c.ask(callOf(run, "send_report", fmt.Sprintf(`{"n":%d}`, i))))
		c.closed = append(c.closed, c.ask(callOf(run, "send_report", `{}`)))
		equal(t, c.olga.post("approvals/"+c.closed[i], "answer", "reject").status, http.StatusSeeOther)
		comment := callOf(run, "add_ticket_comment", `{"ticket_id":"T-1","text":"Seen."}`)
		c.noticed = append(c.noticed, c.perform(comment, remitv1.Outcome_OUTCOME_SUCCEEDED))
		c.unknowns = append(c.unknowns, c.perform(costing("0.1", run), remitv1.Outcome_OUTCOME_UNKNOWN))
	}
	return c
}

func TestLists(t *testing.T) {
	c := newCrowd(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, crowd)
	}{
		{"each is paged, counted and in its order", everyItemIsReached},
		{"a page of grants names each one's parent and children", grantsKnowTheirFamily},
		{"one box finds any ID, label, user or agent", oneSearchBox},
		{"calls are found by resource, reason and day", callFilters},
		{"a day is the reader's own", dayInTheBrowser},
		{"the last of many tenants is in every list", manyTenants},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := c
			c.desk = c.in(t)
			c.olga = c.visitorWith(c.key)
			test.run(t, c)
		})
	}
}

func everyItemIsReached(t *testing.T, c crowd) {
	c.olga.lists("", "waiting", requestLinks, c.waiting)
	c.olga.lists("", "closed", requestLinks, reversed(c.closed))
	c.olga.lists("", "notices", callLinks, reversed(c.noticed))
	c.olga.lists("activity", "unknown", callLinks, c.unknowns)
	c.olga.lists("activity?tool=llm", "decisions", callLinks, reversed(c.unknowns))
	c.olga.lists("activity?show=calls&resource=T-1", "calls", callLinks, reversed(c.noticed))
	c.olga.lists("grants?q=TICKET", "grants", grantLinks, reversed(c.runs))
	c.olga.lists("grants/"+c.standing.Id, "children", grantLinks, reversed(c.runs))
	c.olga.lists("grants/"+c.standing.Id, "in-flight", callLinks, reversed(c.unknowns))
	above, _, _ := strings.Cut(c.olga.get("grants/"+c.standing.Id).words(), "Calls still in flight")
	holds(t, above, "What it allows")
	c.olga.lists("?q="+c.runs[3], "waiting", requestLinks, c.waiting[3:4])
	c.visitorWith(c.keyOf("dana", "acme")).lists("", "others", requestLinks, c.waiting)
	equal(t, len(c.visitorWith(c.keyOf("omar", "acme", operator)).walk("activity", "calls", `<li class="(row)"`)), crowdSize)
	c.look(c.key, map[string]string{
		"full-inbox": "", "full-grants": "grants", "full-grant": "grants/" + c.standing.Id, "full-activity": "activity",
		"full-decisions": "activity?tool=send_report", "full-search": "search?q=dana",
	})
}

func grantsKnowTheirFamily(t *testing.T, c crowd) {
	parents := c.olga.walk("grants", "grants", `under <a href="/console/grants/([^"]+)"`)
	equal(t, len(parents), crowdSize)
	equal(t, fmt.Sprint(slices.Compact(parents)), "["+c.standing.Id+"]")
	equal(t, fmt.Sprint(c.olga.walk("grants", "grants", `>(\d+) delegated`)), fmt.Sprint([]int{crowdSize}))
}

func oneSearchBox(t *testing.T, c crowd) {
	search := func(v *visitor, text string) reply { return v.get("search?q=" + url.QueryEscape(text)) }
	for id, page := range map[string]string{c.runs[0]: "grants/", c.closed[0]: "approvals/", c.noticed[0]: "calls/"} {
		equal(t, search(c.olga, ` "`+id+`", `).header.Get("Location"), "/console/"+page+id)
	}
	c.olga.lists("search?q=ticket+7", "labelled", grantLinks, c.runs[7:8])
	holds(t, search(c.olga, `User::"eli"`).part(t, "of-user").words(), "eli-task")
	holds(t, search(c.olga, "helpdesk").part(t, "of-agent").words(), "helpdesk")
	holds(t, search(c.olga, "glob").part(t, "tenants").words(), "globex")
	search(c.olga, "nobody").says(t, http.StatusOK, "Nothing that you may see")
	notices := must(c.api.Admin.ListNotices(t.Context(), &remitv1.ListNoticesRequest{Tenant: "acme", Search: c.noticed[0]})).Notices
	c.olga.lists("search?q="+notices[0].Id, "notices", callLinks, c.noticed[:1])

	holds(t, search(c.visitorWith(c.keyOf("oona", "acme", operator)), c.unknowns[0]).part(t, "calls").words(), "llm", "unknown")
	for _, outsider := range []*visitor{c.visitorWith(c.keyOf("eli", "acme")), c.visitorWith(c.keyOf("gus", "globex", operator, auditor))} {
		for _, text := range []string{c.runs[0], c.noticed[0], notices[0].Id, "ticket 7", "dana"} {
			lacks(t, search(outsider, text).body, "/console/grants/", "/console/calls/", "/console/approvals/", "add_ticket_comment")
		}
	}
}

func callFilters(t *testing.T, c crowd) {
	denied := c.authorize(costing("11", c.grant(c.runs[0]))).Id
	c.olga.lists("activity?reason=budget_exceeded", "decisions", callLinks, []string{denied})
	page := c.olga.get("activity?reason=budget_exceeded")
	holds(t, page.part(t, "decisions").words(), "1 denied", "A budget had too little left.")
	lacks(t, page.words(), "budget exceeded", "idempotency", "approval required")
	for _, resource := range []string{"T-1", "Ticket::T-1"} {
		c.olga.lists("activity?period=all&resource="+resource, "decisions", callLinks, reversed(c.noticed))
	}
	decided, _ := ident.Parse(ident.Decision, denied)
	day := func(days int) string {
		return "activity?verdict=deny&day=" + decided.Time().AddDate(0, 0, days).Format(time.DateOnly)
	}
	c.olga.lists(day(0), "decisions", callLinks, []string{denied})
	for _, page := range []string{day(-1), day(1), "activity?resource=Team::T-1"} {
		c.olga.get(page).says(t, http.StatusOK, "No decisions in this period fit.")
	}
	for _, page := range []string{"activity?day=soon", day(0) + "&zone=Mars", "activity?reason=whim", "?waiting-page=%21"} {
		c.olga.get(page).says(t, http.StatusBadRequest)
	}
}

func dayInTheBrowser(t *testing.T, c crowd) {
	b := c.tabWith(c.key)
	b.fill(".search input", c.noticed[0])
	b.leave(func() { get(b, chromedp.SendKeys(chromedp.CSS(".search input"), "\r")) })
	holds(t, b.text("#story"), "Commit")

	// These zones are 25 hours apart, so no instant has the same date in both.
	decided, _ := ident.Parse(ident.Decision, c.noticed[0])
	day := decided.Time().In(must(time.LoadLocation("Pacific/Kiritimati"))).Format(time.DateOnly)
	for zone, found := range map[string]bool{"Pacific/Kiritimati": true, "Pacific/Pago_Pago": false} {
		must(chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone}))
		b.open(c.url("activity?run=" + c.runs[0]))
		b.fill("[name=day]", day)
		b.follow("main .filters button")
		equal(t, b.has("#decisions a[href$='"+c.noticed[0]+"']"), found)
	}
}

func manyTenants(t *testing.T, c crowd) {
	const tenants = 110
	inTenant := func(name string) *remitv1.Grant {
		return c.run(func(s *remitv1.GrantSpec) { s.Tenant, s.Resources[0].Id = name, name })
	}
	var group sync.WaitGroup
	for i := range tenants {
		group.Go(func() { inTenant(fmt.Sprint("tenant-", i)) })
	}
	group.Wait()
	grant := inTenant("zulu")
	decision := c.authorize(callOf(grant, "no_such_tool", `{}`)).Id
	equal(t, c.olga.walk("grants", "grants", grantLinks)[0], grant.Id)
	equal(t, c.olga.walk("activity", "decisions", callLinks)[0], decision)
	c.olga.lists("grants?tenant=zulu", "grants", grantLinks, []string{grant.Id})
	c.olga.lists("", "waiting", requestLinks, c.waiting)
	names := c.olga.walk("search", "tenants", `<strong><bdi>([^<]+)`)
	equal(t, fmt.Sprint(len(names), " ", names[len(names)-1]), fmt.Sprint(tenants+3, " zulu"))

	must(c.api.Admin.Halt(t.Context(), &remitv1.HaltRequest{Target: &remitv1.HaltTarget{Tenant: "acme", Agent: "spare"}}))
	must(c.api.Admin.Halt(t.Context(), &remitv1.HaltRequest{Target: &remitv1.HaltTarget{Tenant: "zulu"}}))
	holds(t, c.olga.get("grants").part(t, "banner").words(), "zulu, and 1 more")
	c.look(c.key, map[string]string{"full-tenants": "search"})
}
