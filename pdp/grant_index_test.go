package pdp

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/store"
)

// listedGrant is what decides whether a list has a grant.
type listedGrant struct {
	*remitv1.Grant
	parent  *listedGrant
	revoked bool
	swept   bool
	// firstExpiry is the one that it was issued with. Shortening a grant does not get it deleted sooner.
	firstExpiry time.Time
}

func (g *listedGrant) expiry() time.Time { return g.Spec.ExpiresAt.AsTime() }

func (g *listedGrant) ended(now time.Time) bool {
	return g.revoked || !now.Before(g.expiry()) || g.parent != nil && g.parent.ended(now)
}

func (g *listedGrant) gone() bool { return g.swept || g.parent != nil && g.parent.gone() }

func (g *listedGrant) matches(filter *remitv1.ListGrantsRequest, now time.Time) bool {
	switch {
	case g.gone(),
		!filter.IncludeEnded && g.ended(now),
		filter.Label != "" && filter.Label != g.Spec.Label,
		filter.ParentId != "" && filter.ParentId != g.Spec.ParentId,
		filter.User != nil && filter.User.Id != g.User.Id,
		filter.Subject != nil && filter.Subject.Id != g.Spec.Subject.Id,
		filter.Topmost && g.parent != nil && g.parent.Spec.Subject.Id == g.Spec.Subject.Id:
		return false
	}
	return true
}

func (r *rig) modelTime() time.Time { return time.UnixMicro(r.clock.Load()) }

// listsAsModel tries each combination of the filters that would find one grant, and returns how many grants they found.
func (r *rig) listsAsModel(model []*listedGrant, like *listedGrant, pageSize int32) (found int) {
	r.Helper()
	for chosen := range 1 << 6 {
		filter := &remitv1.ListGrantsRequest{Tenant: "acme", PageSize: pageSize, IncludeEnded: chosen&1 != 0, Topmost: chosen&2 != 0}
		if chosen&4 != 0 {
			filter.Label = like.Spec.Label
		}
		if chosen&8 != 0 {
			filter.ParentId = like.Spec.ParentId
		}
		if chosen&16 != 0 {
			filter.User = like.User
		}
		if chosen&32 != 0 {
			filter.Subject = like.Spec.Subject
		}
		var want []string
		for _, g := range model {
			if g.matches(filter, r.modelTime()) {
				want = append(want, g.Id)
			}
		}
		if got := r.listAllGrants(filter); !slices.Equal(got, want) {
			r.Fatalf("%v lists\n%v, want\n%v", filter, got, want)
		}
		found += len(want)
	}
	return found
}

func (r *rig) listAllGrants(filter *remitv1.ListGrantsRequest) (ids []string) {
	for {
		page := must(r.ListGrants(r.admin, filter))
		r.equal(len(page.Grants) <= int(filter.PageSize), true)
		ids = append(ids, convert.Each(page.Grants, (*remitv1.Grant).GetId)...)
		filter.PageToken = page.NextPageToken
		if filter.PageToken == "" {
			return ids
		}
	}
}

// grantHistory makes random changes to a tenant's grants, and to a model of them.
type grantHistory struct {
	r      *rig
	random *rand.Rand
	grants []*listedGrant
}

func (h *grantHistory) oneOf(choices ...string) string { return choices[h.random.IntN(len(choices))] }

// lifetime is a random one that ends within those of the parent and its ancestors.
func (h *grantHistory) lifetime(parent *listedGrant) time.Duration {
	lifetime := time.Duration(1+h.random.IntN(20)) * time.Hour
	for ; parent != nil; parent = parent.parent {
		lifetime = min(lifetime, parent.expiry().Sub(h.r.modelTime()))
	}
	return lifetime
}

func (h *grantHistory) issue(parent *listedGrant) {
	terms := &spec{
		Subject: convert.Agent(h.oneOf("bot", "helper")),
		Label:   h.oneOf("", "a", "ab"),
		Ttl:     durationpb.New(h.lifetime(parent)),
	}
	if parent == nil {
		terms.Delegator = convert.User(h.oneOf("dana", "eli"))
		terms.MaxHops = 3
	} else {
		terms.ParentId = parent.Id
		terms.MaxHops = parent.Spec.MaxHops - 1
	}
	issued := h.r.issue(terms)
	h.grants = append(h.grants, &listedGrant{Grant: issued, parent: parent, firstExpiry: issued.Spec.ExpiresAt.AsTime()})
}

func (h *grantHistory) revise(g *listedGrant, changes *spec, field string) {
	h.r.ok(h.r.revise(g.Grant, g.Revision, changes, field))
	g.Grant = h.r.grant(g.Id)
}

