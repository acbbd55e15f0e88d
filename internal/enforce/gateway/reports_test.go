package gateway_test

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestAReportIsSentWhenRemitIsBackAlsoByTheNextGateway(t *testing.T) {
	for name, restarts := range map[string]bool{"same gateway": false, "next gateway": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			kept := r.unsentReports
			a := r.stdio()
			r.upstream.mu.Lock()
			r.upstream.override = func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				r.Stop()
				return says("paid"), nil
			}
			r.upstream.mu.Unlock()
			pay, key := `{"invoice":"INV-1","amount":5}`, mcp.Meta{"remit/idempotency-key": "k1"}
			a.expect("ok", "pay", pay, key)
			equal[any](t, []any{len(kept()), must(os.Stat(kept()[0])).Mode()}, 1, os.FileMode(0o600))
			if restarts {
				must(0, a.Close())
			}

			config := r.Config
			config.Args = append(config.Args, "--grpc", r.GRPC)
			enforcer := r.enforcer
			r.serve(config, "acme")
			r.enforcer = enforcer
			if restarts {
				a = r.stdio()
			}
			eventually(t, "the report is sent", func() bool { return len(kept()) == 0 })
			equal(t, r.outcomes(), "succeeded")
			equal[any](t, []any{a.expect("duplicate", "pay", pay, key).text(), len(r.upstream.calls())}, "paid", 1)
		})
	}
}

func TestTheAgentDoesNotWaitForAPlainReportWhichOutlastsAKill(t *testing.T) {
	r := newRig(t)
	gateway := r.command("--grant", r.grant, r.config("paths: resolve"))
	a := r.connect(&mcp.CommandTransport{Command: gateway}, "")
	r.upstream.mu.Lock()
	r.upstream.override = func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return says("paid"), r.Process.Signal(syscall.SIGSTOP)
	}
	r.upstream.mu.Unlock()
	defer r.Process.Signal(syscall.SIGCONT) //nolint:errcheck // It may have been woken already.

	a.expect("ok", "pay", `{"invoice":"INV-1","amount":5}`)
	must(0, gateway.Process.Kill())
	gaveUpWaiting := strings.Contains(r.log.String(), "report is kept")
	equal[any](t, []any{gaveUpWaiting, len(r.unsentReports())}, false, 1)

	must(0, r.Process.Signal(syscall.SIGCONT))
	r.stdio()
	equal(t, r.outcomes(), "succeeded")
}

func TestTheAgentWaitsForAReportThatALaterDecisionNeeds(t *testing.T) {
	r := newRig(t)
	a := r.stdio()
	a.expect("ok", "pay", `{"invoice":"INV-1","amount":5}`, mcp.Meta{"remit/idempotency-key": "k1"})
	equal(t, r.unsentReports())
	a.expect("ok", "page", `{}`)
	equal(t, r.unsentReports())
	equal(t, r.outcomes(), "succeeded", "succeeded")
}
