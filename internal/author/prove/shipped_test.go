package prove_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/author/scenario"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/testkit/repo"
)

func shippedBundles(t *testing.T) []string {
	t.Helper()
	dirs, _ := filepath.Glob(repo.Path("policies/*"))
	return slices.DeleteFunc(dirs, func(dir string) bool { return !bundle.Exists(dir) })
}

func TestShippedBundlesKeepTheirPromises(t *testing.T) {
	t.Parallel()
	options := scenario.ProofOptions{Solver: newSolver(t)}
	for _, dir := range shippedBundles(t) {
		b, problems := bundle.Load(dir)
		if b == nil {
			t.Fatal(problems)
		}
		files, _ := scenario.Load(dir)
		var report scenario.Report
		if err := report.Prove(t.Context(), b, files, options); err != nil || len(report.Problems) > 0 {
			t.Fatal(err, report.Problems)
		}
		if len(report.Proofs) == 0 && len(b.Contracts) > 0 {
			t.Errorf("%s has no proofs", filepath.Base(dir))
		}
		for _, result := range report.Proofs {
			if result.Failed() {
				t.Error(strings.Join(result.Lines(), "\n"))
			}
		}
	}
}
