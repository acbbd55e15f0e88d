package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"go.etcd.io/bbolt"
)

// storeFile is a closed store of some hundred pages.
func storeFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "data", "remit.db")
	db := open(t, path)
	fill(t, db, "t", "k", 1000, noise(500))
	must(t, db.Close())
	return path
}

func editBolt(t *testing.T, path string, edit func(*bbolt.Tx) error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoFreelistSync: true})
	must(t, err)
	must(t, errors.Join(db.Update(edit), db.Close()))
}

func overwrite(t *testing.T, path string, offset int, data string) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteAt([]byte(data), int64(offset))
	must(t, errors.Join(err, file.Close()))
}

func TestBadFileIsRefusedUntouched(t *testing.T) {
	page := os.Getpagesize()
	cut := func(size int) func(*testing.T, string) {
		return func(t *testing.T, path string) { must(t, os.Truncate(path, int64(size))) }
	}
	for name, c := range map[string]struct {
		spoil func(*testing.T, string)
		want  error
	}{
		"text":         {func(t *testing.T, path string) { must(t, os.WriteFile(path, []byte("notes\n"), 0o600)) }, ErrCorrupt},
		"garbage":      {func(t *testing.T, path string) { overwrite(t, path, 0, noise(1<<20)) }, ErrCorrupt},
		"bad pages":    {func(t *testing.T, path string) { overwrite(t, path, 2*page, noise(1<<20)) }, ErrCorrupt},
		"cut in meta":  {cut(page + 100), ErrCorrupt},
		"cut to meta":  {cut(2 * page), ErrCorrupt},
		"cut in pages": {cut(200_000), ErrCorrupt},
		"foreign": {func(t *testing.T, path string) {
			editBolt(t, path, func(tx *bbolt.Tx) error { return tx.DeleteBucket([]byte(ownBucket)) })
		}, ErrForeign},
		"newer": {func(t *testing.T, path string) {
			editBolt(t, path, settingFormat("99"))
		}, ErrNewer},
		"locked": {func(t *testing.T, path string) { open(t, path) }, ErrLocked},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := storeFile(t)
			c.spoil(t, path)
			before, _ := os.ReadFile(path)
			_, err := Open(t.Context(), path)
			wantError(t, err, c.want)
			wantMessage(t, err, path)
			if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
				t.Fatal("the file was changed")
			}
		})
	}
}

func TestDamageWhileOpenIsAnError(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let a mapped file be cut")
	}
	for _, spoil := range []func(string){
		func(path string) { overwrite(t, path, 2*os.Getpagesize(), noise(1<<20)) },
		func(path string) { must(t, os.Truncate(path, int64(2*os.Getpagesize()))) },
	} {
		path := storeFile(t)
		db := open(t, path)
		expect(t, db, "t", "k000999", noise(500))
		spoil(path)
		wantError(t, db.View(t.Context(), getting("t", "k000999", new(string))), ErrCorrupt)
		wantError(t, db.Update(t.Context(), []Space{"t"}, getting("t", "k000999", new(string))), ErrCorrupt)
		wantError(t, db.Update(t.Context(), []Space{"t"}, putting("t", "k", "v")), ErrCorrupt)
	}
}

func lastCommit(t *testing.T, db *DB) (id int) {
	must(t, db.backend.(*boltBackend).db.View(func(tx *bbolt.Tx) error {
		id = tx.ID()
		return nil
	}))
	return id
}

func TestWaitingUpdatesShareOneCommit(t *testing.T) {
	db := open(t, storeFile(t))
	count := incrementing(nil)
	for _, c := range []struct {
		fn            func(*Tx) error
		updates, want int
	}{
		{fn: count, updates: 64, want: 1},
		{fn: count, updates: maxBatchUpdates + 1, want: 2},
		{fn: getting("t", "n", new(string)), updates: 64, want: 0},
	} {
		before := lastCommit(t, db)
		must(t, errors.Join(inOneBatch(t, db, "t", slices.Repeat([]func(*Tx) error{c.fn}, c.updates)...)...))
		if got := lastCommit(t, db) - before; got != c.want {
			t.Errorf("%d updates took %d commits, want %d", c.updates, got, c.want)
		}
	}
	expect(t, db, "t", "n", "321")
}

func TestFullDiskFailsTheWholeBatchAndWritesResume(t *testing.T) {
	db := open(t, storeFile(t))
	file := db.backend.(*boltBackend).db
	file.MaxSize = 1
	refuse := func(*Tx) error { return errRefused }
	for _, err := range inOneBatch(t, db, "t", putting("t", "k", noise(1<<20)), getting("t", "k", new(string)), refuse) {
		wantMessage(t, err, "maximum size")
	}
	expect(t, db, "t", "k", "")
	file.MaxSize = 0
	put(t, db, "t", "k", "v")
	expect(t, db, "t", "k", "v")
}

// stalledDisk is a back end whose commits wait.
type stalledDisk struct {
	backend
	session
	reached func()
	resume  chan struct{}
}

func (d stalledDisk) newSession() session {
	d.session = d.backend.newSession()
	return d
}

func (d stalledDisk) commit(writes *overlay) error {
	d.reached()
	<-d.resume
	return d.session.commit(writes)
}

func TestUpdateReturnsWhileTheDiskStalls(t *testing.T) {
	db := open(t, storeFile(t))
	ctx, cancel := context.WithCancel(t.Context())
	disk := stalledDisk{backend: db.backend, reached: cancel, resume: make(chan struct{})}
	db.committer.backend = disk
	defer close(disk.resume)
	wantError(t, db.Update(ctx, []Space{"t"}, putting("t", "k", "v")), context.Canceled)
	expect(t, db, "t", "k", "")
}

func TestTempStartsEmptyAndIsGoneOnClose(t *testing.T) {
	for range 2 {
		db, err := OpenTemp(t.Context())
		must(t, err)
		expect(t, db, "t", "k", "")
		put(t, db, "t", "k", "v")
		expect(t, db, "t", "k", "v")
		path := db.backend.(*boltBackend).db.Path()
		must(t, db.Close())
		_, err = os.Stat(path)
		wantError(t, err, os.ErrNotExist)
	}
}

func TestReadsDoNotAllocate(t *testing.T) {
	db := open(t, storeFile(t))
	must(t, db.View(t.Context(), func(tx *Tx) error {
		allocations := testing.AllocsPerRun(100, func() {
			key := []byte("k000500")
			if value, _ := tx.Get("t", key); len(value) != 500 {
				t.Error("the value is missing")
			}
		})
		if allocations != 0 {
			t.Errorf("a Get allocates %v times", allocations)
		}
		return nil
	}))
}

func TestNotesOfReusedPagesDoNotPileUp(t *testing.T) {
	db, err := OpenTemp(t.Context())
	must(t, err)
	defer db.Close()
	const commits = 8 * forgetAllocationsEvery
	page := noise(os.Getpagesize() / 3)
	for i := range commits {
		put(t, db, "t", fmt.Sprintf("k%06d", i), page)
	}
	notes := allocationNotes(db.backend.(*boltBackend).db)
	if !notes.IsValid() {
		t.Fatal("this version of bbolt keeps no such notes; see whether it still needs forgetAllocations")
	}
	if notes.Len() > forgetAllocationsEvery {
		t.Errorf("%d commits left %d notes", commits, notes.Len())
	}
	must(t, db.Check(t.Context()))
}
