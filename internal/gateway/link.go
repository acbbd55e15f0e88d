package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit-pdp/remit/internal/diag"
	"github.com/remit-pdp/remit/pep/output"
)

const (
	connectTimeout = 2 * time.Minute // npx may have to download the server
	listTimeout    = 30 * time.Second
	catalogLife    = 30 * time.Second // bounds how long a change that an upstream does not announce goes unseen
	maxListed      = 10_000
	maxPages       = 10_000
)

// link is a session with an upstream, which it opens again when it has been lost.
type link struct {
	*upstream
	credentials *credentials
	idle        *time.Timer // nil for a shared link
	running     sync.Map    // progress token to *running

	changes atomic.Int64 // raised whenever the catalog may be out of date
	current atomic.Pointer[catalog]

	turn    chan struct{} // held while listing or connecting; guards the fields below
	session *mcp.ClientSession
	ended   chan struct{} // closed when the session is over and has been cleaned up after
}

// catalog is the tools that an upstream listed in one session.
type catalog struct {
	session *mcp.ClientSession
	tools   map[string]definition
	changes int64
	expires time.Time
}

func (u *upstream) newLink(agentToken string) *link {
	return &link{upstream: u, credentials: newCredentials(&u.Upstream, agentToken), turn: make(chan struct{}, 1)}
}

func (l *link) fresh() *catalog {
	if c := l.current.Load(); c != nil && c.changes == l.changes.Load() && time.Now().Before(c.expires) {
		return c
	}
	return nil
}

// catalog asks the upstream only if the last answer may be out of date.
func (l *link) catalog(ctx context.Context) (*catalog, error) {
	if c := l.fresh(); c != nil {
		return c, nil
	}
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c := l.fresh(); c != nil {
		return c, nil
	}
	if l.session != nil {
		// A server that is only slow, or refuses to list, keeps its session and the calls that are in it.
		if c, err := l.list(ctx); !lostSession(err) {
			return c, err
		}
		go l.session.Close()
		l.session = nil
	}
	if err := l.connect(ctx); err != nil {
		return nil, err
	}
	return l.list(ctx)
}

func lostSession(err error) bool {
	return err != nil && upstreamError(err) == nil && !errors.Is(err, errLongList) &&
		!errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded)
}

var errLongList = fmt.Errorf("its list has more than %d items or pages", maxListed)

func (l *link) list(ctx context.Context) (*catalog, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	c := &catalog{session: l.session, tools: map[string]definition{}, changes: l.changes.Load(), expires: time.Now().Add(catalogLife)}
	if offered := l.session.InitializeResult().Capabilities; offered != nil && offered.Tools != nil {
		tools, err := allPages(func(cursor string) ([]*mcp.Tool, string, error) {
			page, err := l.session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.Tools, page.NextCursor, nil
		})
		if err != nil {
			return nil, err
		}
		c.add(tools)
	}
	l.current.Store(c)
	return c, nil
}

// add leaves out a name that has two definitions, since either may be the one that runs.
func (c *catalog) add(tools []*mcp.Tool) {
	var ambiguous []string
	for _, t := range tools {
		offered := definitionOf(t)
		if other, twice := c.tools[t.Name]; twice && other.digest != offered.digest {
			ambiguous = append(ambiguous, t.Name)
		}
		c.tools[t.Name] = offered
	}
	for _, name := range ambiguous {
		delete(c.tools, name)
	}
}

func allPages[T any](fetch func(cursor string) (items []*T, next string, err error)) (all []*T, err error) {
	for cursor, pages := "", 0; pages < maxPages && len(all) <= maxListed; pages++ {
		var items []*T
		if items, cursor, err = fetch(cursor); err != nil {
			return nil, err
		}
		for _, item := range items {
			if item != nil {
				all = append(all, item)
			}
		}
		if cursor == "" && len(all) <= maxListed {
			return all, nil
		}
	}
	return nil, errLongList
}

func (l *link) connect(ctx context.Context) error {
	// The session must not inherit the values of the request that happens to open it.
	connecting, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	transport, cleanUp, err := l.transport(connecting)
	if err != nil {
		return err
	}
	session, err := l.newClient().Connect(connecting, transport, nil)
	if err != nil {
		cleanUp()
		return err
	}
	ended := make(chan struct{})
	l.session, l.ended = session, ended
	go func() {
		defer close(ended)
		_ = session.Wait() // The next request finds out, and says why.
		l.changes.Add(1)
		_ = session.Close()
		cleanUp()
	}()
	return nil
}

func (l *link) transport(ctx context.Context) (transport mcp.Transport, cleanUp func(), err error) {
	if l.URL == "" {
		return l.commandTransport(ctx)
	}
	if _, err := l.credentials.headers(); err != nil {
		return nil, nil, err
	}
	return &mcp.StreamableClientTransport{Endpoint: l.URL, HTTPClient: l.credentials.httpClient()}, func() {}, nil
}

// newClient offers the upstream nothing that is not configured. The SDK would offer roots, which
// replace the folders that a file server is held to.
func (l *link) newClient() *mcp.Client {
	options := &mcp.ClientOptions{
		Capabilities:                &mcp.ClientCapabilities{},
		ProgressNotificationHandler: l.onProgress,
		MultiRoundTrip:              &mcp.MultiRoundTripOptions{Disabled: !l.Sampling && len(l.Roots) == 0},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {
			l.changes.Add(1)
			l.gateway.announceTools()
		},
	}
	if l.Sampling {
		options.CreateMessageHandler = l.sample //nolint:staticcheck // Older revisions have it.
	}
	if len(l.Roots) > 0 {
		options.Capabilities.RootsV2 = &mcp.RootCapabilities{} //nolint:staticcheck // Older revisions have it.
	}
	client := mcp.NewClient(l.gateway.implementation(), options)
	for _, root := range l.Roots {
		client.AddRoots(&mcp.Root{URI: (&url.URL{Scheme: "file", Path: root}).String()}) //nolint:staticcheck // Older revisions have it.
	}
	client.AddSendingMiddleware(uncached)
	return client
}

// uncached stops the SDK from answering out of its cache, for as long as an upstream cares to say.
func uncached(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if page, ok := result.(*mcp.ListToolsResult); ok && page != nil {
			page.TTLMs = 0
		}
		return result, err
	}
}

func (l *link) close() {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	if l.session != nil {
		_ = l.session.Close() // How a server exits when it is told to is of no interest.
		<-l.ended
		l.session = nil
	}
}

// masker hides the credentials that the upstream has been given.
func (l *link) masker() *output.Checker { return secretsOnly.Hiding(l.credentials.known()...) }

// describe words an upstream's error for the log.
func (l *link) describe(err error) string {
	return diag.Printable(diag.Shorten(l.masker().Mask(err.Error()), 500))
}

// unreachable is for a failure before anything was sent.
func (l *link) unreachable(err error) error {
	l.log.Warn("an upstream cannot be reached", "error", l.describe(err))
	return &status{State: unavailable, Reason: "upstream", Message: "The tool's server cannot be reached."}
}
