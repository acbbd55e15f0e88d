package cli

import (
	"path/filepath"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/clitest"
	"github.com/remit-pdp/remit/internal/testkit/doctest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func TestMain(m *testing.M) { remittest.Main(m) }

func TestScripts(t *testing.T) { clitest.RunScripts(t) }

// Each page starts from a fresh `make run`.
func TestPagesShowWhatTheCommandsPrint(t *testing.T) {
	pages := []string{
		"README.md",
		"docs/reference/cli.md",
		"docs/operator/audit.md",
		"docs/author/usage.md",
		"docs/operator/operations.md",
		"docs/operator/storage.md",
		"docs/operator/directory.md",
		"docs/author/diff.md",
	}
	for _, page := range pages {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			config := remittest.Billing()
			if err := clitest.CopyPolicies(dir); err != nil {
				t.Fatal(err)
			}
			config.Data = filepath.Join(dir, ".remit")
			remittest.Start(t, config)
			doctest.Run(t, remittest.Path(page), dir, "PATH="+clitest.PathWithRemit(t))
		})
	}
}
