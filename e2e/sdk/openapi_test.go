package sdk

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/remit-pdp/remit/pep/peptest"
)

// describedAPI makes requests of the real server, and holds both sides of each to the server's own OpenAPI document.
type describedAPI struct {
	t        *testing.T
	server   *peptest.Server
	compiler *jsonschema.Compiler
}

func (a describedAPI) fetch(request *http.Request) (status int, body any) {
	response, err := http.DefaultClient.Do(request)
	must(a.t, err)
	defer response.Body.Close()
	body, err = jsonschema.UnmarshalJSON(response.Body)
	must(a.t, err)
	return response.StatusCode, body
}

// validate checks a value against the body that a part of the document describes.
func (a describedAPI) validate(pointer string, value any) error {
	schema, err := a.compiler.Compile("openapi.json#" + pointer + "/content/application~1json/schema")
	must(a.t, err)
	return schema.Validate(value)
}

func (a describedAPI) post(rpc, text string, wantStatus int) object {
	a.t.Helper()
	request, err := http.NewRequest(http.MethodPost, a.server.HTTP+"/remit.v1."+rpc, strings.NewReader(text))
	must(a.t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + a.server.ClientConfig.Token}}
	status, reply := a.fetch(request)
	operation := "/paths/~1remit.v1." + strings.ReplaceAll(rpc, "/", "~1") + "/post"
	sent, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	must(a.t, err)
	problem := a.validate(operation+"/requestBody", sent)
	if status != wantStatus || (problem == nil) != (status == http.StatusOK) {
		a.t.Fatalf("%s: the server says %d %v, and the document %v", text, status, reply, problem)
	}
	described := operation + "/responses/200"
	if status == http.StatusBadRequest {
		described = "/components/responses/BadRequest"
	}
	must(a.t, a.validate(described, reply))
	return reply.(object)
}

// closeObjects makes the schemas refuse a field that they do not describe.
func closeObjects(value any) {
	members, _ := value.(object)
	for _, member := range members {
		closeObjects(member)
	}
	if members["type"] == "object" && members["properties"] != nil {
		members["additionalProperties"] = false
	}
}

func TestOpenAPIDescribesWhatTheServerTakesAndAnswers(t *testing.T) {
	t.Parallel()
	server := peptest.Start(t, peptest.Config{Policies: "testdata/shop", Seed: "testdata/shop/seed.yaml"})
	api := describedAPI{t: t, server: server, compiler: jsonschema.NewCompiler()}
	request, err := http.NewRequest(http.MethodGet, server.HTTP+"/openapi.json", nil)
	must(t, err)
	_, document := api.fetch(request)
	closeObjects(document)
	api.compiler.AssertFormat()
	must(t, api.compiler.AddResource("openapi.json", document))

	const clerk = `{"type": "Agent", "id": "clerk"}`
	run := api.post("GrantService/OpenRun", `{"tenant": "acme", "user": {"type": "User", "id": "dana"}, "agent": `+clerk+`}`, http.StatusOK)
	asker := fmt.Sprintf(`"principal": %s, "grantId": %q`, clerk, part(run, "grant")["id"])
	api.post("DecisionService/ListTools", `{`+asker+`, "pageSize": 5}`, http.StatusOK)
	call := `"call": {` + asker + `, "tool": "pay", "argumentsJson": "{\"order\": \"o1\", \"amount\": 20}"}`
	allow := api.post("DecisionService/Authorize", `{`+call+`}`, http.StatusOK)
	decision := fmt.Sprintf(`"decisionId": %q`, part(allow, "decision")["id"])
	api.post("DecisionService/Reserve", `{`+decision+`, `+call+`, "ttl": "90.5s"}`, http.StatusOK)
	api.post("DecisionService/Reserve", `{`+decision+`, `+call+`, "ttl": "5m"}`, http.StatusBadRequest)
	attempt := decision + `, "attemptId": "a"`
	api.post("DecisionService/Commit", `{`+decision+`, `+call+`}`, http.StatusBadRequest)
	api.post("DecisionService/Commit", `{`+attempt+`, `+call+`, "force": true}`, http.StatusBadRequest)
	api.post("DecisionService/Commit", `{`+attempt+`, `+call+`}`, http.StatusOK)
	api.post("DecisionService/Report", `{`+attempt+`, "outcome": "SUCCEEDED"}`, http.StatusBadRequest)
	report := api.post("DecisionService/Report", `{`+attempt+`, "outcome": "OUTCOME_SUCCEEDED", "used": {"usd": "15"}}`, http.StatusOK)
	expect(t, "the charge", part(part(report, "call"), "charged"), object{"usd": "15"})
}
