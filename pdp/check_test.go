package pdp

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/engine/private"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/store"
)

// findings returns what a check finds, one on each line.
func (r *rig) findings(checkpoints ...string) string {
	var lines strings.Builder
	request := private.Check{Found: func(f private.Finding) { fmt.Fprintf(&lines, "%s: %s: %s\n", f.Tenant, f.Record, f.Problem) }}
	for _, text := range checkpoints {
		request.Checkpoints = append(request.Checkpoints, private.SignedCheckpoint{Name: "kept", Text: text})
	}
	must(CheckPrivate(r.Context(), r.db, request))
	return lines.String()
}

// overwrite changes a key behind the engine's back. Nil deletes it.
func (r *rig) overwrite(space store.Space, key string, value []byte) {
	r.ok(r.db.Update(r.Context(), []store.Space{space}, func(tx *store.Tx) error {
		if value == nil {
			tx.Delete(space, []byte(key))
		} else {
			tx.Put(space, []byte(key), value)
		}
		return nil
	}))
}

func (r *rig) countEveryWay() {
	r.limits(
		"{id: hourly, tools: [refund], unit: usd, window: 1h, max: 5000}",
		"{id: everyone, tools: [refund], per: [system], window: 2h, max: 5000}",
		"{id: run, tools: [refund], per: [run], max: 5000}",
	)
	r.advance(time.Second)
}

// oneOfEverything returns a checkpoint of acme's log.
func (r *rig) oneOfEverything() string {
	r.countEveryWay()
	request := &remitv1.IssueGrantRequest{Spec: filled(&spec{Budgets: usd("1000")}), RequestId: "once"}
	g := must(r.IssueGrant(r.admin, request)).Grant
	r.runs(keyed(refundWithMemo(g, 10, largeText("memo")), "paid"), "allow")
	r.committed(refund(g, 20))
	r.is(r.reserve(r.allowed(refund(g, 30)), refund(g, 30), time.Minute), "allow")
	r.asks(refund(g, 600))
	r.ok(errOf(r.Halt(r.admin, &remitv1.HaltRequest{Target: &remitv1.HaltTarget{Tenant: "acme", Tool: "wipe"}})))
	r.advance(10 * time.Second)
	r.ok(r.queue.Flush(r.Context()))
	r.ok(r.db.Update(r.Context(), []store.Space{"acme"}, func(tx *store.Tx) (err error) {
		for i := 0; i < 4200 && err == nil; i++ {
			err = audit.Append(tx, "acme", &audit.Entry{Kind: audit.Halted, Time: time.UnixMicro(r.clock.Load())})
		}
		return err
	}))
	r.sweepNow()
	r.ok(audit.Log{DB: r.db, Space: "acme"}.Index(r.Context()))
	return must(r.GetCheckpoint(r.admin, &remitv1.GetCheckpointRequest{Tenant: "acme"})).Checkpoint
}

func removed([]byte) []byte { return nil }

func garbled([]byte) []byte { return []byte{0xff} }

func flipped(value []byte) []byte {
	value[len(value)/2] ^= 1
	return value
}

func edited[T any, P interface {
	*T
	proto.Message
}](edit func(P)) func([]byte) []byte {
	return func(value []byte) []byte {
		message := P(new(T))
		_ = proto.Unmarshal(value, message)
		edit(message)
		return append([]byte{}, must(proto.Marshal(message))...)
	}
}

// unpacked damages the lines of a packed chunk of the log.
func unpacked(damage func([]byte) []byte) func([]byte) []byte {
	return func(pack []byte) []byte { return damage(must(s2.Decode(nil, pack[1:]))) }
}

// resealed changes a chunk's first entry, and puts its CRC right.
func resealed(chunk []byte) []byte {
	line, rest, _ := bytes.Cut(chunk, []byte("\n"))
	content, _, _ := bytes.Cut(bytes.Replace(line, []byte("2026"), []byte("2025"), 1), []byte(`,"crc":`))
	return fmt.Appendf(nil, "%s,\"crc\":\"%08x\"}\n%s", content, crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli)), rest)
}

