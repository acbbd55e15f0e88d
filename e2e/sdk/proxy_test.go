package sdk

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
	"time"
)

// fault is what the proxy does to the next request of one RPC.
type fault struct {
	RPC    string `json:"rpc"`
	Does   string `json:"does"`
	Always bool   `json:"always"` // to every such request of the step
}

// request is one that the proxy has seen.
type request struct {
	rpc    string
	path   string
	header http.Header
	body   []byte
	wire   wire
}

type reply struct {
	status          int
	header, trailer http.Header
	body            []byte
}

// proxy stands between a driver and the server for one step. It passes gRPC to the one port and JSON to the other.
type proxy struct {
	*httptest.Server
	t                *testing.T
	grpcURL, httpURL string
	// events are what a fault can make happen outside the proxy, by their names.
	events map[string]func()

	mutex  sync.Mutex
	faults []fault
	seen   []request
	kept   []request // to be delivered after the step
}

var upstream = sync.OnceValue(func() *http.Transport {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &http.Transport{Protocols: &protocols}
})

func (p *proxy) start() {
	p.Server = httptest.NewUnstartedServer(p)
	p.Config.Protocols = &http.Protocols{}
	p.Config.Protocols.SetHTTP1(true)
	p.Config.Protocols.SetUnencryptedHTTP2(true)
	p.Start()
}

// finish delivers the requests that were kept, and returns all that came.
func (p *proxy) finish() []request {
	p.CloseClientConnections()
	p.Close()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, late := range p.kept {
		p.forward(late)
	}
	for _, unused := range p.faults {
		if !unused.Always {
			p.t.Errorf("no %s came for the fault %s", unused.RPC, unused.Does)
		}
	}
	return p.seen
}

// note records a request, and returns the name of its fault or "".
func (p *proxy) note(came request) string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.seen = append(p.seen, came)
	for i, next := range p.faults {
		if next.RPC != came.rpc {
			continue
		}
		if !next.Always {
			p.faults = append(p.faults[:i:i], p.faults[i+1:]...)
		}
		if next.Does == "deliver_late" {
			p.kept = append(p.kept, came)
		}
		return next.Does
	}
	return ""
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	if !strings.HasPrefix(r.URL.Path, "/remit.v1.") {
		p.t.Errorf("the client went to %s", r.URL.Path)
	}
	came := request{rpc: path.Base(r.URL.Path), path: r.URL.Path, header: r.Header.Clone(), body: body, wire: wireOf(r)}
	does := p.note(came)
	answer := p.suffer(r.Context(), came, does)
	if answer == nil {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), answer.header)
	w.Header().Del("Content-Length")
	w.WriteHeader(answer.status)
	if does == "cut_reply" {
		_, _ = w.Write(answer.body[:len(answer.body)/2])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	_, _ = w.Write(answer.body)
	for name, values := range answer.trailer {
		w.Header()[http.TrailerPrefix+name] = values
	}
}

// suffer returns what the client gets, or nil to break the connection.
func (p *proxy) suffer(ctx context.Context, came request, does string) *reply {
	switch does {
	case "lose_request", "deliver_late":
		return nil
	case "overload":
		return came.wire.overloaded()
	case "redirect":
		return &reply{status: http.StatusTemporaryRedirect, header: http.Header{"Location": {"/elsewhere"}}}
	case "revoke_first", "approve_first":
		p.events[strings.TrimSuffix(does, "_first")]()
		return p.forward(came)
	}
	answer := p.forward(came)
	switch does {
	case "", "cut_reply":
		return answer
	case "lose_reply":
		return nil
	case "bad_gateway":
		return webPage(http.StatusBadGateway)
	case "web_page":
		return webPage(http.StatusOK)
	case "stall":
		<-ctx.Done()
		return nil
	case "cancel":
		p.events["cancel"]()
		// A client may either leave at once, or wait for the reply and then give the call back.
		select {
		case <-ctx.Done():
		case <-time.After(3 * time.Second):
		}
		return answer
	}
	rewritten, err := came.wire.rewrite(answer.body, does)
	if err != nil {
		p.t.Errorf("the fault %s: %v", does, err)
	}
	answer.body = rewritten
	return answer
}

func webPage(status int) *reply {
	return &reply{status: status, header: http.Header{"Content-Type": {"text/html"}}, body: []byte("<h1>Please wait</h1>")}
}

func (p *proxy) forward(came request) *reply {
	base := p.httpURL
	if came.wire.isGRPC {
		base = p.grpcURL
	}
	out, _ := http.NewRequest(http.MethodPost, base+came.path, bytes.NewReader(came.body)) // The path has been parsed before.
	out.Header = came.header.Clone()
	out.Header.Set("Accept-Encoding", "identity")
	response, err := upstream().RoundTrip(out)
	if err != nil {
		p.t.Errorf("the proxy cannot reach the server: %v", err)
		return webPage(http.StatusBadGateway)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // The client sees a body that is cut.
	return &reply{status: response.StatusCode, header: response.Header, trailer: response.Trailer, body: body}
}
