//go:build unix

package bench

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/remit-pdp/remit/internal/front/server"
)

// process is a server that the benchmark started. A nil one does nothing and reports nothing.
type process struct{ *os.Process }

// launch starts a server with Remit's GC setting and its output in a file, and waits until ready holds.
func (p *plan) launch(command *exec.Cmd, ready func() bool) *process {
	output := must(os.Create(filepath.Join(p.TempDir(), "output")))
	defer output.Close()
	command.Stdout, command.Stderr = output, output
	command.Env = append(command.Environ(), fmt.Sprint("GOGC=", server.GCPercent))
	must(0, command.Start())
	p.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	for deadline := time.Now().Add(2 * time.Minute); !ready(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("%s did not start:\n%.4000s", command.Path, must(os.ReadFile(output.Name())))
		}
	}
	return &process{command.Process}
}

func self(role string, args ...string) *exec.Cmd {
	command := exec.Command(must(os.Executable()), args...)
	command.Env = append(os.Environ(), roleVariable+"="+role)
	return command
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func listening(address string) func() bool {
	return func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}
}

func (s *process) freeze() { s.signal(syscall.SIGSTOP) }

func (s *process) thaw() { s.signal(syscall.SIGCONT) }

func (s *process) signal(signal os.Signal) {
	if s != nil {
		_ = s.Signal(signal) // A server that has died fails its next request.
	}
}

// cpuTime is 0 where there is no /proc.
func (s *process) cpuTime() time.Duration {
	const userField, systemField, tick = 11, 12, 10 * time.Millisecond
	_, stat, _ := strings.Cut(s.read("stat"), ") ")
	if fields := strings.Fields(stat); len(fields) > systemField {
		return time.Duration(must(strconv.Atoi(fields[userField]))+must(strconv.Atoi(fields[systemField]))) * tick
	}
	return 0
}

// privateMiB leaves out the mapped data file, which is the kernel's cache. It is 0 where there is no /proc.
func (s *process) privateMiB() float64 {
	match := regexp.MustCompile(`RssAnon:\s*(\d+)`).FindStringSubmatch(s.read("status"))
	if match == nil {
		return 0
	}
	return must(strconv.ParseFloat(match[1], 64)) / 1024
}

func (s *process) read(name string) string {
	if s == nil {
		return ""
	}
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", s.Pid, name))
	return string(text)
}

// heapAndStacks reads a Go server's metrics, and returns MiB.
func heapAndStacks(url string) (total float64) {
	response, err := http.Get(url)
	must(0, err)
	defer response.Body.Close()
	gauges := regexp.MustCompile(`(?m)^go_memstats_(?:heap|stack)_inuse_bytes (\S+)`)
	for _, match := range gauges.FindAllSubmatch(must(io.ReadAll(response.Body)), -1) {
		total += must(strconv.ParseFloat(string(match[1]), 64)) / (1 << 20)
	}
	return total
}

func writeFile(text string, path ...string) string {
	name := filepath.Join(path...)
	must(0, os.MkdirAll(filepath.Dir(name), 0o700))
	must(0, os.WriteFile(name, []byte(text), 0o600))
	return name
}
