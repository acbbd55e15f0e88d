package gateway_test

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/testkit/oidctest"
	"github.com/remit-pdp/remit/internal/testkit/pgtest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, upstreamArgument) {
		serveStdioUpstream()
		return
	}
	if i := slices.Index(os.Args, sloppyArgument); i >= 0 {
		serveSloppyOnStdio(os.Args[i+1])
		return
	}
	defer pgtest.Close()
	remittest.Main(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(text string, path ...string) string {
	name := filepath.Join(path...)
	must(0, os.MkdirAll(filepath.Dir(name), 0o700))
	must(0, os.WriteFile(name, []byte(text), 0o600))
	return name
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// rig is a Remit server, a recording upstream on HTTP, and a grant from dana to her assistant.
type rig struct {
	*testing.T
	*remittest.Server
	admin        *client.Client
	enforcer     string
	dir, project string
	grant        string
	upstream     *upstream
	sourceDown   atomic.Bool
	configs      atomic.Int64
	issuer       func() *oidctest.Issuer
	env          []string // the gateway's, beside the test's own
	log          lockedBuffer
}

var granted = []string{
	"ask", "b_echo", "die", "echo", "inspect", "lookup", "page", "pay", "profile", "publish", "read", "send", "slow", "touch",
}

func newRig(t *testing.T, serveArgs ...string) *rig {
	t.Parallel()
	r := bareRig(t)
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if r.sourceDown.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, `{"uid":{"type":"Customer","id":"c1"},"attrs":{},"parents":[{"type":"Folder","id":"ours"}],"tenant":"acme"}`)
	}))
	t.Cleanup(source.Close)
	policies := filepath.Join(r.dir, "bundle")
	must(0, os.CopyFS(policies, os.DirFS("testdata/bundle")))
	write(fmt.Sprintf("sources: {Customer: {url: '%s/{id}', timeout: 1m}}", source.URL), policies, "remit.yaml")
	serveArgs = append(serveArgs, "--seed", must(filepath.Abs("testdata/seed.yaml")), "--public-url", "https://remit.example")
	r.serve(remittest.Config{Policies: policies, Args: serveArgs}, "acme")
	r.grant = r.issue(func(*remitv1.GrantSpec) {})
	r.upstream = startUpstream(t, false)
	return r
}

func bareRig(t *testing.T) *rig {
	r := &rig{T: t, dir: must(filepath.EvalSymlinks(t.TempDir()))}
	r.issuer = sync.OnceValue(func() *oidctest.Issuer { return oidctest.Start(t) })
	r.project = filepath.Dir(write("hello\n", r.dir, "project", "notes.txt"))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the gateway's log:\n%s", r.log.String())
		}
	})
	return r
}

func (r *rig) serve(config remittest.Config, tenant string) {
	r.Server = remittest.Start(r.T, config)
	r.admin = r.Client(r.Token)
	r.enforcer = r.Key(&remitv1.Credential{Name: "gateway", Tenants: []string{tenant}, Roles: []remitv1.Role{remitv1.Role_ROLE_ENFORCER}})
}

func ref(kind, id string) *remitv1.EntityRef { return &remitv1.EntityRef{Type: kind, Id: id} }

func (r *rig) issue(change func(*remitv1.GrantSpec)) string {
	spec := &remitv1.GrantSpec{
		Tenant: "acme", Delegator: ref("User", "dana"), Subject: ref("Agent", "assistant"), Tools: granted, Ttl: durationpb.New(time.Hour),
		Resources: []*remitv1.EntityRef{ref("Folder", "ours"), ref("Path", r.project)}, Budgets: map[string]string{"usd": "100"},
	}
	change(spec)
	return must(r.admin.Grants.IssueGrant(r.Context(), &remitv1.IssueGrantRequest{Spec: spec})).Grant.Id
}

func (r *rig) revoke(grant string) {
	must(r.admin.Grants.RevokeGrant(r.Context(), &remitv1.RevokeGrantRequest{GrantId: grant}))
}

func (r *rig) spent() string {
	return must(r.admin.Grants.GetGrant(r.Context(), &remitv1.GetGrantRequest{GrantId: r.grant})).Grant.Balances[0].Spent
}