func (h *grantHistory) sweep() {
	h.r.sweepNow()
	monthAgo := h.r.modelTime().Add(-30 * 24 * time.Hour)
	for _, g := range h.grants {
		g.swept = !g.expiry().After(monthAgo) && !g.firstExpiry.After(monthAgo)
	}
}

// step makes one change, and names it.
func (h *grantHistory) step() string {
	r := h.r
	r.advance(time.Second)
	live := slices.DeleteFunc(slices.Clone(h.grants), func(g *listedGrant) bool { return g.ended(r.modelTime()) })
	action := h.oneOf("root", "child", "child", "label", "expiry", "revoke", "wait", "sweep")
	if len(live) == 0 || action == "root" {
		h.issue(nil)
		return "root"
	}
	g := live[h.random.IntN(len(live))]
	switch action {
	case "child":
		if g.Spec.MaxHops == 0 {
			g = g.parent
		}
		h.issue(g)
	case "label":
		h.revise(g, &spec{Label: h.oneOf("", "a", "ab")}, "label")
	case "expiry":
		h.revise(g, &spec{ExpiresAt: timestamppb.New(r.modelTime().Add(h.lifetime(g.parent)))}, "expires_at")
	case "revoke":
		r.revoke(g.Grant)
		g.revoked = true
	case "wait":
		r.advance(time.Duration(h.random.IntN(4)) * time.Hour)
	case "sweep":
		h.sweep()
	}
	return action
}

func TestListsOfGrantsAgreeWithAModel(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		history := &grantHistory{r: r, random: rand.New(rand.NewPCG(5, 5))}
		seen := map[string]int{}
		found := 0
		for round := range 6 {
			for range 24 {
				seen[history.step()]++
			}
			if round == 4 {
				r.advance(30*24*time.Hour - 10*time.Hour) // The oldest grants are then due to be deleted.
				history.sweep()
			}
			recent := history.grants[max(0, len(history.grants)-5):]
			found += r.listsAsModel(history.grants, recent[history.random.IntN(len(recent))], 7)
		}
		if len(seen) < 7 || found < 1000 || !slices.ContainsFunc(history.grants, (*listedGrant).gone) {
			r.Fatalf("the run showed too little: %v, %d grants found", seen, found)
		}
		r.advance(32 * 24 * time.Hour)
		history.sweep()
		r.equal(len(r.stored("acme", grantIndexPrefix)), 0)
	})
}

func TestLookupFindsItsGrantOnTheFirstPageAmongManyOthers(t *testing.T) {
	t.Parallel()
	const issuers = 50
	r := newRig(t, must(store.OpenTemp(t.Context())))
	root := r.issue(&spec{MaxHops: 1})
	var group sync.WaitGroup
	for range issuers {
		group.Go(func() {
			for range maxPageVisits/issuers + 1 {
				r.issue(&spec{ParentId: root.Id, Label: "other", Tools: []string{"calc"}})
			}
		})
	}
	group.Wait()
	r.advance(time.Second)
	wanted := r.issue(&spec{Label: "wanted"})
	firstPage := func(filter *remitv1.ListGrantsRequest) []string {
		page := must(r.ListGrants(r.admin, filter))
		r.equal(page.NextPageToken, "")
		return convert.Each(page.Grants, (*remitv1.Grant).GetId)
	}
	r.equal(firstPage(&remitv1.ListGrantsRequest{Tenant: "acme", Label: "wanted"}), []string{wanted.Id})
	topmost := &remitv1.ListGrantsRequest{Tenant: "acme", Topmost: true, User: convert.User("dana"), Subject: convert.Agent("bot")}
	r.equal(firstPage(topmost), []string{root.Id, wanted.Id})
	r.equal(len(r.listAllGrants(&remitv1.ListGrantsRequest{Tenant: "acme", Label: "other", PageSize: maxPageSize})), maxPageVisits+issuers)
}

