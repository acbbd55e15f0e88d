package store

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"weak"
)

func TestFailureDiscardsOnlyItsOwnWrites(t *testing.T) {
	onBoth(t, func(t *testing.T, a, b *DB) {
		runs := 0
		count := func(tx *Tx) error {
			runs++
			increment(tx, "t", "n")
			return nil
		}
		panicking := func(tx *Tx) error {
			increment(tx, "t", "n")
			panic("on purpose")
		}
		updates := queue(t, a, "t", count, incrementing(errRefused), panicking, count)
		must(t, updates[0].wait(0))
		must(t, updates[3].wait(0))
		wantError(t, updates[1].wait(0), errRefused)
		func() {
			defer func() { wantMessage(t, fmt.Errorf("%v", recover()), "on purpose") }()
			_ = updates[2].wait(0)
		}()
		expect(t, b, "t", "n", "2")
		if runs != 2 {
			t.Fatalf("two functions ran %d times", runs)
		}
	})
}

func TestGoexitFailsItsBatchOnly(t *testing.T) {
	onBoth(t, func(t *testing.T, a, b *DB) {
		err := a.Update(t.Context(), []Space{"t"}, func(*Tx) error {
			runtime.Goexit()
			return nil
		})
		wantError(t, err, errBatchExited)
		put(t, a, "t", "k", "v")
		expect(t, b, "t", "k", "v")
	})
}

func TestMisuseFailsTheTransaction(t *testing.T) {
	key := []byte("k")
	misuses := map[string]func(*Tx){
		`wrote to space "u"`:       func(tx *Tx) { tx.Put("u", key, nil) },
		`wrote to space "$system"`: func(tx *Tx) { tx.Delete(System, key) },
		`read space "u"`:           func(tx *Tx) { _, _ = tx.Get("u", key) },
		`read space "$shared"`:     func(tx *Tx) { _ = tx.Scan(Shared, Range{}, nil) },
		"lists the spaces":         func(tx *Tx) { _, _ = tx.Spaces() },
		"not 0":                    func(tx *Tx) { tx.Put("t", nil, nil) },
		"not 2001":                 func(tx *Tx) { tx.Put("t", make([]byte, MaxKeySize+1), nil) },
		"over the limit":           func(tx *Tx) { tx.Put("t", key, make([]byte, MaxValueSize+1)) },
	}
	onBoth(t, func(t *testing.T, a, b *DB) {
		for message, misuse := range misuses {
			wantMessage(t, a.Update(t.Context(), []Space{"t"}, func(tx *Tx) error {
				increment(tx, "t", "n")
				misuse(tx)
				return nil
			}), message)
		}
		wantMessage(t, a.View(t.Context(), putting("t", "n", "1")), "View cannot write")
		for _, space := range []Space{"", "$remit", Space(strings.Repeat("x", 256))} {
			wantMessage(t, a.Update(t.Context(), []Space{space}, putting(space, "k", "v")), "cannot name a space")
			wantMessage(t, a.Update(t.Context(), []Space{System}, putting(space, "k", "v")), "wrote to space")
			expect(t, a, space, "format", "")
		}
		expect(t, b, "t", "n", "")

		var leaked *Tx
		must(t, a.Update(t.Context(), []Space{"t"}, func(tx *Tx) error {
			leaked = tx
			_, err := tx.Get(System, key)
			return err
		}))
		_, err := leaked.Get("t", key)
		wantError(t, err, errTxEnded)
	})
}

