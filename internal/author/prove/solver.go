package prove

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/remit-pdp/remit/internal/rule/policy/symbolic/logic"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// ErrNotInstalled is FindSolver's error if z3 is not on the PATH. Its text says what to install.
var ErrNotInstalled = errors.New(
	"the solver z3 is not installed: get it with `apt install z3` or `brew install z3`, or name it with --solver")

// Solver is z3, run as a program. The process starts with the first question and serves all that follow. Several
// goroutines may share a Solver, and then take turns.
type Solver struct {
	path string

	turn    sync.Mutex // held for a whole question
	process *process   // nil until it is needed
}

// FindSolver looks for the program at path, or for z3 on the PATH if path is empty. It starts nothing.
func FindSolver(path string) (*Solver, error) {
	if path == "" {
		found, err := exec.LookPath("z3")
		if err != nil {
			return nil, ErrNotInstalled
		}
		return &Solver{path: found}, nil
	}
	found, err := exec.LookPath(path)
	if err != nil {
		return nil, fmt.Errorf("the solver cannot be run: %w", err)
	}
	return &Solver{path: found}, nil
}

// Close ends the solver's process, if there is one. A nil Solver may be closed.
func (s *Solver) Close() {
	if s == nil {
		return
	}
	s.turn.Lock()
	defer s.turn.Unlock()
	s.stop()
}

func (s *Solver) stop() {
	if s.process != nil {
		s.process.kill()
		_ = s.process.command.Wait() // It has been killed, which is all that Wait would say.
		s.process = nil
	}
}

// errGaveUp says that z3 ran out of steps or time. Its process is not used again.
var errGaveUp = errors.New("the solver gave up")

// inScope lends z3 to one question, and makes it forget the question afterwards.
func (s *Solver) inScope(ctx context.Context, ask func(*process) error) (err error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	defer func() {
		if err != nil {
			s.stop()
		}
	}()
	if s.process == nil {
		if err := s.start(ctx); err != nil {
			return err
		}
	}
	s.process.unsent.WriteString("(push)\n")
	err = ask(s.process)
	s.process.unsent.WriteString("(pop)\n")
	return err
}

// The bound on steps ends a check alike on every machine. That on time is for the work that z3 does not count.
// Tracking which terms are relevant only slows these formulas down.
const (
	options    = "(set-option :produce-unsat-cores true)(set-option :rlimit 30000000)(set-option :smt.relevancy 0)\n"
	maxSilence = 30 * time.Second
)

func (s *Solver) start(ctx context.Context) error {
	command := exec.Command(s.path, "-in", "-smt2") //nolint:noctx // It outlives the question that starts it.
	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return fmt.Errorf("the solver cannot be run: %w", err)
	}
	s.process = &process{command: command, input: input, pipe: output, output: bufio.NewReader(output)}
	name, err := s.process.ask(ctx, options+logic.Preamble+"(get-info :name)\n")
	if ctx.Err() == nil && (err != nil || name != `(:name "Z3")`) {
		return fmt.Errorf("%s does not answer as the solver z3 does", s.path)
	}
	return err
}

// process is a running z3.
type process struct {
	command *exec.Cmd
	input   io.Writer
	pipe    io.Closer // of output
	output  *bufio.Reader
	unsent  strings.Builder // commands that have no answer, and go out with the next that has
}

// kill also closes the pipe, which a child of the program may hold open.
func (p *process) kill() {
	_ = p.command.Process.Kill() // It may have ended already.
	_ = p.pipe.Close()
}

// ask sends commands, and returns all that z3 says to them.
func (p *process) ask(ctx context.Context, commands string) (string, error) {
	const lastLine = "done"
	waiting, cancel := context.WithTimeoutCause(ctx, maxSilence, errGaveUp)
	defer cancel()
	keepAlive := context.AfterFunc(waiting, p.kill)
	commands = p.unsent.String() + commands + `(echo "` + lastLine + `")` + "\n"
	p.unsent.Reset()
	// Writing and reading at once keeps both pipes from filling. A write that fails shows as the end of the output.
	go func() { _, _ = io.WriteString(p.input, commands) }()

	var answer strings.Builder
	line, err := p.output.ReadString('\n')
	for err == nil && strings.TrimSpace(line) != lastLine {
		answer.WriteString(line)
		line, err = p.output.ReadString('\n')
	}
	switch text := strings.TrimSpace(answer.String()); {
	case !keepAlive():
		return "", context.Cause(waiting)
	case err != nil:
		return "", errors.New("the solver ended before it had answered")
	case strings.Contains(text, "canceled") || strings.Contains(text, "resource limit"):
		return "", errGaveUp
	case strings.Contains(text, "(error"):
		return "", unexpected(text)
	default:
		return text, nil
	}
}

func unexpected(answer string) error {
	return fmt.Errorf("the solver answered %q", diag.Shorten(answer, 200))
}
