package pdp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/backup"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/store"
)

// runningBackup is a View that writes into a pipe, and so gets only as far as the pages are read.
type runningBackup struct {
	id, caller string
	takenAt    int64
	file       *io.PipeReader
	idle       *time.Timer
	done       chan struct{} // closed once the snapshot is released

	mu           sync.Mutex
	pages        int
	latest, next string // tokens
	latestPage   *remitv1.BackupResponse
}

func (b *runningBackup) page(token string) (*remitv1.BackupResponse, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.idle.Reset(backupPatience)
	if token == b.latest {
		return b.latestPage, nil
	}
	if token != b.next {
		return nil, backupEnded()
	}
	data, err := io.ReadAll(io.LimitReader(b.file, maxPageBytes))
	if errors.Is(err, io.ErrClosedPipe) {
		return nil, backupEnded()
	}
	if err != nil {
		return nil, fault.Status(err)
	}
	b.pages++
	b.latest = token
	b.next = ""
	if len(data) == maxPageBytes {
		b.next = fmt.Sprintf("%s.%d", b.id, b.pages)
	}
	b.latestPage = &remitv1.BackupResponse{Data: data, NextPageToken: b.next}
	return b.latestPage, nil
}

// backups are this replica's. One that has finished stays a while, in case its last page is asked for again.
type backups struct {
	mu      sync.Mutex
	byID    map[string]*runningBackup
	reading int // how many hold a snapshot
}

func (all *backups) checkRoom() error {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.full()
}

func (all *backups) full() error {
	if all.reading >= maxBackups {
		const problem = "%d backups are under way; one that was abandoned ends within a minute"
		return fault.New(codes.ResourceExhausted, "TOO_MANY_BACKUPS", problem, maxBackups)
	}
	return nil
}

func (all *backups) start(b *runningBackup, db *store.DB) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if err := all.full(); err != nil {
		return err
	}
	if all.byID == nil {
		all.byID = map[string]*runningBackup{}
	}
	var file *io.PipeWriter
	b.file, file = io.Pipe()
	b.idle = time.AfterFunc(backupPatience, func() { all.end(b) })
	all.byID[b.id] = b
	all.reading++
	go func() {
		defer close(b.done)
		err := db.View(context.Background(), func(tx *store.Tx) error { return backup.Write(file, tx, b.takenAt) })
		all.mu.Lock()
		defer all.mu.Unlock()
		all.reading--
		_ = file.CloseWithError(err)
	}()
	return nil
}

func (all *backups) find(id string) *runningBackup {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byID[id]
}

func (all *backups) end(b *runningBackup) {
	b.idle.Stop()
	_ = b.file.Close()
	<-b.done
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byID, b.id)
}

// close releases every snapshot, for which closing the store would wait.
func (all *backups) close() {
	all.mu.Lock()
	running := slices.Collect(maps.Values(all.byID))
	all.mu.Unlock()
	for _, b := range running {
		all.end(b)
	}
}