func TestConcurrentUpdatesAreSerial(t *testing.T) {
	kinds := [][]Space{{"a"}, {"b"}, {"a", Shared}, {Shared, "b"}, {"b", "a"}, {"a", "b", "a"}, {Shared}, {System}}
	onBoth(t, func(t *testing.T, a, b *DB) {
		// A hint for a space that is not locked must not be read before the lock is taken.
		ctx := WithPrefetch(WithPrefetch(t.Context(), Shared, []byte("n")), "a", []byte("n"), []byte("!n"))
		replicas := []*DB{a, b}
		var wg sync.WaitGroup
		for i := range 4 * len(kinds) {
			wg.Go(func() {
				locks := lockSet(kinds[i/4])
				db := replicas[i%2]
				for range 10 {
					err := db.Update(ctx, locks, func(tx *Tx) error {
						for _, space := range []Space{"a", "b", Shared} {
							if locks.mayWrite(space) {
								increment(tx, space, "n")
								increment(tx, space, "!n")
							}
						}
						return nil
					})
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
		for space, want := range map[Space]string{"a": "200", "b": "200", Shared: "160"} {
			expect(t, a, space, "n", want)
			expect(t, b, space, "!n", want)
		}
	})
}

func TestUpdateThatGaveUpNeverRuns(t *testing.T) {
	onBoth(t, func(t *testing.T, a, b *DB) {
		release := hold(t, a, "t")
		ctx, cancel := context.WithCancel(t.Context())
		u := newUpdate(ctx, []Space{"t"}, putting("t", "late", "v"))
		b.committer.enqueue(b.backend.lane(u.locks), u)
		cancel()
		wantError(t, u.wait(0), context.Canceled)
		release()
		put(t, b, "t", "k", "v")
		expect(t, a, "t", "late", "")
	})
}

func TestCanceledUpdateReturnsOnlyAfterItsFunction(t *testing.T) {
	onBoth(t, func(t *testing.T, a, _ *DB) {
		ctx, cancel := context.WithCancel(t.Context())
		var ended atomic.Bool
		err := a.Update(ctx, []Space{"t"}, func(tx *Tx) error {
			defer ended.Store(true)
			cancel()
			for range 1000 {
				runtime.Gosched()
			}
			return tx.Scan("t", Range{}, nil)
		})
		wantError(t, err, context.Canceled)
		if !ended.Load() {
			t.Fatal("Update returned while its function ran")
		}
	})
}

func TestLargestKeyAndValueAreStoredWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, a, b *DB) {
		space, key, big := Space(noise(maxSpaceSize)), noise(MaxKeySize), strings.Repeat("v", MaxValueSize)
		for _, err := range inOneBatch(t, a, space, func(tx *Tx) error {
			tx.Put(space, []byte(key), []byte(big))
			tx.Put(space, []byte("\xff"), []byte("same update"))
			return nil
		}, putting(space, "\xff\xff", "next batch")) {
			must(t, err)
		}
		var sizes []int
		must(t, b.View(t.Context(), func(tx *Tx) error {
			return tx.Scan(space, Range{}, func(_, value []byte) (bool, error) {
				sizes = append(sizes, len(value))
				return true, nil
			})
		}))
		if got := fmt.Sprint(sizes); got != "[67108864 11 10]" {
			t.Fatalf("scanned values of sizes %s", got)
		}
	})
}

func TestCloseWaitsForUpdatesAndRefusesLaterCalls(t *testing.T) {
	onBoth(t, func(t *testing.T, a, _ *DB) {
		updates := queue(t, a, "t", putting("t", "k", "v"))
		must(t, a.Close())
		must(t, updates[0].wait(0))
		wantError(t, a.Update(t.Context(), nil, nil), ErrClosed)
		wantError(t, a.View(t.Context(), nil), ErrClosed)
	})
}

// A transaction points to its batch and to the one before. If those kept their updates, a store that is never idle
// would keep every update that it ever ran.
func TestAFinishedBatchKeepsNoUpdateAlive(t *testing.T) {
	onBoth(t, func(t *testing.T, db, _ *DB) {
		var kept *Tx
		var request weak.Pointer[[1024]byte]
		func() {
			held := new([1024]byte)
			request = weak.Make(held)
			keep := func(tx *Tx) error {
				kept = tx
				return nil
			}
			use := func(tx *Tx) error { return putting("a", "key", string(held[:1]))(tx) }
			must(t, errors.Join(inOneBatch(t, db, "a", keep, use)...))
		}()
		eventually(t, "the request is collected", func() bool {
			runtime.GC()
			return request.Value() == nil
		})
		runtime.KeepAlive(kept)
	})
}
