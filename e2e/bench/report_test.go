//go:build unix

package bench

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	againstCerbos = iota
	againstOPA
	overHTTP
	againstEmpty
	latency
	againstPostgres
	againstRedis
	withKeys
	twoReplicas
	wholeCalls
	disk
	toolMemory
	atScale
	underProfile
	memory
	idleMemory
	idleCPU
	validation
	gateway
	gatewayAgainstRelease
	isolation
	hookTime
	usageTime
	diffTime
	consoleTime
)

type row struct {
	name    string
	target  float64
	atMost  bool
	figure  string // empty until it is measured
	release string // the release's figure, where it took turns with the same peer
	absent  string // the peer that it lacks
	met     bool
}

type report struct {
	rows    []row
	servers []string
	loads   []string // the lines of the isolation row's own table
	pages   []string // and of the console row's
	notes   []string
}

func newReport() *report {
	return &report{rows: []row{
		againstCerbos:   {name: "Authorize, throughput against Cerbos", target: 3.5},
		againstOPA:      {name: "Authorize, throughput against OPA", target: 1.8},
		overHTTP:        {name: "Authorize over HTTP with JSON, throughput against OPA", target: 1.5},
		againstEmpty:    {name: "Authorize, throughput against the empty RPC", target: 0.45},
		latency:         {name: "Authorize, median latency of one caller, times below Cerbos's", target: 2.5},
		againstPostgres: {name: "Commit on one shared budget, against PostgreSQL", target: 4},
		againstRedis:    {name: "Commit on one shared budget, against Redis", target: 0.6},
		withKeys:        {name: "Commit with an idempotency key, a per-run limit and a full store, against the plain Commit", target: 0.6},
		twoReplicas:     {name: "Commit through two replicas, against the single statement", target: 2},
		wholeCalls:      {name: "Whole calls, throughput against the release", target: 1.5},
		disk:            {name: "Disk kept for a whole call, against the release", target: 0.5, atMost: true},
		toolMemory:      {name: "Memory with ten times the tools, against the release", target: 0.4, atMost: true},
		atScale:         {name: "Authorize with ten times the tools or the resources, against the usual", target: 0.9},
		underProfile:    {name: "Authorize under a profile, against a stored grant", target: 0.9},
		memory:          {name: "Heap and stacks under load, against Cerbos's, and flat", target: 1, atMost: true},
		idleMemory:      {name: "The idle local server's resident memory, against 60 MiB", target: 1, atMost: true},
		idleCPU:         {name: "The idle local server's CPU, against a thousandth of a core", target: 1, atMost: true},
		validation:      {name: "`remit validate` on ten times the tools, time against the usual", target: 12, atMost: true},
		gateway:         {name: "The gateway's added median latency, against its three RPCs", target: 1.5, atMost: true},

		gatewayAgainstRelease: {name: "The latency that the gateway adds, against the release's", target: 0.65, atMost: true},

		isolation: {name: "Isolation: RevokeGrant beside another tenant's heaviest load, against idle", target: 3, atMost: true},
		usageTime: {name: "Usage over ten times the calls, time against the usual", target: 2, atMost: true},
		hookTime:  {name: "The hook before a call, time against starting an empty Node script", target: 0.5, atMost: true},
		diffTime:  {name: "`remit diff` of a change to one policy, time against validating both bundles", target: 2, atMost: true},

		consoleTime: {name: "The console's pages on ten times the store, time of the worst against the usual", target: 2, atMost: true},
	}}
}

func (p *plan) wants(rows ...int) bool {
	return slices.ContainsFunc(rows, func(i int) bool { return p.only.MatchString(p.rows[i].name) })
}

func (r *report) set(i int, ratio float64, detail string) {
	row := &r.rows[i]
	row.figure = fmt.Sprintf("%.2f×%s", ratio, detail)
	if row.atMost {
		row.met = ratio <= row.target
	} else {
		row.met = ratio >= row.target
	}
}

// compare sets a row to the median of a's turns over b's, if both took part.
func (r *report) compare(i int, a, b *contender) {
	if a != nil && b != nil {
		ratios := paired(a.scores, b.scores)
		r.set(i, median(ratios), fmt.Sprintf(" (%.2f to %.2f)", slices.Min(ratios), slices.Max(ratios)))
	}
}

// compareBoth is compare for this build, and notes the same ratio for the release.
func (r *report) compareBoth(i int, ours, release, peer *contender) {
	r.compare(i, ours, peer)
	if release != nil && peer != nil {
		r.rows[i].release = fmt.Sprintf("%.2f×", median(paired(release.scores, peer.scores)))
	}
}

func (r *report) lacks(peer string, rows ...int) {
	for _, i := range rows {
		r.rows[i].absent = "no " + peer
	}
}

func (r row) result() string {
	switch {
	case r.figure == "":
		return "skipped"
	case r.met:
		return "met"
	}
	return "missed"
}

func (r *report) print(out io.Writer, folder string) {
	var rows []string
	for _, row := range r.rows {
		bound := "≥"
		if row.atMost {
			bound = "≤"
		}
		measured := cmp.Or(row.figure, row.absent, "not asked for")
		release := cmp.Or(row.release, "–")
		rows = append(rows, fmt.Sprintf("| %s | %s | %s | %s %g× | %s", row.name, release, measured, bound, row.target, row.result()))
	}
	printTable(out, "| Row | Release | Measured | Target | Result", rows)
	printTable(out, "| Server | Callers | Requests a second | Median latency | CPU a request | Private memory", r.servers)
	printTable(out, "| Load | Requests answered | Cores used | Idle median | Idle 99th | Loaded median | Loaded 99th | Ratio", r.loads)
	printTable(out, "| Page | A tenth: time | CPU | The whole store: time | CPU | Ratio of times", r.pages)
	fmt.Fprintln(out)
	for _, note := range r.notes {
		fmt.Fprintln(out, note)
	}
	fmt.Fprintf(out, "%d cores of %s, %s %s/%s. A 4 KiB write and fsync takes %v.\n\n",
		runtime.NumCPU(), processor(), runtime.Version(), runtime.GOOS, runtime.GOARCH, syncTime(folder))
}

func printTable(out io.Writer, header string, lines []string) {
	if len(lines) > 0 {
		rule := strings.Repeat("|---", strings.Count(header, "|"))
		fmt.Fprintf(out, "\n%s\n%s\n%s\n", header, rule, strings.Join(lines, "\n"))
	}
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); match != nil {
		return string(match[1])
	}
	return "an unknown processor"
}

func syncTime(folder string) time.Duration {
	file := must(os.Create(filepath.Join(folder, "sync")))
	defer file.Close()
	times := make([]time.Duration, 51)
	for i := range times {
		began := time.Now()
		must(file.Write(make([]byte, 4096)))
		must(0, file.Sync())
		times[i] = time.Since(began)
	}
	return median(times).Round(time.Microsecond)
}
