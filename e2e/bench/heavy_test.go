//go:build unix

package bench

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// The heaviest requests that the limits in docs/reference/api.md and docs/reference/contracts.md admit. Every one of them is
// allowed, so that it goes through all of Remit's work.

const heavyCallers = 4

// weight is how large the heavy requests are.
type weight struct {
	resources      int // of one call; also the ancestors that they share
	pathDepth      int
	folderBytes    int // of the name of each folder in a path
	scanBytes      int
	argumentBytes  int
	resultBytes    int
	conditionBytes int
}

var heaviest = weight{
	resources:      1000,
	pathDepth:      64,
	folderBytes:    64, // With the depth, this comes close to the 4,096 bytes of a path.
	scanBytes:      3_000_000,
	argumentBytes:  4<<20 - 4<<10, // The rest of the request needs some of the 4 MiB.
	resultBytes:    1 << 20,
	conditionBytes: 16 << 10,
}

const heavySchema = `entity Folder in [Folder];
entity Document in [Folder];
`

const heavyContracts = `- name: post
  class: C1
  inputSchema: {type: object, required: [text], properties: {text: {type: string}}}
  scan: [/text]
- name: read_files
  class: C1
  inputSchema: {type: object, required: [paths], properties: {paths: {type: array, items: {type: string}}}}
  resources: [{kind: path, from: /paths}]
- name: read_documents
  class: C1
  inputSchema: {type: object, required: [ids], properties: {ids: {type: array, items: {type: string}}}}
  resources: [{type: Document, from: /ids}]
- name: save
  class: C1
  inputSchema: {type: object, required: [text], properties: {text: {type: string}}}
`

const heavyPolicies = `@id("post") permit (principal, action == Action::"post", resource)
when { context.scan.link_domains.contains("example.com") && !context.scan.shell };
@id("files") permit (principal, action == Action::"read_files", resource in Path::"/data");
@id("documents") permit (principal, action == Action::"read_documents", resource in Folder::"1");
@id("save") permit (principal, action == Action::"save", resource);
`

// startHeavyRemit serves the usual tools and the heavy ones, to the usual tenant and the quiet one.
func (p *plan) startHeavyRemit() *remit {
	s := shape{tools: p.tools}
	dir := s.writeBundle(p.TempDir(), "")
	writeFile(heavySchema, dir, "heavy.cedarschema")
	writeFile(heavyContracts, dir, "tools", "heavy.yaml")
	writeFile(heavyPolicies, dir, "heavy.cedar")
	// The usual forbid reads an attribute that only accounts have.
	writeFile(`@id("frozen") forbid (principal, action, resource is Account) when { resource.frozen };`, dir, "frozen.cedar")
	r := p.serve(s, dir, 1)

	r.put(quietTenant, s.people())
	r.put(tenant, p.weight.documents())
	r.entries.Add(1)
	return r
}

// documents puts every document in folder 0, and that folder in all the others.
func (w weight) documents() []string {
	const entity = `{"uid":{"type":%q,"id":"%d"},"attrs":{},"parents":[%s]}`
	var entities, folders []string
	for i := range w.resources {
		entities = append(entities, fmt.Sprintf(entity, "Document", i, `{"type":"Folder","id":"0"}`))
		if i > 0 {
			entities = append(entities, fmt.Sprintf(entity, "Folder", i, ""))
			folders = append(folders, fmt.Sprintf(`{"type":"Folder","id":"%d"}`, i))
		}
	}
	return append(entities, fmt.Sprintf(entity, "Folder", 0, strings.Join(folders, ",")))
}

// heavyLoad is one kind of heavy work. Its callers repeat the requests, in order, until it is stopped.
type heavyLoad struct {
	name string
	// send makes the requests once and checks their answers. It calls answered after each, and leaves out
	// the rest if that returns false.
	send sendFunc
}

type sendFunc func(answered func() bool) error

func (r *remit) heavyLoads() []heavyLoad {
	w := r.weight
	folders := strings.Repeat("/"+strings.Repeat("d", w.folderBytes), w.pathDepth-2)
	var paths, documents []string
	for i := range w.resources {
		paths = append(paths, fmt.Sprint("/data/", i, folders))
		documents = append(documents, fmt.Sprint(i))
	}
	var text strings.Builder
	for i := 0; text.Len() < w.scanBytes; i++ {
		fmt.Fprintf(&text, "See https://example.com/%d or write to team%d@example.org. ", i, i)
	}
	return []heavyLoad{
		{"text to scan", r.heavyCalls("post", "text", text.String())},
		{"deep paths", r.heavyCalls("read_files", "paths", paths)},
		{"shared ancestors", r.heavyCalls("read_documents", "ids", documents)},
		{"children with a long condition", r.heavyChildren()},
		{"large arguments", r.heavyCalls("save", "text", strings.Repeat("x", w.argumentBytes))},
	}
}

