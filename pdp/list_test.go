package pdp

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/store"
)

// everyPage reads a list to its end, seven items at a time.
func everyPage[Request proto.Message, Response interface{ GetNextPageToken() string }](
	ctx context.Context, rpc func(context.Context, Request) (Response, error), request Request, names func(Response) []string,
) (all []string) {
	message := request.ProtoReflect()
	message.Set(message.Descriptor().Fields().ByName("page_size"), protoreflect.ValueOfInt32(7))
	for {
		response := must(rpc(ctx, request))
		all = append(all, names(response)...)
		if response.GetNextPageToken() == "" {
			return all
		}
		message.Set(message.Descriptor().Fields().ByName("page_token"), protoreflect.ValueOfString(response.GetNextPageToken()))
	}
}

func grantIDs(page *remitv1.ListGrantsResponse) []string {
	return convert.Each(page.Grants, (*remitv1.Grant).GetId)
}

func requestIDs(page *remitv1.ListApprovalsResponse) []string {
	return convert.Each(page.Approvals, (*remitv1.Approval).GetId)
}

func callIDs(page *remitv1.ListCallsResponse) []string {
	return convert.Each(page.Calls, (*remitv1.CallStatus).GetDecisionId)
}

func decisionIDs(page *remitv1.ListEntriesResponse) []string {
	return convert.Each(page.EntriesJson, func(text string) string { return must(audit.Decode([]byte(text))).DecisionID })
}

func backward(ids []string) []string {
	ids = slices.Clone(ids)
	slices.Reverse(ids)
	return ids
}

// addTenants gives each of some new tenants a grant. It returns them in an order that is not that of their names.
func (r *rig) addTenants(n int) (grants []*remitv1.Grant) {
	r.pep = r.admin
	entities := string(must(os.ReadFile("testdata/entities.json")))
	for i := range n {
		r.advance(time.Millisecond)
		tenant := fmt.Sprintf("t%d", i*37%n)
		r.put(tenant, entities)
		grants = append(grants, r.issue(&spec{Tenant: tenant, Label: "label of " + tenant, Budgets: usd("5000")}))
	}
	return grants
}

func TestAListOfAllTenantsHasEachItemOnceAndInOrder(t *testing.T) {
	for name, tenants := range map[string]int{"few": 5, "many": state.FewTenants + 6} {
		t.Run(name, func(t *testing.T) { listsInOrder(onBolt(t), tenants) })
	}
}

