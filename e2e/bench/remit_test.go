//go:build unix

package bench

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
	"github.com/remit-pdp/remit/internal/value/fault"
)

const (
	tenant  = "bench"
	attempt = "0123456789abcdefghijklmnop" // as long as the attempt IDs that the SDKs make
)

// remit is the built binary with its defaults, filled with the workload's data.
type remit struct {
	*plan
	shape
	*remittest.Server
	server   *process // nil for replicas, which must not be frozen while they hold locks
	admin    *client.Client
	enforcer string
	replicas []connection
	shared   string // the grant with the shared budget

	entries atomic.Int64 // that the log should hold
	spent   atomic.Int64
}

func (p *plan) startRemit(s shape, settings string, replicas int, args ...string) *remit {
	return p.serve(s, s.writeBundle(p.TempDir(), settings), replicas, args...)
}

func (p *plan) serve(s shape, policies string, replicas int, args ...string) *remit {
	config := remittest.Config{Policies: policies, Args: args, Binary: p.binary}
	r := &remit{plan: p, shape: s, Server: remittest.Start(p.TB, config)}
	r.admin = r.Client(r.Token)
	r.enforcer = r.Key(&remitv1.Credential{Name: "bench", Tenants: []string{tenant}, Roles: []remitv1.Role{remitv1.Role_ROLE_ENFORCER}})
	ctx := metadata.AppendToOutgoingContext(context.Background(), "authorization", "Bearer "+r.enforcer)
	r.replicas = []connection{p.dial(ctx, r.GRPC)}
	for range replicas - 1 {
		r.replicas = append(r.replicas, p.dial(ctx, remittest.Start(p.TB, config).GRPC))
	}
	if replicas == 1 {
		r.server = &process{r.Process}
		p.Cleanup(r.server.thaw)
	}
	r.putEntities()
	return r
}

// command prepares a command of the binary that is being measured.
func (p *plan) command(args ...string) *exec.Cmd {
	return remittest.CommandOf(p, p.binary, args...)
}

func (r *remit) putEntities() {
	entities := r.people()
	for account := range r.resources {
		entities = append(entities, accountEntity(account, 0))
	}
	for chunk := range slices.Chunk(entities, 10_000) {
		r.put(tenant, chunk)
		r.entries.Add(1)
	}
}

func (r *remit) put(tenant string, entities []string) {
	request := &remitv1.PutEntitiesRequest{Tenant: tenant, EntitiesJson: "[" + strings.Join(entities, ",") + "]"}
	must(r.admin.Entities.PutEntities(r.Context(), request))
}

func agent(kind string, role int) *remitv1.EntityRef {
	return &remitv1.EntityRef{Type: "Agent", Id: fmt.Sprint(kind, "_", role)}
}

func (r *remit) issue(role int, parent string, standing bool) string {
	r.entries.Add(1)
	return must(r.admin.Grants.IssueGrant(r.Context(), &remitv1.IssueGrantRequest{Spec: r.grantSpec(role, parent, standing)})).Grant.Id
}

// grantSpec grants a role's tools and the next role's, so that it is policy which refuses those.
func (r *remit) grantSpec(role int, parent string, standing bool) *remitv1.GrantSpec {
	spec := &remitv1.GrantSpec{
		Tenant:    tenant,
		ParentId:  parent,
		Subject:   agent("worker", role),
		Resources: []*remitv1.EntityRef{{Type: "Tenant", Id: tenant}},
		Ttl:       durationpb.New(12 * time.Hour),
	}
	for i := range 2 * toolsPerRole {
		spec.Tools = append(spec.Tools, toolName((role*toolsPerRole+i)%r.tools))
	}
	if parent == "" {
		spec.Delegator = &remitv1.EntityRef{Type: "User", Id: "dana"}
		spec.Subject = agent("planner", role)
		spec.Standing = standing
		spec.Budgets = map[string]string{"usd": "1000000000000"}
		spec.MaxHops = 1
		spec.Ttl = durationpb.New(24 * time.Hour)
	}
	return spec
}

