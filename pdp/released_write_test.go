package pdp

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/testkit/pgtest"
	"github.com/remit-pdp/remit/store"
)

var release = flag.String("release", "", "write the data set of this name into testdata/released")

// Every prefix in internal/state/keys.go, internal/engine/audit and internal/engine/notify, but that of an unfinished restore.
var recordKinds = map[store.Space][]string{
	store.System: {"!S", keyPrefix, haltPrefix, bundlePrefix, activationPrefix, limitHistoriesKey},
	store.Shared: {partPrefix, keyUsePrefix, sessionPrefix, counterPrefix, duePrefix, "t", "Le", "Lh"},
	"acme": {
		"!T", grantPrefix, entityPrefix, haltPrefix, historyPrefix, revisionPrefix, requestPrefix, budgetPrefix, counterPrefix,
		runPrefix, approvalPrefix, callPrefix, inFlightPrefix, duePrefix, "t",
		blobPrefix, blobPiecePrefix, counterScanKey, entityChangesPrefix, grantIndexPrefix + "l", grantIndexPrefix + "e",
		usagePrefix + "d", usagePrefix + "m", usageNotePrefix, receiptPrefix,
		runNamePrefix, deadlinePrefix + "a", deadlinePrefix + "r",
		"Lc", "Ld", "Le", "Lh", "Li", "Lo", "Lp", "Lr", "Ls", "Lt", "Lz", "Nn", "Nq",
	},
}

// The kinds of record that hold a tenant's idempotency keys, by back end.
var keyKinds = map[string][]string{"bbolt": {keyRootKey, keyNodePrefix}, "postgres": {idempotencyPrefix}}

func TestDataSetForAReleaseHoldsEveryKindOfRecord(t *testing.T) {
	dir := t.TempDir()
	if *release != "" {
		dir = filepath.Join(releasedDir, *release)
		if err := os.Mkdir(dir, 0o750); err != nil {
			t.Fatal(err)
		}
	}
	t.Run("bbolt", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "remit.db")
		r := newRig(t, must(store.Open(t.Context(), file)))
		r.writeDataSet(dir, "bbolt")
		r.ok(os.WriteFile(filepath.Join(dir, "bbolt.backup"), r.backUp(func() {}), 0o600))
		r.ok(r.Close())
		r.ok(r.db.Close())
		r.writePacked(filepath.Join(dir, "bbolt.db.gz"), must(os.ReadFile(file)))
	})
	t.Run("postgres", func(t *testing.T) {
		url := pgtest.URL(t)
		r := newRig(t, must(store.Open(t.Context(), url)))
		r.writeDataSet(dir, "postgres")
		r.writePacked(filepath.Join(dir, "postgres.sql.gz"), pgtest.Dump(t, url))
	})
	opensWhole(t, dir)
}

func (r *rig) writeDataSet(dir, backEnd string) {
	set := &dataSet{}
	r.ageTheLog()
	r.limits(`{id: run, per: [run], max: 50}`, `{id: agent, tools: [get_invoice], per: [agent], window: 48h, max: 2}`,
		`{id: all, tools: [calc], per: [system], window: 24h, max: 1, on_breach: {notify: oncall}}`)
	r.edit("remit.yaml", "window: 48h", "window: 24h")
	r.edit("remit.yaml", "", reuseAnHour+releasedProfile)
	r.fillAuthority(set)
	r.fillCalls(set)
	r.fillProfileRun(set)
	busy := r.issue(&spec{})
	for i := range 70 { // The root of the tree of keys overflows, and passes the earlier keys down.
		if i == 35 {
			busy = r.issue(&spec{}) // A run may make only 50 calls.
		}
		r.runs(keyed(refund(busy, 1), "key "+strconv.Itoa(i)), "allow")
	}
	overran := r.committed(refund(r.issue(&spec{}), 1))
	r.sweepNow()
	r.ok(r.report(overran, succeeded, usd("2"))) // The sweeper has passed the call, so this leaves a note.
	set.Checkpoint = must(r.GetCheckpoint(r.admin, &remitv1.GetCheckpointRequest{Tenant: "acme"})).Checkpoint
	for space, prefixes := range recordKinds {
		if space == "acme" {
			prefixes = slices.Concat(prefixes, keyKinds[backEnd])
		}
		for _, prefix := range prefixes {
			if len(r.stored(space, prefix)) == 0 {
				r.Errorf("%s has no key that starts with %s", space, prefix)
			}
		}
	}
	set.Clock = r.clock.Load()
	for _, question := range questionsAbout(set) {
		method := strings.TrimSuffix(string(proto.MessageName(question).Name()), "Request")
		set.Answers = append(set.Answers, recorded{method, must(protojson.Marshal(question)), r.ask(method, must(protojson.Marshal(question)))})
	}
	r.writePacked(filepath.Join(dir, backEnd+".json.gz"), must(json.Marshal(set)))
}

// ageTheLog leaves one segment pruned and indexed, which takes thousands of entries.
func (r *rig) ageTheLog() {
	old := r.issue(&spec{})
	r.runs(refund(old, 1), "allow")
	for range 4100 {
		r.ok(r.queue.Add(r.Context(), "acme", &audit.Entry{Kind: audit.Authorize, Time: time.UnixMicro(r.clock.Load())}))
	}
	r.ok(r.queue.Flush(r.Context()))
	r.advance(31 * 24 * time.Hour)
	r.sweepNow()
}

