// Package z3test gives tests the solver z3. Without it a test is skipped, or fails under CI=true.
package z3test

import (
	"os"
	"os/exec"
	"testing"
)

// Path returns the program's path.
func Path(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath("z3")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("this test needs z3: %v", err)
	}
	if err != nil {
		t.Skipf("this test needs z3: %v", err)
	}
	return path
}
