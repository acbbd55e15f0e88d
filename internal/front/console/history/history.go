// Package history works out, in the background, what each change of bundle allowed, and remembers that by the pair of digests.
//
// A comparison can take a solver and a minute, on a server whose job is to decide calls. So only one runs at a time, few may
// wait, and no page waits long for one.
package history

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"
)

const (
	maxWaiting = 12
	maxKept    = 200
	// maxTime bounds one comparison. Compare has to leave itself time to answer without the solver.
	maxTime = 2 * time.Minute
	// A result that the solver could improve on is worked out again after this, and one that failed sooner.
	keepPartial = 10 * time.Minute
	keepFailure = time.Minute
)

// Files are a bundle's, by path.
type Files = map[string][]byte

// Compare says what replacing one bundle with another allows.
type Compare func(ctx context.Context, before, after Files) (*Report, error)

// Verdict is what a change does, in a word.
type Verdict string

// The verdicts.
const (
	Wider     Verdict = "wider"
	Undecided Verdict = "undecided" // it may be wider
	Narrower  Verdict = "narrower"
	Same      Verdict = "same"
)

// Report is what a change allows. Its texts are users' text.
type Report struct {
	Verdict  Verdict
	Findings []Finding // the wider ones first, and then the undecided
	Files    []FileChange
	// NoSolver and OutOfTime say why some findings are undecided.
	NoSolver, OutOfTime bool
}

// Finding is one difference between two bundles.
type Finding struct {
	Verdict       Verdict
	Subject, Text string
	Place         string   // a file and a line; may be empty
	Example       []string // sentences about a request that shows it; may be empty
}

// FileChange is the difference of one file.
type FileChange struct {
	Name, Change string
	Lines        []string // of a unified difference
	Cut          bool     // it has more lines
}

// With returns the findings that have a verdict.
func (r *Report) With(verdict Verdict) []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Verdict != verdict })
}

// Pair names a change by the digests of its bundles.
type Pair struct{ Before, After string }

// Result is how a comparison stands. In the zero Result nobody has asked for it, or too many others were waiting.
type Result struct {
	Report  *Report // nil unless it is done
	Pending bool
	Failed  bool
}

// Changes is safe for concurrent use.
type Changes struct {
	compare Compare
	logger  *slog.Logger

	mu       sync.Mutex
	jobs     map[Pair]*job
	finished []*job // oldest first
	waiting  int
	latest   *job // which the next one waits for
}

type job struct {
	pair    Pair
	done    chan struct{}
	result  Result
	expires time.Time // zero for never
}

// New starts nothing.
func New(compare Compare, logger *slog.Logger) *Changes {
	return &Changes{compare: compare, logger: logger, jobs: map[Pair]*job{}}
}

// Fetch returns the files of a bundle.
type Fetch func(ctx context.Context, digest string) (Files, error)

// Start begins a comparison unless there is one. It outlives ctx, whose values it keeps for fetch.
func (c *Changes) Start(ctx context.Context, pair Pair, fetch Fetch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.jobs[pair]
	isCurrent := known != nil && (known.expires.IsZero() || time.Now().Before(known.expires))
	if isCurrent || c.waiting == maxWaiting {
		return
	}
	started := &job{pair: pair, done: make(chan struct{}), result: Result{Pending: true}}
	previous := c.latest
	c.jobs[pair], c.latest = started, started
	c.waiting++
	go func() {
		if previous != nil {
			<-previous.done
		}
		report, err := c.run(context.WithoutCancel(ctx), pair, fetch)
		c.finish(started, report, err)
	}()
}

func (c *Changes) run(ctx context.Context, pair Pair, fetch Fetch) (_ *Report, err error) {
	// Nothing else guards this goroutine, and a fault in a comparison must not end the server.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	before, beforeErr := fetch(ctx, pair.Before)
	after, afterErr := fetch(ctx, pair.After)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	return c.compare(ctx, before, after)
}

func (c *Changes) finish(ended *job, report *Report, err error) {
	if err != nil {
		c.logger.Error("two bundles could not be compared", "before", ended.pair.Before, "after", ended.pair.After, "error", err.Error())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	ended.result = Result{Report: report}
	if err != nil {
		ended.result = Result{Failed: true}
		ended.expires = time.Now().Add(keepFailure)
	} else if report.NoSolver || report.OutOfTime {
		ended.expires = time.Now().Add(keepPartial)
	}
	close(ended.done)
	c.waiting--
	c.finished = append(c.finished, ended)
	if len(c.finished) > maxKept {
		oldest := c.finished[0]
		c.finished = slices.Delete(c.finished, 0, 1)
		if c.jobs[oldest.pair] == oldest {
			delete(c.jobs, oldest.pair)
		}
	}
}

// Await returns how a comparison stands once it is done, or once ctx is.
func (c *Changes) Await(ctx context.Context, pair Pair) Result {
	c.mu.Lock()
	known := c.jobs[pair]
	c.mu.Unlock()
	if known == nil {
		return Result{}
	}
	select {
	case <-known.done:
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return known.result
}