func (r *remit) issueRoot(tools ...string) string {
	r.entries.Add(1)
	return must(r.admin.Grants.IssueGrant(r.Context(), &remitv1.IssueGrantRequest{Spec: &remitv1.GrantSpec{
		Tenant:    tenant,
		Delegator: &remitv1.EntityRef{Type: "User", Id: "dana"},
		Subject:   agent("planner", 0),
		Tools:     tools,
		Resources: []*remitv1.EntityRef{{Type: "Tenant", Id: tenant}, {Type: "Path", Id: "/data"}},
		MaxHops:   1,
		Ttl:       durationpb.New(24 * time.Hour),
	}})).Grant.Id
}

// heavyCalls sends Authorize and Commit with one large argument, and then a Report with the largest result.
func (r *remit) heavyCalls(tool, argument string, value any) sendFunc {
	// Protobuf merges messages that follow one another, so the large parts are encoded only once.
	call := &remitv1.Call{
		Principal:     agent("planner", 0),
		GrantId:       r.issueRoot(tool),
		Tool:          tool,
		ArgumentsJson: string(must(json.Marshal(map[string]any{argument: value}))),
	}
	authorize := encode(&remitv1.AuthorizeRequest{Call: call})
	commit := encode(&remitv1.CommitRequest{Call: call, AttemptId: attempt})
	report := encode(r.weight.report())

	return func(answered func() bool) error {
		key := &remitv1.Call{IdempotencyKey: rand.Text()}
		request := slices.Concat(authorize, encode(&remitv1.AuthorizeRequest{Call: key}))
		id, err := r.allow(remitv1.DecisionService_Authorize_FullMethodName, request)
		if err != nil || !answered() {
			return err
		}

		request = slices.Concat(commit, encode(&remitv1.CommitRequest{Call: key, DecisionId: id}))
		id, err = r.allow(remitv1.DecisionService_Commit_FullMethodName, request)
		if err != nil || !answered() {
			return err
		}

		if err := r.reportSuccess(slices.Concat(report, encode(&remitv1.ReportRequest{DecisionId: id}))); err != nil {
			return err
		}
		answered()
		return nil
	}
}

func (w weight) report() *remitv1.ReportRequest {
	report := &remitv1.ReportRequest{
		AttemptId:  attempt,
		Outcome:    remitv1.Outcome_OUTCOME_SUCCEEDED,
		ResultJson: `"` + strings.Repeat("x", w.resultBytes-2) + `"`,
	}
	for i := range w.resources {
		report.ChangedResources = append(report.ChangedResources, &remitv1.EntityRef{Type: "Document", Id: fmt.Sprint(i)})
	}
	return report
}

// heavyChildren has the enforcer issue a child grant with every usual tool and the longest condition.
func (r *remit) heavyChildren() sendFunc {
	tools := make([]string, r.tools)
	for i := range tools {
		tools[i] = toolName(i)
	}
	parent := r.issueRoot(tools...)
	enforcer := r.Client(r.enforcer)
	var serial atomic.Int64

	return func(answered func() bool) error {
		spec := &remitv1.GrantSpec{
			Tenant:    tenant,
			ParentId:  parent,
			Subject:   agent("worker", 0),
			Tools:     tools,
			Resources: []*remitv1.EntityRef{{Type: "Tenant", Id: tenant}},
			Condition: r.weight.condition(serial.Add(1)),
			Ttl:       durationpb.New(time.Hour),
		}
		issued, err := enforcer.Grants.IssueGrant(r.Context(), &remitv1.IssueGrantRequest{Spec: spec})
		if err != nil {
			return err
		}
		if issued.Grant.Spec.Condition != spec.Condition || len(issued.Grant.Spec.Tools) != len(tools) {
			return fmt.Errorf("the child %s lacks its condition or some of its tools", issued.Grant.Id)
		}
		r.entries.Add(1)
		answered()
		return nil
	}
}

// condition differs with each serial number, so that no cache holds it. Its tests are grouped to stay
// under the limit on nesting.
func (w weight) condition(serial int64) string {
	group := " && (" + strings.Repeat("context.input.amount != 0 && ", 9) + "true)"
	first := fmt.Sprint("context.input.amount != ", serial)
	return first + strings.Repeat(group, (w.conditionBytes-len(first))/len(group))
}

// runningLoad is a heavyLoad whose callers have started.
type runningLoad struct {
	answers  atomic.Int64
	warm     chan struct{} // closed at the first answer or failure
	stopping atomic.Bool
	callers  sync.WaitGroup
	errors   [heavyCallers]error
}

func (l heavyLoad) start() *runningLoad {
	running := &runningLoad{warm: make(chan struct{})}
	warmed := sync.OnceFunc(func() { close(running.warm) })
	answered := func() bool {
		running.answers.Add(1)
		warmed()
		return !running.stopping.Load()
	}
	for caller := range heavyCallers {
		running.callers.Go(func() {
			defer warmed()
			for running.errors[caller] == nil && !running.stopping.Load() {
				running.errors[caller] = l.send(answered)
			}
		})
	}
	return running
}

// stop waits for the requests that are under way, and returns the wrong answers that the callers got.
func (l *runningLoad) stop() error {
	l.stopping.Store(true)
	l.callers.Wait()
	return errors.Join(l.errors[:]...)
}

func encode(message proto.Message) []byte { return must(proto.Marshal(message)) }