func listsInOrder(r *rig, tenants int) {
	grants := r.addTenants(tenants)
	issued := convert.Each(grants, (*remitv1.Grant).GetId)
	r.equal(everyPage(r.admin, r.ListGrants, &remitv1.ListGrantsRequest{AllTenants: true}, grantIDs), issued)
	var waiting, calls, decisions []string
	for i := range 20 {
		r.advance(time.Second)
		g := grants[i*3%tenants]
		asked := r.is(r.authorize(refund(g, 600+i)), "approval_required")
		r.advance(time.Second)
		waiting = append(waiting, asked.ApprovalId)
		calls = append(calls, r.committed(refund(g, 1)))
		decisions = append(decisions, asked.Id, calls[i])
		// A log keeps the order of writing, and this clock outruns the queue that holds the Authorize's entry.
		r.ok(r.queue.Flush(r.Context()))
	}
	r.equal(everyPage(r.admin, r.ListGrants, &remitv1.ListGrantsRequest{AllTenants: true, NewestFirst: true}, grantIDs), backward(issued))
	r.equal(everyPage(r.admin, r.ListGrants, &remitv1.ListGrantsRequest{AllTenants: true, Label: "label of t0"}, grantIDs), issued[:1])
	r.equal(everyPage(r.admin, r.ListApprovals, &remitv1.ListApprovalsRequest{AllTenants: true, SoonestFirst: true}, requestIDs), waiting)
	r.equal(everyPage(r.admin, r.ListApprovals, &remitv1.ListApprovalsRequest{AllTenants: true}, requestIDs), backward(waiting))
	r.equal(everyPage(r.admin, r.ListCalls, &remitv1.ListCallsRequest{AllTenants: true}, callIDs), backward(calls))
	inFlight := []remitv1.CallState{remitv1.CallState_CALL_STATE_COMMITTED}
	r.equal(everyPage(r.admin, r.ListCalls, &remitv1.ListCallsRequest{AllTenants: true, States: inFlight, OldestFirst: true}, callIDs), calls)
	entries := &remitv1.ListEntriesRequest{AllTenants: true, NewestFirst: true, Decisions: true}
	r.equal(everyPage(r.admin, r.ListEntries, entries, decisionIDs), backward(decisions))

	now := time.UnixMicro(r.clock.Load())
	since, until := timestamppb.New(now.Add(-6*time.Second)), timestamppb.New(now.Add(-2*time.Second))
	between := &remitv1.ListCallsRequest{AllTenants: true, Since: since, Until: until}
	r.equal(everyPage(r.admin, r.ListCalls, between, callIDs), backward(calls[16:18]))
	entries = &remitv1.ListEntriesRequest{AllTenants: true, NewestFirst: true, Decisions: true, Since: since, Until: until}
	r.equal(everyPage(r.admin, r.ListEntries, entries, decisionIDs), backward(decisions[33:37]))

	counted := must(r.ListApprovals(r.admin, &remitv1.ListApprovalsRequest{AllTenants: true, SoonestFirst: true, Count: true, PageSize: 3}))
	r.equal([]any{counted.Count.Items, counted.Count.Incomplete}, "[20 false]")
	r.equal(must(r.ListTenants(r.admin, &remitv1.ListTenantsRequest{Count: true, PageSize: 1})).Count.Items, tenants+2)

	own := auth.NewContext(r.Context(), &auth.Caller{Name: "olga", Tenants: []string{"t0", "globex"}, Roles: []remitv1.Role{auditor}})
	r.equal(everyPage(own, r.ListGrants, &remitv1.ListGrantsRequest{AllTenants: true}, grantIDs), issued[:1])
	r.equal(callIDs(must(r.ListCalls(own, &remitv1.ListCallsRequest{AllTenants: true, DecisionId: calls[1]}))), "[]")
	r.equal(callIDs(must(r.ListCalls(own, &remitv1.ListCallsRequest{AllTenants: true, DecisionId: calls[0]}))), calls[:1])
	ofAnotherTenant := &remitv1.ListEntriesRequest{AllTenants: true, NewestFirst: true, DecisionId: calls[1]}
	r.equal(decisionIDs(must(r.ListEntries(own, ofAnotherTenant))), "[]")
	r.fails(errOf(r.ListGrants(own, &remitv1.ListGrantsRequest{AllTenants: true, Tenant: "t1"})), codes.PermissionDenied, "t1")
}

