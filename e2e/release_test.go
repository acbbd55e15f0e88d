package e2e

import (
	"crypto/sha256"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/doctest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, args, err, output)
	}
	return string(output)
}

func TestBinaryFromAnArchiveNeedsNoCheckout(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it unpacks with tar")
	}
	t.Parallel()
	dist, home := t.TempDir(), t.TempDir()
	runIn(t, remittest.Path("."), "go", "run", "./internal/dist", "archives", dist, runtime.GOOS+"/"+runtime.GOARCH)
	sum, name, _ := strings.Cut(strings.TrimSpace(readFile(t, dist, "SHA256SUMS")), "  ")
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(readFile(t, dist, name)))); got != sum {
		t.Fatalf("%s has the checksum %s, and is listed with %s", name, got, sum)
	}
	runIn(t, dist, "tar", "xzf", name)
	binary := filepath.Join(dist, "remit", "remit")
	runIn(t, filepath.Dir(binary), binary, "test", "policies/billing", "--skip-proofs")

	call := regexp.MustCompile(`remit call --grant (\S+) (\S+) '(.*)'`).FindStringSubmatch(runIn(t, home, binary, "init", "mine"))
	if call == nil {
		t.Fatal("init suggests no call")
	}
	mine := filepath.Join(home, "mine")
	remittest.Start(t, remittest.Config{
		Binary:   binary,
		Policies: mine,
		Data:     filepath.Join(home, ".remit"),
		Args:     []string{"--seed", filepath.Join(mine, "seed.yaml")},
	})
	if answer := runIn(t, home, binary, "call", "--grant", call[1], call[2], call[3]); !strings.HasPrefix(answer, "allow") {
		t.Fatal(answer)
	}
}

func TestAnotherModuleEmbedsTheEngineAndImportsPep(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// With Remit's own requirements, the module needs no network.
	for name, content := range map[string]string{
		"go.mod":  repositoryText(t, "go.mod"),
		"go.sum":  repositoryText(t, "go.sum"),
		"uses.go": "package main\nimport \"github.com/remit-pdp/remit/pep\"\nvar _ = pep.New(nil).Do\n",
	} {
		writeFile(t, filepath.Join(dir, name), content)
	}
	runIn(t, dir, "go", "mod", "edit",
		"-module", "example.com/mine",
		"-require", "github.com/remit-pdp/remit@v0.0.0",
		"-replace", "github.com/remit-pdp/remit="+remittest.Path("."))
	doctest.Run(t, remittest.Path("docs/install.md"), dir, "GOPROXY=off")
}
