// Package gateway puts Remit in front of MCP servers. Nothing that an agent sends is forwarded: an
// upstream gets a new request, made from what Commit allowed, and the agent gets a checked result.
package gateway

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/enforce/login"
	"github.com/remit-pdp/remit/pep"
)

// Config is what a gateway needs, whichever way agents reach it.
type Config struct {
	API       *client.Client
	Upstreams []Upstream
	File      string        // where Upstreams were read from; empty for a command that was given alone
	OneRun    bool          // it serves one agent on stdio, so each upstream needs one session
	Wait      time.Duration // how long a call waits for an approval
	NoPrompt  bool          // the client is not asked to get an approval, by a form or a link
	Timeout   time.Duration // bounds a call below its contract's timeout; zero means that alone
	ReportDir string        // where reports that Remit has not taken outlast a restart; may be empty
	Version   string
	Logger    *slog.Logger
	Stderr    io.Writer // for what the upstreams' commands print
}

// Gateway is one MCP server made of several. Serve it once, on stdio or on HTTP.
type Gateway struct {
	config    Config
	log       *slog.Logger
	remit     *pep.Client
	reports   *reports
	server    *mcp.Server
	roster    roster
	contracts contracts
	callers   callers
	masks     shownMasks
	portal    *login.Portal // nil unless users can connect their accounts

	send        mcp.MethodHandler // to an agent
	pauses      pauses
	tasks       tasks
	subscribers sync.Map // *mcp.ServerSession to *subscriber

	connections *http.Transport // to the upstreams and their token endpoints

	serving  context.Context // ends when requests must stop
	stop     context.CancelFunc
	requests sync.RWMutex // each request holds it for reading, until its call is reported
}

// retryFor is short: the model can call again, so it is better told of an outage soon.
const retryFor = 2 * time.Second

// Start connects to the upstreams.
func Start(ctx context.Context, config Config) (*Gateway, error) {
	reports := newReports(config.API, config.ReportDir, config.Logger)
	g := &Gateway{config: config, log: config.Logger, remit: pep.New(reports), reports: reports, connections: newConnectionPool()}
	g.remit.RetryFor = retryFor
	g.serving, g.stop = context.WithCancel(context.Background())
	go reports.resend(g.serving)
	g.setUpstreams(config.Upstreams)
	g.server = mcp.NewServer(g.implementation(), &mcp.ServerOptions{
		// The SDK consults these to pass on notifications. Agents are told what declare says.
		Capabilities:       capabilitiesOf(Allowed{Resources: true, Subscriptions: true, Prompts: true}),
		GetSessionID:       newSessionID,
		SubscribeHandler:   g.subscribe,
		UnsubscribeHandler: g.unsubscribe,
		SetCacheable:       func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { *c = private },
	})
	g.pauses.byOwner = map[owner]map[string]*pause{}
	g.addTaskMethods()
	g.server.AddReceivingMiddleware(g.declare, g.converse, g.fitRevision, g.intercept)
	g.server.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		g.send = next
		return next
	})

	if err := g.startUpstreams(ctx); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Close cancels the calls that are running, waits for their reports, and stops the upstreams.
func (g *Gateway) Close() {
	g.stop()
	g.requests.Lock()
	defer g.requests.Unlock()
	g.reports.late.Wait()
	g.closeUpstreams()
	g.connections.CloseIdleConnections()
}

// private keeps what was filtered for one caller out of shared caches.
var private = mcp.Cacheable{CacheScope: "private"}

func (g *Gateway) implementation() *mcp.Implementation {
	return &mcp.Implementation{Name: "remit", Title: "Remit gateway", Version: g.config.Version}
}

// intercept answers every request but the protocol's own. No tool in the SDK's registry is ever listed or run.
func (g *Gateway) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch method {
		case "initialize", "server/discover", "ping", "logging/setLevel", "resources/unsubscribe":
			return next(ctx, method, request)
		case "resources/subscribe", "subscriptions/listen":
			listening, err := g.withListener(ctx, request)
			if err != nil {
				return nil, g.protocolError(err)
			}
			return next(listening, method, request)
		}
		if strings.HasPrefix(method, "notifications/") {
			return next(ctx, method, request)
		}
		g.requests.RLock()
		defer g.requests.RUnlock()
		if g.serving.Err() != nil {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the gateway is stopping"}
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(g.serving, cancel)()
		return g.answer(ctx, method, request)
	}
}

func (g *Gateway) answer(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
	if call, ok := request.(*mcp.CallToolRequest); ok {
		return g.callTool(ctx, call), nil
	}
	handle := g.handlerOf(request)
	if handle == nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: fmt.Sprintf("the gateway does not pass on %s", method)}
	}
	who, err := g.callers.find(ctx, request)
	if err != nil {
		return nil, g.protocolError(err)
	}
	result, err := handle(ctx, who)
	if err != nil {
		return nil, g.protocolError(err)
	}
	return result, nil
}

type handler func(context.Context, caller) (mcp.Result, error)

func (g *Gateway) handlerOf(request mcp.Request) handler {
	if _, ok := request.(*mcp.ListToolsRequest); ok {
		return g.listTools
	}
	return g.passThrough(request)
}

// route finds a name's upstream by its prefix alone, so that no upstream can take over another's tool by listing it.
func (g *Gateway) route(name string) *upstream {
	for _, u := range g.upstreams() {
		if strings.HasPrefix(name, u.Prefix) {
			return u
		}
	}
	return nil
}

// announceTools tells the agents to list again. The SDK sends that only when its registry changes.
func (g *Gateway) announceTools() {
	g.server.AddTool(&mcp.Tool{Name: "unlisted", InputSchema: map[string]any{"type": "object"}}, nil)
}
