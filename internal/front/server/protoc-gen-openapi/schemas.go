package main

import (
	"fmt"
	"maps"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// wellKnown are the messages that have a JSON form of their own, with what a reader needs to know of it.
var wellKnown = map[protoreflect.FullName]object{
	"google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
	"google.protobuf.Duration":  {"type": "string", "pattern": `^-?[0-9]{1,11}(\.[0-9]{1,9})?s$`, "example": "90s"},
	"google.protobuf.FieldMask": {"type": "string", "pattern": `^([a-z][A-Za-z0-9]*(,[a-z][A-Za-z0-9]*)*)?$`, "example": "tools,expiresAt"},
}

var scalars = map[protoreflect.Kind]object{
	protoreflect.StringKind: {"type": "string"},
	protoreflect.BoolKind:   {"type": "boolean"},
	protoreflect.BytesKind:  {"type": "string", "format": "byte"},
	protoreflect.Int32Kind:  {"type": "integer", "format": "int32"},
	// Protobuf writes a 64-bit integer as a string, since a JSON reader may round a number.
	protoreflect.Int64Kind: {"type": "string", "format": "int64", "pattern": `^-?(0|[1-9][0-9]{0,18})$`},
}

func reference(name string) object { return object{"$ref": "#/components/schemas/" + name} }

// noteResponse marks a message, and all that it holds, as one that a response can have.
func (d *document) noteResponse(message *protogen.Message) {
	if message == nil || d.inResponses[message] {
		return
	}
	d.inResponses[message] = true
	for _, field := range message.Fields {
		d.noteResponse(field.Message)
	}
}

// message adds a message's schema, and returns a reference to it.
func (d *document) message(message *protogen.Message) object {
	name := message.GoIdent.GoName
	if message.Desc.ParentFile().Package() != "remit.v1" || errorSchemas()[name] != nil {
		d.err = fmt.Errorf("the message %s needs a schema or a name of its own", message.Desc.FullName())
	}
	if d.schemas[name] != nil {
		return reference(name)
	}
	properties := object{}
	schema := object{"type": "object", "description": prose(message.Comments), "properties": properties}
	d.schemas[name] = schema
	var required []string
	for _, field := range message.Fields {
		properties[field.Desc.JSONName()] = d.field(field)
		if strings.HasSuffix(prose(field.Comments), "Required.") {
			required = append(required, field.Desc.JSONName())
		}
	}
	// A response leaves out what is empty, and gains fields over time. So only what is never in one can be strict.
	if !d.inResponses[message] {
		schema["additionalProperties"] = false
		if required != nil {
			schema["required"] = required
		}
	}
	return reference(name)
}

func (d *document) field(field *protogen.Field) object {
	var schema object
	switch {
	case field.Desc.IsMap():
		schema = object{"type": "object", "additionalProperties": d.value(field.Message.Fields[1])}
	case field.Desc.IsList():
		schema = object{"type": "array", "items": d.value(field)}
	default:
		schema = d.value(field)
	}
	if schema["$ref"] != nil {
		schema = object{"allOf": []object{schema}} // OpenAPI 3.0 ignores what stands beside a reference.
	}
	schema["description"] = prose(field.Comments)
	return schema
}

// value returns the schema of one value of a field, which the caller may change.
func (d *document) value(field *protogen.Field) object {
	switch {
	case field.Enum != nil:
		return d.enum(field.Enum)
	case field.Message != nil && wellKnown[field.Message.Desc.FullName()] != nil:
		return maps.Clone(wellKnown[field.Message.Desc.FullName()])
	case field.Message != nil:
		return d.message(field.Message)
	case scalars[field.Desc.Kind()] == nil:
		d.err = fmt.Errorf("%s is of the type %s, which has no schema yet", field.Desc.FullName(), field.Desc.Kind())
		return object{}
	}
	return maps.Clone(scalars[field.Desc.Kind()])
}

func (d *document) enum(enum *protogen.Enum) object {
	var names []protoreflect.Name
	description := prose(enum.Comments) + "\n"
	for _, value := range enum.Values {
		names = append(names, value.Desc.Name())
		description += fmt.Sprintf("\n- `%s`: %s", value.Desc.Name(), prose(value.Comments))
	}
	d.schemas[enum.GoIdent.GoName] = object{"type": "string", "enum": names, "description": description}
	return reference(enum.GoIdent.GoName)
}
