package pdp

import (
	"bytes"
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/engine/private"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/store"
)

// auditRig is an engine whose clock and sweeper the test drives.
type auditRig struct {
	*Engine
	t       *testing.T
	ctx     context.Context
	elapsed atomic.Int64
}

func newAuditRig(t *testing.T) *auditRig {
	r := &auditRig{t: t, ctx: Trusted(t.Context(), "test")}
	db, err := store.OpenTemp(r.ctx)
	r.check(err)
	now := func() time.Time {
		return time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC).Add(time.Duration(r.elapsed.Load()))
	}
	r.Engine, _, err = OpenPrivate(r.ctx, Config{Store: db, Policies: "../policies/billing"}, private.Options{Manual: true, Now: now})
	r.check(err)
	t.Cleanup(func() { _, _ = r.Close(), db.Close() })
	return r
}

func (r *auditRig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *auditRig) add(kind audit.Kind, n int) {
	for range n {
		r.check(r.queue.Add(r.ctx, "acme", &audit.Entry{Time: time.UnixMicro(r.state.Now()), Kind: kind, Note: strings.Repeat("x", 300)}))
	}
}

func (r *auditRig) signed() *remitv1.GetCheckpointResponse {
	signed, err := r.GetCheckpoint(r.ctx, &remitv1.GetCheckpointRequest{Tenant: "acme"})
	r.check(err)
	return signed
}

func (r *auditRig) verify(earlier string) audit.Verified {
	var export bytes.Buffer
	for request := (&remitv1.ExportEntriesRequest{Tenant: "acme"}); export.Len() == 0 || request.PageToken != ""; {
		page, err := r.ExportEntries(r.ctx, request)
		r.check(err)
		export.Write(page.Lines)
		request.PageToken = page.NextPageToken
	}
	keys, err := audit.ParseKeys(r.signed().PublicKeys...)
	r.check(err)
	checkpoint, err := keys.Open(earlier)
	r.check(err)
	verified, err := audit.Verifier{Keys: keys, Earlier: &checkpoint}.Verify(&export)
	r.check(err)
	return verified
}

func TestOnlyAuditorsOfALogReadIt(t *testing.T) {
	r := newAuditRig(t)
	r.add(audit.Commit, 1)
	r.signed()
	for _, test := range []struct {
		role         remitv1.Role
		covers, asks string
		want         codes.Code
	}{
		{auditor, "acme", "acme", codes.OK},
		{auditor, "acme", "", codes.OK},
		{auditor, "*", "$system", codes.OK},
		{operator, "*", "acme", codes.PermissionDenied},
		{enforcer, "*", "$system", codes.PermissionDenied},
		{auditor, "globex", "acme", codes.PermissionDenied},
		{admin, "acme", "$system", codes.PermissionDenied},
		{auditor, "*", "$shared", codes.InvalidArgument},
	} {
		ctx := auth.NewContext(t.Context(), &auth.Caller{Name: "someone", Tenants: []string{test.covers}, Roles: []remitv1.Role{test.role}})
		var errs [5]error
		_, errs[0] = r.ListEntries(ctx, &remitv1.ListEntriesRequest{Tenant: test.asks})
		_, errs[1] = r.ExportEntries(ctx, &remitv1.ExportEntriesRequest{Tenant: test.asks})
		_, errs[2] = r.GetCheckpoint(ctx, &remitv1.GetCheckpointRequest{Tenant: test.asks})
		_, errs[3] = r.ProveEntry(ctx, &remitv1.ProveEntryRequest{Tenant: test.asks, Size: 1})
		_, errs[4] = r.ProveGrowth(ctx, &remitv1.ProveGrowthRequest{Tenant: test.asks, OldSize: 1, Size: 1})
		for i, err := range errs {
			if status.Code(err) != test.want {
				t.Errorf("%+v, RPC %d: %v", test, i, err)
			}
		}
	}
}

