//go:build linux

package deploy

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/imagetest"
)

// container runs the image under bubblewrap: as its user, with no capability, and with its own files read-only.
type container struct {
	t      *testing.T
	image  imagetest.Image
	env    []string
	mounts []string // bubblewrap's flags
}

func newContainer(t *testing.T, image imagetest.Image) *container {
	return &container{t: t, image: image, env: slices.Clone(image.Env)}
}

func (c *container) mount(folder, at string, readOnly bool) {
	must(0, os.MkdirAll(filepath.Join(c.image.Root, at), 0o755))
	flag := "--bind"
	if readOnly {
		flag = "--ro-bind"
	}
	c.mounts = append(c.mounts, flag, folder, at)
}

// command takes further flags of bubblewrap, and then the program with its arguments.
func (c *container) command(words ...string) *exec.Cmd {
	isolation := []string{"--unshare-user", "--uid", "65532", "--gid", "65532", "--cap-drop", "ALL", "--die-with-parent"}
	root := []string{"--ro-bind", c.image.Root, "/", "--chdir", c.image.WorkingDir}
	command := exec.CommandContext(c.t.Context(), "bwrap", slices.Concat(isolation, root, c.mounts, words)...)
	command.Env = c.env
	return command
}

// start runs the container's main process. Stop sends it SIGTERM, and requires a clean exit.
func (c *container) start(words ...string) (stop func()) {
	reader, writer, err := os.Pipe()
	must(0, err)
	defer reader.Close()
	command := c.command(append([]string{"--info-fd", "3"}, words...)...)
	command.ExtraFiles = []*os.File{writer}
	background(c.t, command)
	must(0, writer.Close())
	var info struct {
		PID int `json:"child-pid"`
	}
	must(0, json.NewDecoder(reader).Decode(&info))
	return func() {
		must(0, syscall.Kill(info.PID, syscall.SIGTERM))
		if err := command.Wait(); err != nil {
			c.t.Fatalf("after SIGTERM: %v", err)
		}
	}
}

// remit is `kubectl exec -- remit`.
func (c *container) remit(args ...string) string {
	c.t.Helper()
	return succeed(c.t, c.command(append([]string{"remit"}, args...)...))
}
