package prove

import (
	"errors"
	"fmt"
	"os/exec"
)

// ErrNotInstalled is FindSolver's error if z3 is not on the PATH. Its text says what to install.
var ErrNotInstalled = errors.New("the solver z3 is not installed: get it with `apt install z3` or `brew install z3`, or name it with --solver")

// Solver is z3, run as a program. The process starts with the first question and serves all that follow. Several
// goroutines may share a Solver, and then take turns.
type Solver struct {
	path string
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
func (s *Solver) Close() {}
