package console

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/testkit/nodetest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func passwordReset(t *testing.T, o office) {
	effects := filepath.Join(t.TempDir(), "resets")
	resets := func() string {
		text, _ := os.ReadFile(effects)
		return string(text)
	}
	upstream := nodetest.Script(t, string(must(os.ReadFile("testdata/directory.mjs"))), effects)
	enforcer := o.Key(&remitv1.Credential{Name: "gateway", Tenants: []string{"acme"}, Roles: []remitv1.Role{remitv1.Role_ROLE_ENFORCER}})
	args := []string{"mcp", "--server", o.GRPC, "--token", enforcer, "--grant", o.run().Id, "--dir", upstream.Dir, "--"}
	gateway := remittest.Command(t, append(args, upstream.Args...)...)
	gateway.Stderr = t.Output()
	helpdesk := mcp.NewClient(&mcp.Implementation{Name: "helpdesk"}, nil)
	session := must(helpdesk.Connect(t.Context(), &mcp.CommandTransport{Command: gateway}, nil))
	defer session.Close()
	reset := func() string {
		call := &mcp.CallToolParams{Name: "reset_password", Arguments: map[string]any{"ticket_id": "T-1"}}
		result := must(session.CallTool(t.Context(), call))
		return string(must(json.Marshal(result)))
	}

	answer := reset()
	holds(t, answer, "Approval required", o.url("approvals/"))
	dana := o.stranger().signIn(regexp.MustCompile(`http://[\w.:/]+\w`).FindString(answer), "dana")
	holds(t, dana.text("main"),
		"Reset a password", "send its owner a link", "T-1", "Account dana", "a sensitive write",
		"names no way to undo", "User dana", "Agent helpdesk", "second factor")
	holds(t, dana.text("#state"), "pending", "left")
	dana.inspect("reset")

	dana.follow(approve)
	holds(t, reset(), "Approval required")
	equal(t, resets(), "")
	dana.prove("dana", "123456")
	holds(t, dana.text("main"), "The agent may make this call once", "dana signed with a second factor")

	holds(t, reset(), "r-1")
	holds(t, reset(), "Approval required")
	equal(t, resets(), "T-1\n")
}