func TestCheckNamesEachKindOfDamage(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		checkpoint := r.oneOfEverything()
		budget := slices.Max(slices.Collect(maps.Keys(r.stored("acme", "b"))))
		run := slices.Max(slices.Collect(maps.Keys(r.stored("acme", "r"))))
		keys := keyRootKey
		if r.db.Replicated() {
			keys = idempotencyPrefix
		}
		for _, c := range []struct {
			space  store.Space
			prefix string // of the first key that is damaged
			damage func([]byte) []byte
			says   string
		}{
			{store.System, "!S", garbled, "the system's record: it cannot be decoded"},
			{store.System, "!S", removed, "the system's record: it is missing"},
			{store.System, "B", removed, "it is missing, and is needed by"},
			{"acme", "!e", garbled, "acme: entity Agent::"},
			{"acme", "!g", garbled, "it cannot be decoded"},
			{"acme", "!g", removed, "no record accounts for it"},
			{"acme", "!T", edited(func(t *record.Tenant) { t.Halts = nil }), "the count of tool halts: it is 0, but the records make it 1"},
			{"acme", "!h", removed, "it is 1, but the records make it 0"},
			{"acme", "c", garbled, "it cannot be decoded"},
			{"acme", "c", edited(func(c *record.Call) { c.DecisionId = "" }), "its ID does not agree with its key"},
			{"acme", budget, edited(func(t *record.Tally) { t.Total /= 2 }), "it has 15 spent, but the stored calls were charged 30"},
			{"acme", budget, edited(func(t *record.Tally) { t.Total *= 2 }), "it has 60 spent, but the stored calls were charged 30"},
			{"acme", budget, edited(func(t *record.Tally) { t.Holds = nil }), "it holds 0, but the reserved calls hold 30"},
			{"acme", budget, edited(func(t *record.Tally) { t.Holds[2] *= 2 }), "it holds 60, but the reserved calls hold 30"},
			{"acme", budget, edited(func(t *record.Tally) { t.Holds = t.Holds[:1] }), "do not pair up"},
			{"acme", "b", removed, "the count of calls in flight"},
			{"acme", "l", removed, "it has 0 spent, but the stored calls were charged 30"},
			{store.Shared, "l", removed, "it has 0 spent, but the stored calls were charged 2"},
			{"acme", "r", removed, "limit counter"},
			{"acme", run, removed, "the entry for the open request"},
			{"acme", "o", removed, "it is missing, and is needed by call"},
			{"acme", "o", flipped, "it does not agree with call"},
			{"acme", keys, removed, "paid\": it is missing"},
			{"acme", keys, garbled, "idempotency key"},
			{"acme", "q", removed, "request ID \"once\": it is missing"},
			{"acme", "X", removed, "an index entry of grant"},
			{"acme", "d", removed, "the deadline at"},
			{"acme", "A", edited(func(b *record.Blob) { b.References++ }), "references, but the records have"},
			{"acme", "D", flipped, "its content does not have its hash"},
			{"acme", "D", removed, "pieces, but"},
			{"acme", "Nn", garbled, "it cannot be decoded"},
			{"acme", "Le", garbled, "has changed"},
			{"acme", "Le", unpacked(flipped), "has changed"},
			{"acme", "Le", removed, "stands where entry 0 should"},
			{"acme", "Le", unpacked(resealed), "entries are not those that the checkpoint"},
			{"acme", "Lh", flipped, "the hash that its head has"},
			{"acme", "Lh", garbled, "its head is unreadable"},
			{"acme", "Lt", flipped, "entries 0 to 255 do not have the hash"},
			{"acme", "Ls", flipped, "its index does not agree with entries 0 to 4095"},
		} {
			stored := r.stored(c.space, c.prefix)
			key := slices.Min(slices.Collect(maps.Keys(stored)))
			var checkpoints []string
			if c.space != store.System {
				checkpoints = []string{checkpoint}
			}
			r.overwrite(c.space, key, c.damage([]byte(stored[key])))
			if found := r.findings(checkpoints...); !strings.Contains(found, c.says) {
				r.Errorf("%q: want %q, got:\n%s", c.prefix, c.says, found)
			}
			r.overwrite(c.space, key, append([]byte{}, stored[key]...))
		}
		r.equal(r.findings(checkpoint), "")

		r.overwrite("acme", "Lc\x00\x00\x00\x00\x00\x01\x00\x00", []byte{})
		r.overwrite("globex", "?", []byte{})
		found := r.findings()
		r.equal(strings.Contains(found, "a checkpoint of 65536 was signed"), true)
		r.equal(strings.Contains(found, `globex: key "?": Remit stores nothing under such a key`), true)
	})
}

