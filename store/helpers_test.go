package store

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/remit-pdp/remit/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var errRefused = errors.New("refused on purpose")

// onBoth runs a test on each back end. On PostgreSQL a and b are two replicas; on bbolt they are one.
func onBoth(t *testing.T, test func(t *testing.T, a, b *DB)) {
	t.Run("bbolt", func(t *testing.T) {
		db := open(t, filepath.Join(t.TempDir(), "remit.db"))
		test(t, db, db)
	})
	t.Run("postgres", func(t *testing.T) {
		url := pgtest.URL(t)
		test(t, open(t, url), open(t, url))
	})
}

func open(t testing.TB, url string) *DB {
	t.Helper()
	db, err := Open(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hold keeps a space locked, and its lane busy, until the returned function is called.
func hold(t *testing.T, db *DB, spaces ...Space) (release func()) {
	entered, proceed, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		done <- db.Update(t.Context(), spaces, func(*Tx) error {
			close(entered)
			select {
			case <-proceed:
			case <-t.Context().Done():
			}
			return nil
		})
	}()
	select {
	case <-entered:
	case err := <-done:
		t.Fatal(err)
	}
	return func() {
		close(proceed)
		must(t, <-done)
	}
}

// queue puts updates into one batch, in order.
func queue(t *testing.T, db *DB, space Space, fns ...func(*Tx) error) (updates []*update) {
	defer hold(t, db, space)()
	for _, fn := range fns {
		u := newUpdate(t.Context(), []Space{space}, fn)
		db.committer.enqueue(db.backend.lane(u.locks), u)
		updates = append(updates, u)
	}
	return updates
}

func inOneBatch(t *testing.T, db *DB, space Space, fns ...func(*Tx) error) (errs []error) {
	for _, u := range queue(t, db, space, fns...) {
		errs = append(errs, u.wait(0))
	}
	return errs
}
