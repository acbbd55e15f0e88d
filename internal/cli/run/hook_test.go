package run_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/enforce/local"
	"github.com/remit-pdp/remit/internal/testkit/clitest"
	"github.com/remit-pdp/remit/internal/testkit/doctest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func TestHooksPageShowsWhatTheHookPrintsWhateverTheVariables(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "policies/coding"), os.DirFS(remittest.Path("policies/coding"))); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = local.Stop(context.Background(), filepath.Join(dir, ".remit")) })
	doctest.Run(t, remittest.Path("docs/laptop/hooks.md"), dir, "PATH="+clitest.PathWithRemit(t), "HOME="+dir,
		"REMIT_SERVER=no server", "REMIT_TOKEN=no token", "REMIT_GRANT=no grant")
}

func TestHookFailsOnFlagsThatLeaveItsServerInDoubt(t *testing.T) {
	for flags, want := range map[string]string{
		"":                                  "give --data",
		"--data .remit":                     "not an absolute path",
		"--data /none --grant g":            "need --server",
		"--server 127.0.0.1:1 --grant g":    "needs --token-file",
		"--data /none --wait 10m":           "--wait must be",
		"--data /none --timeout 0s":         "--timeout must be",
		"--server 127.0.0.1:1 --tls-ca pem": "not an absolute path",
	} {
		result := remittest.Run(t, strings.Fields("hook codex "+flags)...)
		if result.Code == 0 || result.Stdout != "" || !strings.Contains(result.Stderr, want) {
			t.Errorf("%q gave %+v", flags, result)
		}
	}
}