func (r *remit) eachRun(issue func(run int) string) []string {
	grants := make([]string, r.runs)
	r.spread(callers, r.runs, func(_, run int) error {
		grants[run] = issue(run)
		return nil
	})
	return grants
}

func (q question) call(grant string) *remitv1.Call {
	return &remitv1.Call{Principal: agent("worker", q.role), GrantId: grant, Tool: toolName(q.tool), ArgumentsJson: q.arguments()}
}

// The numbers of the fields that lead to a decision's ID and verdict, in the responses of Authorize and Commit.
const decisionField, idField, verdictField = 1, 1, 2

const auditIsLate = "AUDIT_UNAVAILABLE"

// whileAuditIsLate repeats a request. A server that was frozen in the middle of a write wakes to find its store late, and
// refuses until the write ends. The wait counts against it.
func whileAuditIsLate(send func() (isLate bool)) {
	const maxTries = 500
	for tries := 1; send() && tries < maxTries; tries++ {
		time.Sleep(time.Millisecond)
	}
}

// send sends an Authorize or a Commit, and returns its encoded response.
func (r *remit) send(caller int, method string, request []byte) (response []byte, err error) {
	replica := r.replicas[caller%len(r.replicas)]
	whileAuditIsLate(func() bool {
		response, err = replica.invoke(method, request)
		return err != nil && fault.Cause(err) == auditIsLate
	})
	r.entries.Add(1)
	return response, err
}

// decide returns the decision's ID if it is an allow.
func (r *remit) decide(caller int, method string, request []byte) (id []byte, err error) {
	response, err := r.send(caller, method, request)
	return allowedID(response), err
}

func allowedID(response []byte) []byte {
	verdict := fieldAt(response, decisionField, verdictField)
	if len(verdict) != 1 || remitv1.Verdict(verdict[0]) != remitv1.Verdict_VERDICT_ALLOW {
		return nil
	}
	return fieldAt(response, decisionField, idField)
}

// allow is decide for a request that must be allowed.
func (r *remit) allow(method string, request []byte) (string, error) {
	response, err := r.send(0, method, request)
	if err != nil {
		return "", err
	}
	id := allowedID(response)
	if id == nil {
		var decision remitv1.Decision
		must(0, proto.Unmarshal(fieldAt(response, decisionField), &decision))
		return "", fmt.Errorf("%s answered %v, %v: %s", method, decision.Verdict, decision.Reason, decision.Message)
	}
	return string(id), nil
}

// reportSuccess sends a Report, and checks that the call is then recorded as succeeded.
func (r *remit) reportSuccess(request []byte) error {
	response, err := r.replicas[0].invoke(remitv1.DecisionService_Report_FullMethodName, request)
	if err != nil {
		return err
	}
	r.entries.Add(1)
	var reported remitv1.ReportResponse
	must(0, proto.Unmarshal(response, &reported))
	if reported.Call.GetOutcome() != remitv1.Outcome_OUTCOME_SUCCEEDED {
		return fmt.Errorf("the reported call has the outcome %v", reported.Call.GetOutcome())
	}
	return nil
}

// checkBooks holds the ledger and the log to what was sent, and then stops the server for good.
func (r *remit) checkBooks() {
	r.server.thaw()
	if r.shared != "" {
		balance := must(r.admin.Grants.GetGrant(r.Context(), &remitv1.GetGrantRequest{GrantId: r.shared})).Grant.Balances[0]
		if want := strconv.FormatInt(r.spent.Load(), 10); balance.Spent != want || balance.Held != "0" {
			r.Fatalf("the ledger has %v, and %s was committed", balance, want)
		}
	}
	for deadline := time.Now().Add(10 * time.Second); r.logSize() != r.entries.Load(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("the log has %d entries of %d", r.logSize(), r.entries.Load())
		}
	}
	r.server.freeze()
}

func (r *remit) logSize() int64 {
	return must(r.admin.Audit.GetCheckpoint(r.Context(), &remitv1.GetCheckpointRequest{Tenant: tenant})).Size
}
