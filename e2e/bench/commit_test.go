//go:build unix

package bench

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/remit-pdp/remit/internal/testkit/pgtest"
)

// fullStore is a server that has been filled with whole calls.
type fullStore struct {
	*fleet
	calls        *contender
	bytesPerCall float64
}

// writingRows are the rows of Commits and of whole calls. They share a full store, which takes minutes to fill.
func writingRows(p *plan) {
	var full *fullStore
	if p.wants(withKeys, memory, wholeCalls, disk) {
		full = p.fill("Remit, whole calls", p.wants(memory) && p.rows[memory].figure != "")
		defer full.checkBooks()
	}
	if p.wants(wholeCalls, disk) {
		wholeCallRows(p, full)
	}
	commitRows(p, full)
}

func wholeCallRows(p *plan, full *fullStore) {
	old := p.released(wholeCalls, disk)
	if old == nil {
		return
	}
	release := old.fill("The release, whole calls", false)
	p.set(disk, full.bytesPerCall/release.bytesPerCall, fmt.Sprintf(" (%.0f and %.0f bytes)", full.bytesPerCall, release.bytesPerCall))
	p.takeTurns(callers, full.calls, release.calls)
	p.compare(wholeCalls, full.calls, release.calls)
	release.checkBooks()
}

func commitRows(p *plan, full *fullStore) {
	var fleets []*fleet
	committing := func(build *plan, name string, replicas int, args ...string) *contender {
		if build == nil {
			return nil
		}
		f := build.startRemit(p.shape, "", replicas, args...).sharingRuns()
		fleets = append(fleets, f)
		return f.committing(name, nil)
	}
	keyed := p.when(func() *contender {
		return full.committing("Remit, Commit with a random key and a limit, full store", rand.Text)
	}, withKeys)
	plain := p.when(func() *contender { return committing(p, "Remit, Commit", 1) }, againstPostgres, againstRedis, withKeys)
	release := p.when(func() *contender { return committing(p.released(), "The release, Commit", 1) }, againstPostgres, againstRedis)
	var statement, replicas, releaseReplicas *contender
	if !pgtest.Installed() {
		p.lacks("PostgreSQL", againstPostgres, twoReplicas)
	} else if p.wants(againstPostgres, twoReplicas) {
		cluster := pgtest.New(p)
		statement = p.postgres(cluster)
		if p.wants(twoReplicas) {
			replicas = committing(p, "Remit, Commit through two replicas", 2, "--store", cluster.URL(p))
			releaseReplicas = committing(p.released(), "The release, Commit through two replicas", 2, "--store", cluster.URL(p))
		}
	}
	redis := p.when(p.redis, againstRedis)
	empty := p.when(p.emptyRPC, againstRedis)
	p.takeTurns(callers, plain, release, keyed, statement, replicas, releaseReplicas, redis, empty)
	p.compareBoth(againstPostgres, plain, release, statement)
	p.compareBoth(againstRedis, plain, release, redis)
	p.compare(withKeys, keyed, plain)
	p.compareBoth(twoReplicas, replicas, releaseReplicas, statement)
	if empty != nil {
		ratio := median(paired(plain.scores, empty.scores))
		p.notes = append(p.notes, fmt.Sprintf("A durable Commit has %.2f× the throughput of the empty RPC.", ratio))
	}
	for _, f := range fleets {
		f.checkBooks()
	}
}

// fill makes whole calls until the store is full enough, and the heap has been watched for long enough.
func (p *plan) fill(name string, watchHeap bool) *fullStore {
	f := p.startRemit(p.shape, perRunLimit, 1).sharingRuns()
	c := f.calling(name)
	c.size = min(p.stored, 4000)
	if watchHeap {
		c.heapURL = f.HTTP + "/metrics"
	}
	bytesBefore := folderSize(f.Data)
	began := time.Now()
	calls := 0
	for calls < p.stored || watchHeap && (time.Since(began) < p.sustain || len(c.heaps) < 4) {
		p.play(c, callers)
		calls += c.size
	}
	took := time.Since(began).Round(time.Second)
	p.notes = append(p.notes, fmt.Sprintf("%s: the store was filled with %d in %v.", name, calls, took))
	if watchHeap {
		p.requireFlat(c.heaps, took)
		c.heapURL = ""
	}
	return &fullStore{fleet: f, calls: c, bytesPerCall: float64(folderSize(f.Data)-bytesBefore) / float64(calls)}
}

// flatWithin is how much more the last quarter of a sustained load may use than the second.
const flatWithin = 1.15

func (p *plan) requireFlat(heaps []float64, took time.Duration) {
	quarter := len(heaps) / 4
	early := mean(heaps[quarter : 2*quarter])
	late := mean(heaps[3*quarter:])
	row := &p.rows[memory]
	row.figure += fmt.Sprintf("; %.0f to %.0f MiB over %v of whole calls", early, late, took)
	row.met = row.met && late <= flatWithin*early
}

func folderSize(folder string) (size int64) {
	for _, entry := range must(fs.ReadDir(os.DirFS(folder), ".")) {
		size += must(entry.Info()).Size()
	}
	return size
}
