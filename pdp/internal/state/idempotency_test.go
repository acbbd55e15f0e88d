package state

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/remit-pdp/remit/internal/testkit/pgtest"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/store"
)

var acme = Scope{Tenant: "acme", NoBundle: true}

func numberedKey(n int) []byte { return idempotencyKey("dana", "bot", fmt.Sprint(n)) }

func TestIdempotencyKeysAreKeptWhereverTheyWereFirstStored(t *testing.T) {
	t.Run("bbolt", func(t *testing.T) {
		db, err := store.OpenTemp(t.Context())
		check(t, err)
		keepsKeysLikeAMap(t, db, 6000)
	})
	t.Run("postgres", func(t *testing.T) {
		db, err := store.Open(t.Context(), pgtest.URL(t))
		check(t, err)
		keepsKeysLikeAMap(t, db, 300)
	})
}

// keepsKeysLikeAMap starts with keys in both places, as after an upgrade or a move to the other back end.
func keepsKeysLikeAMap(t *testing.T, db *store.DB, keys int) {
	defer db.Close()
	s := New(db, Options{})
	random := rand.New(rand.NewPCG(1, 2))
	model := make([]string, keys)
	check(t, s.Update(t.Context(), acme, func(w *Writer) error {
		for n := range keys * 2 / 3 {
			call := ident.NewSerial(time.Now())
			model[n] = ident.Encoding.EncodeToString(call[:])
			if n%2 == 0 {
				w.put(w.Tenant, numberedKey(n), []byte(model[n]))
			} else {
				w.addToTree(0, newKeyEntry(hashOfKey(numberedKey(n)), call))
			}
		}
		return nil
	}))
	for _, percentStored := range []int{90, 50, 10, 90} {
		check(t, s.Update(t.Context(), acme, func(w *Writer) error {
			for range keys {
				n := random.IntN(keys)
				if random.IntN(100) < percentStored {
					model[n] = ident.SerialOf(ident.New(ident.Decision, "acme", time.Now()))
					w.storeKey(numberedKey(n), model[n])
				} else if w.serialWithKey(numberedKey(n)) != "" {
					model[n] = ""
					w.removeKey(numberedKey(n))
				}
				if got := w.serialWithKey(numberedKey(n)); got != model[n] {
					return fmt.Errorf("key %d has %q after its change, want %q", n, got, model[n])
				}
			}
			return nil
		}))
		check(t, s.View(t.Context(), acme, func(snap *Snapshot) error {
			for n, want := range model {
				if got := snap.serialWithKey(numberedKey(n)); got != want {
					return fmt.Errorf("key %d has %q, want %q", n, got, want)
				}
			}
			return nil
		}))
	}
}

func TestTreeOfKeysDoesNotGrowWithKeysThatAreGone(t *testing.T) {
	db, err := store.OpenTemp(t.Context())
	check(t, err)
	defer db.Close()
	const live, ever = 500, 10_000
	stored := 0
	check(t, New(db, Options{}).Update(t.Context(), acme, func(w *Writer) error {
		for n := range ever {
			w.storeKey(numberedKey(n), ident.SerialOf(ident.New(ident.Decision, "acme", time.Now())))
			if n >= live {
				w.removeKey(numberedKey(n - live))
			}
		}
		for _, node := range w.scan(w.Tenant, store.Range{Prefix: join(keyNodePrefix)}) {
			stored += keyNode(node).count()
		}
		return nil
	}))
	if stored < live-maxRootEntries || stored > 2*live {
		t.Errorf("the tree has %d entries for %d keys", stored, live)
	}
}

func TestADamagedNodeDoesNotPassForAFreeKey(t *testing.T) {
	db, err := store.OpenTemp(t.Context())
	check(t, err)
	defer db.Close()
	for node, damaged := range map[string]bool{"": true, "\x02": true, "\x00short": true, "\x01": false} {
		err := New(db, Options{}).Update(t.Context(), acme, func(w *Writer) error {
			w.put(w.Tenant, join(keyRootKey), []byte(node))
			w.serialWithKey(numberedKey(1))
			return nil
		})
		if (err != nil) != damaged {
			t.Errorf("%q: got %v", node, err)
		}
	}
}
