package upgrade

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
)

const callers = 16

// load refunds a cent at a time until it is stopped. Each request goes to the next server, so a call crosses replicas and
// versions. As an enforcement point must, it repeats a request that got no answer.
type load struct {
	t       *testing.T
	call    *remitv1.Call
	servers atomic.Pointer[[]*client.Client]
	turn    atomic.Int64

	unanswered atomic.Int64
	stopping   atomic.Bool
	running    sync.WaitGroup

	mu    sync.Mutex
	acted []string // the decision IDs whose Commit was allowed and whose Report was taken
}

func startLoad(t *testing.T, call *remitv1.Call, servers ...*client.Client) *load {
	l := &load{t: t, call: call}
	l.sendTo(servers...)
	for range callers {
		l.running.Go(func() {
			for !l.stopping.Load() {
				if err := l.refund(t.Context()); err != nil && t.Context().Err() == nil {
					t.Errorf("a call under load failed: %v", err)
					return
				}
			}
		})
	}
	t.Cleanup(l.stop)
	return l
}

func (l *load) sendTo(servers ...*client.Client) { l.servers.Store(&servers) }

// stop lets the calls under way finish.
func (l *load) stop() {
	l.stopping.Store(true)
	l.running.Wait()
}

func (l *load) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.acted)
}

// awaitMore returns once that many further calls have been made.
func (l *load) awaitMore(calls int) {
	l.t.Helper()
	goal := l.count() + calls
	waitFor(l.t, "calls to succeed", func() bool { return l.count() >= goal })
}

func (l *load) refund(ctx context.Context) error {
	authorized, err := untilAnswered(ctx, l, remitv1.DecisionServiceClient.Authorize, &remitv1.AuthorizeRequest{Call: l.call})
	if err != nil {
		return err
	}
	id, attempt := authorized.Decision.Id, rand.Text()
	commit := &remitv1.CommitRequest{DecisionId: id, Call: l.call, AttemptId: attempt}
	committed, err := untilAnswered(ctx, l, remitv1.DecisionServiceClient.Commit, commit)
	if err != nil {
		return err
	}
	if committed.Decision.Reason == remitv1.Reason_REASON_DECISION_EXPIRED {
		return nil // On a slow machine the outage outlasts a decision. It must then cost nothing.
	}
	if committed.Decision.Verdict != remitv1.Verdict_VERDICT_ALLOW {
		return status.Errorf(codes.PermissionDenied, "Authorize gave %v, and Commit %v", authorized.Decision, committed.Decision)
	}
	report := &remitv1.ReportRequest{DecisionId: id, AttemptId: attempt, Outcome: remitv1.Outcome_OUTCOME_SUCCEEDED}
	if _, err := untilAnswered(ctx, l, remitv1.DecisionServiceClient.Report, report); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.acted = append(l.acted, id)
	return nil
}

type rpc[Request, Response any] func(remitv1.DecisionServiceClient, context.Context, Request, ...grpc.CallOption) (Response, error)

func untilAnswered[Request, Response any](ctx context.Context, l *load, send rpc[Request, Response], request Request) (Response, error) {
	for {
		servers := *l.servers.Load()
		response, err := send(servers[int(l.turn.Add(1))%len(servers)].Decisions, ctx, request)
		if status.Code(err) != codes.Unavailable {
			return response, err
		}
		l.unanswered.Add(1)
		time.Sleep(20 * time.Millisecond)
	}
}
