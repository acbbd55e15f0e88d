package hook

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/enforce/site"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// mcpTool is a tool of an MCP server. Claude Code and Codex have turned some characters of its names into "_".
type mcpTool struct{ server, name string }

func (h *handler) mcpTool() (tool mcpTool, ok bool) {
	if h.Host == Gemini {
		return mcpTool{h.event.MCPContext.Server, h.event.MCPContext.Tool}, h.event.MCPContext.Server != ""
	}
	rest, ok := strings.CutPrefix(h.event.ToolName, "mcp__")
	if !ok {
		return mcpTool{}, false
	}
	server := h.event.MCPServer.Name
	if server != "" && strings.HasPrefix(underscored(rest), underscored(server)+"__") {
		return mcpTool{server, rest[len(underscored(server))+len("__"):]}, true
	}
	tool.server, tool.name, ok = strings.Cut(rest, "__")
	return tool, ok
}

var notLetterOrDigit = regexp.MustCompile(`[^A-Za-z0-9]`)

// underscored spells a name the same way, whichever host has changed it.
func underscored(name string) string { return notLetterOrDigit.ReplaceAllString(name, "_") }

// contractName is what the tool would be called behind a gateway whose prefix is the server's name and "_".
func (t mcpTool) contractName() string { return t.server + "_" + t.name }

// authorizeByContract returns no decision for a tool that has no contract.
func (h *handler) authorizeByContract(
	ctx context.Context, call *remitv1.Call, survey *site.Survey, tool mcpTool,
) (*remitv1.Decision, error) {
	request := &remitv1.ListToolsRequest{Principal: call.GetPrincipal(), GrantId: call.GetGrantId(), PageSize: 1000}
	usable, err := client.Collect(client.Pages(ctx, h.server.API.Decisions.ListTools, request, (*remitv1.ListToolsResponse).GetTools), 0)
	if err != nil {
		return nil, err
	}
	names := slices.Clone(h.server.Tools)
	for _, listed := range usable {
		names = append(names, listed.GetName())
	}
	names = slices.DeleteFunc(distinct(names), func(name string) bool { return underscored(name) != underscored(tool.contractName()) })
	switch {
	case len(names) == 0 && h.server.Tools != nil:
		return nil, nil
	case len(names) == 0:
		return h.refuseUnusable(ctx, call, tool.contractName())
	case len(names) > 1:
		call.Tool = names[0]
		return h.refuse(ctx, call, fmt.Sprintf("the contracts %s and %s both fit this tool's name", names[0], names[1]))
	}
	i := slices.IndexFunc(usable, func(listed *remitv1.Tool) bool { return listed.GetName() == names[0] })
	if i < 0 {
		return h.refuseUnusable(ctx, call, names[0])
	}
	return h.authorizeListed(ctx, call, survey, usable[i])
}

// refuseUnusable refuses a tool that has a contract and is not listed for the run. As `other`, an approval could let it
// through. There is no decision if the server says that the tool has no contract after all.
func (h *handler) refuseUnusable(ctx context.Context, call *remitv1.Call, name string) (*remitv1.Decision, error) {
	call.Tool = name
	decision, err := h.refuse(ctx, call, "no call of this tool is allowed in this session")
	if decision.GetReason() == remitv1.Reason_REASON_UNKNOWN_TOOL {
		return nil, nil
	}
	return decision, err
}

func (h *handler) authorizeListed(
	ctx context.Context, call *remitv1.Call, survey *site.Survey, tool *remitv1.Tool,
) (*remitv1.Decision, error) {
	call.Tool = tool.GetName()
	h.LoadMetaSchemas()
	var problems diag.List
	parsed := contract.Parse("contract.json", []byte(tool.GetContractJson()), &problems)
	if len(parsed) != 1 || problems.Err() != nil {
		return h.refuse(ctx, call, "this version of the hook cannot read the tool's contract")
	}
	terms := parsed[0]
	if needsGateway(terms) {
		return h.refuse(ctx, call, "the tool's contract changes its arguments or its result, which a hook cannot do; "+
			"the user must put its server behind `remit mcp`")
	}
	call.ContractDigest = tool.GetContractDigest()
	call.ArgumentsJson = h.mcpArguments()
	if terms.RequireKey {
		call.IdempotencyKey = rand.Text()
	}
	arguments, _ := canon.Parse(call.GetArgumentsJson()) // The server refuses what does not parse.
	survey.AddCall(terms, arguments)
	response, err := h.server.API.Decisions.Authorize(ctx, &remitv1.AuthorizeRequest{Call: call})
	return response.GetDecision(), err
}

func needsGateway(c *contract.Contract) bool {
	definition, _ := canon.Parse(c.Definition) // It is canonical JSON.
	// A contract that taints counts as untrusted without having asked for its result to be marked.
	asksForMark := c.Output.Untrusted && len(canon.Pointer{"output", "untrusted"}.Find(definition)) > 0
	masks := len(c.Output.Mask) + len(c.Output.MaskPatterns) + len(c.Output.MaskFields)
	fillsIn := slices.ContainsFunc(c.Derive, func(d contract.Derivation) bool { return d.Into != nil })
	return asksForMark || masks > 0 || c.Output.MaxBytes > 0 || fillsIn
}

// mcpArguments leaves out the argument that Gemini CLI adds to every MCP tool, which no contract declares.
func (h *handler) mcpArguments() string {
	const added = "wait_for_previous"
	in := inputOf(h.event.ToolInput)
	in.flag(added)
	if h.Host != Gemini || in.err != nil || in.fields[added] == nil {
		return string(h.event.ToolInput)
	}
	delete(in.fields, added)
	encoded, _ := json.Marshal(in.fields) // It has just been decoded.
	return string(encoded)
}