func (r *rig) approver(user string) remitv1.ApprovalServiceClient {
	return r.Client(r.Key(&remitv1.Credential{Name: user, Tenants: []string{"*"}, User: ref("User", user)})).Approvals
}

func (r *rig) approve(user, id string) {
	approvals := r.approver(user)
	shown := must(approvals.GetApproval(r.Context(), &remitv1.GetApprovalRequest{ApprovalId: id})).Approval
	must(approvals.Approve(r.Context(), &remitv1.ApproveRequest{ApprovalId: id, Digest: shown.Digest}))
}

// unsentReports lists the files of the reports that the rig's gateways have yet to send.
func (r *rig) unsentReports() []string {
	onLinux := must(filepath.Glob(filepath.Join(r.dir, "remit/reports/*/*")))
	onMacOS := must(filepath.Glob(filepath.Join(r.dir, "Library/Caches/remit/reports/*/*")))
	return append(onLinux, onMacOS...)
}

// logLines waits for the reports that follow their results.
func (r *rig) logLines(kinds ...string) []string {
	eventually(r.T, "the reports are sent", func() bool { return len(r.unsentReports()) == 0 })
	request := &remitv1.ListEntriesRequest{Tenant: "acme", Kinds: kinds}
	pages := client.Pages(r.Context(), r.admin.Audit.ListEntries, request, (*remitv1.ListEntriesResponse).GetEntriesJson)
	return must(client.Collect(pages, 0))
}

func (r *rig) entries(kind audit.Kind) (entries []*audit.Entry) {
	for _, line := range r.logLines(string(kind)) {
		entries = append(entries, must(audit.Decode([]byte(line))))
	}
	return entries
}

// outcomes lists each report as outcome or outcome:code, in the order of the Commits.
func (r *rig) outcomes() (outcomes []string) {
	reports := r.entries(audit.Report)
	committedAt := map[string]int{}
	for i, commit := range r.entries(audit.Commit) {
		committedAt[commit.DecisionID] = i
	}
	slices.SortStableFunc(reports, func(a, b *audit.Entry) int { return committedAt[a.DecisionID] - committedAt[b.DecisionID] })
	for _, entry := range reports {
		outcomes = append(outcomes, strings.TrimSuffix(client.EnumName(entry.Outcome)+":"+entry.ErrorCode, ":"))
	}
	return outcomes
}

func (r *rig) waitForDenial(tool string, reason remitv1.Reason) {
	r.Helper()
	eventually(r.T, "the denial is in the log", func() bool {
		return slices.ContainsFunc(r.entries(audit.Authorize), func(e *audit.Entry) bool { return e.Tool == tool && e.Reason == reason })
	})
}

// editBundle changes the contracts, and waits until the server has the change.
func (r *rig) editBundle(old, replacement string) {
	digest := func() string {
		call := &remitv1.Call{Principal: ref("Agent", "assistant"), GrantId: r.grant, Tool: "inspect"}
		return must(r.admin.Decisions.Explain(r.Context(), &remitv1.ExplainRequest{Call: call})).Decision.BundleDigest
	}
	before := digest()
	file := filepath.Join(r.Policies, "tools", "tools.yaml")
	must(0, os.Rename(write(strings.Replace(string(must(os.ReadFile(file))), old, replacement, 1), r.dir, "edited"), file))
	eventually(r.T, "the bundle is reloaded", func() bool { return digest() != before })
}

// config writes a file whose first upstream is the rig's, with more lines after it.
func (r *rig) config(lines ...string) string {
	text := fmt.Sprintf("upstreams:\n  main:\n    url: %s\n    %s\n", r.upstream.URL, strings.Join(lines, "\n    "))
	return r.newConfig(text)
}

// newConfig writes a file of its own, since a running gateway would reload one that it shared.
func (r *rig) newConfig(text string) string {
	return "--config=" + write(text, r.dir, fmt.Sprintf("gateway-%d.yaml", r.configs.Add(1)))
}

func (r *rig) command(args ...string) *exec.Cmd {
	command := remittest.Command(r.T, append([]string{"mcp", "--server", r.GRPC}, args...)...)
	home := []string{"HOME=" + r.dir, "XDG_CACHE_HOME=" + r.dir}
	command.Env = slices.Concat(command.Env, home, r.env, []string{"REMIT_TOKEN=" + r.enforcer})
	command.Stderr = &r.log
	return command
}

