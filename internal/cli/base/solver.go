package base

import (
	"errors"

	"github.com/remit-pdp/remit/internal/author/prove"
)

// SolverFlag is embedded by the commands that put questions to z3.
type SolverFlag struct {
	Solver string `env:"REMIT_SOLVER" placeholder:"PATH" help:"The program z3. Default: the one on the PATH."`
}

// FindSolver returns nil if the flag names no solver and none is installed. The caller closes it.
func (f SolverFlag) FindSolver() (*prove.Solver, error) {
	solver, err := prove.FindSolver(f.Solver)
	if errors.Is(err, prove.ErrNotInstalled) {
		return nil, nil
	}
	return solver, err
}
