package decide

import (
	"context"
	"errors"
	"fmt"
	"slices"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/engine/source"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/rule/limit"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/fault"
)

// Request is a call, which is parsed once however often it is decided.
type Request struct {
	*remitv1.Call
	// ExtraCosts is Call.ExtraCost, parsed.
	ExtraCosts amount.Costs
	// FactsField is what an error calls Call.FactsJson.
	FactsField string
	Options    *Options
	// EnforcerRefusal, if not empty, is why the enforcement point refuses the arguments.
	EnforcerRefusal string

	supposed grant.Chain // if not nil, it stands in for the stored grant

	// What one bundle makes of the call.
	parsedWith       *bundle.Bundle
	tool             *policy.Tool // nil if there is no such tool
	arguments        contract.Arguments
	argumentsProblem error // safe to show the agent
	facts            source.Facts
	factsProblem     error
}

// Parse reads the call as a bundle defines it, unless that has been done. Its only error is the context's.
func (r *Request) Parse(ctx context.Context, b *bundle.Bundle) error {
	if r.parsedWith == b {
		return nil
	}
	r.parsedWith = nil
	r.tool = b.Policies.Tool(r.Tool)
	r.arguments, r.argumentsProblem = readArguments(ctx, r.tool, r.ArgumentsJson)
	if r.argumentsProblem != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	if r.EnforcerRefusal != "" {
		r.arguments, r.argumentsProblem = contract.Arguments{}, errors.New(r.EnforcerRefusal)
	}
	r.factsProblem = r.readFacts(b)
	r.parsedWith = b
	return nil
}

// ArgumentsProblem says why the arguments do not fit the tool's contract, under the bundle that parsed them.
func (r *Request) ArgumentsProblem() error { return r.argumentsProblem }

// CountsAcrossTenants reports whether a system-wide limit covers the call, under the bundle that parsed it.
func (r *Request) CountsAcrossTenants() bool {
	return slices.ContainsFunc(r.parsedWith.Limits(r.Tool), func(l *limit.Limit) bool { return l.System })
}

// readArguments also counts the values of the canonical form, since Commit may be sent that.
func readArguments(ctx context.Context, tool *policy.Tool, text string) (contract.Arguments, error) {
	if tool == nil {
		return contract.Arguments{}, nil
	}
	if err := canon.CheckCount(text); err != nil {
		return contract.Arguments{}, fmt.Errorf("arguments: %w", err)
	}
	arguments, err := tool.Contract.Arguments(ctx, text)
	if err != nil || arguments.JSON == text {
		return arguments, err
	}
	if err := canon.CheckCount(arguments.JSON); err != nil {
		return contract.Arguments{}, fmt.Errorf("arguments: with defaults filled in, %w", err)
	}
	return arguments, nil
}

func (r *Request) readFacts(b *bundle.Bundle) error {
	err := canon.CheckCount(r.FactsJson)
	if err == nil {
		err = r.facts.Reset(b, r.FactsJson)
	}
	if err != nil {
		return fault.Invalid(r.FactsField, "%v", err)
	}
	return nil
}
