package policy

import (
	"fmt"
	"time"

	"github.com/cedar-policy/cedar-go/types"
	"golang.org/x/text/unicode/norm"
)

// view is what a tool's policies or a condition read of a call's context. Nothing else is built.
type view struct {
	parts  []types.String
	input  *reads // nil if no argument is read
	scan   bool
	role   bool
	direct bool // its policies are evaluated directly, so the context is built only if that fails
}

var contextParts = namesOf(callContextType(nil, nil, true))

func newView(r *reads) view {
	v := view{input: r.field("input"), scan: r.field("scan") != nil, role: r.field("role") != nil}
	for _, name := range contextParts {
		if r.field(name) != nil {
			v.parts = append(v.parts, types.String(name))
		}
	}
	return v
}

// callContext is a view filled in for one call.
type callContext struct {
	view      view
	arguments types.Value
	scan      types.Value
	built     bool
	role      string
	record    types.Record // as last built, for role
}

// prepare makes the parts of a context that can be refused.
func (c *Call) prepare(context *callContext, v view) (err error) {
	context.view = v
	if v.input != nil && v.direct {
		err = checkArguments(c.input.Arguments.Value, c.tool.Contract.Shape, v.input)
	} else if v.input != nil {
		context.arguments, err = convertArguments(c.input.Arguments.Value, c.tool.Contract.Shape, v.input)
	}
	if v.scan && err == nil {
		context.scan, err = c.scan()
	}
	return err
}

func (c *Call) scan() (types.Value, error) {
	found := c.tool.Contract.ScanText(c.input.Arguments)
	if len(found.LinkHosts) > MaxListMembers {
		return nil, fmt.Errorf("the arguments link to more than %d hosts", MaxListMembers)
	}
	return types.NewRecord(types.RecordMap{
		"link_hosts":   stringSet(found.LinkHosts),
		"link_domains": stringSet(found.LinkDomains),
		"markup":       types.Boolean(found.Markup),
		"shell":        types.Boolean(found.Shell),
	}), nil
}

func stringSet(texts []string) types.Set {
	values := make([]types.Value, len(texts))
	for i, text := range texts {
		values[i] = types.String(text)
	}
	return types.NewSet(values...)
}

// record returns the context for a resource. Only the role differs between resources.
func (c *Call) record(context *callContext, role string) types.Record {
	isCurrent := context.built && (!context.view.role || context.role == role)
	if isCurrent || len(context.view.parts) == 0 {
		return context.record
	}
	context.built, context.role = true, role
	parts := make(types.RecordMap, len(context.view.parts))
	for _, name := range context.view.parts {
		part := c.part(context, name, role)
		if part != nil {
			parts[name] = part
		}
	}
	context.record = types.NewRecord(parts)
	return context.record
}

func (c *Call) part(context *callContext, name types.String, role string) types.Value {
	switch name {
	case "input":
		if context.arguments == nil { // Prepare has checked that they convert.
			context.arguments, _ = convertArguments(c.input.Arguments.Value, c.tool.Contract.Shape, context.view.input)
		}
		return context.arguments
	case "scan":
		return context.scan
	case "role":
		return types.String(role)
	case "derived":
		return c.derived
	case "workspace":
		return c.sitePath(c.input.Site.GetWorkspace())
	case "home":
		return c.sitePath(c.input.Site.GetHome())
	}
	return c.tool.knownPart(c.world, &c.input, name)
}

// sitePath returns nil for a folder that the call's context does not have.
func (c *Call) sitePath(folder string) types.Value {
	if folder == "" || !c.tool.Contract.Workspace {
		return nil
	}
	return types.NewEntityUID(pathType, types.String(norm.NFC.String(folder)))
}

// knownPart returns a part of the context that depends on neither arguments nor resources, and
// nil for the others.
func (t *Tool) knownPart(w *World, in *Input, name types.String) types.Value {
	switch name {
	case "delegator":
		return in.User
	case "tenant":
		return w.tenant
	case "caller":
		return in.Agents[len(in.Agents)-1]
	case "depth":
		return types.Long(in.Depth)
	case "contract":
		return t.facts
	case "tainted":
		return types.Boolean(in.Tainted)
	case "now":
		return types.NewDatetime(in.Now)
	case "local":
		return localTime(in.Now.In(t.set.timezone))
	}
	return nil
}

func localTime(now time.Time) types.Record {
	weekday := (now.Weekday()+6)%7 + 1 // Monday is 1 and Sunday is 7, as in ISO 8601.
	return types.NewRecord(types.RecordMap{
		"hour":    types.Long(now.Hour()),
		"minute":  types.Long(now.Minute()),
		"weekday": types.Long(weekday),
	})
}

func (t *Tool) newEnforcedView() view {
	v := newView(t.action.enforced.reads)
	v.direct = t.action.enforced.isDirect(t.Contract.Shape)
	return v
}