func (r *rig) fillAuthority(set *dataSet) {
	request := &remitv1.IssueGrantRequest{Spec: filled(&spec{Budgets: usd("4000"), MaxHops: 2}), RequestId: "once"}
	root := must(r.IssueGrant(r.admin, request)).Grant
	must(r.ReviseGrant(r.admin, &remitv1.ReviseGrantRequest{
		GrantId: root.Id, ExpectedRevision: 1, Spec: &spec{Budgets: usd("5000")}, UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"budgets"}},
	}))
	set.Root, set.Child = root.Id, r.issue(&spec{ParentId: root.Id, Budgets: usd("2000"), Ttl: durationpb.New(time.Hour)}).Id
	revoked, tainted := r.issue(&spec{}), r.issue(&spec{})
	r.revoke(revoked)
	r.runs(call(tainted, "fetch", `{"url":"https://news.example/"}`), "allow")
	set.Revoked, set.Tainted = revoked.Id, tainted.Id

	r.put("acme", invoice("2", "sales", "c1"))
	must(r.Halt(r.admin, &remitv1.HaltRequest{Target: &remitv1.HaltTarget{Tool: "wipe"}, Note: "everywhere"}))
	must(r.Halt(r.admin, &remitv1.HaltRequest{Target: &remitv1.HaltTarget{Tenant: "acme", Tool: "llm"}, Note: "here"}))
	must(r.UploadBundlePart(r.admin, &remitv1.UploadBundlePartRequest{Files: baseWith("stop.cedar", noRefunds).Parts()[0]}))
	set.Key = r.keyOfOlga(operator).Token
	set.Session = must(r.StartSession(r.bearer(set.Key), nil)).Token
	must(r.RotateSigningKey(r.admin, &remitv1.RotateSigningKeyRequest{}))
}

func (r *rig) fillCalls(set *dataSet) {
	g := r.grant(set.Child)
	r.runs(keyed(refund(g, 10), "done"), "allow")
	r.runs(call(g, "get_invoice", `{"invoice":"1"}`), "allow")
	r.runs(call(g, "calc", `{}`), "allow")
	r.runs(call(g, "calc", `{}`), "limit_exceeded")
	set.Acting, set.Reserved, set.Authorized = r.committed(refund(g, 20)), r.allowed(refund(g, 30)), r.allowed(refund(g, 40))
	r.is(r.reserve(set.Reserved, refund(g, 30), time.Minute), "allow")
	r.approve(r.asks(refund(g, 600)), "olga")
	set.Pending = r.asks(secretRefund(g))
	must(r.Reject(r.person("olga"), &remitv1.RejectRequest{ApprovalId: r.asks(refund(g, 800)), Note: "no", Submission: form("once", "")}))

	large := r.issue(&spec{})
	set.Large = large.Id
	r.finish(keyed(refundWithMemo(large, 1, largeText("memo")), "large"), `"`+largeText("result")+`"`)
}

const releasedProfile = `
profiles:
  own:
    users: User::"dana"
    agents: [Agent::"bot"]
    tools: [refund]
    resources: ['Tenant::"acme"']
    budgets: {usd: 2000}
    trust_enforcer: true
`

// fillProfileRun leaves a run that has a name, and an approval that allows later calls in it.
func (r *rig) fillProfileRun(set *dataSet) {
	run := must(r.tryRun("dana", "chat", ""))
	set.ProfileRun = run.Id
	set.Reused = r.asks(refund(run, 700))
	r.ok(r.approveLater("olga", set.Reused, reuseFor(time.Hour)))
	r.runs(refund(run, 700), "allow")
}

func questionsAbout(set *dataSet) []proto.Message {
	return []proto.Message{
		&remitv1.ListTenantsRequest{}, &remitv1.ListKeysRequest{}, &remitv1.ListSigningKeysRequest{}, &remitv1.ListBundlesRequest{},
		&remitv1.GetBundleRequest{}, &remitv1.ListHaltsRequest{}, &remitv1.ListHaltsRequest{Tenant: "acme"},
		&remitv1.ListGrantsRequest{Tenant: "acme", IncludeEnded: true}, &remitv1.GetGrantRequest{GrantId: set.Root, Revision: 1},
		&remitv1.ListEntitiesRequest{Tenant: "acme"}, &remitv1.ListEntitiesRequest{Tenant: "globex"},
		&remitv1.ListCallsRequest{Tenant: "acme"}, &remitv1.ListApprovalsRequest{Tenant: "acme"}, &remitv1.ListNoticesRequest{Tenant: "acme"},
		&remitv1.GetUsageRequest{Tenant: "acme"},
		&remitv1.GetApprovalRequest{ApprovalId: set.Pending}, &remitv1.ListEntriesRequest{Tenant: "acme", PageSize: 1000},
	}
}

// ask calls the engine's method of that name as an admin, with JSON both ways.
func (r *rig) ask(method string, question []byte) json.RawMessage {
	function := reflect.ValueOf(r.Engine).MethodByName(method)
	request := reflect.New(function.Type().In(1).Elem())
	r.ok(protojson.Unmarshal(question, request.Interface().(proto.Message)))
	results := function.Call([]reflect.Value{reflect.ValueOf(r.admin), request})
	if !results[1].IsNil() {
		r.Fatal(fmt.Sprint(method, ": ", results[1]))
	}
	return must(protojson.Marshal(results[0].Interface().(proto.Message)))
}

func (r *rig) writePacked(file string, data []byte) {
	var packed bytes.Buffer
	writer := must(gzip.NewWriterLevel(&packed, gzip.BestCompression))
	must(writer.Write(data))
	r.ok(writer.Close())
	r.ok(os.WriteFile(file, packed.Bytes(), 0o600))
}
