// Package nodetest gives tests the npm packages that e2e/node pins. They are installed once for each
// lock file, with no install script run, however many test processes ask at the same time.
package nodetest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/remit-pdp/remit/internal/testkit/repo"
)

// Dir returns the folder that holds node_modules. Without Node or the packages, the test is skipped,
// or fails under CI=true.
func Dir(t testing.TB) string {
	t.Helper()
	return Project(t, "e2e/node")
}

// Project is Dir for any folder of the repository that has a lock file.
func Project(t testing.TB, folder string) string {
	t.Helper()
	dir, err := install(folder)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("this test needs Node and the packages of %s: %v", folder, err)
	}
	if err != nil {
		t.Skipf("this test needs Node and the packages of %s: %v", folder, err)
	}
	return dir
}

// Server returns the command line of one of npm's MCP servers: filesystem, memory or everything.
func Server(t testing.TB, name string, args ...string) []string {
	t.Helper()
	script := filepath.Join(Dir(t), "node_modules", "@modelcontextprotocol", "server-"+name, "dist", "index.js")
	return append([]string{"node", script}, args...)
}

// Script returns a command that runs the source of an ES module, which may import the packages.
func Script(t testing.TB, source string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "node", append([]string{"--input-type=module", "--eval", source, "--"}, args...)...)
	cmd.Dir = Dir(t)
	return cmd
}

func install(folder string) (string, error) {
	if err := exec.Command("node", "--eval", "process.exit(parseInt(process.versions.node) >= 20 ? 0 : 1)").Run(); err != nil {
		return "", fmt.Errorf("there is no Node 20 or later: %w", err)
	}
	dir := repo.Path(folder)
	pins, err := os.ReadFile(filepath.Join(dir, "package-lock.json"))
	if err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(dir, ".install.lock")).Lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	return dir, installPins(dir, pins)
}

func installPins(dir string, pins []byte) error {
	stamp := filepath.Join(dir, "node_modules", ".installed")
	if have, _ := os.ReadFile(stamp); bytes.Equal(have, pins) {
		return nil
	}
	cmd := exec.Command("npm", "ci", "--ignore-scripts", "--prefer-offline")
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return errors.Join(fmt.Errorf("npm ci: %w", err), errors.New(string(output)))
	}
	return os.WriteFile(stamp, pins, 0o600)
}
