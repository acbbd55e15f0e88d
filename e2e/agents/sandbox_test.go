//go:build linux

// Package agents runs the real Claude Code, Codex and Gemini CLI against a scripted model, with Remit's hooks installed.
// What is on the disk afterwards shows what ran. Each test has a sandbox of its own, with an empty environment, a
// scratch home folder and no network. It installs the hooks through `remit setup`, or from the managed settings in
// docs/laptop/hooks.md. `make agents` runs it.
package agents

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/nodetest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

var (
	enabled = flag.Bool("agents", false, "install the coding agents from npm, about 800 MB, and run them")
	inside  = flag.Bool("inside", false, "this process is in its sandbox; only the tests set it")
	serving = flag.String("serve-mcp", "", "be an MCP server that writes files in this `folder`; only the tests set it")
)

// What a test finds in its sandbox.
const (
	remit    = "/opt/bin/remit"
	self     = "/opt/bin/agents.test"
	policies = "/opt/policies"
	home     = "/home/ada"
	project  = home + "/shop"
	data     = home + "/.remit"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if *serving != "" {
		serveNotes(*serving)
		return
	}
	remittest.Main(m)
}

// withEach runs a test for each agent, in a process of its own in a sandbox.
func withEach(t *testing.T, agents []*agent, test func(*laptop)) {
	if !*enabled {
		t.Skip("this test runs real coding agents; `make agents` does that")
	}
	for _, a := range agents {
		t.Run(a.Name, func(t *testing.T) {
			if *inside {
				test(newLaptop(t, a))
				return
			}
			output, err := sandboxed(t).CombinedOutput()
			if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
				t.Fatalf("%v\n%s", err, output)
			}
		})
	}
}

// sandboxed runs this test again with an empty environment and no network but its own loopback. Of this machine it has only
// the programs, which it cannot change, and all that it starts ends with it.
func sandboxed(t *testing.T) *exec.Cmd {
	packages := filepath.Join(nodetest.Project(t, "e2e/agents"), "node_modules")
	node := must(filepath.EvalSymlinks(must(exec.LookPath("node"))))
	processor := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	user := "1000"
	if strings.HasPrefix(t.Name(), "TestManaged") && strings.HasSuffix(t.Name(), gemini.Name) {
		user = "0" // A sandbox has one user, and Gemini CLI skips managed settings that root does not own.
	}
	args := []string{
		"--unshare-all", "--die-with-parent", "--new-session", "--uid", user, "--gid", user, "--cap-drop", "ALL",
		"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--dir", project, "--chdir", project,
		"--setenv", "HOME", home, "--setenv", "PATH", "/opt/bin:/opt/node/bin:/usr/bin:/bin",
		"--ro-bind", remittest.Binary(t), remit,
		"--ro-bind", must(os.Executable()), self,
		"--ro-bind", remittest.Path("policies"), policies,
		"--ro-bind", remittest.Path("docs"), "/opt/docs",
		"--ro-bind", filepath.Dir(filepath.Dir(node)), "/opt/node",
		"--ro-bind", packages, "/opt/node_modules",
		"--symlink", "/opt/node_modules/@anthropic-ai/claude-code-linux-" + processor + "/claude", "/opt/bin/claude",
		"--symlink", "/opt/node_modules/.bin/codex", "/opt/bin/codex",
		"--symlink", "/opt/node_modules/.bin/gemini", "/opt/bin/gemini",
	}
	for _, folder := range []string{"/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"} {
		args = append(args, "--ro-bind-try", folder, folder)
	}
	name := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), "bwrap", append(args, self, "-agents", "-inside", "-test.v", "-test.run", name)...)
	cmd.Env = []string{}
	return cmd
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
