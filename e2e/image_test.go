//go:build linux

package e2e

import (
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/testkit/imagetest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

// inImage prepares the image's entrypoint, as the image's user, with its variables and no files but its own.
func inImage(t *testing.T, image imagetest.Image, args ...string) *exec.Cmd {
	var user, group int
	must(fmt.Sscanf(image.User, "%d:%d", &user, &group))
	if user == 0 || group == 0 || image.Owners["data/"] != user {
		t.Fatalf("the image runs as %s, and /data belongs to %d", image.User, image.Owners["data/"])
	}
	command := exec.CommandContext(t.Context(), image.Entrypoint[0], args...)
	command.Env = image.Env
	command.Dir = image.WorkingDir
	command.SysProcAttr = &syscall.SysProcAttr{
		Chroot:      image.Root,
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: group, HostID: os.Getgid(), Size: 1}},
	}
	return command
}

func TestImageServesACallWithItsEntrypoint(t *testing.T) {
	t.Parallel()
	image := imagetest.Unpack(t)
	err := inImage(t, image, "version").Run()
	if os.IsPermission(err) && os.Getenv("CI") != "true" {
		t.Skipf("this test needs user namespaces: %v", err)
	}
	must(0, err)

	certificates := readFile(t, image.Root, "etc/ssl/certs/ca-certificates.crt")
	if first, _ := pem.Decode([]byte(certificates)); first == nil || strings.Count(certificates, "BEGIN CERTIFICATE") < 100 {
		t.Error("the image lacks its root certificates")
	}
	policies := filepath.Join(image.Root, "policies")
	must(0, os.CopyFS(policies, os.DirFS(remittest.Path("policies/billing"))))
	writeFile(t, filepath.Join(policies, "remit.yaml"), "timezone: Asia/Kathmandu\n") // An unknown zone would stop the start.

	serve := inImage(t, image, append(image.Cmd, "--seed", "/policies/seed.yaml", "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0")...)
	serve.Stderr = t.Output()
	must(0, serve.Start())
	t.Cleanup(func() { _ = serve.Wait() })
	waitFor(t, "the server", func() bool {
		_, err := client.ReadLocal(filepath.Join(image.Root, "data"))
		return err == nil
	})
	for _, want := range []string{"allow: committed", "deny (budget_exceeded)"} {
		answer, _ := inImage(t, image, "call", "refund", `{"invoice_id":"INV-1","amount":60}`, "--grant", "task").CombinedOutput()
		if !strings.HasPrefix(string(answer), want) {
			t.Errorf("got %s, want %s", answer, want)
		}
	}
}
