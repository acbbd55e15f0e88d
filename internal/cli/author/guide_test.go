package author

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/clitest"
	"github.com/remit-pdp/remit/internal/testkit/doctest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

// Each page runs up to its `remit serve`, which is started here on a free port, and then to its end.
func TestAuthorsPagesShowWhatTheCommandsPrint(t *testing.T) {
	bundles := map[string]string{
		"docs/author/guide.md":           "shop",
		"policies/servicedesk/README.md": "policies/servicedesk",
		"docs/author/scenarios.md":       "",
		"docs/author/proofs.md":          "",
	}
	for page, bundle := range bundles {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			text, err := os.ReadFile(remittest.Path(page))
			if err != nil {
				t.Fatal(err)
			}
			if err := clitest.CopyPolicies(dir); err != nil {
				t.Fatal(err)
			}
			serveLine := "remit serve --policies " + bundle + " --seed " + bundle + "/seed.yaml\n```\n"
			before, after, serves := strings.Cut(string(text), serveLine)
			if serves != (bundle != "") {
				t.Fatalf("the page does not serve %q", bundle)
			}
			if strings.Contains(before, "```console") {
				playPart(t, page, dir, before)
			}
			if serves {
				policies := filepath.Join(dir, bundle)
				remittest.Start(t, remittest.Config{
					Policies: policies,
					Data:     filepath.Join(dir, ".remit"),
					Args:     []string{"--seed", filepath.Join(policies, "seed.yaml")},
				})
				// Blank lines stand for the first part, so that a failure names the page's own line.
				blank := strings.Repeat("\n", strings.Count(before, "\n")+2)
				playPart(t, page, dir, blank+after)
			}
		})
	}
}

func playPart(t *testing.T, page, dir, text string) {
	part := filepath.Join(t.TempDir(), filepath.Base(page))
	if err := os.WriteFile(part, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	doctest.Run(t, part, dir, "PATH="+clitest.PathWithRemit(t))
}
