package gateway

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit-pdp/remit/internal/diag"
	"github.com/remit-pdp/remit/internal/sandbox"
)

const (
	exitGrace    = time.Second // after its input is closed, and again after SIGTERM
	maxLogLine   = 64 << 10
	lastWordsFor = 200 * time.Millisecond
)

func (l *link) commandTransport(ctx context.Context) (transport mcp.Transport, cleanUp func(), err error) {
	environment, err := l.credentials.environment()
	if err != nil {
		return nil, nil, err
	}
	command := exec.Command(l.Command[0], l.Command[1:]...)
	command.Dir, command.Env = l.Dir, environment
	if l.Sandbox != nil {
		if err := sandbox.Wrap(ctx, command, *l.Sandbox); err != nil {
			return nil, nil, err
		}
	}
	printed, stderr, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	command.Stderr = stderr
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		l.copyLog(printed)
	}()
	return &mcp.CommandTransport{Command: command, TerminateDuration: exitGrace}, func() {
		_ = stderr.Close()
		select {
		case <-copied:
		case <-time.After(lastWordsFor): // A child of the command may hold the pipe open.
		}
		_ = printed.Close()
	}, nil
}

// copyLog passes on what the command prints, as text and without its credentials.
func (l *link) copyLog(printed io.Reader) {
	lines := bufio.NewReader(printed)
	for {
		line, err := readLine(lines, maxLogLine)
		text := l.masker().Mask(strings.TrimRight(string(line), "\r\n"))
		if errors.Is(err, errLongLine) {
			text, err = "(a very long line)", nil
		}
		if text != "" {
			fmt.Fprintf(l.gateway.config.Stderr, "%s: %s\n", l.Name, diag.Printable(text))
		}
		if err != nil {
			return
		}
	}
}
