package contract

import (
	"context"
	"time"
)

// The work limit of one check, as docs/reference/contracts.md states it. It grows with the size of the value.
const (
	// A step is one value against one subschema. Nested unions can need exponentially many.
	baseSteps    = 200_000
	stepsPerByte = 16

	// A move is one character against one position in a pattern.
	baseMoves    = 10_000_000
	movesPerByte = 32

	// The library gets fewer steps, since it allocates at each one and keeps every error.
	maxLibrarySteps = 500_000

	// maxTimedWork bounds what cannot be counted: backtracking, and parsing a string of format regex.
	maxTimedWork = 2 * time.Second

	// pollEvery is how many steps and moves are made between two looks at the context.
	pollEvery = 4096
)

// work is what one check may still do. Its methods panic with stopped when the limit is reached or
// the context ends. A panic is the only way out of the library, whose patterns cannot return an
// error, and answering "no match" instead would let a value through a `not`.
type work struct {
	ctx          context.Context
	steps        int
	moves        int
	librarySteps int
	time         time.Duration
	sincePoll    int
	skipsFormats bool // every text passes for every format
}

// stopped is the panic that ends a check early. check.run recovers it.
type stopped struct{}

func newWork(ctx context.Context, sizeBytes int) work {
	return work{
		ctx:          ctx,
		steps:        baseSteps + stepsPerByte*sizeBytes,
		moves:        baseMoves + movesPerByte*sizeBytes,
		librarySteps: maxLibrarySteps,
		time:         maxTimedWork,
	}
}

func (w *work) spendSteps(count int) {
	w.steps -= count
	w.sincePoll += count
	if w.steps < 0 || w.sincePoll >= pollEvery {
		w.stopIfOver()
	}
}

func (w *work) spendMoves(count int) {
	w.moves -= count
	w.sincePoll += count
	if w.moves < 0 || w.sincePoll >= pollEvery {
		w.stopIfOver()
	}
}

func (w *work) spendTimeSince(start time.Time) {
	w.time -= time.Since(start)
	w.stopIfOver()
}

func (w *work) stopIfOver() {
	w.sincePoll = 0
	if w.steps < 0 || w.moves < 0 || w.time < 0 || w.ctx.Err() != nil {
		panic(stopped{})
	}
}
