package pdp

import (
	"context"
	"crypto/rand"
	"io"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

const (
	// maxBackups leaves most of PostgreSQL's connections for scans to others.
	maxBackups = 4
	// backupPatience frees a snapshot that nobody reads, since it keeps the store from reusing space.
	backupPatience = time.Minute
)

func backupEnded() error {
	return fault.Field(codes.FailedPrecondition, "BACKUP_ENDED", "page_token",
		"this backup's snapshot is gone: all its pages must be asked of one replica, in order, and less than a minute apart")
}

// Backup returns one page of a backup's file. The first takes a snapshot, which holds up no other request.
func (e *Engine) Backup(ctx context.Context, req *remitv1.BackupRequest) (*remitv1.BackupResponse, error) {
	scope, err := accessSystem(ctx, admin)
	if err != nil {
		return nil, err
	}
	token := req.GetPageToken()
	if token == "" {
		token, err = e.startBackup(ctx, scope)
		if err != nil {
			return nil, err
		}
	}
	id, _, _ := strings.Cut(token, ".")
	b := e.backups.find(id)
	if b == nil || b.caller != scope.Caller.Name {
		return nil, backupEnded()
	}
	return b.page(token)
}

// startBackup logs first, since the file gives away every secret.
func (e *Engine) startBackup(ctx context.Context, scope state.Scope) (token string, err error) {
	b := &runningBackup{id: rand.Text(), caller: scope.Caller.Name, done: make(chan struct{})}
	b.next = b.id + ".0"
	scope.Also = store.Shared
	err = e.state.Update(ctx, scope, func(w *state.Writer) error {
		b.takenAt = w.Now
		w.Log(&audit.Entry{Kind: audit.BackedUp})
		return e.backups.checkRoom()
	})
	if err != nil {
		return "", err
	}
	_ = e.queue.Flush(ctx) // A backup without the last Authorize entries is still whole.
	return b.next, e.backups.start(b, e.db)
}

// Restore fills an empty store, on which no engine runs, from a backup's file. The backup may hold
// grants that were since revoked and budgets that were since spent. So the store gets a new epoch,
// which voids every earlier decision ID and approval, each log records the fork, and everything is halted.
//
// After an error the store is empty again, or else marked so that no engine opens it and the next
// Restore starts afresh.
func Restore(ctx context.Context, db *store.DB, file io.Reader) (*remitv1.BackupInfo, error) {
	return state.Restore(ctx, db, file)
}
