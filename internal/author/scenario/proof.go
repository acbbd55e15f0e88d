package scenario

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

// Proof is a promise that no call of a kind is allowed, whatever its arguments and entities. It does not use `given`.
type Proof struct {
	Name string
	At   diag.Position

	nevers []never // one for each tool
	whenAt diag.Position
}

type never struct {
	prove.Never
	toolAt diag.Position
}

func parseProofs(node yamlfile.Node) (proofs []Proof) {
	lineOf := map[string]int{}
	for _, entry := range nonEmptyList(node, "proofs") {
		fields := entry.Fields("name", "never")
		proof := Proof{Name: fields.Need("name").String(), At: entry.At()}
		if line, taken := lineOf[proof.Name]; taken && proof.Name != "" {
			fields.Get("name").Errorf("the proof on line %d has the same name", line)
		}
		lineOf[proof.Name] = proof.At.Line
		proof.parseNever(fields.Need("never"))
		proofs = append(proofs, proof)
	}
	return proofs
}

func (p *Proof) parseNever(node yamlfile.Node) {
	fields := node.Fields("tool", "when", "without")
	tools, when := fields.Need("tool"), fields.Get("when")
	without, _ := contract.ParseTier(fields.Get("without").OneOf("T1", "T2", "T3", "T4")) // OneOf has reported any other.
	condition := when.String()
	if when.IsScalar() && condition == "" {
		when.Errorf("when is empty").Hint = "leave the key out to mean every call"
	}
	if tools.IsList() && len(tools.List()) == 0 {
		tools.Errorf("name at least one tool")
	}
	p.whenAt = when.At()
	for _, tool := range tools.OneOrList() {
		p.nevers = append(p.nevers, never{prove.Never{Tool: tool.String(), When: condition, Without: without}, tool.At()})
	}
}

// check reports what keeps the promise from being asked of a bundle.
func (p *Proof) check(b *bundle.Bundle) (problems diag.List) {
	for _, n := range p.nevers {
		if b.Contract(n.Tool) == nil {
			problems.Errorf(n.toolAt, "unknown tool %q", diag.Shorten(n.Tool, 128)).Hint = diag.Suggest(n.Tool, b.Catalog().ToolNames())
			continue
		}
		if err := n.Check(b); err != nil {
			problems.Errorf(p.whenAt, "%v", err)
			break
		}
	}
	return problems
}

// ProofStatus is what came of a proof.
type ProofStatus string

// The statuses. Only Proved and Skipped let a run pass.
const (
	Proved    ProofStatus = "proved"
	Broken    ProofStatus = "broken"
	Vacuous   ProofStatus = "vacuous" // no call could meet its condition, so it promises nothing
	Undecided ProofStatus = "undecided"
	NotRun    ProofStatus = "not_run" // there is no solver
	Skipped   ProofStatus = "skipped"
)

// ProofResult is what came of one proof.
type ProofResult struct {
	File     *File
	Proof    Proof
	Status   ProofStatus
	Message  string         // why it is not Proved or Skipped
	Example  *prove.Example // set if it is Broken
	Duration time.Duration
}

// Failed reports whether the result fails the run.
func (r ProofResult) Failed() bool { return r.Status != Proved && r.Status != Skipped }

// Lines returns a failure as people read it. The lines hold users' text unescaped.
func (r ProofResult) Lines() []string {
	lines := []string{fmt.Sprintf("%s: %s", r.Proof.At, r.Message)}
	if r.Example == nil {
		return lines
	}
	lines = append(lines, "call   "+r.Example.Request)
	label := "given"
	for _, line := range r.Example.Given {
		lines = append(lines, label+"  "+line)
		label = "     "
	}
	return lines
}

// ProofOptions are all optional.
type ProofOptions struct {
	Solver *prove.Solver  // without one, every proof is NotRun
	Skip   bool           // the proofs are only checked against the bundle's contracts
	Only   *regexp.Regexp // takes the proofs whose name or file's name it matches
}

// Prove adds the files' proofs to the report, one at a time. An error means that it could not finish.
func (r *Report) Prove(ctx context.Context, b *bundle.Bundle, files []*File, options ProofOptions) error {
	for _, file := range files {
		if len(file.Problems) > 0 {
			continue
		}
		for _, proof := range file.Proofs {
			if !selects(options.Only, file, proof.Name) {
				continue
			}
			if problems := proof.check(b); len(problems) > 0 {
				problems.Finish(file.texts)
				r.Problems = append(r.Problems, problems...)
				continue
			}
			result := ProofResult{File: file, Proof: proof}
			if err := result.prove(ctx, b, options); err != nil {
				return err
			}
			r.Proofs = append(r.Proofs, result)
		}
	}
	return nil
}

var statusOf = map[prove.Status]ProofStatus{prove.Holds: Proved, prove.Broken: Broken, prove.Vacuous: Vacuous, prove.Unproved: Undecided}

func (r *ProofResult) prove(ctx context.Context, b *bundle.Bundle, options ProofOptions) error {
	if options.Skip {
		r.Status = Skipped
		return nil
	}
	if options.Solver == nil {
		r.Status = NotRun
		r.Message = "it was not run, since the solver z3 is not installed"
		return nil
	}
	began := time.Now()
	defer func() { r.Duration = time.Since(began) }()
	r.Status = Proved
	for _, n := range r.Proof.nevers {
		answer, err := prove.Prove(ctx, options.Solver, b, n.Never)
		if err != nil {
			return err
		}
		if answer.Status == prove.Holds {
			continue
		}
		r.Status = statusOf[answer.Status]
		r.Message = describeAnswer(n.Tool, answer)
		r.Example = answer.Example
		if r.Status == Broken {
			break // Otherwise a later tool may yet show a call, which says more.
		}
	}
	return nil
}

func describeAnswer(tool string, answer prove.Proof) string {
	switch answer.Status {
	case prove.Broken:
		return fmt.Sprintf("a call of %s %s", tool, answer.Example.After)
	case prove.Vacuous:
		return fmt.Sprintf("it promises nothing of %s: %s", tool, answer.Reason)
	}
	return fmt.Sprintf("it is undecided for %s: %s", tool, answer.Reason)
}

// CountProofs returns how many proofs have a status.
func (r *Report) CountProofs(status ProofStatus) (count int) {
	for _, result := range r.Proofs {
		if result.Status == status {
			count++
		}
	}
	return count
}
