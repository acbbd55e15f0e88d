package hook

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/testkit/repo"
	"github.com/remit-pdp/remit/pep/peptest"
)

const seed = `given:
  grants:
    laptop:
      tenant: acme
      delegator: User::"ada"
      subject: Agent::"coder"
      standing: true
      ttl: 365d
      resources: ['Tenant::"acme"']
      tools: [shell, read, write, fetch, other, crm_find-contact, crm_export, crm_masked, crm_save]
`

const contracts = `- name: crm_find-contact
  class: C2
  require_key: true
  inputSchema: {type: object, properties: {name: {type: string}}}
- {name: crm_export, class: C1}
- {name: crm_ungranted, class: C1}
- {name: crm_masked, class: C1, output: {mask: [email]}}
- name: crm_save
  class: C1
  inputSchema: {type: object, required: [file], properties: {file: {type: string}}}
  resources: [{kind: path, from: /file}]
`

const rules = `@id("crm")
permit (principal, action in [Action::"crm_find-contact", Action::"crm_masked", Action::"crm_ungranted"], resource);
@id("save") permit (principal, action == Action::"crm_save", resource) unless { resource.name == ".env" };
@id("search") @message("The run is tainted.") forbid (principal, action == Action::"write", resource) when { context.tainted };
`

// desk is one session of a host, with the real server and the coding bundle.
type desk struct {
	*testing.T
	Config
	remit            *peptest.Server
	project, session string
}

func newDesk(t *testing.T, host *Host) *desk {
	t.Setenv("CLAUDE_PROJECT_DIR", "")
	t.Setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	t.Setenv("CODEX_HOME", "")
	root := must(filepath.EvalSymlinks(t.TempDir()))
	must(0, os.CopyFS(root+"/policies", os.DirFS(repo.Path("policies/coding"))))
	d := &desk{T: t, project: root + "/home/shop", session: "one"}
	d.put(root+"/policies/tools/crm.yaml", contracts)
	d.put(root+"/policies/crm.cedar", rules)
	d.put(root+"/seed.yaml", seed)
	d.put(d.project+"/.env", "")
	d.remit = peptest.Start(t, peptest.Config{Policies: root + "/policies", Seed: root + "/seed.yaml"})
	d.Config = Config{Host: host, Data: root + "/home/.remit", Home: root + "/home", Connect: d.connect, Timeout: time.Minute}
	d.LoadMetaSchemas = func() {}
	d.send(turnStart, nil)
	return d
}

func forEachHost(t *testing.T, test func(*desk)) {
	for _, host := range Hosts {
		t.Run(host.Name, func(t *testing.T) { test(newDesk(t, host)) })
	}
}

func (d *desk) connect(context.Context) (*Server, error) {
	api, err := client.Dial(client.Options{Server: d.remit.ClientConfig.Server, Token: d.remit.ClientConfig.Token})
	find := func(ctx context.Context) (*remitv1.Grant, error) {
		response, err := api.Grants.GetGrant(ctx, &remitv1.GetGrantRequest{GrantId: d.remit.Grant("laptop")})
		return response.GetGrant(), err
	}
	return &Server{API: api, Standing: "laptop", FindStanding: find}, err
}

func (d *desk) put(file, content string) {
	must(0, os.MkdirAll(filepath.Dir(file), 0o700))
	must(0, os.WriteFile(file, []byte(content), 0o600))
}

// send runs the hook for one event, which has these fields beside the usual ones.
func (d *desk) send(at moment, fields ...object) Answer {
	i := slices.IndexFunc(d.Host.events, func(e event) bool { return e.moment == at })
	event := object{"hook_event_name": d.Host.events[i].name, "session_id": d.session, "cwd": d.project, "permission_mode": "default"}
	for _, more := range fields {
		maps.Copy(event, more)
	}
	return Run(d.Context(), d.Config, strings.NewReader(string(must(json.Marshal(event)))))
}

func (d *desk) call(name string, input object) object {
	call := object{"tool_name": name, "tool_input": input}
	if d.Host != Gemini {
		call["tool_use_id"] = rand.Text()
	}
	return call
}

func (d *desk) shell(line string) object {
	if d.Host == Gemini {
		return d.call("run_shell_command", object{"command": line})
	}
	return d.call("Bash", object{"command": line})
}

func (d *desk) mcp(server, tool string, input object) object {
	if d.Host != Gemini {
		return d.call("mcp__"+server+"__"+strings.ReplaceAll(tool, "-", "_"), input)
	}
	input["wait_for_previous"] = true
	call := d.call("mcp_"+server+"_"+tool, input)
	call["mcp_context"] = object{"server_name": server, "tool_name": tool}
	return call
}

func (d *desk) expectSilence(at moment, fields ...object) {
	d.Helper()
	if answer := d.send(at, fields...); answer != (Answer{}) {
		d.Fatalf("%v was answered with %+v", fields, answer)
	}
}

// expectRefusal checks for exactly the answer that the host obeys.
func (d *desk) expectRefusal(why string, fields ...object) {
	d.Helper()
	answer := d.send(beforeCall, fields...)
	start := `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"Remit`
	if d.Host == Gemini {
		start = `{"decision":"deny","reason":"Remit`
	}
	isDenial := strings.HasPrefix(answer.Stdout, start) && json.Valid([]byte(answer.Stdout)) && answer.Code == 0
	if !isDenial || !strings.Contains(answer.Stdout, why) {
		d.Fatalf("%v should be refused with %q, but was answered with %+v", fields, why, answer)
	}
}

func (d *desk) calls() []*remitv1.CallStatus { return d.remit.Calls(d.remit.Grant("laptop")) }

// expectCalls checks what became of the committed calls, in any order.
func (d *desk) expectCalls(want ...string) {
	d.Helper()
	var got []string
	for _, call := range d.calls() {
		got = append(got, strings.TrimSpace(call.GetTool()+" "+client.EnumName(call.GetOutcome())+" "+call.GetErrorCode()))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		d.Fatalf("the calls are %q, want %q", got, want)
	}
}

func (d *desk) run() run { return must(sessionIn(d.Data, d.Host, d.session).readRun()) }

// pending waits for a request, and returns its ID.
func (d *desk) pending() string {
	request := &remitv1.ListApprovalsRequest{Tenant: "acme", State: remitv1.ApprovalState_APPROVAL_STATE_PENDING}
	for {
		list := must(remitv1.NewApprovalServiceClient(d.remit.Admin).ListApprovals(d.Context(), request)).GetApprovals()
		if len(list) > 0 {
			return list[0].GetId()
		}
		time.Sleep(5 * time.Millisecond)
	}
}
