package author

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/clitest"
	"github.com/remit-pdp/remit/internal/testkit/doctest"
	"github.com/remit-pdp/remit/internal/testkit/nodetest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func TestAuthoringPageShowsWhatTheCommandsPrint(t *testing.T) {
	t.Parallel()
	doctest.Run(t, remittest.Path("docs/author/authoring.md"), t.TempDir(), "PATH="+clitest.PathWithRemit(t))
}

func TestTheShellPageWorks(t *testing.T) {
	doctest.Run(t, remittest.Path("docs/author/shell.md"), t.TempDir(), "PATH="+clitest.PathWithRemit(t))
}

func TestTheNextStepsOfInitWorkAsPrinted(t *testing.T) {
	for name, source := range map[string]func(*testing.T) []string{
		"example": func(*testing.T) []string { return nil },
		"mcp": func(t *testing.T) []string {
			return append([]string{"--from-mcp", "--"}, nodetest.Server(t, "memory")...)
		},
		"awkward": func(t *testing.T) []string {
			file := filepath.Join(t.TempDir(), "tools")
			list := `[{"name": "-Zoë's $tool", "annotations": {"readOnlyHint": true}, "inputSchema": {"required": ["it's"]}}]`
			if err := os.WriteFile(file, []byte(list), 0o600); err != nil {
				t.Fatal(err)
			}
			return []string{"--from-tools", file}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			bundle := filepath.Join(dir, "my policies")
			printed := remittest.Run(t, append([]string{"init", bundle}, source(t)...)...)
			steps := regexp.MustCompile(`(?m)^  remit .*`).FindAllString(printed.Stdout, -1)
			if len(steps) != 4 || steps[2] != "  remit serve --policies '"+bundle+"' --seed '"+bundle+"/seed.yaml'" {
				t.Fatalf("%+v", printed)
			}
			remittest.Start(t, remittest.Config{
				Policies: bundle,
				Data:     filepath.Join(dir, ".remit"),
				Args:     []string{"--seed", bundle + "/seed.yaml"},
			})
			shell := exec.CommandContext(t.Context(), "sh", "-ec", strings.Join([]string{steps[0], steps[1], steps[3]}, "\n"))
			shell.Dir = dir
			shell.Env = append(doctest.Environment(), "PATH="+clitest.PathWithRemit(t))
			if output, err := shell.CombinedOutput(); err != nil || !strings.Contains(string(output), "allow: committed") {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
