package store

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
)

// Every key is raised between any two reads of the View, which must still see them all alike.
func TestViewIsOneSnapshot(t *testing.T) {
	places := []place{{System, "!n"}, {"t", "!n"}, {"t", "n"}, {Shared, "n"}, {"t", "!m"}, {"u", "n"}, {"t", "m"}}
	raise := func(tx *Tx) error {
		for _, p := range places {
			increment(tx, p.space, p.key)
		}
		return nil
	}
	onBoth(t, func(t *testing.T, a, b *DB) {
		raised := 0
		for first := range places {
			for count := 2; count <= len(places); count++ {
				acknowledged := raised
				var seen []int
				must(t, a.View(t.Context(), func(tx *Tx) error {
					seen = nil
					for _, p := range slices.Concat(places[first:], places)[:count] {
						seen = append(seen, number(tx, p.space, p.key))
						must(t, b.Update(t.Context(), []Space{System}, raise))
						raised++
					}
					return nil
				}))
				if slices.Min(seen) != slices.Max(seen) || seen[0] < acknowledged {
					t.Fatalf("saw %v after %d was acknowledged", seen, acknowledged)
				}
			}
		}
	})
}

func TestViewSeesEveryAcknowledgedWrite(t *testing.T) {
	onBoth(t, func(t *testing.T, a, b *DB) {
		for i := range 8 {
			t.Run(strconv.Itoa(i), func(t *testing.T) {
				t.Parallel()
				key := fmt.Sprint("!", i)
				expect(t, b, "t", key, "")
				for n := range 20 {
					put(t, a, "t", key, strconv.Itoa(n))
					expect(t, b, "t", key, strconv.Itoa(n))
				}
			})
		}
	})
}

func TestViewDoesNotWaitForWriters(t *testing.T) {
	onBoth(t, func(t *testing.T, a, _ *DB) {
		put(t, a, "t", "k", "v")
		defer hold(t, a, System)()
		expect(t, a, "t", "k", "v")
	})
}

func fill(t testing.TB, db *DB, space Space, prefix string, count int, value string) {
	t.Helper()
	must(t, db.Update(t.Context(), []Space{space}, func(tx *Tx) error {
		for i := range count {
			tx.Put(space, fmt.Appendf(nil, "%s%06d", prefix, i), []byte(value))
		}
		return nil
	}))
}

func TestLongViewRunsOnceAndHoldsUpNoWriter(t *testing.T) {
	onBoth(t, func(t *testing.T, a, b *DB) {
		fill(t, a, "t", "!", 3000, "old")
		fill(t, a, "u", "k", 3000, "old")
		for _, reverse := range []bool{false, true} {
			runs, seen := 0, 0
			must(t, a.View(t.Context(), func(tx *Tx) error {
				runs++
				spaces, _ := tx.Spaces()
				fill(t, b, "t", "!", 3000, "new")
				fill(t, b, "u", "z", 20, noise(1<<20)) // the file grows
				for _, space := range spaces {
					must(t, tx.Scan(space, Range{Reverse: reverse}, func(_, value []byte) (bool, error) {
						if string(value) == "old" {
							seen++
						}
						return true, nil
					}))
				}
				return nil
			}))
			if runs != 1 || seen != 6000 {
				t.Fatalf("ran %d times and saw %d of 6000 old values", runs, seen)
			}
			expect(t, a, "t", "!000001", "new")
			fill(t, a, "t", "!", 3000, "old")
		}
	})
}
