package gateway_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/testkit/doctest"
	"github.com/remit-pdp/remit/internal/testkit/nodetest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func TestReadmeProtectsAServerInTwoCommands(t *testing.T) {
	t.Parallel()
	r := bareRig(t)
	_, section, _ := strings.Cut(string(must(os.ReadFile(remittest.Path("README.md")))), "## Protect an MCP server")
	block := regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindStringSubmatch(section)[1]
	commands := strings.Split(strings.ReplaceAll(block, "\\\n", ""), "\n")
	equal(t, []int{len(commands)}, 2)

	// The test's folder is both the clone and the home, where npx finds the package with no network.
	project := filepath.Dir(write("hello", r.dir, "code", "app", "notes.txt"))
	write("KEY=classified", project, ".env")
	write("offline=true\nupdate-notifier=false\n", r.dir, ".npmrc")
	must(0, os.Symlink(filepath.Join(nodetest.Dir(t), "node_modules"), filepath.Join(r.dir, "node_modules")))
	must(0, os.Symlink(remittest.Path("policies"), filepath.Join(r.dir, "policies")))
	shell := func(line string) *exec.Cmd {
		command := exec.Command("bash", "-c", line)
		command.Dir = r.dir
		command.Stderr = &r.log
		folders := []string{filepath.Dir(remittest.Binary(t)), r.dir + "/node_modules/.bin", os.Getenv("PATH")}
		command.Env = append(doctest.Environment(),
			"HOME="+r.dir,
			"REMIT_GRPC=127.0.0.1:0",
			"REMIT_HTTP=127.0.0.1:0",
			"PATH="+strings.Join(folders, string(os.PathListSeparator)),
		)
		return command
	}
	server := shell("exec env " + strings.TrimSuffix(commands[0], "&"))
	must(0, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		_ = server.Wait()
	})
	eventually(t, "Remit is serving", func() bool {
		_, err := client.ReadLocal(filepath.Join(r.dir, "code", ".remit"))
		return err == nil
	})

	a := &agent{T: t}
	confirm := func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		if onDisk(project, "notes.txt") != "hello" || !strings.Contains(request.Params.Message, "+changed") {
			return &mcp.ElicitResult{Action: "cancel"}, nil
		}
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": "Approve once"}}, nil
	}
	host := mcp.NewClient(&mcp.Implementation{Name: "host", Version: "1"}, &mcp.ClientOptions{ElicitationHandler: confirm})
	a.ClientSession = must(host.Connect(t.Context(), &mcp.CommandTransport{Command: shell(commands[1])}, nil))
	t.Cleanup(func() { _ = a.Close() })
	equal(t, []any{len(a.tools()), a.expect("ok", "read_text_file", `{"path":"notes.txt"}`).text()}, any(14), any("hello"))
	a.expect("denied:forbidden", "read_text_file", `{"path":"~/code/app/.env"}`)
	a.expect("approval_required", "write_file", `{"path":"notes.txt","content":"dismissed"}`)
	a.expect("ok", "write_file", `{"path":"notes.txt","content":"changed"}`)
	equal(t, []string{onDisk(project, "notes.txt")}, "changed")

	t.Run("and so do the other pages' commands", func(t *testing.T) {
		pages := onDisk(remittest.Path("policies/filesystem/README.md")) + onDisk(remittest.Path("docs/enforcement/gateway.md"))
		lines := regexp.MustCompile(`(?m)^remit mcp .*--grant.*`).FindAllString(strings.ReplaceAll(pages, "\\\n", ""), -1)
		equal(t, []int{len(lines)}, 3)
		for _, line := range lines {
			if strings.Contains(line, "--sandbox") {
				needBubblewrap(t)
			}
			a := r.connect(&mcp.CommandTransport{Command: shell(line)}, "")
			a.T = t
			equal(t, []string{a.expect("ok", "read_text_file", `{"path":"notes.txt"}`).text()}, "changed")
		}
	})
}