func TestReleasedStoresCheckClean(t *testing.T) {
	t.Parallel()
	for _, entry := range must(os.ReadDir(releasedDir)) {
		for _, form := range []string{"bbolt", "postgres", "backup"} {
			t.Run(entry.Name()+"/"+form, func(t *testing.T) {
				r, set := openDataSet(t, filepath.Join(releasedDir, entry.Name()), form)
				r.equal(r.findings(set.Checkpoint), "")
			})
		}
	}
}

// randomStep does one thing to a grant or to an earlier decision. Many of them are refused, as they may be in use.
func (r *rig) randomStep(random *rand.Rand, g *remitv1.Grant, decisions []string) []string {
	c := keyed(refund(g, 1+random.IntN(9)), fmt.Sprint("key", random.IntN(400)))
	earlier := decisions[len(decisions)-1-random.IntN(min(len(decisions), 8))]
	outcomes := []remitv1.Outcome{succeeded, notAttempted, remitv1.Outcome_OUTCOME_UNKNOWN}
	switch random.IntN(8) {
	case 0, 1, 2, 3:
		d := r.authorize(c)
		if gist(d) == "allow" && random.IntN(2) == 0 {
			r.reserve(d.Id, c, time.Duration(1+random.IntN(200))*time.Second)
		}
		if gist(d) == "allow" && random.IntN(3) > 0 {
			r.commit(d.Id, c, "a")
		}
		return append(decisions, d.Id)
	case 4:
		_ = r.report(earlier, outcomes[random.IntN(len(outcomes))], nil)
	case 5:
		_ = r.report(earlier, succeeded, usd(fmt.Sprint(random.IntN(15))))
	case 6:
		_, _ = r.Release(r.pep, &remitv1.ReleaseRequest{DecisionId: earlier})
	case 7:
		r.run(refundWithMemo(g, 1+600*random.IntN(2), largeText(fmt.Sprint(random.IntN(3)))))
	}
	return decisions
}

func TestAStoreChecksCleanAfterAnyWorkload(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		r.countEveryWay()
		random := rand.New(rand.NewPCG(1, 2))
		pauses := []time.Duration{0, time.Second, time.Minute, 40 * time.Minute, 13 * time.Hour, 16 * 24 * time.Hour}
		decisions := []string{"none"}
		tenants := []string{"acme", "globex"}
		var grants []*remitv1.Grant
		for round := range 30 {
			root := r.issue(&spec{Tenant: tenants[round%2], Budgets: usd("5000"), MaxHops: 1})
			grants = append(grants, root, r.issue(&spec{ParentId: root.Id, Budgets: usd("900"), Subject: convert.Agent("bot")}))
			for range 12 {
				decisions = r.randomStep(random, grants[len(grants)-1-random.IntN(min(len(grants), 4))], decisions)
				r.advance(pauses[random.IntN(3)])
			}
			if round%7 == 0 {
				r.revoke(root)
			}
			r.equal(r.findings(), "")
			r.advance(pauses[random.IntN(len(pauses))])
			if random.IntN(3) > 0 {
				r.sweepNow()
				r.equal(r.findings(), "")
			}
		}
	})
}

func TestAStoreChecksCleanWhileItIsInUse(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		r.countEveryWay()
		var callers sync.WaitGroup
		defer callers.Wait()
		for seed, tenant := range []string{"acme", "globex"} {
			g := r.issue(&spec{Tenant: tenant, Budgets: usd("5000")})
			callers.Go(func() {
				random := rand.New(rand.NewPCG(uint64(seed), 0))
				for decisions := []string{"none"}; len(decisions) < 60; {
					c := refund(g, 1+random.IntN(9))
					decisions = append(decisions, r.commit(r.authorize(c).Id, c, "a").Id)
				}
			})
		}
		for range 10 {
			r.equal(r.findings(), "")
		}
	})
}
