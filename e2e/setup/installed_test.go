//go:build linux

package setup

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

var installed = flag.Bool("installed", false, "also build remit as a release and from a clone, and try each")

func mustRun(t *testing.T, folder string, words ...string) {
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Dir = folder
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

func fromAnArchive(t *testing.T) (binary string) {
	dist := t.TempDir()
	mustRun(t, remittest.Path("."), "go", "run", "./internal/dist", "archives", dist, runtime.GOOS+"/"+runtime.GOARCH)
	archives := must(filepath.Glob(filepath.Join(dist, "*.tar.gz")))
	mustRun(t, dist, "tar", "xzf", archives[0], "remit/remit")
	return filepath.Join(dist, "remit", "remit")
}

// fromAClone builds only what is committed.
func fromAClone(t *testing.T) (binary string) {
	clone, bin := t.TempDir(), t.TempDir()
	mustRun(t, clone, "git", "clone", "--quiet", "--depth=1", "file://"+remittest.Path("."), ".")
	mustRun(t, clone, "env", "GOBIN="+bin, "go", "install", "./cmd/remit")
	must(0, os.RemoveAll(clone))
	return filepath.Join(bin, "remit")
}

func TestInstalledFromAnArchive(t *testing.T) { worksAlone(t, fromAnArchive) }

func TestInstalledFromAGitURL(t *testing.T) { worksAlone(t, fromAClone) }

// worksAlone guards an agent and serves a call, with an empty folder mounted over the checkout.
func worksAlone(t *testing.T, install func(*testing.T) string) {
	built := os.Getenv(builtVariable)
	if built == "" {
		if !*installed {
			t.Skip("`make deploy-check` runs this")
		}
		runInSandbox(t, install(t), []string{"--tmpfs", remittest.Path("."), "--chdir", "/"}, nil)
		return
	}
	l := newLaptop(t, built)
	l.setUp()
	l.judges("session")
	l.remit("stop")

	call := regexp.MustCompile(`remit call --grant (\S+) (\S+) '(.*)'`).FindStringSubmatch(l.remit("init", "mine"))
	serve := l.command(l.program, "serve", "--policies", "mine", "--seed", "mine/seed.yaml")
	must(0, serve.Start())
	defer func() { _ = serve.Process.Kill() }()
	l.eventually("the server is up", func() bool { return l.has("app/.remit/" + client.LocalFile) })
	l.contains(l.remit("call", "--grant", call[1], call[2], call[3]), "allow: committed")
}
