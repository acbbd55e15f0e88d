// Package pythontest gives tests the virtual environment of one of the repository's Python projects.
package pythontest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/remit-pdp/remit/internal/testkit/repo"
)

// Project runs `make install` in a folder of the repository, and returns the folder, which then has a .venv.
// Without Python or the packages, the test is skipped, or fails under CI=true.
func Project(t testing.TB, folder string) string {
	t.Helper()
	dir := repo.Path(folder)
	err := install(dir)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("this test needs Python and the packages of %s: %v", folder, err)
	}
	if err != nil {
		t.Skipf("this test needs Python and the packages of %s: %v", folder, err)
	}
	return dir
}

func install(dir string) error {
	if _, err := exec.LookPath("python3"); err != nil {
		return err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(dir, ".install.lock")).Lock()
	if err != nil {
		return err
	}
	defer unlock()
	output, err := exec.Command("make", "-C", dir, "install").CombinedOutput()
	if err != nil {
		return fmt.Errorf("make install: %w\n%s", err, output)
	}
	return nil
}
