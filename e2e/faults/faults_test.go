//go:build unix

// Package faults holds the built binary to the promises of docs/operator/guarantees.md. Concurrent clients call
// real processes that are killed, stalled, cut off, left without disk and given the wrong time.
// What the clients saw is then checked against a model, against the balances and against the audit log.
//
// # The load
//
// There is one server on bbolt, or two replicas on PostgreSQL with each try sent to either. Four workers share each
// run's budgets, keys and approvals. They authorize, reserve, commit, report and approve, and race each other for one
// decision. A fifth client delegates, revises, halts and revokes meanwhile. Each repeats a request until it is
// answered, and a try without an answer counts as possibly applied.
//
// # The faults
//
//   - A server, or all of PostgreSQL, gets SIGKILL and a restart, or SIGSTOP until its clients have given up.
//     PostgreSQL's own synchronous_commit is off, which Remit must override.
//   - Proxies drop a decision on its way to a client, or the answer to COMMIT on its way to a server. Some clients
//     also leave after a few milliseconds.
//   - A file size limit of 0 fills the disk. On bbolt a limit in mid-file comes first, which tears commits.
//   - A proxy cuts one replica off from PostgreSQL before a commit's writes, within its COMMIT message, or before the
//     answer. What was held back arrives late, and the replica must allow nothing meanwhile.
//   - The replicas' clocks differ by up to 25 s either way, jump back by up to a year, and jump forward by minutes.
//     A replica that is left behind must allow nothing. PostgreSQL's clock is never changed.
//   - After the load, one replica issues a grant and a decision up to 20 days ahead, and the clock is then reset.
//
// # The checks
//
// TestPromisesHoldUnderFaults has a subtest for each of the five promises. Porcupine looks for an order of each run's
// requests, true to their times, in which every allow is justified. After a last kill of everything, each grant's
// balance and revision and each log's entries are compared with what was acknowledged, and the logs are verified.
// A run with too few answers, effects, lost replies or refusals fails, so refusing everything does not pass.
//
// A failure prints its seed and a folder with the history, as JSON Lines, and Porcupine's picture of the first run
// that it could not order. The seed fixes the calls and the faults, but not the timing.
//
// `make test-slow` runs 15,000 requests and 5 kills on each back end, and shorter runs with partitions, with wrong clocks
// and through PgBouncer. `make soak` runs every fault at length. `make mutants` shows that the checks can fail: it
// builds Remit without the revision check, the single-use check or the tenant's lock, and each must break a promise.
package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

var (
	seed       = flag.Uint64("seed", 1, "chooses the calls and the faults; 0 draws one")
	soak       = flag.Bool("soak", false, "run the tests that take minutes")
	soakKills  = flag.Int("kills", 100, "the soak's kills of a server, on each back end")
	operations = flag.Int("operations", 1_000_000, "the soak's answered requests, in all")
)

func TestMain(m *testing.M) { remittest.Main(m) }

// plan says how hard a run is.
type plan struct {
	postgres   bool
	pooled     bool // whether PgBouncer, in transaction mode, is in front of PostgreSQL
	durable    bool // whether PostgreSQL syncs
	seed       uint64
	teams      int
	operations int
	kills      int
	others     int // how often each of the other faults strikes
	partitions int
	clocks     int // how often each fault of the clocks strikes; they need the binary of buildWithClock
	binary     string
	env        []string
}

var backEnds = []string{"bbolt", "postgres"}

func TestPromisesHoldUnderFaults(t *testing.T) {
	for _, backEnd := range backEnds {
		t.Run(backEnd, func(t *testing.T) {
			prove(t, plan{postgres: backEnd == "postgres", teams: 6, operations: 15_000, kills: 5, others: 1})
		})
	}
}

func TestPromisesHoldUnderPartitions(t *testing.T) {
	prove(t, plan{postgres: true, teams: 6, operations: 3000, partitions: 3})
}

func TestPromisesHoldBehindPgBouncer(t *testing.T) {
	prove(t, plan{postgres: true, pooled: true, teams: 6, operations: 3000, kills: 2})
}

func TestPromisesHoldUnderWrongClocks(t *testing.T) {
	binary := buildWithClock(t)
	for _, backEnd := range backEnds {
		t.Run(backEnd, func(t *testing.T) {
			prove(t, plan{postgres: backEnd == "postgres", teams: 6, operations: 4000, clocks: 1, binary: binary})
		})
	}
}

func TestSoak(t *testing.T) {
	if !*soak {
		t.Skip("it takes minutes: run make soak")
	}
	binary := buildWithClock(t)
	var columns [][]figure
	for _, backEnd := range backEnds {
		t.Run(backEnd, func(t *testing.T) {
			columns = append(columns, prove(t, plan{
				postgres:   backEnd == "postgres",
				durable:    true,
				teams:      24,
				operations: *operations / 2,
				kills:      *soakKills,
				others:     max(1, *soakKills/20),
				partitions: max(3, *soakKills/8),
				clocks:     max(1, *soakKills/20),
				binary:     binary,
			}))
		})
	}
	if len(columns) == len(backEnds) {
		fmt.Print("\n| | bbolt | PostgreSQL |\n|---|---|---|\n")
		for i, row := range columns[0] {
			fmt.Printf("| %s | %s | %s |\n", row.name, row.value, columns[1][i].value)
		}
		fmt.Println()
	}
}

func prove(t *testing.T, p plan) []figure {
	p.seed = *seed
	if p.seed == 0 {
		p.seed = rand.Uint64()
	}
	began := time.Now()
	h, found := trial(t, p)
	for _, promise := range promises {
		t.Run(string(promise), func(t *testing.T) {
			if broken := found.of(promise); len(broken) > 0 {
				t.Errorf("broken %d times:\n%s", len(broken), strings.Join(broken[:min(5, len(broken))], "\n"))
			}
		})
	}
	if missing := h.tooLittle(p); len(missing) > 0 {
		t.Errorf("too little load to prove anything: %s", strings.Join(missing, "; "))
	}
	if t.Failed() {
		dir := must(os.MkdirTemp("", "remit-faults-"))
		t.Logf("with -seed %d; the history is in %s (%v)", p.seed, dir, h.keep(dir, found))
	}
	figures := h.figures(len(found.broken), time.Since(began))
	t.Log(figures)
	return figures
}

// trial runs the load under the plan's faults, and judges it.
func trial(t *testing.T, p plan) (*history, *findings) {
	h := newHistory()
	s := newSite(t, p)
	l := startLoad(t, s, h, p)
	(&nemesis{site: s, load: l}).strike(p)
	l.finish()
	s.killEverything() // What is checked from here on has come from the disk.
	found := &findings{}
	h.checkModel(found)
	h.checkAnswers(found)
	h.checkEffects(found)
	h.checkStore(s, found)
	h.checkLeaps(s, p, found)
	return h, found
}

func TestTooLittleLoadFails(t *testing.T) {
	p := plan{teams: 1, operations: 50}
	h, found := trial(t, p)
	p.kills, p.operations = 1, 15_000
	missing := strings.Join(h.tooLittle(p), "; ")
	if len(found.broken) > 0 || !strings.Contains(missing, "answers") || !strings.Contains(missing, killServer) {
		t.Errorf("it lacked %q, and broke %v", missing, found.broken)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
