package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/value/fault"
)

// Config says for which host the hook runs, and who decides.
type Config struct {
	Host *Host
	Data string // the absolute path of the folder in which sessions are kept
	Home string // the user's home folder

	// Connect is called only for an event that needs the server, and again after the server has failed to answer.
	Connect func(context.Context) (*Server, error)
	// Address is the server's if it is not the local one. It is how the hook knows a gateway that uses the same server.
	Address string

	Timeout       time.Duration // how long to take over an event, apart from waiting for people
	Wait          time.Duration // how long a call waits for an approval
	ReplacePrompt bool

	// LoadMetaSchemas is called before a contract is parsed, so that a process can put that work off until then.
	LoadMetaSchemas func()
}

// The longest times that still let the hook answer before the host gives up on it.
const (
	MaxTimeout = otherTimeout - 10*time.Second
	MaxWait    = beforeCallTimeout - otherTimeout
)

// Server is a connection to Remit as an enforcer.
type Server struct {
	API *client.Client
	// Standing names the standing grant that sessions are runs of, and FindStanding fetches it.
	Standing     string
	FindStanding func(context.Context) (*remitv1.Grant, error)
	// OpenRun, if it is set, opens the run of a name under a profile instead. Standing then names that profile.
	OpenRun func(ctx context.Context, name string) (*remitv1.Grant, error)
	// Tools are all the bundle's, or nil if they are not known.
	Tools []string
}

// handler handles one event.
type handler struct {
	Config
	event   *payload
	moment  moment
	session session
	server  *Server // nil until it is needed
}

// Run reads one event and answers it. Before a call, every failure is a refusal.
func Run(ctx context.Context, config Config, stdin io.Reader) Answer {
	event, err := inTime(ctx, config.Timeout, func(context.Context) (*payload, error) { return readPayload(stdin) })
	if err != nil {
		return Unreadable(err)
	}
	h := &handler{Config: config, event: event, moment: config.Host.momentOf(event.Event)}
	h.session = sessionIn(config.Data, config.Host, event.SessionID)
	if h.moment == 0 && event.ToolName != "" {
		return Unreadable(fmt.Errorf("%q is not an event of %s that Remit handles", event.Event, config.Host.Title))
	}
	limit := config.Timeout
	switch h.moment {
	case beforeCall:
		limit += config.Wait
	case sessionEnd:
		limit = min(limit, sessionEndTimeout-time.Second)
	}
	answer, err := inTime(ctx, limit, h.handle)
	switch {
	case err == nil:
		return answer
	case h.moment == beforeCall:
		return h.Host.deny(h.cannotDecide(err))
	}
	return warning("Remit's " + event.Event + " hook failed: " + describe(err))
}

func (h *handler) handle(ctx context.Context) (Answer, error) {
	defer h.disconnect()
	switch h.moment {
	case beforeCall:
		return h.beforeCall(ctx)
	case beforePrompt:
		return h.beforePrompt(), nil
	case afterCall, afterFailure:
		return Answer{}, h.afterCall(ctx)
	case turnStart:
		if h.event.Subagent != "" {
			return Answer{}, nil
		}
		// No host ends a turn that the user interrupted, so its calls are closed when the next one starts.
		_, err := h.fixWorkspace(ctx)
		return Answer{}, errors.Join(err, h.closeCalls(ctx))
	case turnEnd, sessionEnd:
		return Answer{}, h.closeCalls(ctx)
	}
	return Answer{}, nil
}

// inTime returns by the deadline even if the work is stuck, as it can be on a disk or a pipe, and turns a panic into an error.
func inTime[Result any](ctx context.Context, limit time.Duration, work func(context.Context) (Result, error)) (Result, error) {
	// Work that heeds its context gets a moment more, to say what it was waiting for.
	const grace = 200 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var result, none Result
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("it crashed: %v", cause)
			}
			done <- err
		}()
		result, err = work(ctx)
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return result, err
	case <-time.After(grace):
		return none, ctx.Err()
	}
}

// withServer runs requests that are safe to repeat, until they are answered or the time is up. It connects anew each time,
// since a local server that was restarted may be on another port.
func (h *handler) withServer(ctx context.Context, requests func(context.Context) error) error {
	const attempts = 4
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	var err error
	for attempt := range attempts {
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(time.Duration(attempt) * 200 * time.Millisecond):
		}
		if h.server == nil {
			h.server, err = h.Connect(ctx)
			if err != nil {
				return err
			}
		}
		err = requests(ctx)
		if !unanswered(err) || ctx.Err() != nil {
			return err
		}
		h.disconnect()
	}
	return err
}

func (h *handler) disconnect() {
	if h.server != nil {
		_ = h.server.API.Close()
		h.server = nil
	}
}

// unanswered reports whether a request may or may not have been applied.
func unanswered(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Internal:
		return true
	}
	return fault.Cause(err) == "OVERLOADED"
}
