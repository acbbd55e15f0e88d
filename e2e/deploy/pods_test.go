//go:build linux

package deploy

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/testkit/oidctest"
	"github.com/remit-pdp/remit/internal/testkit/pgtest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

var (
	billing  = remittest.Path("policies/billing")
	refund60 = []string{"call", "refund", `{"invoice_id":"INV-1","amount":60}`, "--grant", "task"}
)

// operator runs remit outside the pods, with a key of their own.
type operator struct {
	t     *testing.T
	flags []string
}

// newOperator makes the key as docs/operator/deploy.md says.
func newOperator(t *testing.T, server *container, connection ...string) operator {
	create := server.command("remit", "keys", "create", "ops", "--tenant", "*", "--role", "admin")
	token := strings.TrimSpace(string(must(create.Output())))
	return operator{t, append(connection, "--server", "127.0.0.1:7411", "--token", token)}
}

func (o operator) run(want string, args ...string) string {
	o.t.Helper()
	result := remittest.Run(o.t, slices.Concat(args, o.flags)...)
	contains(o.t, result.Stdout+result.Stderr, want)
	return result.Stdout
}

// setUpBilling gives the agent a grant of 100 usd.
func (o operator) setUpBilling() {
	o.t.Helper()
	o.run("activated", "bundle", "push", billing)
	o.run("", "entities", "put", "--tenant", "acme", filepath.Join(billing, "seed/acme.json"))
	o.run("grt1_", "grants", "issue", "--tenant", "acme", "--delegator", "dana", "--subject", "billing", "--label", "task",
		"--tool", "refund", "--resource", "Tenant::acme", "--budget", "usd=100", "--ttl", "1h")
}

// addCertificate makes a Secret as cert-manager does, for a name, and returns the file of its authority.
func (k *kubelet) addCertificate(secret, name string) (authority string) {
	made := remittest.WriteCertificate(k.t, k.t.TempDir(), name)
	k.secrets[secret] = map[string]string{
		"tls.crt": readFile(made.CertFile),
		"tls.key": readFile(made.KeyFile),
		"ca.crt":  readFile(made.CertFile),
	}
	return made.CertFile
}

func TestOneReplicaKeepsItsStateOnTheVolume(t *testing.T) {
	needTools(t)
	k := newKubelet(t)
	authority := k.addCertificate("remit-tls", "remit.remit.svc")
	k.objects = render(t)
	first := k.start("remit")
	ops := newOperator(t, first.container, "--tls-ca", authority)
	ops.run("forbid (principal, action, resource);", "bundle", "show", "--file", "deny.cedar")
	ops.setUpBilling()
	ops.run("allow: committed", refund60...)
	first.stop()

	k.start("remit")
	ops.run("deny (budget_exceeded)", refund60...)
}

func TestPoliciesCanComeFromTheValues(t *testing.T) {
	needTools(t)
	files := map[string]string{}
	must(0, fs.WalkDir(os.DirFS(billing), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = readFile(billing, path)
		}
		return err
	}))
	const awkward = "saved on Windows, für alle.cedar"
	files[awkward] = "\uFEFF// \"{{ .Values }}\"\t\\n\r\n" + `forbid (principal, action == Action::"get_invoice", resource);`
	values := filepath.Join(t.TempDir(), "values.json")
	writeFile(values, string(must(json.Marshal(map[string]any{"policies": files, "args": []string{"--seed=/policies/seed.yaml"}}))))
	k := newKubelet(t)
	k.objects = render(t, "-f", values, "--set", "tls.secretName=,tls.privateCA=false,tls.insecure=true")
	server := k.start("remit")

	contains(t, server.remit(refund60...), "allow: committed")
	var active struct{ Files map[string]string }
	must(0, json.Unmarshal([]byte(server.remit("bundle", "show", "--format", "json")), &active))
	for _, path := range []string{awkward, "tools/refund.yaml"} {
		if active.Files[path] != files[path] {
			t.Errorf("%s became %q", path, active.Files[path])
		}
	}
	if !slices.Contains(server.env, "GOMEMLIMIT=819MiB") {
		t.Errorf("under a limit of 1Gi, the variables are %v", server.env)
	}
}

