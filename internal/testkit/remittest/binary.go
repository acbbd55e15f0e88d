// Package remittest builds the remit binary once and runs it for tests. Its servers listen on free
// loopback ports, keep their data in the test's folder, and end with the test.
package remittest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/remit-pdp/remit/internal/testkit/repo"
)

// patience bounds every wait, so that a fault fails its own test. It is never a measure of speed.
const patience = 2 * time.Minute

// binaryFolder belongs to the test process: Main makes it, and all its tests share the one build in it.
var binaryFolder string

// Main is the TestMain of a package that uses this one. It removes the binary afterwards.
func Main(m *testing.M) {
	var err error
	binaryFolder, err = os.MkdirTemp("", "remit-bin-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binaryFolder) }()
	m.Run()
}

// Path returns the absolute path of something in the repository, such as "policies/billing".
func Path(name string) string {
	return repo.Path(name)
}

// Binary returns the path of the remit binary.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

var build = sync.OnceValues(func() (string, error) {
	if binaryFolder == "" {
		return "", errors.New("the package's TestMain must call remittest.Main")
	}
	// Go keeps a tool's executable in its cache, so the packages of one run link it once between them.
	var problems strings.Builder
	command := exec.Command("go", "tool", "-n", "remit")
	command.Dir = Path(".")
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	command.Stderr = &problems
	cached, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("build remit: %w\n%s", err, &problems)
	}
	program, err := os.ReadFile(strings.TrimSpace(string(cached)))
	if err != nil {
		return "", err
	}
	binary := filepath.Join(binaryFolder, "remit")
	return binary, errors.Join(writeProgram(binary, program), dependOnSources())
})

// writeProgram holds off other tests' new processes, which would inherit the open file and keep it from being run.
func writeProgram(path string, program []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, program, 0o755)
}

// dependOnSources opens every folder of the repository. The test cache knows only what the test
// process itself reads, and would otherwise repeat a pass for a binary that has since changed.
func dependOnSources() error {
	return filepath.WalkDir(Path("."), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != Path(".") && entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return err
	})
}

// Command prepares remit with the arguments, in an empty folder and without the REMIT_ and OTEL_
// variables of whoever runs the tests.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return CommandOf(t, "", args...)
}

// CommandOf is Command for the binary at an absolute path. An empty path stands for the one that the test builds.
func CommandOf(t testing.TB, binary string, args ...string) *exec.Cmd {
	t.Helper()
	return command(t, t.Context(), binary, args)
}

func command(t testing.TB, ctx context.Context, binary string, args []string) *exec.Cmd {
	if binary == "" {
		binary = Binary(t)
	}
	command := exec.CommandContext(ctx, binary, args...)
	command.Dir = t.TempDir()
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "REMIT_") || strings.HasPrefix(variable, "OTEL_")
	})
	command.Env = append(command.Env, "REMIT_DATA=.remit")           // Otherwise a command could fall back on the developer's ~/.remit.
	command.Env = append(command.Env, "XDG_CACHE_HOME="+t.TempDir()) // A gateway keeps its reports there.
	return command
}

// Result is what a command did.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs remit to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	binary := Binary(t) // Building takes none of the command's time.
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var stdout, stderr strings.Builder
	command := command(t, ctx, binary, args)
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Run()
	if command.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("remit %s: %v\n%s", args[0], err, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: command.ProcessState.ExitCode()}
}
