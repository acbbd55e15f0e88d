// Package sdk runs sdk/cases.yaml against the Go, Python and TypeScript libraries. sdk/README.md has the drivers' protocol.
package sdk

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/remit-pdp/remit/internal/testkit/nodetest"
	"github.com/remit-pdp/remit/internal/testkit/pythontest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

// patience ends a driver that hangs. It is never a measure of speed.
const patience = 2 * time.Minute

// goDriverArgument makes the test binary act as the Go driver.
const goDriverArgument = "go-driver"

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == goDriverArgument {
		driveGo()
		return
	}
	remittest.Main(m)
}

// driverCommand returns the command line of a driver and its folder, or skips the test.
func driverCommand(t *testing.T, name string) (words []string, dir string) {
	switch name {
	case "python-sync", "python-async":
		dir = pythontest.Project(t, "sdk/python")
		return []string{filepath.Join(dir, ".venv/bin/python"), "tests/driver.py", name[len("python-"):]}, dir
	case "typescript":
		return []string{"node", "--import", "tsx", "test/driver.ts"}, nodetest.Project(t, "sdk/typescript")
	}
	return []string{os.Args[0], goDriverArgument}, ""
}

// object is a JSON object of the protocol, or a part of one.
type object = map[string]any

// driver is one language's program. It is started for the first command, and again after it has failed.
type driver struct {
	words  []string
	dir    string
	stderr io.Writer

	process *exec.Cmd
	stdin   io.WriteCloser
	stdout  *bufio.Reader
}

func (d *driver) start() error {
	if d.process != nil {
		return nil
	}
	process := exec.Command(d.words[0], d.words[1:]...)
	process.Dir = d.dir
	process.Stderr = d.stderr
	d.stdin, _ = process.StdinPipe() // If either fails, so does Start.
	stdout, _ := process.StdoutPipe()
	d.stdout = bufio.NewReader(stdout)
	if err := process.Start(); err != nil {
		return err
	}
	d.process = process
	return nil
}

func (d *driver) stop() {
	if d.process != nil {
		_ = d.process.Process.Kill()
		_ = d.process.Wait()
		d.process = nil
	}
}

// ask sends a command to a driver that has been started, and returns its answer. It calls onEffect as each effect starts.
func (d *driver) ask(command object, onEffect func(object)) (answer object, err error) {
	process := d.process.Process
	watchdog := time.AfterFunc(patience, func() { _ = process.Kill() })
	defer watchdog.Stop()
	if err := json.NewEncoder(d.stdin).Encode(command); err != nil {
		return nil, err
	}
	for {
		text, err := d.stdout.ReadBytes('\n')
		if err != nil {
			return nil, fmt.Errorf("the driver ended or hung: %w", err)
		}
		var line object
		if json.Unmarshal(text, &line) != nil {
			return nil, fmt.Errorf("the driver wrote %q", text)
		}
		effect, isEffect := line["effect"].(object)
		if !isEffect {
			return line, nil
		}
		onEffect(effect)
	}
}
