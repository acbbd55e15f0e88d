//go:build unix

// Package bench measures the built binary beside its peers. Identical runs differ a lot on a shared
// machine, so servers take turns and only ratios of neighbouring turns are reported.
package bench

import (
	"flag"
	"os"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/remit-pdp/remit/internal/front/server"
	"github.com/remit-pdp/remit/internal/testkit/pgtest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

var (
	only    = flag.String("rows", "", "measure only the rows whose name matches this `regexp`")
	rounds  = flag.Int("rounds", 11, "paired turns for each row")
	turn    = flag.Duration("turn", time.Second, "how long one turn lasts")
	sustain = flag.Duration("sustain", 10*time.Minute, "how long memory is watched under load")
	stored  = flag.Int("stored", 1_000_000, "whole calls in the full store")
	stores  = flag.String("stores", "", "keep the console's filled stores at this absolute `path`, and use them again for a day")
	release = flag.String("release", "", "the absolute `path` of the last release's binary")
	binary  = flag.String("binary", "", "measure the remit binary at this absolute `path`, in place of one built from this tree")
	against = flag.String("against", "", "in place of the rows, compare with the remit binary at this absolute `path`")
)

// roleVariable makes the test binary one of the servers that it measures against.
const roleVariable = "BENCH_ROLE"

var roles = map[string]func(){"empty": serveEmpty, "tools": serveTools}

func TestMain(m *testing.M) {
	debug.SetGCPercent(server.GCPercent)
	serve := roles[os.Getenv(roleVariable)]
	if serve != nil {
		serve()
		return
	}
	defer pgtest.Close()
	remittest.Main(m)
}

// plan is the size of one run.
type plan struct {
	testing.TB
	*report
	shape
	binary  string // empty for one built from this tree
	release string // the last release's binary; may be empty
	weight  weight
	rounds  int
	turn    time.Duration
	sustain time.Duration
	stored  int
	stores  string // may be empty
	only    *regexp.Regexp
}

func (p *plan) run() {
	groups := []func(*plan){
		authorizeRows, profileRow, writingRows, idleRows, validateRow, diffRow, usageRow, consoleRow,
		gatewayRows, isolationRow, hookRow,
	}
	for _, group := range groups {
		group(p)
	}
}

func BenchmarkAgainstPeers(b *testing.B) {
	p := &plan{
		TB:      b,
		report:  newReport(),
		shape:   shape{tools: 1000, resources: 100_000, runs: 1000},
		binary:  *binary,
		release: *release,
		weight:  heaviest,
		rounds:  *rounds,
		turn:    *turn,
		sustain: *sustain,
		stored:  *stored,
		stores:  *stores,
		only:    regexp.MustCompile("(?i)" + *only),
	}
	defer p.print(os.Stdout, b.TempDir()) // A run that fails late still shows what it has measured.
	if *against != "" {
		p.compareBuilds(*against)
	} else {
		p.run()
	}
}

// The figures of so short a pass mean nothing. It keeps the benchmark working, and checks every answer.
func TestShortPass(t *testing.T) {
	// What is cheap stays at its full size, so that the pass notices a limit that no longer admits it.
	light := heaviest
	light.resources = 10
	light.scanBytes = 1000
	light.argumentBytes = 1000
	light.resultBytes = 1000
	p := &plan{
		TB:      t,
		report:  newReport(),
		shape:   shape{tools: 20, resources: 200, runs: 10},
		release: remittest.Binary(t), // Building the real one would take minutes.
		weight:  light,
		rounds:  1,
		turn:    20 * time.Millisecond,
		sustain: 200 * time.Millisecond,
		stored:  100,
		only:    regexp.MustCompile(""),
	}
	p.run()
	var printed strings.Builder
	p.print(&printed, t.TempDir())
	results := regexp.MustCompile(`(?m)\| (met|missed|skipped)$`).FindAllString(printed.String(), -1)
	if len(results) != len(p.rows) || p.rows[againstEmpty].figure == "" || p.rows[isolation].figure == "" {
		t.Fatalf("the table is incomplete:\n%s", &printed)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