func TestTheSweeperPrunesTheLogAndItStillVerifies(t *testing.T) {
	r := newAuditRig(t)
	r.add(audit.Authorize, 5000)
	earlier := r.signed()
	r.add(audit.Authorize, 100)
	r.add(audit.Commit, 5000)
	r.signed()
	for _, step := range []struct{ days, pruned int64 }{{29, 0}, {31, 5100}, {367, 10100}} {
		r.elapsed.Store(step.days * int64(24*time.Hour))
		r.check(errOf(r.sweep(r.ctx)))
		if got := r.verify(earlier.Checkpoint); got.Pruned != step.pruned {
			t.Errorf("after %d days %d entries are pruned, want %d", step.days, got.Pruned, step.pruned)
		}
	}
	later := r.signed()
	growth, err := r.ProveGrowth(r.ctx, &remitv1.ProveGrowthRequest{Tenant: "acme", OldSize: earlier.Size, Size: later.Size})
	r.check(err)
	proof := convert.Each(growth.Hashes, func(hash []byte) tlog.Hash { return tlog.Hash(hash) })
	r.check(tlog.CheckTree(proof, later.Size, tlog.Hash(later.RootHash), earlier.Size, tlog.Hash(earlier.RootHash)))
	if _, err := r.ProveEntry(r.ctx, &remitv1.ProveEntryRequest{Tenant: "acme", Size: later.Size}); status.Code(err) != codes.NotFound {
		t.Errorf("proving a pruned entry gave %v", err)
	}
}

func TestCheckpointsOutliveANewSecret(t *testing.T) {
	r := newAuditRig(t)
	r.add(audit.Commit, 3)
	earlier := r.signed()
	r.check(errOf(r.RotateSigningKey(r.ctx, &remitv1.RotateSigningKeyRequest{})))
	r.verify(earlier.Checkpoint)
	if keys := r.signed().PublicKeys; len(keys) != 2 || keys[1] != earlier.PublicKeys[0] || keys[0] == keys[1] {
		t.Errorf("the keys were %v, and are %v", earlier.PublicKeys, keys)
	}
}

func TestListEntriesPagesAndWaits(t *testing.T) {
	r := newAuditRig(t)
	r.add(audit.Commit, 5)
	for _, newestFirst := range []bool{false, true} {
		seen := map[string]bool{}
		request := &remitv1.ListEntriesRequest{Tenant: "acme", PageSize: 2, NewestFirst: newestFirst}
		for len(seen) == 0 || request.PageToken != "" {
			page, err := r.ListEntries(r.ctx, request)
			r.check(err)
			for _, text := range page.EntriesJson {
				seen[text] = true
			}
			request.PageToken = page.NextPageToken
		}
		if len(seen) != 5 {
			t.Errorf("listed %d entries", len(seen))
		}
	}
	r.add(audit.Commit, 1)
	r.add(audit.Halted, 1)
	waiting := &remitv1.ListEntriesRequest{Tenant: "acme", StartIndex: 5, Kinds: []string{"halted"}, Wait: durationpb.New(maxEntryWait)}
	page, err := r.ListEntries(r.ctx, waiting)
	if err != nil || len(page.EntriesJson) != 1 || page.LogSize != 7 {
		t.Errorf("got %v, %v", page, err)
	}
}

func TestListEntriesNamesABadField(t *testing.T) {
	r := newAuditRig(t)
	for field, request := range map[string]*remitv1.ListEntriesRequest{
		"kinds":       {Kinds: []string{"comit"}},
		"verdict":     {Verdict: 99},
		"start_index": {StartIndex: -1},
		"wait":        {Wait: durationpb.New(time.Hour)},
		"page_token":  {PageToken: indexToken(1, 2)},
	} {
		request.Tenant = "acme"
		if _, err := r.ListEntries(r.ctx, request); !strings.HasPrefix(status.Convert(err).Message(), field+": ") {
			t.Errorf("%s: got %v", field, err)
		}
	}
}
