package pdp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/pdp/internal/settle"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

const (
	sweepEvery    = 2 * time.Second
	maxSweepPause = time.Minute
	// sweepRestFactor keeps idle rounds over many tenants from taking much more than a tenth of a processor.
	sweepRestFactor = 10
)

func (e *Engine) keepSweeping(ctx context.Context, every time.Duration) {
	pause := every
	failing := false
	leaps := leapGuard{last: time.UnixMicro(e.state.Now())}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		began := time.Now()
		now, behind := e.state.ReadClock()
		wait, leapt := leaps.check(time.UnixMicro(now), began, behind)
		if leapt {
			e.logger.Warn("the clock has leapt ahead by over a day; nothing is tidied away for an hour, in case that is wrong")
		}
		if wait {
			continue
		}
		idleTime, err := e.sweep(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			e.logger.Error("tidying failed, and will be tried again", "error", err.Error())
		}
		failing = err != nil
		pause = min(max(every, sweepRestFactor*idleTime), maxSweepPause)
	}
}

// sweep tidies everything that is due. One tenant's failure does not stop the others.
//
// It estimates from the quickest space how long it would have taken with nothing to do. A busy tenant's work does not
// count in that, since a rest would only let it pile up.
func (e *Engine) sweep(ctx context.Context) (idleTime time.Duration, err error) {
	spaces, err := e.db.Spaces(ctx)
	errs := []error{err, e.credentials.SaveUses(ctx)}
	var times []time.Duration
	for _, space := range spaces {
		if space != store.System && ctx.Err() == nil {
			began := time.Now()
			errs = append(errs, e.state.Sweep(ctx, space, settle.Overdue), e.sweepLog(ctx, space))
			times = append(times, time.Since(began))
		}
	}
	if len(times) > 0 {
		idleTime = slices.Min(times) * time.Duration(len(times))
	}
	return idleTime, errors.Join(errs...)
}

// sweepLog indexes and packs what a log has gained, and prunes it whenever more has become due.
func (e *Engine) sweepLog(ctx context.Context, space store.Space) error {
	var retention audit.Retention
	err := e.state.View(ctx, state.Scope{}, func(snap *state.Snapshot) error {
		retention = audit.Retention(snap.Bundle.Settings.Retention)
		return nil
	})
	log := audit.Log{DB: e.db, Space: space}
	if err == nil {
		err = e.pruneOrIndex(ctx, log, retention)
	}
	if err == nil || errors.Is(err, audit.ErrUnfinished) {
		err = log.Pack(ctx)
	}
	if err != nil && !errors.Is(err, audit.ErrUnfinished) {
		return fmt.Errorf("%s: %w", audit.Name(space), err)
	}
	return nil
}

func (e *Engine) pruneOrIndex(ctx context.Context, log audit.Log, retention audit.Retention) error {
	now := time.UnixMicro(e.state.Now())
	cutoffs := retention.Cutoffs(now)
	if done, _ := e.prunedTo.Load(log.Space); done == cutoffs {
		return log.Index(ctx)
	}
	err := log.Prune(ctx, retention, now)
	if err == nil {
		e.prunedTo.Store(log.Space, cutoffs)
	}
	return err
}