// startTools serves the billing bundle's tools to whoever has the token, and counts the calls that ran.
func startTools(t *testing.T, token string, ran *atomic.Int64) (url string) {
	server := mcp.NewServer(&mcp.Implementation{Name: "billing"}, nil)
	for _, contract := range must(bundle.ReadContracts(billing)) {
		if contract.Name != "refund" {
			continue
		}
		var definition mcp.Tool
		must(0, json.Unmarshal(must(json.Marshal(map[string]any{
			"name":         contract.Name,
			"description":  contract.Description,
			"inputSchema":  json.RawMessage(contract.InputSchema),
			"outputSchema": json.RawMessage(contract.OutputSchema),
			"annotations":  map[string]bool{"destructiveHint": true},
		})), &definition))
		server.AddTool(&definition, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			ran.Add(1)
			return &mcp.CallToolResult{StructuredContent: map[string]string{"refund_id": "R-1"}}, nil
		})
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "wrong token", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(listening.Close)
	return listening.URL
}

// refundAsAgent calls through the gateway, and returns all that the agent is told.
func refundAsAgent(t *testing.T, issuer *oidctest.Issuer) string {
	token := issuer.Token("dana", oidctest.Claims{"aud": "https://tools.example.com/mcp", "act": map[string]any{"sub": "billing"}})
	withToken := &oauth2.Transport{Base: unverified.Transport, Source: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})}
	transport := &mcp.StreamableClientTransport{Endpoint: "https://127.0.0.1:7420/mcp", HTTPClient: &http.Client{Transport: withToken}}
	session := must(mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), transport, nil))
	defer session.Close()
	call := &mcp.CallToolParams{Name: "refund", Arguments: map[string]any{"invoice_id": "INV-1", "amount": 60}}
	result, err := session.CallTool(t.Context(), call)
	return fmt.Sprint(err, string(must(json.Marshal(result))))
}

// The replicas run one after the other, since each takes the same ports. They share nothing but the database.
func TestReplicasOnPostgreSQLServeTheGateway(t *testing.T) {
	needTools(t)
	var ran atomic.Int64
	issuer := oidctest.Start(t)
	k := newKubelet(t)
	authority := k.addCertificate("remit-tls", "remit.remit.svc")
	k.addCertificate("tools-tls", "tools.example.com")
	k.secrets["remit-database"] = map[string]string{"url": pgtest.URL(t)}
	k.secrets["remit-sign-in"] = map[string]string{"client-secret": "the client's secret"}
	k.secrets["billing-tools"] = map[string]string{"token": "the-upstream-token"}
	k.objects = render(t, "-f", "postgres.yaml", "-f", "replicas.yaml", "-f", "sign-in.yaml", "-f", "with-gateway.yaml",
		"--set", "args[0]=--oidc-issuer="+issuer.URL+",args[1]=--oidc-client-id=remit",
		"--set", "gateway.oidcIssuer="+issuer.URL,
		"--set", "gateway.upstreams.billing.url="+startTools(t, "the-upstream-token", &ran))

	first := k.start("remit")
	ops := newOperator(t, first.container, "--tls-ca", authority)
	ops.setUpBilling()
	key := ops.run("created", "keys", "create", "gateway", "--tenant", "acme", "--role", "enforcer")
	k.secrets["remit-gateway"] = map[string]string{"token": key}
	gateway := k.start("remit-gateway")
	contains(t, refundAsAgent(t, issuer), "R-1")
	first.stop()

	k.start("remit")
	var told string
	waitFor(t, "the gateway to find the other replica", func() bool {
		told = refundAsAgent(t, issuer)
		return strings.Contains(told, "Denied")
	})
	contains(t, told, "budget_exceeded")
	if ran.Load() != 1 {
		t.Errorf("the tool ran %d times", ran.Load())
	}
	gateway.stop()
}
