package pdp

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/store"
)

// CheckTools compares the arguments that a program's functions take with their contracts. It needs no grant, since a
// program asks before its first run.
func (e *Engine) CheckTools(ctx context.Context, req *remitv1.CheckToolsRequest) (*remitv1.CheckToolsResponse, error) {
	scope, err := access(ctx, enforcer)
	if err != nil {
		return nil, err
	}
	if len(req.GetFunctions()) == 0 || len(req.Functions) > maxListed {
		return nil, fault.Invalid("functions", "give from 1 to %d", maxListed)
	}
	active, err := e.activeBundle(ctx)
	if err != nil {
		return nil, err
	}
	// The credentials of several tenants share their turns.
	endTurn, err := e.turns.take(ctx, store.Space(onlyTenant(scope.Caller)), proto.Size(req))
	if err != nil {
		return nil, err
	}
	defer endTurn()
	response := &remitv1.CheckToolsResponse{}
	for i, function := range req.Functions {
		if err := required(fmt.Sprintf("functions[%d].name", i), function.GetName(), maxNameBytes); err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, fault.Status(err)
		}
		response.Mismatches = append(response.Mismatches, mismatchesOf(function, active)...)
	}
	return response, nil
}

func mismatchesOf(function *remitv1.Function, active *bundle.Bundle) (mismatches []*remitv1.Mismatch) {
	name := function.Name
	tool := active.Contract(name)
	if tool == nil {
		message := fmt.Sprintf("the tool %q has no contract, so every call of it is denied; `remit init --from-tools` drafts one", name)
		return []*remitv1.Mismatch{{Tool: name, Message: message, Fatal: true}}
	}
	if function.InputSchemaJson == "" {
		return nil
	}
	found, err := tool.Mismatches(function.InputSchemaJson)
	if err != nil {
		// One schema that cannot be read should not hide what is wrong with the other tools.
		cause := diag.Printable(diag.Shorten(err.Error(), 300))
		return []*remitv1.Mismatch{{Tool: name, Message: fmt.Sprintf("the tool %q cannot be compared with its contract: %s", name, cause)}}
	}
	for _, mismatch := range found {
		argument := mismatch.At.String()
		mismatches = append(mismatches, &remitv1.Mismatch{
			Tool:     name,
			Argument: argument,
			Message:  fmt.Sprintf("argument %s of the tool %q: %s", diag.Printable(argument), name, mismatch.Problem),
			Fatal:    mismatch.Fatal,
		})
	}
	return mismatches
}