func TestGrantsOfManyTenantsAreFoundAndCountedAsTheyChange(t *testing.T) {
	r := onBolt(t)
	grants := r.addTenants(state.FewTenants + 6)
	count := func(request *remitv1.ListGrantsRequest) int {
		request.AllTenants = true
		listed := everyPage(r.admin, r.ListGrants, proto.CloneOf(request), grantIDs)
		request.Count = true
		request.PageSize = 1
		counted := must(r.ListGrants(r.admin, request)).Count
		r.equal([]any{counted.Items, counted.Incomplete}, []any{len(listed), false})
		return len(listed)
	}
	r.equal(count(&remitv1.ListGrantsRequest{Label: "moved", IncludeEnded: true}), 0)
	for _, g := range grants[:3] {
		must(r.ReviseGrant(r.admin, &remitv1.ReviseGrantRequest{
			GrantId:          g.Id,
			ExpectedRevision: 1,
			Spec:             &spec{Label: "moved"},
			UpdateMask:       &fieldmaskpb.FieldMask{Paths: []string{"label"}},
		}))
	}
	must(r.RevokeGrant(r.admin, &remitv1.RevokeGrantRequest{GrantId: grants[0].Id}))
	stranger := &remitv1.EntityRef{Type: "Agent", Id: "stranger"}
	r.equal(count(&remitv1.ListGrantsRequest{Label: "moved", IncludeEnded: true}), 3)
	r.equal(count(&remitv1.ListGrantsRequest{Label: "moved"}), 2)
	r.equal(count(&remitv1.ListGrantsRequest{Label: "moved", IncludeEnded: true, Subject: stranger}), 0)
	r.equal(count(&remitv1.ListGrantsRequest{Label: grants[1].Spec.Label, IncludeEnded: true}), 0)
	r.equal(count(&remitv1.ListGrantsRequest{Subject: grants[0].Spec.Subject, IncludeEnded: true}), len(grants))

	// A newer grant with another label does not move its tenant up.
	r.issue(&spec{Tenant: grants[1].Spec.Tenant})
	newestFirst := &remitv1.ListGrantsRequest{AllTenants: true, NewestFirst: true, Label: "moved", IncludeEnded: true}
	r.equal(everyPage(r.admin, r.ListGrants, newestFirst, grantIDs), []string{grants[2].Id, grants[1].Id, grants[0].Id})
}

func TestAListOfManyTenantsShowsAnotherReplicasWritesAfterASweep(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		for i := range state.FewTenants {
			r.put(fmt.Sprint("t", i), invoice("1", "billing", "c1"))
		}
		newest := func(tenant string) []string {
			return grantIDs(must(r.ListGrants(r.admin, &remitv1.ListGrantsRequest{Tenant: tenant, AllTenants: true, NewestFirst: true})))
		}
		first := r.issue(&spec{})
		r.equal(newest(""), []string{first.Id})
		other := &rig{T: r.T, admin: r.admin}
		other.clock.Store(r.clock.Load() + 1)
		other.open(r.db)
		defer other.Close()
		second := other.issue(&spec{Tenant: "globex"})
		r.equal(newest("globex"), []string{second.Id})
		r.sweepNow()
		r.equal(newest(""), []string{second.Id, first.Id})
	})
}

