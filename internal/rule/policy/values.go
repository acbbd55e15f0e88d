package policy

import (
	"slices"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"

	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// valueReader reads Cedar's JSON. Where a type is declared, it also takes the forms that leave
// out __entity and __extn; a nil type takes only the explicit ones.
type valueReader struct {
	schema     *schema // may be nil if no value has a declared type
	maxMembers int     // of a list; 0 for no limit
}

func (r valueReader) value(v canon.Value, t resolved.IsType) (types.Value, *valueError) {
	switch t := t.(type) {
	case resolved.RecordType:
		return r.record(v, t)
	case resolved.SetType:
		return r.set(v, t.Element)
	case resolved.EntityType:
		uid, problem := readUID(v)
		if problem != nil {
			return nil, problem
		}
		return r.check(r.schema.composed(uid), t)
	}
	value, problem := r.untyped(explicitExtension(v, t))
	if problem != nil || t == nil {
		return value, problem
	}
	return r.check(value, t)
}

func (r valueReader) check(value types.Value, t resolved.IsType) (types.Value, *valueError) {
	if uid, ok := value.(types.EntityUID); ok && t == resolved.IsType(resolved.EntityType(uid.Type)) && !r.schema.hasID(uid) {
		return nil, badValue("is not one of the values of %s", uid.Type)
	}
	if !r.schema.fits(value, t) {
		return nil, badValue("must have the type %s", typeName(t))
	}
	return value, nil
}

func (r valueReader) untyped(v canon.Value) (types.Value, *valueError) {
	switch v.Kind {
	case canon.String:
		return types.String(v.Text), nil
	case canon.Bool:
		return types.Boolean(v.Text == "true"), nil
	case canon.Number:
		return parseLong(v.Text)
	case canon.Array:
		return r.set(v, nil)
	case canon.Null:
		return nil, badValue("is null, which Cedar does not have: leave it out")
	}
	// Cedar gives these two keys their special meaning only in an object that has no other.
	if _, ok := v.Get("__entity"); ok && len(v.Keys) == 1 {
		return readUID(v)
	}
	if call, ok := v.Get("__extn"); ok && len(v.Keys) == 1 {
		return r.extension(call)
	}
	return r.record(v, nil)
}

func (r valueReader) set(v canon.Value, element resolved.IsType) (types.Value, *valueError) {
	if v.Kind != canon.Array {
		return nil, badValue("must be a list")
	}
	if r.maxMembers > 0 && len(v.Items) > r.maxMembers {
		return nil, badValue("has more than %d members", r.maxMembers)
	}
	// cedar-go hashes a set as the sum of its members, so many small sets collide, and take quadratic time.
	if len(v.Items) > MaxListMembers && slices.ContainsFunc(v.Items, func(item canon.Value) bool { return item.Kind == canon.Array }) {
		return nil, badValue("is a list of lists, and has more than %d members", MaxListMembers)
	}
	return buildSet(v, func(item canon.Value) (types.Value, *valueError) { return r.value(item, element) })
}

func (r valueReader) record(v canon.Value, t resolved.IsType) (types.Record, *valueError) {
	if v.Kind != canon.Object {
		return types.Record{}, badValue("must be an object")
	}
	declared, typed := t.(resolved.RecordType)
	record := make(types.RecordMap, len(v.Keys))
	for i, key := range v.Keys {
		a, ok := declared[types.String(key)]
		if typed && !ok {
			hint := diag.Suggest(key, namesOf(declared))
			return types.Record{}, &valueError{path: canon.Pointer{key}, problem: "is not declared in the schema", hint: hint}
		}
		if key == "__entity" || key == "__extn" {
			return types.Record{}, badValue("is a name that Cedar reserves").under(key)
		}
		value, problem := r.value(v.Items[i], a.Type)
		if problem != nil {
			return types.Record{}, problem.under(key)
		}
		record[canon.Intern(types.String(key))] = value
	}
	return types.NewRecord(record), checkRequired(record, declared)
}

func checkRequired(record types.RecordMap, declared resolved.RecordType) *valueError {
	var first *valueError
	for name, a := range declared {
		if !a.Optional && record[name] == nil && (first == nil || string(name) < first.path[0]) {
			first = badValue("is required").under(string(name))
		}
	}
	return first
}

func readUID(v canon.Value) (types.EntityUID, *valueError) {
	if inner, ok := v.Get("__entity"); ok {
		v = inner
	}
	name, _ := v.Get("type")
	id, _ := v.Get("id")
	if name.Kind != canon.String || id.Kind != canon.String {
		return types.EntityUID{}, badValue(`must be an entity, written {"type": "...", "id": "..."}`)
	}
	t, err := types.NewEntityType(name.Text)
	if err != nil {
		return types.EntityUID{}, badValue("has a type that is not a Cedar name")
	}
	return types.NewEntityUID(canon.Intern(t), types.String(id.Text)), nil
}

// constructors names the function that makes each extension type from a string.
var constructors = map[resolved.ExtensionType]string{"ipaddr": "ip", "decimal": "decimal", "datetime": "datetime", "duration": "duration"}

// parameters has the functions that make an extension value from other such values.
var parameters = map[string][]resolved.ExtensionType{
	"offset": {"datetime", "duration"}, "durationSince": {"datetime", "datetime"}, "toDate": {"datetime"}, "toTime": {"datetime"},
}

// explicitExtension rewrites the short forms of an extension value, "1.5" and {"fn", "arg"}, also
// where it is the argument of another.
func explicitExtension(v canon.Value, t resolved.IsType) canon.Value {
	extension, ok := t.(resolved.ExtensionType)
	if ok && v.Kind == canon.String {
		return extensionJSON(constructors[extension], v.Text)
	}
	call := memberOr(v, "__extn", v)
	name, isCall := call.Get("fn")
	if !ok || !isCall {
		return v
	}
	if wanted, arguments := parameters[name.Text], argumentsOf(call); len(wanted) == len(arguments) {
		explicit := canon.Value{Kind: canon.Array}
		for i, argument := range arguments {
			explicit.Items = append(explicit.Items, explicitExtension(argument, wanted[i]))
		}
		call = call.Without("arg").With("args", explicit)
	}
	return jsonMember("__extn", call)
}

func argumentsOf(call canon.Value) []canon.Value {
	if only, ok := call.Get("arg"); ok {
		return []canon.Value{only}
	}
	arguments, _ := call.Get("args")
	return arguments.Items
}

func (r valueReader) extension(call canon.Value) (types.Value, *valueError) {
	name, _ := call.Get("fn")
	node := ast.NodeTypeExtensionCall{Name: types.Path(name.Text)}
	for _, argument := range argumentsOf(call) {
		value, problem := r.untyped(argument)
		if problem != nil {
			return nil, problem
		}
		node.Args = append(node.Args, ast.NodeValue{Value: value})
	}
	value, err := eval.Eval(node, eval.Env{})
	if err != nil {
		return nil, badValue("is not a valid decimal, ip, datetime or duration")
	}
	return value, nil
}
