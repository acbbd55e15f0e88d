package manual

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/doctest"
)

// The compiled protos have no comments, but the OpenAPI document that is made from them does.
func TestGeneratedPageOfRPCs(t *testing.T) {
	var document struct {
		Tags  []struct{ Name, Description string }
		Paths map[string]struct{ Post struct{ Description string } }
	}
	decode(t, "internal/front/server/openapi.json", &document)

	page := ""
	for _, service := range document.Tags {
		page += fmt.Sprintf("\n## %s\n\n%s\n\n| RPC | What it does |\n|---|---|\n", service.Name, service.Description)
		for _, route := range slices.Sorted(maps.Keys(document.Paths)) {
			if path.Dir(route) == "/remit.v1."+service.Name {
				page += doctest.Row(path.Base(route), document.Paths[route].Post.Description)
			}
		}
	}
	doctest.Generated(t, "docs/reference/rpcs.md", page)
}

func TestGeneratedPageOfSettings(t *testing.T) {
	var root schema
	decode(t, "internal/author/scaffold/schemas/remit.schema.json", &root)
	delete(root.Properties, "$schema")
	doctest.Generated(t, "docs/reference/settings.md", "\n| Key | Meaning |\n|---|---|\n"+root.rows(t, "", root.Definitions))
}

// schema is the part of JSON Schema that names and describes keys.
type schema struct {
	Ref                  string `json:"$ref"`
	Description          string
	Enum, Required       []string
	Items                *schema
	AdditionalProperties *schema
	AnyOf                []schema
	Properties           map[string]schema
	Definitions          map[string]schema
}

// UnmarshalJSON reads the schemas true and false as empty ones.
func (s *schema) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return nil
	}
	type fields schema
	return json.Unmarshal(text, (*fields)(s))
}

// rows describes every key below the one that is named.
func (s *schema) rows(t *testing.T, name string, definitions map[string]schema) (rows string) {
	if s == nil {
		return ""
	}
	if s.Ref != "" {
		definition := definitions[path.Base(s.Ref)]
		return definition.rows(t, name, definitions)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		property := s.Properties[key]
		fullName := strings.TrimPrefix(name+"."+key, ".")
		meaning := property.Description
		if meaning == "" {
			t.Errorf("the schema does not describe %s", fullName)
		}
		if len(property.Enum) > 0 {
			meaning += " One of `" + strings.Join(property.Enum, "`, `") + "`."
		}
		if slices.Contains(s.Required, key) {
			meaning += " Required."
		}
		rows += doctest.Row(fullName, meaning) + property.rows(t, fullName, definitions)
	}
	for _, form := range s.AnyOf {
		rows += form.rows(t, name, definitions)
	}
	return rows + s.Items.rows(t, name+"[]", definitions) + s.AdditionalProperties.rows(t, name+".NAME", definitions)
}

func decode(t *testing.T, file string, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(read(t, file)), into); err != nil {
		t.Fatalf("%s: %v", file, err)
	}
}