func TestEntriesThatWereWrittenLateAreListedOnceAcrossPages(t *testing.T) {
	r := onBolt(t)
	start := time.UnixMicro(r.clock.Load())
	var want []string
	// There are enough to fill an indexed segment, and every third is up to nine seconds out of place.
	r.ok(r.db.Update(r.Context(), []store.Space{"acme", "globex"}, func(tx *store.Tx) error {
		want = nil
		for i := range 4400 {
			entry := &audit.Entry{Kind: audit.Explain, Time: start.Add(time.Duration(i) * time.Second), DecisionID: fmt.Sprint(i)}
			if i%3 == 0 {
				entry.Time = entry.Time.Add(-time.Duration(i%10) * time.Second)
			}
			if i%11 == 0 || i > 4000 {
				entry.Kind = audit.Authorize
				want = append(want, entry.DecisionID)
			}
			space := store.Space("acme")
			if i%20 == 0 {
				space = "globex"
			}
			if err := audit.Append(tx, space, entry); err != nil {
				return err
			}
		}
		return nil
	}))
	r.sweepNow()
	got := everyPage(r.admin, r.ListEntries, &remitv1.ListEntriesRequest{AllTenants: true, NewestFirst: true, Decisions: true}, decisionIDs)
	r.equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func TestHaltsAreListedWidestFirst(t *testing.T) {
	r := onBolt(t)
	targets := []*remitv1.HaltTarget{{Everything: true}, {Tenant: "acme"}, {Tenant: "globex"}, {Tool: "calc"}, {Tenant: "acme", Tool: "calc"}}
	for i := range 10 {
		targets = append(targets, &remitv1.HaltTarget{Tenant: "globex", Agent: fmt.Sprint("Agent", i)})
	}
	targets = append(targets, &remitv1.HaltTarget{User: "dana"}, &remitv1.HaltTarget{Tenant: "acme", GrantId: r.issue(&spec{}).Id})
	for _, target := range slices.Backward(targets) {
		must(r.Halt(r.admin, &remitv1.HaltRequest{Target: target}))
	}
	names := func(page *remitv1.ListHaltsResponse) []string {
		return convert.Each(page.Halts, func(halt *remitv1.Halt) string { return halt.Target.String() })
	}
	want := convert.Each(targets, (*remitv1.HaltTarget).String)
	r.equal(everyPage(r.admin, r.ListHalts, &remitv1.ListHaltsRequest{WidestFirst: true}, names), want)
	r.equal(everyPage(r.admin, r.ListHalts, &remitv1.ListHaltsRequest{WidestFirst: true, Search: "agent7"}, names), want[12:13])
	request := &remitv1.ListHaltsRequest{WidestFirst: true, PageSize: 1}
	for _, next := range want {
		page := must(r.ListHalts(r.admin, request))
		r.equal(names(page), []string{next})
		request.PageToken = page.NextPageToken
	}
}

func TestTheIndexOfDeadlinesIsBuiltForAnOlderStoreAndChecked(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{Budgets: usd("5000")})
		waiting := []string{r.asks(refund(g, 600)), r.asks(refund(g, 700))}
		pending := func() []string {
			return requestIDs(must(r.ListApprovals(r.admin, &remitv1.ListApprovalsRequest{Tenant: "acme", SoonestFirst: true})))
		}
		r.equal(pending(), waiting)
		index := r.stored("acme", deadlinePrefix)
		r.ok(r.db.Update(r.Context(), []store.Space{"acme"}, func(tx *store.Tx) error {
			for key := range index {
				tx.Delete("acme", []byte(key))
			}
			return nil
		}))
		r.equal(strings.Count(r.findings(), "an index entry of approval request"), 2)

		r.ok(r.state.Update(r.Context(), state.Scope{Also: store.System}, func(w *state.Writer) error {
			w.ChangeSystem(func(system *record.System) { system.DeadlinesIndexed = false })
			return nil
		}))
		r.equal(r.findings(), "")
		r.restart()
		r.equal(pending(), waiting)
		r.equal(r.findings(), "")

		r.advance(48 * time.Hour)
		r.equal(pending(), "[]")
		r.sweepNow()
		r.equal(len(r.stored("acme", deadlinePrefix)), 0)
	})
}

func TestACountedPageStopsEarlySaysSoAndCanBeContinued(t *testing.T) {
	r := onBolt(t)
	oldest := r.issue(&spec{Label: "needle"})
	for range maxCountedVisits {
		r.issue(&spec{})
	}
	request := &remitv1.ListGrantsRequest{AllTenants: true, NewestFirst: true, Count: true}
	page := must(r.ListGrants(r.admin, request))
	r.equal([]any{page.Count.Items, page.Count.Incomplete}, "[1000 true]")

	request.Search = "needle"
	page = must(r.ListGrants(r.admin, request))
	r.equal([]any{len(page.Grants), page.Count.Items, page.Count.Incomplete}, "[0 0 true]")
	request.PageToken = page.NextPageToken
	r.equal(must(r.ListGrants(r.admin, request)).Grants[0].Id, oldest.Id)
}

func TestAPageThatIsCutByItsSizeInBytesIsStillCountedExactly(t *testing.T) {
	r := onBolt(t)
	var invoices []*remitv1.EntityRef
	for i := range 300 {
		invoices = append(invoices, refs("Invoice", fmt.Sprintf("%04000d", i))...)
	}
	for range 4 {
		r.issue(&spec{Resources: invoices})
	}
	page := must(r.ListGrants(r.admin, &remitv1.ListGrantsRequest{AllTenants: true, Count: true}))
	r.equal([]any{len(page.Grants) < 4, page.Count.Items, page.Count.Incomplete}, "[true 4 false]")
}
