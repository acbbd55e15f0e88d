//go:build unix

package bench

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// diffRow loosens one policy, which is the slowest case: the solver finds a call, and both engines have to confirm it.
func diffRow(p *plan) {
	if !p.wants(diffTime) {
		return
	}
	if _, err := exec.LookPath("z3"); err != nil {
		p.lacks("z3", diffTime)
		return
	}
	old, next := p.writeBundle(p.TempDir(), ""), p.writeBundle(p.TempDir(), "")
	policies := string(must(os.ReadFile(filepath.Join(next, roleName(0)+".cedar"))))
	writeFile(strings.Replace(policies, "context.input.amount < ", "context.input.amount <= ", 1), next, roleName(0)+".cedar")

	validating := &contender{name: fmt.Sprintf("`remit validate` twice, %d tools", p.tools), do: func(_, _ int) error {
		return errors.Join(p.command("validate", old).Run(), p.command("validate", next).Run())
	}}
	comparing := &contender{name: fmt.Sprintf("`remit diff`, %d tools", p.tools), do: func(_, _ int) error {
		printed, err := p.command("diff", old, next).Output()
		summary := fmt.Sprintf("the change allows more: 1 wider, %d same\n", p.tools) // The approvers are among those.
		if err == nil && !strings.HasSuffix(string(printed), summary) {
			return fmt.Errorf("remit diff printed:\n%s", printed)
		}
		return err
	}}
	p.takeTurns(1, validating, comparing)
	p.compare(diffTime, validating, comparing)
}
