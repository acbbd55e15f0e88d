package policy

import (
	"maps"
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	schemaast "github.com/cedar-policy/cedar-go/x/exp/schema/ast"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/diag"
)

const (
	agentType  types.EntityType = "Agent"
	userType   types.EntityType = "User"
	tenantType types.EntityType = "Tenant"
	pathType   types.EntityType = "Path"
	toolType   types.EntityType = "Tool"

	reservedPrefix = "remit:"
)

var builtinEntities = []types.EntityType{agentType, userType, tenantType, toolType}

// madeUpAttributes are those that Remit gives to the entities that it makes of arguments.
var madeUpAttributes = map[contract.ResourceKind]resolved.RecordType{
	contract.Path: {"path": stringAttribute, "name": stringAttribute, "extension": stringAttribute},
	contract.URL:  {"name": stringAttribute},
	contract.Shell: {
		"program": stringAttribute, "text": stringAttribute, "args": stringsAttribute, "flags": stringsAttribute, "env": stringsAttribute,
	},
}

// ActionUID names the action of a tool, or one of Remit's own.
func ActionUID(name string) types.EntityUID { return types.NewEntityUID("Action", types.String(name)) }

// declareBuiltins adds the types and action groups that tools need, and returns which types are
// paths, hosts or commands. Plain Cedar with no tools keeps its schema as it is.
func (f *schemaFiles) declareBuiltins(contracts []*contract.Contract, problems *diag.List) map[types.EntityType]contract.ResourceKind {
	if len(contracts) == 0 {
		return nil
	}
	top := f.namespace("")
	for _, name := range builtinEntities {
		if _, ok := top.Enums[schemaast.Ident(name)]; !ok {
			declared := top.Entities[schemaast.Ident(name)] // This is an empty declaration if the author has none.
			top.Entities[schemaast.Ident(name)] = declared
		}
	}
	declareGroups(top.Actions)
	kinds := map[types.EntityType]contract.ResourceKind{}
	for _, c := range contracts {
		for _, r := range madeUpEntries(c) {
			if _, done := kinds[types.EntityType(r.Type)]; !done {
				kinds[types.EntityType(r.Type)] = r.Kind
				f.declareMadeUp(r, problems)
			}
		}
	}
	return kinds
}

// madeUpEntries returns an entry for each type of entity that Remit makes up for a contract's calls.
func madeUpEntries(c *contract.Contract) (entries []*contract.Resource) {
	for i := range c.Resources {
		if c.Resources[i].Kind != contract.Entity {
			entries = append(entries, c.Resources[i].Parts()...)
		}
	}
	if c.Workspace {
		entries = append(entries, &contract.Resource{Type: string(pathType), Kind: contract.Path, At: c.At})
	}
	return entries
}

func declareGroups(actions schemaast.Actions) {
	in := func(group types.String) schemaast.Action {
		return schemaast.Action{Parents: []schemaast.ParentRef{schemaast.ParentRefFromID(group)}}
	}
	actions["remit:call"] = schemaast.Action{}
	actions["remit:read"] = in("remit:call")
	actions["remit:write"] = in("remit:call")
	for class := contract.C0; class <= contract.C5; class++ {
		group := in("remit:read")
		if class.Writes() {
			group = in("remit:write")
		}
		actions[types.String(reservedPrefix+class.String())] = group
	}
}

// declareMadeUp declares the type of a path, a host or a command, or completes the author's declaration.
func (f *schemaFiles) declareMadeUp(r *contract.Resource, problems *diag.List) {
	fullName, err := types.NewEntityType(r.Type)
	if err != nil || isActionType(fullName) || slices.Contains(builtinEntities, fullName) {
		problems.Errorf(r.At, "%q cannot be the type of a path, a host or a command", r.Type)
		return
	}
	name := baseName(r.Type)
	entities := f.namespace(types.Path(namespaceOf(r.Type))).Entities
	entity := entities[schemaast.Ident(name)]
	entity.ParentTypes = slices.DeleteFunc(slices.Clone(entity.ParentTypes), func(parent schemaast.EntityTypeRef) bool {
		return string(parent) == name || string(parent) == r.Type
	})
	entity.ParentTypes = append(entity.ParentTypes, schemaast.EntityTypeRef(r.Type))
	shape := schemaast.RecordType{}
	maps.Copy(shape, entity.Shape)
	for key, a := range madeUpAttributes[r.Kind] {
		shape[key] = schemaast.Attribute{Type: declareType(a.Type)}
	}
	entity.Shape = shape
	entities[schemaast.Ident(name)] = entity
}

func (s *schema) generate(uid types.EntityUID, to *resolved.AppliesTo, groups ...types.EntityUID) {
	s.generated = append(s.generated, uid)
	s.resolved.Actions[uid] = resolved.Action{Entity: types.Entity{UID: uid, Parents: types.NewEntityUIDSet(groups...)}, AppliesTo: to}
}

var (
	stringAttribute  = resolved.Attribute{Type: resolved.StringType{}}
	longAttribute    = resolved.Attribute{Type: resolved.LongType{}}
	boolAttribute    = resolved.Attribute{Type: resolved.BoolType{}}
	stringsAttribute = resolved.Attribute{Type: resolved.SetType{Element: resolved.StringType{}}}
	decimalType      = resolved.ExtensionType("decimal")

	contractType = resolved.RecordType{"version": longAttribute, "digest": stringAttribute, "class": stringAttribute}
	localType    = resolved.RecordType{"hour": longAttribute, "minute": longAttribute, "weekday": longAttribute}
	scanType     = resolved.RecordType{
		"link_hosts":   stringsAttribute,
		"link_domains": stringsAttribute,
		"markup":       boolAttribute,
		"shell":        boolAttribute,
	}
)

func entityAttribute(name types.EntityType) resolved.Attribute {
	return resolved.Attribute{Type: resolved.EntityType(name)}
}

func callContextType(input resolved.IsType, derived resolved.RecordType, hasWorkspace bool) resolved.RecordType {
	context := resolved.RecordType{
		"input":     {Type: input},
		"role":      stringAttribute,
		"delegator": entityAttribute(userType),
		"tenant":    entityAttribute(tenantType),
		"caller":    entityAttribute(agentType),
		"depth":     longAttribute,
		"contract":  {Type: contractType},
		"derived":   {Type: derived},
		"scan":      {Type: scanType},
		"tainted":   boolAttribute,
		"now":       {Type: resolved.ExtensionType("datetime")},
		"local":     {Type: localType},
	}
	if hasWorkspace {
		context["workspace"] = entityAttribute(pathType)
		context["home"] = resolved.Attribute{Type: resolved.EntityType(pathType), Optional: true}
	}
	return context
}

// shapeType gives an argument that Cedar cannot type an empty record, so that `has` can test it.
func shapeType(shape *contract.Shape) resolved.IsType {
	switch shape.Kind {
	case contract.String:
		return resolved.StringType{}
	case contract.Long:
		return resolved.LongType{}
	case contract.Decimal:
		return decimalType
	case contract.Bool:
		return resolved.BoolType{}
	case contract.Set:
		return resolved.SetType{Element: shapeType(shape.Element)}
	}
	record := resolved.RecordType{}
	for _, field := range shape.Fields {
		a := resolved.Attribute{Type: shapeType(field.Shape), Optional: !field.Required}
		if field.Shape.Kind == contract.Opaque {
			a.Annotations = resolved.Annotations{"doc": types.String("Policies cannot read this: " + field.Shape.Why)}
		}
		record[types.String(field.Name)] = a
	}
	return record
}
