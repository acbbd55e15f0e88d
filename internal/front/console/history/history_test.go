package history

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"
)

func noFiles(context.Context, string) (Files, error) { return nil, nil }

func pairNumber(n int) Pair { return Pair{Before: fmt.Sprint(n), After: fmt.Sprint(n + 1)} }

func TestComparisonsRunOneAtATimeAndFewWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		changes := New(func(context.Context, Files, Files) (*Report, error) {
			time.Sleep(time.Second)
			return &Report{Verdict: Same}, nil
		}, slog.New(slog.DiscardHandler))
		page, leave := context.WithCancel(t.Context())
		began := time.Now()
		for n := range maxWaiting + 1 {
			changes.Start(page, pairNumber(n), noFiles)
		}
		leave()

		if got := changes.Await(page, pairNumber(0)); got != (Result{Pending: true}) {
			t.Errorf("one that is under way is %+v", got)
		}
		if got := changes.Await(t.Context(), pairNumber(maxWaiting)); got != (Result{}) {
			t.Errorf("one too many is %+v", got)
		}
		if got := changes.Await(t.Context(), pairNumber(maxWaiting-1)); got.Report == nil {
			t.Errorf("the last, whose page was left, is %+v", got)
		}
		if took := time.Since(began); took != maxWaiting*time.Second {
			t.Errorf("they took %s", took)
		}
	})
}

func TestOnlyAResultThatCouldImproveIsWorkedOutAgain(t *testing.T) {
	for name, test := range map[string]struct {
		answer func() (*Report, error)
		failed bool
		kept   time.Duration // zero for ever
	}{
		"whole":       {answer: func() (*Report, error) { return &Report{}, nil }},
		"no solver":   {answer: func() (*Report, error) { return &Report{NoSolver: true}, nil }, kept: keepPartial},
		"out of time": {answer: func() (*Report, error) { return &Report{OutOfTime: true}, nil }, kept: keepPartial},
		"an error":    {answer: func() (*Report, error) { return nil, errors.New("broken") }, failed: true, kept: keepFailure},
		"a panic":     {answer: func() (*Report, error) { panic("broken") }, failed: true, kept: keepFailure},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var comparedAt []time.Time
				changes := New(func(context.Context, Files, Files) (*Report, error) {
					comparedAt = append(comparedAt, time.Now())
					return test.answer()
				}, slog.New(slog.DiscardHandler))
				for range 60 {
					changes.Start(t.Context(), pairNumber(0), noFiles)
					if got := changes.Await(t.Context(), pairNumber(0)); got.Failed != test.failed {
						t.Fatalf("got %+v", got)
					}
					time.Sleep(30 * time.Second)
				}
				var kept time.Duration
				if len(comparedAt) > 1 {
					kept = comparedAt[1].Sub(comparedAt[0])
				}
				if kept != test.kept {
					t.Errorf("it was kept for %s, want %s", kept, test.kept)
				}
			})
		})
	}
}