func TestRevokingCountsTheCallsInFlightUnderEachGrantOfAChain(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		root := r.issue(&spec{MaxHops: 2})
		child := r.issue(&spec{ParentId: root.Id, MaxHops: 1})
		leaf := r.issue(&spec{ParentId: child.Id})
		sibling := r.issue(&spec{ParentId: root.Id})
		// Revoking a grant again changes nothing, and counts again.
		counts := func() string { return fmt.Sprint(r.revoke(root), r.revoke(child), r.revoke(leaf), r.revoke(sibling)) }

		r.runs(refund(leaf, 1), "allow")
		r.is(r.reserve(r.allowed(refund(leaf, 1)), refund(leaf, 1), time.Minute), "allow")
		reported := r.committed(refund(leaf, 1))
		r.is(r.commit(reported, refund(leaf, 1), "a"), "allow")
		reconciled := r.committed(refund(leaf, 1))
		unknown := r.committed(refund(child, 1))
		silent := r.committed(refund(root, 1))
		abandoned := r.committed(refund(sibling, 1))
		r.equal(counts(), "5 3 2 1")
		r.advance(10 * time.Second)
		r.sweepNow() // From here on the calls are counted on their grants.
		r.equal(counts(), "5 3 2 1")

		r.ok(r.report(reported, succeeded, nil))
		r.ok(r.report(reported, succeeded, nil))
		r.equal(counts(), "4 2 1 1")
		r.ok(r.report(abandoned, notAttempted, nil))
		r.equal(counts(), "3 2 1 0")
		r.ok(r.report(unknown, remitv1.Outcome_OUTCOME_UNKNOWN, nil))
		r.advance(2 * time.Hour)
		r.sweepNow()
		r.restart()
		r.equal(len(r.calls(remitv1.CallState_CALL_STATE_UNKNOWN)), 3)
		r.equal(counts(), "3 2 1 0")

		r.ok(r.reconcile(reconciled, notAttempted))
		r.equal(counts(), "2 1 0 0")
		r.ok(r.report(reconciled, succeeded, nil))
		r.equal(counts(), "2 1 0 0")
		r.ok(r.reconcile(unknown, succeeded))
		r.ok(r.report(silent, succeeded, nil))
		r.equal(counts(), "0 0 0 0")
	})
}

// recordedGrants is a model of the grants that a release listed.
func (r *rig) recordedGrants(set *dataSet) (model []*listedGrant) {
	answer := set.Answers[slices.IndexFunc(set.Answers, func(a recorded) bool { return a.Method == "ListGrants" })].Answer
	listed := &remitv1.ListGrantsResponse{}
	r.ok(protojson.Unmarshal(answer, listed))
	byID := map[string]*listedGrant{}
	for _, g := range listed.Grants {
		byID[g.Id] = &listedGrant{Grant: g, revoked: g.Id == set.Revoked}
		model = append(model, byID[g.Id])
	}
	for _, g := range model {
		g.parent = byID[g.Spec.ParentId]
	}
	return model
}

func TestReleasedStoresListTheirGrantsAndCountTheirCallsInFlight(t *testing.T) {
	for _, entry := range must(os.ReadDir(releasedDir)) {
		for _, form := range []string{"bbolt", "postgres", "backup"} {
			t.Run(entry.Name()+" "+form, func(t *testing.T) {
				t.Parallel()
				r, set := openDataSet(t, filepath.Join(releasedDir, entry.Name()), form)
				model := r.recordedGrants(set)
				r.equal(len(model) >= 4, true)
				child := model[slices.IndexFunc(model, func(g *listedGrant) bool { return g.Id == set.Child })]
				r.listsAsModel(model, child, 2)
				r.advance(2 * time.Hour) // The child expires.
				r.sweepNow()
				r.restart()
				r.listsAsModel(model, child, 2)

				counts := func() string {
					return fmt.Sprint(r.revoke(r.grant(set.Root)), r.revoke(child.Grant), r.revoke(r.grant(set.Tainted)))
				}
				r.equal(counts(), "1 1 0")
				r.ok(r.report(set.Acting, succeeded, nil))
				r.equal(counts(), "0 0 0")
			})
		}
	}
}

func TestCallThatCommitsAfterLaterOnesWereCountedIsInFlightOnce(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		g := r.issue(&spec{})
		early := r.allowed(refund(g, 1))
		r.committed(refund(g, 1))
		r.advance(10 * time.Second)
		r.sweepNow()
		r.is(r.commit(early, refund(g, 1), "a"), "allow")
		r.committed(refund(g, 1))
		r.equal(r.revoke(g), 3)
		r.ok(r.report(early, succeeded, nil))
		r.equal(r.revoke(g), 2)
	})
}

func TestCallsInFlightAreListedUnderEachGrantOfTheirChainAndNoOther(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		root := r.issue(&spec{MaxHops: 1})
		child := r.issue(&spec{ParentId: root.Id})
		sibling := r.issue(&spec{ParentId: root.Id})
		first := r.committed(refund(child, 1))
		second := r.committed(refund(sibling, 1))
		r.runs(refund(child, 1), "allow")
		under := func(grantID string) []string {
			states := []remitv1.CallState{remitv1.CallState_CALL_STATE_COMMITTED}
			request := &remitv1.ListCallsRequest{Tenant: "acme", GrantId: grantID, States: states, OldestFirst: true}
			return everyPage(r.admin, r.ListCalls, request, callIDs)
		}
		r.equal(under(root.Id), []string{first, second})
		r.equal(under(child.Id), []string{first})
		r.equal(under(sibling.Id), []string{second})
		r.equal(under("nonsense"), "[]")
	})
}
