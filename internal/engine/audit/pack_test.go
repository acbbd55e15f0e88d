package audit

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/remit-pdp/remit/store"
)

func storedChunks(t *testing.T, g Log) (chunks [][]byte) {
	check(t, g.DB.View(t.Context(), func(tx *store.Tx) error {
		chunks = nil
		return tx.Scan(acme, chunksFrom(0), func(_, stored []byte) (bool, error) {
			chunks = append(chunks, bytes.Clone(stored))
			return true, nil
		})
	}))
	return chunks
}

func problemsOf(t *testing.T, g Log) (problems []string) {
	check(t, g.DB.View(t.Context(), func(tx *store.Tx) error {
		_, err := Check(tx, acme, nil, func(problem string) { problems = append(problems, problem) })
		return err
	}))
	return problems
}

func indexAndPack(t *testing.T, g Log) {
	check(t, g.Index(t.Context()))
	check(t, g.Pack(t.Context()))
}

// fillWithRefunds makes every other entry one that is due after 30 days.
func fillWithRefunds(t *testing.T, g Log, n int) {
	fill(t, g.DB, n, func(i int, e *Entry) {
		*e = *refund()
		e.Kind = inTurn(i, Authorize, Commit)
	})
}

func TestPackingSavesSpaceAndChangesNoByte(t *testing.T) {
	onBothStores(t, func(t *testing.T, g Log) {
		long := refund()
		long.Kind, long.Arguments = Commit, `{"text":"`+strings.Repeat("x", packBytes)+`"}`
		write(t, g.DB, refund(), long, refund())
		fillWithRefunds(t, g, segmentSize+50)
		checkpoint := sign(t, g)
		exported := export(t, g, checkpoint)
		lines := readAll(t, g.DB, acme)

		indexAndPack(t, g)
		if stored := len(slices.Concat(storedChunks(t, g)...)); stored > len(exported)/4 {
			t.Errorf("%d bytes are stored in %d", len(exported), stored)
		}
		if !bytes.Equal(export(t, g, checkpoint), exported) {
			t.Error("the export has changed")
		}
		if problems := problemsOf(t, g); problems != nil {
			t.Error(problems)
		}
		_, keys := signer(t, 1)
		for _, index := range []int64{0, 1, 2, 1000, segmentSize - 1, segmentSize} {
			proof, err := g.Prove(t.Context(), index, checkpoint.Tree.N)
			check(t, err)
			proof.Checkpoint = checkpoint.Note
			entry, _, err := proof.Check(keys)
			check(t, err)
			for _, newestFirst := range []bool{false, true} {
				page, err := g.Find(t.Context(), Query{Filter: Filter{DecisionID: entry.DecisionID}, NewestFirst: newestFirst})
				check(t, err)
				if !slices.EqualFunc(page.Entries, lines[index:index+1], bytes.Equal) {
					t.Errorf("the decision of entry %d finds %d entries, or another", index, len(page.Entries))
				}
			}
		}
	})
}

func TestPackingAndPruningDoNotUndoEachOther(t *testing.T) {
	now := epoch.Add(40 * day)
	planned := func(t *testing.T, g Log) (pack *packStep, prune *prunePlan) {
		fillWithRefunds(t, g, segmentSize)
		check(t, g.Index(t.Context()))
		check(t, g.DB.View(t.Context(), func(tx *store.Tx) (err error) {
			pack, err = planPacking(tx, acme)
			check(t, err)
			prune, err = planPruning(tx, acme, usual.Cutoffs(now), now)
			return err
		}))
		return pack, prune
	}
	for _, order := range []string{"pack prune", "prune pack", "pack later-steps pack prune", "pack new-pruning pack"} {
		t.Run(order, func(t *testing.T) {
			g := Log{openStore(t), acme}
			pack, prune := planned(t, g)
			earlier := sign(t, g)
			steps := map[string]func(){
				"pack":        func() { update(t, g.DB, pack.apply) },
				"prune":       func() { update(t, g.DB, prune.apply) },
				"later-steps": func() { check(t, g.Pack(t.Context())) },
				"new-pruning": func() { check(t, g.Prune(t.Context(), usual, now)) },
			}
			for step := range strings.FieldsSeq(order + " later-steps new-pruning") {
				steps[step]()
			}
			got, err := verify(t, export(t, g, sign(t, g)), &earlier)
			if err != nil || got.Pruned != segmentSize/2 || problemsOf(t, g) != nil {
				t.Errorf("got %d pruned, %v, %v", got.Pruned, err, problemsOf(t, g))
			}
			isPlain := func(chunk []byte) bool { return bytes.Contains(chunk, []byte(`"tool":`)) && chunk[0] == '{' }
			if slices.ContainsFunc(storedChunks(t, g), isPlain) {
				t.Error("a part of the segment is not packed")
			}
		})
	}
}

func TestADamagedPackIsNeverReadAsFewerEntries(t *testing.T) {
	g := Log{openStore(t), acme}
	fillWithRefunds(t, g, segmentSize)
	indexAndPack(t, g)
	checkpoint := sign(t, g)
	update(t, g.DB, func(tx *store.Tx) error {
		return tx.Scan(acme, chunksFrom(0), func(key, pack []byte) (bool, error) {
			tx.Put(acme, bytes.Clone(key), pack[:len(pack)/2])
			return false, nil
		})
	})
	if _, err := g.Find(t.Context(), Query{Filter: Filter{Since: epoch.Add(-time.Hour)}}); !errors.Is(err, store.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
	if problems := problemsOf(t, g); !slices.Contains(problems, "entry 0 has changed") {
		t.Errorf("got %v", problems)
	}
	if _, err := verify(t, export(t, g, checkpoint), nil); err == nil {
		t.Error("the export verifies")
	}
}