// stdio connects an agent to a new gateway. With no arguments, it has the rig's upstream.
func (r *rig) stdio(args ...string) *agent { return r.stdioAt("", args...) }

func (r *rig) stdioAt(revision string, args ...string) *agent {
	if len(args) == 0 {
		args = []string{r.config("paths: resolve")}
	}
	return r.connect(&mcp.CommandTransport{Command: r.command(append([]string{"--grant", r.grant}, args...)...)}, revision)
}

// fleet starts a gateway on HTTP, and returns its URL.
func (r *rig) fleet(args ...string) string {
	command := r.command(append([]string{"--http", "127.0.0.1:0", "--oidc-issuer", r.issuer().URL, "--format", "json"}, args...)...)
	printed := must(command.StdoutPipe())
	must(0, command.Start())
	r.Cleanup(func() {
		_ = command.Process.Signal(syscall.SIGTERM)
		_ = command.Wait()
	})
	var serving struct{ URL string }
	if err := json.NewDecoder(bufio.NewReader(printed)).Decode(&serving); err != nil {
		r.Fatalf("the gateway did not start: %v", err)
	}
	return serving.URL
}

func (r *rig) token(url string, claims ...oidctest.Claims) string {
	return r.issuer().Token("dana", append([]oidctest.Claims{{"aud": url, "act": map[string]any{"sub": "assistant"}}}, claims...)...)
}

type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(request)
}

func (r *rig) dial(url, token, revision string) *agent {
	return r.connect(&mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearer(token)}}, revision)
}

// agent is the official Go client. It offers roots and sampling, which must not get through unasked.
type agent struct {
	*testing.T
	*mcp.ClientSession
	progress    chan *mcp.ProgressNotificationParams
	listChanges atomic.Int64
}

//nolint:staticcheck // Older revisions have roots and sampling.
func (r *rig) connect(transport mcp.Transport, revision string) *agent {
	a := &agent{T: r.T, progress: make(chan *mcp.ProgressNotificationParams, 100)}
	host := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, n *mcp.ProgressNotificationClientRequest) { a.progress <- n.Params },
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { a.listChanges.Add(1) },
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "m", Content: &mcp.TextContent{Text: "the model's answer"}}, nil
		},
	})
	host.AddRoots(&mcp.Root{URI: "file:///the-agents-root"})
	var err error
	a.ClientSession, err = host.Connect(r.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		r.Fatalf("cannot connect: %v", err)
	}
	r.Cleanup(func() { _ = a.Close() })
	return a
}

func (a *agent) tools() (names []string) {
	for tool, err := range a.Tools(a.Context(), nil) {
		names = append(names, must(tool, err).Name)
	}
	return names
}

type answer struct{ *mcp.CallToolResult }

func (a *agent) call(tool, arguments string, meta ...mcp.Meta) answer {
	params := &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(cmp.Or(arguments, "{}"))}
	if len(meta) > 0 {
		params.Meta = meta[0]
	}
	return answer{must(a.CallTool(a.Context(), params))}
}

// expect makes a call that must end as said: ok, error (the tool's own), or a state with its reason.
func (a *agent) expect(want, tool, arguments string, meta ...mcp.Meta) answer {
	a.Helper()
	got := a.call(tool, arguments, meta...)
	if got.state() != want {
		a.Fatalf("%s %s: got %s, want %s:\n%s", tool, arguments, got.state(), want, got.text())
	}
	return got
}

func (a answer) status(key string) string {
	status, _ := a.Meta["remit/status"].(map[string]any)
	text, _ := status[key].(string)
	return text
}

func (a answer) state() string {
	switch {
	case a.status("state") != "":
		return strings.TrimSuffix(a.status("state")+":"+a.status("reason"), ":")
	case a.IsError:
		return "error"
	}
	return "ok"
}

func (a answer) text() string {
	var texts []string
	for _, block := range a.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (a answer) whole() string { return string(must(json.Marshal(a.CallToolResult))) }

func equal[T any](t testing.TB, got []T, want ...T) {
	t.Helper()
	if fmt.Sprintf("%#v", append([]T{}, got...)) != fmt.Sprintf("%#v", append([]T{}, want...)) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

func has(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q is in:\n%s", part, text)
		}
	}
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
