// Package identity runs the recipes of docs/operator/identity.md against a provider on loopback.
package identity

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/testkit/oidctest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

type claims = oidctest.Claims

func TestMain(m *testing.M) { remittest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in: %s", part, text)
		}
	}
}

func write(t *testing.T, files map[string]string) (dir string) {
	dir = t.TempDir()
	for name, text := range files {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestRecipes(t *testing.T) {
	for _, product := range oidctest.Products {
		t.Run(product.Heading, func(t *testing.T) {
			t.Parallel()
			p := oidctest.Imitate(t, product)
			bundle := write(t, map[string]string{
				"tools/all.yaml": "[{name: look, version: 1, class: C1, inputSchema: {type: object}},\n" +
					" {name: reset, version: 1, class: C1, tier: T2, inputSchema: {type: object}}]",
				"policy.cedar": `permit (principal is Agent, action, resource);`,
			})
			server := remittest.Start(t, remittest.Config{Policies: bundle, Args: p.RecipeFlags(t, "serve")})
			issued := server.Run("grants", "issue", "--tenant", "acme", "--user", product.User, "--subject", cmp.Or(product.Agent, "helpdesk"),
				"--tool", "look,reset", "--resource", "Tenant::acme", "--ttl", "1h", "--label", "task")
			if issued.Code != 0 {
				t.Fatal(issued.Stderr)
			}
			checkOperator(t, product, p, server)
			checkStepUp(t, product, p, server)
			if product.AccessToken != nil {
				checkGateway(t, product, p, server)
			}
		})
	}
}

func checkOperator(t *testing.T, product oidctest.Product, p oidctest.Imitation, server *remittest.Server) {
	holds(t, server.Run("whoami", "--token", p.Sign(product.IDToken)).Stdout, product.User, "operator", "acme")
	list := func(token string) error {
		_, err := server.Client(token).Admin.ListCalls(t.Context(), &remitv1.ListCallsRequest{Tenant: "acme"})
		return err
	}
	must(0, list(p.Sign(product.IDToken)))
	holds(t, fmt.Sprint(list(p.Sign(product.IDToken, product.Stranger))), "PermissionDenied")
}

func checkStepUp(t *testing.T, product oidctest.Product, p oidctest.Imitation, server *remittest.Server) {
	server.Run("call", "reset", "{}", "--grant", "task")
	waiting := must(server.Client(server.Token).Approvals.ListApprovals(t.Context(), &remitv1.ListApprovalsRequest{Tenant: "acme"}))
	request := &remitv1.ApproveRequest{ApprovalId: waiting.Approvals[0].Id, Digest: waiting.Approvals[0].Digest}
	approve := func(more ...claims) error {
		_, err := server.Client(p.Sign(append([]claims{product.IDToken}, more...)...)).Approvals.Approve(t.Context(), request)
		return err
	}
	now := claims{"auth_time": time.Now().Unix()}
	holds(t, fmt.Sprint(approve(product.SecondFactor)), "auth_time", "step_up: false")
	holds(t, fmt.Sprint(approve(now)), "second factor")
	if product.SecondFactor != nil {
		must(0, approve(now, product.SecondFactor))
	}
}

func checkGateway(t *testing.T, product oidctest.Product, p oidctest.Imitation, server *remittest.Server) {
	url, calls := startGateway(t, server, p.RecipeFlags(t, "mcp"))
	holds(t, callLook(t, url, p.Sign(product.IDToken)), "401", `scope="`+product.Advertised+`"`)
	holds(t, callLook(t, url, p.Sign(product.AccessToken, product.LacksScope)), "403", `scope="`+product.Advertised+`"`)
	holds(t, callLook(t, url, p.Sign(product.AccessToken, claims{"azp": nil, "cid": nil, "client_id": "x"})), "--oidc-agent-claim client_id")
	holds(t, callLook(t, url, p.Sign(product.AccessToken)), "looked")
	if calls.Load() != 1 {
		t.Errorf("the tool was called %d times", calls.Load())
	}
	metadata := must(http.NewRequest(http.MethodGet, strings.TrimSuffix(url, "/mcp")+"/.well-known/oauth-protected-resource", nil))
	document, _ := send(metadata)
	holds(t, document, p.IssuerURL, `"scopes_supported":["`+product.Advertised+`"]`)
}

func startGateway(t *testing.T, server *remittest.Server, flags []string) (url string, calls *atomic.Int32) {
	calls = &atomic.Int32{}
	tools := mcp.NewServer(&mcp.Implementation{Name: "tools"}, nil)
	look := func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		calls.Add(1)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "looked"}}}, nil
	}
	tools.AddTool(&mcp.Tool{Name: "look", InputSchema: claims{"type": "object"}}, look)
	upstream := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
	t.Cleanup(upstream.Close)
	config := filepath.Join(write(t, map[string]string{"gateway.yaml": "upstreams: {tools: {url: '" + upstream.URL + "'}}"}), "gateway.yaml")
	args := []string{"mcp", "--format", "json", "--data", server.Data, "--config", config, "--http", "127.0.0.1:0", "--tenant", "acme"}
	gateway := remittest.Command(t, append(args, flags...)...)
	gateway.Stderr = t.Output()
	output := must(gateway.StdoutPipe())
	must(0, gateway.Start())
	t.Cleanup(func() { _ = gateway.Wait() }) // The test's context has ended it.
	var addresses struct{ URL string }
	must(0, json.NewDecoder(output).Decode(&addresses))
	return addresses.URL, calls
}

// callLook opens a session and calls the tool. It describes the first answer that is a refusal, or else the last.
func callLook(t *testing.T, url, token string) (answer string) {
	session := ""
	for _, message := range []string{
		`"id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"a","version":"1"}}`,
		`"id":2,"method":"tools/call","params":{"name":"look","arguments":{}}`,
	} {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(`{"jsonrpc":"2.0",`+message+"}")))
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "application/json, text/event-stream")
		request.Header.Set("Mcp-Session-Id", session)
		answer, session = send(request)
		if !strings.HasPrefix(answer, "200") {
			break
		}
	}
	return answer
}

// send returns the answer's status, challenge and body, and the session that it names.
func send(request *http.Request) (answer, session string) {
	response, err := http.DefaultClient.Do(request)
	must(0, err)
	defer response.Body.Close()
	body := string(must(io.ReadAll(response.Body)))
	return fmt.Sprintln(response.Status, response.Header.Get("WWW-Authenticate"), body), response.Header.Get("Mcp-Session-Id")
}
