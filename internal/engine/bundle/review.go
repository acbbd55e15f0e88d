package bundle

import (
	"cmp"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/limit"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// Earlier is what Review compares of an earlier copy of a bundle.
type Earlier struct {
	Contracts []*contract.Contract // sorted by name
	Limits    []*limit.Limit
}

// Review is Load for an author. It adds advice on the contracts and limits. If earlier is not nil, it also adds an error
// for each change that needs a new version, and a warning for each that starts a limit's count afresh.
func Review(dir string, earlier *Earlier) (*Bundle, diag.List) {
	earlier = cmp.Or(earlier, &Earlier{})
	files, problems := read(dir)
	if len(problems) > 0 {
		return nil, within(dir, problems)
	}
	b, problems := Compile(files)
	tools := files.tools(&diag.List{}) // Compile has reported their problems.
	entries := files.Entries()
	for _, c := range tools.sorted() {
		for _, remark := range c.Advice() {
			problems.Warnf(entries.place(c, remark), "%s", remark.Message).Hint = remark.Hint
		}
	}
	for _, old := range earlier.Contracts {
		if c := tools.byName[old.Name]; c != nil {
			for _, remark := range c.Unversioned(old) {
				problems.Errorf(entries.place(c, remark), "%s", remark.Message).Hint = remark.Hint
			}
		}
	}
	limits := files.Limits()
	warnOfEndlessCounters(limits, &problems)
	warnOfFreshCounts(earlier.Limits, limits, &problems)
	if b != nil {
		b.warnOfUnboundedBudgets(&problems)
		b.warnOfUnconstrainedPermits(&problems)
		warnOfMissingApprovers(b, tools.sorted(), &problems)
	}
	problems.Finish(files)
	if problems.Err() != nil {
		b = nil
	}
	return b, within(dir, problems)
}

func (b *Bundle) warnOfUnconstrainedPermits(problems *diag.List) {
	for _, p := range b.Policies.Policies() {
		if !p.Forbid && !p.Shadow && p.Unconstrained() {
			problems.Warnf(p.At, "policy %q permits everything: it has no constraint on the principal, the action or the resource", p.ID).Hint =
				"name the actions that it is for, so that a tool which is added later is not permitted unseen"
		}
	}
}

// ReadContracts returns the contracts of ReadEarlier.
func ReadContracts(dir string) ([]*contract.Contract, error) {
	earlier, err := ReadEarlier(dir)
	return earlier.Contracts, err
}

// ReadEarlier returns a folder's contracts and limits, whatever state its policies are in. The error is a diag.List.
func ReadEarlier(dir string) (*Earlier, error) {
	files, problems := read(dir)
	contracts := files.tools(&problems).sorted()
	if len(contracts) == 0 { // It may be the folder above or below the one that was meant.
		for name, data := range files {
			if kindOf(name) == otherData && misplaced(data) == strayContract {
				reportStray(diag.Position{File: name}, otherData, data, &problems)
			}
		}
	}
	problems.Finish(files)
	return &Earlier{Contracts: contracts, Limits: files.Limits()}, within(dir, problems).Err()
}

// Exists reports whether a folder has any of a bundle's files, sound or not.
func Exists(dir string) bool {
	for _, file := range list(dir).files {
		if file.kind > otherData {
			return true
		}
	}
	return false
}

// HoldsContracts reports whether a file of this name, within a bundle, is read as contracts.
func HoldsContracts(name string) bool { return kindOf(name) == contractFile }

func (f Files) tools(problems *diag.List) *toolbox {
	return readTools(f.sortOut(&diag.List{})[contractFile], problems)
}
