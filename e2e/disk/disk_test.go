//go:build linux

// Package disk holds the engine on bbolt to the promises of docs/operator/guarantees.md when the disk fails: it loses power,
// refuses to sync, or gives back other bytes than it was given.
//
// Two tenants issue grants, commit calls, approve, halt and revoke, while strace records each write and sync of the
// engine, including the file's creation, its growth and a compaction. For the moment before a sync, the test builds
// the files that a power cut could leave: the unsynced writes are dropped, kept, reordered, or torn into sectors of
// 512 bytes. A new file or folder is lost unless the folder that holds it was synced. The engine is then started on
// those files, and each tenant's state must be one that its client saw, no older than its last acknowledgment.
// TestHarnessNoticesMissingSyncs takes each kind of sync out of the record, and expects a broken promise.
//
// strace also makes syncs fail. The test then loses those writes as Linux does: they can still be read, but no later
// sync stores them. Both tests skip without strace.
//
// For damage, the test flips one bit of a store that was stopped or killed, or cuts the file short. It aims most flips
// at bytes that are in use. A process with 512 MiB and 30 seconds then reads every key, verifies the logs, makes new
// calls and reads again. If any request finds damage, the check of the whole store must find it too.
//
// `make test-slow` cuts the power at a sample of the syncs and damages 60 files. `make soak` cuts it at every sync, and
// damages 1,000.
package disk

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/remit-pdp/remit/pdp"
	"github.com/remit-pdp/remit/store"
)

var (
	seed = flag.Uint64("seed", 1, "chooses the faults; 0 draws one")
	soak = flag.Bool("soak", false, "run at full size")
)

const (
	bundleFolder = "testdata/bundle"
	// programVariable makes the test binary run as one of the programs that the tests start.
	programVariable = "DISK_TEST_PROGRAM"
)

func TestMain(m *testing.M) {
	switch os.Getenv(programVariable) {
	case "work":
		work(os.Args[1], must(strconv.Atoi(os.Args[2])), os.Stdout)
	case "examine":
		examine(os.Args[1], os.Args[2], os.Stdout)
	default:
		m.Run()
	}
}

func newRandom(t *testing.T) *rand.Rand {
	chosen := *seed
	if chosen == 0 {
		chosen = rand.Uint64()
	}
	t.Logf("with -seed %d", chosen)
	return rand.New(rand.NewPCG(chosen, 0))
}

// sized chooses between the size for go test and the size for make soak.
func sized(short, full int) int {
	if *soak {
		return full
	}
	return short
}

// server is an engine with its store, and an administrator's context.
type server struct {
	*pdp.Engine
	db  *store.DB
	ctx context.Context
}

func openServer(path string) (*server, error) {
	db, err := store.Open(context.Background(), path)
	if err != nil {
		return nil, err
	}
	return startServer(db, bundleFolder)
}

// startServer takes over the store. Without a folder of policies it uses the stored bundle.
func startServer(db *store.DB, policies string) (*server, error) {
	ctx := pdp.Trusted(context.Background(), "admin")
	engine, err := pdp.Open(ctx, pdp.Config{Store: db, Policies: policies, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the engine: %w", err), db.Close())
	}
	return &server{Engine: engine, db: db, ctx: ctx}, nil
}

func (s *server) stop() error { return errors.Join(s.Close(), s.db.Close()) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func errOf[T any](_ T, err error) error { return err }
