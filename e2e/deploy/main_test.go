//go:build linux

// Package deploy holds the files in deploy/, and the examples of docs/operator/deploy.md, to the real programs that read them.
// `make deploy-check` runs it in a network namespace of its own, so every server can take the port that its file names.
package deploy

import (
	"crypto/tls"
	"flag"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/remit-pdp/remit/internal/testkit/doctest"
	"github.com/remit-pdp/remit/internal/testkit/pgtest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

var tools = flag.String("tools", "", "the folder with helm, kube-apiserver and etcd")

func TestMain(m *testing.M) {
	defer pgtest.Close()
	remittest.Main(m)
}

func needTools(t *testing.T) {
	if *tools == "" {
		t.Skip("`make deploy-check` runs this")
	}
	for _, link := range must(net.Interfaces()) {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			t.Fatal("these servers listen on every interface, so they need a network namespace with only loopback")
		}
	}
}

// examples returns a folder with the files that docs/operator/deploy.md shows.
func examples(t *testing.T) string {
	folder := t.TempDir()
	doctest.Run(t, remittest.Path("docs/operator/deploy.md"), folder)
	return folder
}

// tool prepares one of the programs in -tools, with a home folder of its own.
func tool(t *testing.T, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), filepath.Join(*tools, name), args...)
	command.Dir = t.TempDir()
	command.Env = []string{"HOME=" + command.Dir}
	return command
}

func succeed(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

// background starts a server that ends with the test. If the test fails, the end of its output is logged.
func background(t *testing.T, command *exec.Cmd) {
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	must(0, command.Start())
	t.Cleanup(func() {
		_ = command.Wait()
		if t.Failed() {
			output := must(os.ReadFile(log.Name()))
			t.Logf("%s:\n%s", command, output[max(0, len(output)-4000):])
		}
	})
}

// unverified takes any certificate, as the kubelet's probes do.
var unverified = &http.Client{
	Timeout:   time.Minute,
	Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true},
}

// send returns the status 0 if there is no answer.
func send(request *http.Request) (status int, body string) {
	response, err := unverified.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(content)
}

func get(url string) (status int, body string) {
	return send(must(http.NewRequest(http.MethodGet, url, nil)))
}

func awaitOK(t *testing.T, url string) {
	t.Helper()
	waitFor(t, url, func() bool {
		status, _ := get(url)
		return status == http.StatusOK
	})
}

func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("%q is missing from:\n%s", want, text)
	}
}

func readFile(path ...string) string {
	return string(must(os.ReadFile(filepath.Join(path...))))
}

func writeFile(path, text string) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o755))
	must(0, os.WriteFile(path, []byte(text), 0o644))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
