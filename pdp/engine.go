// Package pdp is Remit's engine. It has one method for each RPC, which checks the caller's role, checks the request, and
// runs one transaction.
//
// It never fails open. A call is allowed only by passing every step of its decision, and a store or a source that cannot
// answer is an error, never a verdict. Every error of an RPC is a gRPC status.
//
// Each method needs a context from [Engine.Authenticate] or [Trusted].
package pdp

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/engine/notify"
	"github.com/remit-pdp/remit/internal/engine/private"
	"github.com/remit-pdp/remit/pdp/internal/credential"
	"github.com/remit-pdp/remit/pdp/internal/decide"
	"github.com/remit-pdp/remit/pdp/internal/replay"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

// Config is what Open needs.
type Config struct {
	// Store holds all state. Required. The engine does not close it.
	Store *store.DB
	// Policies is the bundle's folder. On bbolt it is watched, and each valid change becomes the active
	// bundle. On PostgreSQL it only fills a store that has no bundle. Empty means the store's active one.
	Policies string
	// Logger gets what goes wrong in the background. Nil means slog.Default.
	Logger *slog.Logger
	// ConsoleURL is where people answer approval requests, such as https://remit.example/console.
	// Empty means that decisions and notices carry no link.
	ConsoleURL string
}

// Engine decides calls. It is safe for concurrent use, and several may share one PostgreSQL store.
type Engine struct {
	db           *store.DB
	state        *state.Store
	credentials  *credential.Service
	userVerifier auth.UserVerifier // nil if no user's token is accepted
	replayer     *replay.Replayer
	queue        *audit.Queue
	options      decide.Options
	logger       *slog.Logger
	observer     private.Observer // nil if nobody watches
	courier      *notify.Courier

	turns    turns
	checkers outputCheckers
	backups  backups
	prunedTo sync.Map // from a store.Space to the audit.Cutoffs that its log was last pruned to

	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open starts an engine. If the bundle is broken, the error lists every problem with its file and line.
func Open(ctx context.Context, config Config) (*Engine, error) {
	engine, _, err := OpenPrivate(ctx, config, private.Options{})
	return engine, err
}

// OpenPrivate is Open for Remit's own programs. No other module can name its options, and no release promises it.
func OpenPrivate(ctx context.Context, config Config, options private.Options) (*Engine, private.API, error) {
	if config.Store == nil {
		return nil, nil, errors.New("pdp: Config.Store is required")
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	e := &Engine{
		db:       config.Store,
		options:  decide.Options{ConsoleURL: config.ConsoleURL, Judged: options.Judged},
		logger:   cmp.Or(config.Logger, slog.Default()),
		observer: options.Observer,
	}
	e.courier = &notify.Courier{
		DB:      e.db,
		Logger:  e.logger,
		Now:     options.Now,
		Channel: e.channel,
		Write:   e.writeLetter,
		Tick:    options.Pauses.Courier,
	}
	e.state = state.New(e.db, state.Options{
		Now:          options.Now,
		Courier:      e.courier,
		TakeTurn:     e.turns.takeLarge,
		Noticed:      options.Noticed,
		BeforeUpdate: options.BeforeUpdate,
	})
	e.credentials = credential.New(e.state, options.Verifier)
	e.userVerifier = options.UserVerifier
	e.replayer = replay.New(e.state)
	folderDigest, err := e.install(ctx, config.Policies, options)
	if err != nil {
		return nil, nil, err
	}
	e.queue = audit.NewQueue(e.db, e.logger)
	e.queue.Written = e.state.NoteWrite
	ctx, e.stop = context.WithCancel(context.WithoutCancel(ctx))
	if !options.Manual {
		e.background.Go(func() { e.courier.Run(ctx) })
		e.background.Go(func() { e.keepSweeping(ctx, max(sweepEvery, options.Pauses.Sweep)) })
		if config.Policies != "" && !e.db.Replicated() {
			e.background.Go(func() { e.watch(ctx, config.Policies, folderDigest, options.Pauses.Watch) })
		}
	}
	return e, privateAPI{e}, nil
}

// Close stops the background work and writes the audit entries that are still queued. Call it once
// no request is under way.
func (e *Engine) Close() error {
	e.stop()
	e.backups.close()
	e.background.Wait()
	return e.queue.Close()
}

// Ready returns nil if the store answers and its active bundle is loaded.
func (e *Engine) Ready(ctx context.Context) error {
	return e.state.View(ctx, state.Scope{}, func(*state.Snapshot) error { return nil })
}

// result keeps a half-made response from being returned beside an error.
func result[T any](response *T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	return response, nil
}
