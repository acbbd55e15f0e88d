package pdp

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/pep/output"
)

// CheckOutput validates, masks, cuts and marks a tool's result. Nothing of the result is stored, logged or put in an error.
//
// It applies the current contract, so a mask that was added while the tool ran already counts. It does not read the
// grant: the effect has happened, and a revocation since then is no reason to lose its result.
func (e *Engine) CheckOutput(ctx context.Context, req *remitv1.CheckOutputRequest) (*remitv1.CheckOutputResponse, error) {
	scope, err := accessID(ctx, "grant_id", ident.Grant, req.GetGrantId(), enforcer)
	err = cmp.Or(err, required("tool", req.GetTool(), maxNameBytes))
	if err != nil {
		return nil, err
	}
	active, err := e.activeBundle(ctx)
	if err != nil {
		return nil, err
	}
	tool := active.Contract(req.Tool)
	if tool == nil {
		return nil, fault.NotFound("tool", "it has no contract")
	}
	endTurn, err := e.turns.take(ctx, scope.Tenant, proto.Size(req))
	if err != nil {
		return nil, err
	}
	defer endTurn()
	if err := checkOutputFields(req); err != nil {
		return nil, err
	}
	checker, err := e.checkers.of(active, tool)
	if err != nil {
		return nil, fault.New(codes.Internal, "INTERNAL", "%v", err)
	}
	response := applyChecker(checker, req)
	response.Untrusted = response.Untrusted || tool.Output.Untrusted
	response.ContractDigest = tool.Digest
	return response, nil
}

func checkOutputFields(req *remitv1.CheckOutputRequest) error {
	if len(req.Text) > maxListed {
		return fault.Invalid("text", "it has more than %d blocks", maxListed)
	}
	if req.Failed && req.StructuredJson != "" {
		return fault.Invalid("structured_json", "a failure has only text")
	}
	if err := canon.CheckCount(req.StructuredJson); err != nil {
		return fault.Invalid("structured_json", "%v", err)
	}
	return nil
}

func applyChecker(checker *output.Checker, req *remitv1.CheckOutputRequest) *remitv1.CheckOutputResponse {
	if req.Failed {
		return &remitv1.CheckOutputResponse{Text: convert.Each(req.Text, checker.Failure)}
	}
	checked, err := checker.Check(output.Content{
		Text:       req.Text,
		Structured: json.RawMessage(req.StructuredJson),
		Untrusted:  req.Untrusted,
		Masked:     req.Masked,
	})
	if err != nil {
		return &remitv1.CheckOutputResponse{Withheld: err.Error()}
	}
	return &remitv1.CheckOutputResponse{
		Text:           checked.Text,
		StructuredJson: string(checked.Structured),
		Notes:          checked.Notes,
		Masked:         checked.Masked,
		Truncated:      checked.Truncated,
		Untrusted:      checked.Untrusted,
	}
}

func (e *Engine) activeBundle(ctx context.Context) (active *bundle.Bundle, err error) {
	err = e.state.View(ctx, state.Scope{}, func(snap *state.Snapshot) error {
		active = snap.Bundle
		return nil
	})
	return active, err
}

// outputCheckers keeps the checkers of one bundle, since making one compiles its schema and its patterns.
type outputCheckers struct {
	mutex        sync.Mutex
	bundleDigest string
	byTool       map[string]func() (*output.Checker, error)
}

func (c *outputCheckers) of(active *bundle.Bundle, tool *contract.Contract) (*output.Checker, error) {
	c.mutex.Lock()
	if c.bundleDigest != active.Digest {
		c.bundleDigest = active.Digest
		c.byTool = map[string]func() (*output.Checker, error){}
	}
	if c.byTool[tool.Name] == nil {
		c.byTool[tool.Name] = sync.OnceValues(func() (*output.Checker, error) { return output.New(convert.Tool(tool)) })
	}
	checker := c.byTool[tool.Name]
	c.mutex.Unlock()
	return checker()
}
