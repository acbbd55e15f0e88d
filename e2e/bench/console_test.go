//go:build unix

package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// consolePage is a page to time. Its path may name samples, as {run}.
type consolePage struct {
	path  string
	shows string // a text that a page with its content has
}

var consolePages = []consolePage{
	{"", "publish"},
	{"?tenant=bench", "publish"},
	{"?q=nobody", "Approvals"},
	{"in-force", "Approvals in force"},
	{"approvals/{request}", "publish"},
	{"grants", "task-"},
	{"grants?tenant=bench", "task-"},
	{"grants?agent=agent-3", "this agent has spent"},
	{"grants?q=nobody", "Grants"},
	{"grants/{standing}", "task-"},
	{"grants/{run}", "task-0"},
	{"activity", "order"},
	{"activity?tenant=bench", "order"},
	{"activity?period=all&resource=nothing", "Decisions"},
	{"activity?tenant=bench&period=all&reason=halted", "Decisions"},
	{"activity?show=calls", "order"},
	{"calls/{call}", "order"},
	{"runs/{run}", "order"},
	{"usage", "user-"},
	{"usage?tenant=bench&by=tool", "order"},
	{"profiles", "buyers"},
	{"bundles", "Bundles"},
	{"emergency", "spare"},
	{"banner", "spare"},
	{"search", "tenant-0001"},
	{"search?q=task-0", "Grants with this label"},
	{"search?q=user-1", "Grants of this user"},
}

// consoleRow times each page for a person who covers every tenant. Its figure is that of the page which grows most.
func consoleRow(p *plan) {
	if !p.wants(consoleTime) {
		return
	}
	usual, large := p.signedIn(p.stored/10), p.signedIn(p.stored)
	servers := len(p.servers)
	worst, worstPath := 0.0, ""
	for _, page := range consolePages {
		before, after := usual.opening(page), large.opening(page)
		p.takeTurns(1, before, after)
		ratios := paired(before.scores, after.scores)
		p.pages = append(p.pages, fmt.Sprintf("| `/%s` | %s | %s | %.2f×", page.path, before.cost(), after.cost(), median(ratios)))
		if median(ratios) > worst {
			worst = median(ratios)
			worstPath = page.path
		}
	}
	p.servers = p.servers[:servers] // The pages have a table of their own.
	p.set(consoleTime, worst, " (`/"+worstPath+"`)")
}

// cost is the median latency, and the server's CPU time for a request.
func (c *contender) cost() string {
	const precision = 10 * time.Microsecond
	var cpu time.Duration
	for _, took := range c.cpu {
		cpu += took / time.Duration(len(c.cpu)) // The mean, since a turn has few ticks of the clock.
	}
	return fmt.Sprintf("%v | %v", median(c.latencies).Round(precision), cpu.Round(precision))
}

// browser has a session in the console of an installation.
type browser struct {
	*http.Client
	server  *process
	console string
	ids     *strings.Replacer
}

func (p *plan) signedIn(calls int) browser {
	server, found := p.installation(calls)
	b := browser{
		Client:  &http.Client{Jar: must(cookiejar.New(nil))},
		server:  &process{server.Process},
		console: server.HTTP + "/console/",
		ids:     strings.NewReplacer("{standing}", found.Standing, "{run}", found.Run, "{call}", found.Call, "{request}", found.Request),
	}
	p.Cleanup(b.server.thaw)
	spare := &remitv1.HaltTarget{Tenant: tenant, Agent: "spare"}
	must(server.Client(server.Token).Admin.Halt(p.Context(), &remitv1.HaltRequest{Target: spare}))
	key := server.Key(overseer(fmt.Sprint("browser-", time.Now().UnixMicro())))
	link := must(url.Parse(strings.TrimSpace(server.Run("console", "--token", key).Stdout)))
	signedIn, err := b.PostForm(b.console+"link", link.Query())
	must(0, err)
	must(0, signedIn.Body.Close())
	// Usage adds up the calls that the sweeper has not summed yet, and after a burst the sweeper rests for up to a minute.
	time.Sleep(65 * p.turn)
	b.server.freeze()
	return b
}

func (b browser) opening(page consolePage) *contender {
	address := b.console + b.ids.Replace(page.path)
	return &contender{name: page.path, server: b.server, do: func(_, _ int) error {
		response, err := b.Get(address)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err == nil && (response.StatusCode != http.StatusOK || !strings.Contains(string(body), page.shows)) {
			return fmt.Errorf("/%s has the status %d, and should show %q:\n%.4000s", page.path, response.StatusCode, page.shows, body)
		}
		return err
	}}
}
