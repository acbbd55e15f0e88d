//go:build linux

// Package setup tests `remit setup`, `status` and `stop` in the built binary. Each test runs again inside bubblewrap, with an
// empty environment, a network and processes of its own, and nothing writable but a scratch folder.
package setup

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/remit-pdp/remit/internal/enforce/local"
	"github.com/remit-pdp/remit/internal/enforce/setup"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

// builtVariable names the binary to the test's second run.
const builtVariable = "SETUP_TEST_BINARY"

func TestMain(m *testing.M) { remittest.Main(m) }

// laptop is a home folder with a project and a copy of remit in it.
type laptop struct {
	*testing.T
	home, project, program, data string
}

// onLaptop runs body in the sandbox, whose environment also has the variables.
func onLaptop(t *testing.T, body func(*laptop), variables ...string) {
	if built := os.Getenv(builtVariable); built != "" {
		body(newLaptop(t, built))
		return
	}
	t.Parallel()
	runInSandbox(t, remittest.Binary(t), nil, variables)
}

// runInSandbox runs the test again, for a binary, with further flags of bubblewrap and further variables.
func runInSandbox(t *testing.T, binary string, flags, variables []string) {
	isolation := []string{"--unshare-net", "--unshare-pid", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
	isolation = append(isolation, flags...)
	output, err := exec.Command("bwrap", append(isolation, "true")...).CombinedOutput()
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("this test needs bubblewrap: %v\n%s", err, output)
	}
	if err != nil {
		t.Skipf("this test needs bubblewrap: %v\n%s", err, output)
	}
	scratch := t.TempDir()
	only := "-test.run=^" + t.Name() + "$"
	again := exec.Command("bwrap", append(isolation, "--bind", scratch, scratch, must(os.Executable()), "-test.v", only)...)
	again.Env = append(variables, builtVariable+"="+binary, "TMPDIR="+scratch, "PATH=/usr/bin:/bin")
	output, err = again.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, output)
	}
}

func newLaptop(t *testing.T, built string) *laptop {
	home := filepath.Join(os.TempDir(), "ada's home")
	l := &laptop{T: t, home: home, project: home + "/app", program: home + "/bin/remit", data: home + "/.remit"}
	must(0, os.MkdirAll(l.project, 0o700))
	must(0, os.MkdirAll(home+"/bin", 0o700))
	must(0, os.WriteFile(l.program, must(os.ReadFile(built)), 0o700))
	return l
}

func (l *laptop) environment() []string {
	return []string{"HOME=" + l.home, "PATH=" + l.home + "/bin:/usr/bin:/bin"}
}

func (l *laptop) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir = l.project
	command.Env = l.environment()
	return command
}

// exits runs remit in the project, and returns all that it printed.
func (l *laptop) exits(code int, args ...string) string {
	l.Helper()
	command := l.command(l.program, args...)
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != code {
		l.Fatalf("remit %s: %v, want exit code %d\n%s", strings.Join(args, " "), err, code, output)
	}
	return string(output)
}

func (l *laptop) remit(args ...string) string {
	l.Helper()
	return l.exits(0, args...)
}

func (l *laptop) status() (status setup.Status) {
	l.Helper()
	must(0, json.Unmarshal([]byte(l.remit("status", "--format", "json")), &status))
	return status
}

// refusal runs the hook before a shell line, which is never run. It returns "" for an allow.
func (l *laptop) refusal(session, line string) string {
	return l.beforeCall(session, "Bash", map[string]string{"command": line})
}

// beforeCall runs the hook that Claude Code's settings name, and returns all that it printed.
func (l *laptop) beforeCall(session, tool string, input map[string]string) string {
	var settings struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	must(0, json.Unmarshal([]byte(l.read(".claude/settings.json")), &settings))
	hook := l.command("sh", "-c", settings.Hooks["PreToolUse"][0].Hooks[0].Command)
	hook.Stdin = strings.NewReader(string(must(json.Marshal(map[string]any{
		"hook_event_name": "PreToolUse",
		"session_id":      session,
		"cwd":             l.project,
		"permission_mode": "default",
		"tool_use_id":     fmt.Sprint("call-", time.Now().UnixNano()),
		"tool_name":       tool,
		"tool_input":      input,
	}))))
	output, err := hook.CombinedOutput()
	if err != nil {
		return fmt.Sprintf("%v: %s", err, output)
	}
	return string(output)
}

// judges checks that one line is allowed and another refused.
func (l *laptop) judges(session string) {
	l.Helper()
	if refusal := l.refusal(session, "git status"); refusal != "" {
		l.Errorf("git status was refused: %s", refusal)
	}
	l.contains(l.refusal(session, "cat .env"), "Secrets are off limits")
}

func (l *laptop) server() *local.State {
	l.Helper()
	state := local.Running(l.data)
	if state == nil {
		l.Fatalf("no server is running:\n%s", l.read(".remit/server.log"))
	}
	return state
}

// write and read take a path from the home folder.
func (l *laptop) write(name, text string) {
	path := filepath.Join(l.home, name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte(text), 0o640))
}

func (l *laptop) read(name string) string {
	return string(must(os.ReadFile(filepath.Join(l.home, name))))
}

func (l *laptop) has(name string) bool {
	_, err := os.Lstat(filepath.Join(l.home, name))
	return err == nil
}

func (l *laptop) contains(text string, parts ...string) {
	l.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			l.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func (l *laptop) holds(name, want string) {
	l.Helper()
	if got := l.read(name); got != want {
		l.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (l *laptop) eventually(what string, holds func() bool) {
	l.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
