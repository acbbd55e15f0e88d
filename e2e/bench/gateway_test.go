//go:build unix

package bench

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// gatewayRows have one caller make the same calls in four ways: straight to an MCP server on stdio, through the gateway,
// through the release's gateway, and as Authorize, Commit and Report with no tool.
func gatewayRows(p *plan) {
	if !p.wants(gateway, gatewayAgainstRelease) {
		return
	}
	r, grant := p.startOneRun()
	direct := p.lone("An MCP server on stdio", p.mcpCaller(r.upstream()))
	through := r.throughGateway("The same through the gateway", grant)
	alone := p.lone("Authorize, Commit and Report", func(q question) error { return r.wholeCall(q, grant) })
	var release *contender
	old := p.released(gatewayAgainstRelease)
	if old != nil {
		server, grant := old.startOneRun()
		defer server.checkBooks()
		release = server.throughGateway("The same through the release's gateway", grant)
	}
	p.takeTurns(1, direct, through, release, alone)

	added := addedLatencies(through, direct)
	set := func(row int, against []float64) {
		ratios := paired(added, against)
		detail := fmt.Sprintf(" (%.2f to %.2f; %.2f ms against %.2f)", slices.Min(ratios), slices.Max(ratios), median(added), median(against))
		p.set(row, median(ratios), detail)
	}
	set(gateway, addedLatencies(alone, nil))
	if release != nil {
		set(gatewayAgainstRelease, addedLatencies(release, direct))
	}
	// A gateway may have been frozen between its last answer and that call's Report.
	through.server.thaw()
	if release != nil {
		release.server.thaw()
	}
	r.checkBooks()
}

// addedLatencies returns for each turn the milliseconds that c took more than base, which may be nil.
func addedLatencies(c, base *contender) (added []float64) {
	for i, latency := range c.latencies {
		if base != nil {
			latency -= base.latencies[i]
		}
		added = append(added, float64(latency)/float64(time.Millisecond))
	}
	return added
}

func (p *plan) startOneRun() (r *remit, grant string) {
	r = p.startRemit(p.shape, "", 1)
	r.shared = r.issue(0, "", true)
	return r, r.issue(0, r.shared, false)
}

// lone is a contender for one caller, whose calls are all allowed.
func (p *plan) lone(name string, call func(question) error) *contender {
	dealer := p.dealer()
	var questions []question
	return &contender{
		name:    name,
		prepare: func(n int) { questions = dealer.ofFirstRole(n) },
		do:      func(_, i int) error { return call(questions[i]) },
	}
}

func (r *remit) upstream() *exec.Cmd { return self("tools", filepath.Join(r.Policies, "tools")) }

func (r *remit) throughGateway(name, grant string) *contender {
	command := r.command(slices.Concat([]string{
		"mcp", "--server", r.GRPC, "--grant", grant, "--log-level", "warn", "--env", roleVariable + "=tools", "--",
	}, r.upstream().Args)...)
	command.Env = append(command.Env, "REMIT_TOKEN="+r.enforcer)
	call := r.mcpCaller(command)
	c := r.lone(name, func(q question) error {
		r.entries.Add(3)
		r.spent.Add(int64(q.amount))
		return call(q)
	})
	c.server = &process{command.Process}
	r.Cleanup(c.server.thaw)
	return c
}

// mcpCaller starts a server on stdio, and returns a function that makes one call and checks its result.
func (p *plan) mcpCaller(command *exec.Cmd) func(question) error {
	in := must(command.StdinPipe())
	out := bufio.NewReader(must(command.StdoutPipe()))
	command.Stderr = os.Stderr
	must(0, command.Start())
	p.Cleanup(func() {
		_ = in.Close()
		_ = command.Wait()
	})
	id := 0
	request := func(method, params string) ([]byte, error) {
		id++
		if _, err := fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params); err != nil {
			return nil, err
		}
		return out.ReadBytes('\n')
	}
	must(request("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`))
	return func(q question) error {
		response, err := request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, toolName(q.tool), q.arguments()))
		if err == nil && !bytes.Contains(response, fmt.Appendf(nil, `"Moved %d out of %s."`, q.amount, accountName(q.account))) {
			err = fmt.Errorf("%+v was answered with %s", q, response)
		}
		return err
	}
}

// serveTools is an MCP server with every tool of a folder of contracts. Like npm's, it speaks 2025-11-25.
func serveTools() {
	options := &mcp.ServerOptions{SupportedProtocolVersions: []string{"2025-11-25"}}
	server := mcp.NewServer(&mcp.Implementation{Name: "bench", Version: "1"}, options)
	for _, file := range must(filepath.Glob(filepath.Join(os.Args[1], "*"))) {
		for _, c := range contract.Parse(file, must(os.ReadFile(file)), &diag.List{}) {
			server.AddTool(&mcp.Tool{Name: c.Name, Description: c.Description, InputSchema: json.RawMessage(c.InputSchema)}, moveMoney)
		}
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{}) // It ends with its input.
}

func moveMoney(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var arguments struct {
		Account string
		Amount  int
	}
	err := json.Unmarshal(request.Params.Arguments, &arguments)
	text := fmt.Sprintf("Moved %d out of %s.", arguments.Amount, arguments.Account)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, err
}
