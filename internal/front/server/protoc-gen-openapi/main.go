// Command protoc-gen-openapi writes the OpenAPI document that the server embeds. `make generate` runs it, since only the
// compiler of the protos has their comments. It writes OpenAPI 3.0, which more generators read than 3.1.
package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
)

const introduction = `Remit decides whether an AI agent may make a tool call. Call Authorize, then Commit, then the tool, then Report. ` +
	`Act only on VERDICT_ALLOW from Commit, before its actBefore, and on its argumentsJson. ` +
	`Draw a new attemptId for each decision, and repeat it only when a reply is lost.

A denial is a normal response. An error means that there is no answer, so do not act.

A response leaves out each field that is empty, zero or false, and a newer server may add fields and enum values. ` +
	`A request is refused if it has a field or an enum value that the server does not know, or is larger than 4 MiB. ` +
	`Descriptions call a field such as grantId by its other name, grant_id, which a request may use too.`

type object = map[string]any

func main() {
	protogen.Options{}.Run(func(plugin *protogen.Plugin) error {
		d := &document{paths: object{}, schemas: errorSchemas(), inResponses: map[*protogen.Message]bool{}}
		var services []*protogen.Service
		for _, file := range plugin.Files {
			if file.Desc.Package() == "remit.v1" {
				services = append(services, file.Services...)
			}
		}
		for _, service := range services {
			for _, method := range service.Methods {
				d.noteResponse(method.Output)
			}
		}
		for _, service := range services {
			d.addService(service)
		}
		if d.err != nil {
			return d.err
		}
		encoder := json.NewEncoder(plugin.NewGeneratedFile("openapi.json", ""))
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(d.whole())
	})
}

type document struct {
	tags           []object
	paths, schemas object
	inResponses    map[*protogen.Message]bool
	err            error
}

func (d *document) whole() object {
	bearer := object{"type": "http", "scheme": "bearer", "description": "A key from `remit keys create`, or an OIDC token."}
	return object{
		"openapi":    "3.0.3",
		"info":       object{"title": "Remit", "version": "v1", "description": introduction},
		"servers":    []object{{"url": "/"}},
		"security":   []object{{"bearer": []string{}}},
		"tags":       d.tags,
		"paths":      d.paths,
		"components": object{"schemas": d.schemas, "responses": errorResponses(), "securitySchemes": object{"bearer": bearer}},
	}
}

func (d *document) addService(service *protogen.Service) {
	d.tags = append(d.tags, object{"name": service.GoName, "description": prose(service.Comments)})
	for _, method := range service.Methods {
		responses := object{"200": object{"description": prose(method.Output.Comments), "content": asJSON(d.message(method.Output))}}
		for _, failure := range failures {
			responses[failure.status] = object{"$ref": "#/components/responses/" + failure.name}
		}
		d.paths[fmt.Sprintf("/%s/%s", service.Desc.FullName(), method.Desc.Name())] = object{"post": object{
			"operationId": method.GoName,
			"tags":        []string{service.GoName},
			"description": prose(method.Comments),
			"requestBody": object{"required": true, "content": asJSON(d.message(method.Input))},
			"responses":   responses,
		}}
	}
}

func asJSON(schema object) object { return object{"application/json": object{"schema": schema}} }

// prose joins the lines of a comment.
func prose(comments protogen.CommentSet) string {
	return strings.Join(strings.Fields(string(comments.Leading)), " ")
}
