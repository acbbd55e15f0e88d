package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The format is the decimal number under formatKey in formatBucket, whose name no space can have.
var formatBucket, formatKey = []byte("$remit"), []byte("format")

// boltMigrations[n] takes a file from format n to n+1. Format 0 is a file without buckets.
var boltMigrations = []func(*bbolt.Tx) error{
	func(tx *bbolt.Tx) error {
		_, err := tx.CreateBucket(formatBucket)
		return err
	},
}

// lockWait lets a process that is just exiting release the file.
const lockWait = time.Second

func openBolt(path string) (*boltBackend, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	size, err := inspectBolt(path)
	if err != nil {
		return nil, err
	}
	db, err := openMigrated(path, bbolt.Options{InitialMmapSize: mapSize(size + 256<<30)})
	if err != nil {
		return nil, err
	}
	// A process that was killed may have left its last commit written but not synced.
	if err := errors.Join(db.Sync(), syncFolder(filepath.Dir(path))); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &boltBackend{db: db}, nil
}

// mapSize is how much address space to reserve. Outgrowing it makes the writer, and everyone behind
// it, wait for all open Views. Windows makes the file as large as the map, so it gets little.
func mapSize(wanted int64) int {
	if runtime.GOOS == "windows" || math.MaxInt == math.MaxInt32 {
		return 64 << 20
	}
	return int(wanted)
}

// inspectBolt checks a file read-only and returns its size. Opening for writing can already change it.
func inspectBolt(path string) (int64, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return 0, nil
	case err != nil:
		return 0, err
	case !info.Mode().IsRegular():
		return 0, fmt.Errorf("%w: it is not a regular file", ErrForeign)
	case info.Size() == 0:
		return 0, nil
	}
	db, err := openFile(path, bbolt.Options{ReadOnly: true})
	if err != nil {
		return 0, err
	}
	defer db.Close()
	return info.Size(), guarded(func() error { return db.View(checkBolt) })
}

func checkBolt(tx *bbolt.Tx) error {
	info, err := os.Stat(tx.DB().Path())
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return fmt.Errorf("%w: the file is cut off at %d of %d bytes", ErrCorrupt, info.Size(), tx.Size())
	}
	_, err = boltFormat(tx)
	return err
}

func openMigrated(path string, options bbolt.Options) (*bbolt.DB, error) {
	db, err := openFile(path, options)
	if errors.Is(err, syscall.ENOMEM) { // the process's address space is limited
		options.InitialMmapSize = 0
		db, err = openFile(path, options)
	}
	if err != nil {
		return nil, err
	}
	if err := guarded(func() error { return migrateBolt(db) }); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func openFile(path string, options bbolt.Options) (db *bbolt.DB, err error) {
	// The free list stays on disk: rebuilding it reads the whole file, on a goroutine where the
	// panic for a bad page cannot be caught.
	options.FreelistType, options.Timeout, options.NoStatistics = bbolt.FreelistMapType, lockWait, true
	err = guarded(func() (err error) {
		db, err = bbolt.Open(path, 0o600, &options)
		return err
	})
	var errno syscall.Errno
	switch {
	case err == nil, errors.As(err, &errno), errors.Is(err, ErrCorrupt):
		return db, err
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, ErrLocked
	}
	return nil, fmt.Errorf("%w, or the file is something else: %w", ErrCorrupt, err)
}

func boltFormat(tx *bbolt.Tx) (int, error) {
	bucket := tx.Bucket(formatBucket)
	if bucket == nil {
		if name, _ := tx.Cursor().First(); name != nil {
			return 0, fmt.Errorf("%w: it is another program's bbolt file", ErrForeign)
		}
		return 0, nil
	}
	format, err := strconv.Atoi(string(bucket.Get(formatKey)))
	if err != nil {
		return 0, fmt.Errorf("%w: its format is unreadable", ErrCorrupt)
	}
	return format, checkFormat(format, len(boltMigrations))
}

func migrateBolt(db *bbolt.DB) error {
	tx, err := db.Begin(true)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	format, err := boltFormat(tx)
	if err != nil || format == len(boltMigrations) {
		return err
	}
	for _, migrate := range boltMigrations[format:] {
		if err := migrate(tx); err != nil {
			return err
		}
	}
	if err := tx.Bucket(formatBucket).Put(formatKey, []byte(strconv.Itoa(len(boltMigrations)))); err != nil {
		return err
	}
	return tx.Commit()
}

// guarded runs bbolt on a file that may make it panic or fault.
func guarded(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer catchDamage(&err)
	return fn()
}

// syncFolder makes a new file's name durable. Windows cannot sync a folder.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
