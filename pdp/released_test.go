package pdp

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/testkit/pgtest"
	"github.com/remit-pdp/remit/store"
)

const releasedDir = "testdata/released"

// dataSet is what a release knew of a store that it wrote. Fields may be added, and never changed.
type dataSet struct {
	Clock                         int64
	Key, Session                  string // tokens
	Root, Child, Revoked, Tainted string // grants
	Authorized, Reserved, Acting  string // decisions
	Pending                       string // an approval
	Large                         string // a grant with a call whose fields are stored apart, from the second data set on
	ProfileRun, Reused            string // a run named chat, and its approval for later calls, from the second data set on
	Checkpoint                    string
	Answers                       []recorded
}

type recorded struct {
	Method           string
	Question, Answer json.RawMessage
}

func TestReleasedStoresOpenWhole(t *testing.T) {
	for _, entry := range must(os.ReadDir(releasedDir)) {
		t.Run(entry.Name(), func(t *testing.T) { opensWhole(t, filepath.Join(releasedDir, entry.Name())) })
	}
}

func opensWhole(t *testing.T, dir string) {
	for _, backEnd := range []string{"bbolt", "postgres"} {
		t.Run(backEnd+" opens", func(t *testing.T) {
			r, set := openDataSet(t, dir, backEnd)
			r.answersAsBefore(set.Answers)
			r.carriesOn(set)
		})
	}
	t.Run("backup restores", func(t *testing.T) {
		r, set := openDataSet(t, dir, "backup")
		// A restore adds a halt, a signing key and entries, and voids what was open.
		r.answersAsBefore(slices.DeleteFunc(set.Answers, func(a recorded) bool {
			return !slices.Contains([]string{"ListKeys", "GetBundle", "ListBundles", "GetGrant", "ListEntities", "ListNotices"}, a.Method)
		}))
		r.resumeEverything()
		r.remembers(set)
	})
}

// openDataSet starts an engine on a copy of one form of a data set: "bbolt", "postgres" or "backup".
func openDataSet(t *testing.T, dir, form string) (*rig, *dataSet) {
	switch form {
	case "postgres":
		url := pgtest.URL(t)
		pgtest.Exec(t, url, string(unpack(dir, "postgres.sql.gz")))
		return reopen(t, must(store.Open(t.Context(), url)), unpack(dir, "postgres.json.gz"))
	case "backup":
		db := must(store.OpenTemp(t.Context()))
		must(Restore(t.Context(), db, bytes.NewReader(must(os.ReadFile(filepath.Join(dir, "bbolt.backup"))))))
		return reopen(t, db, unpack(dir, "bbolt.json.gz"))
	}
	file := filepath.Join(t.TempDir(), "remit.db")
	if err := os.WriteFile(file, unpack(dir, "bbolt.db.gz"), 0o600); err != nil {
		t.Fatal(err)
	}
	return reopen(t, must(store.Open(t.Context(), file)), unpack(dir, "bbolt.json.gz"))
}

func unpack(dir, name string) []byte {
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(filepath.Join(dir, name))))))))
}

// reopen starts an engine on the store's own bundle, at the time when the store was left.
func reopen(t *testing.T, db *store.DB, notes []byte) (*rig, *dataSet) {
	r, set := &rig{T: t, admin: Trusted(t.Context(), "admin")}, &dataSet{}
	r.ok(json.Unmarshal(notes, set))
	r.pep = r.as("gateway", "", enforcer)
	r.clock.Store(set.Clock)
	r.openWith(r.closing(db), nil)
	t.Cleanup(func() { r.Close() })
	return r, set
}

func (r *rig) answersAsBefore(answers []recorded) {
	for _, before := range answers {
		var want, got any
		r.ok(json.Unmarshal(before.Answer, &want))
		r.ok(json.Unmarshal(r.ask(before.Method, before.Question), &got))
		if lost := lostFrom(want, got); lost != "" {
			r.Errorf("%s %s: %s", before.Method, before.Question, lost)
		}
	}
}

// lostFrom names the first difference, other than a field that a later version has added.
func lostFrom(want, got any) string {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			if lost := lostFrom(value, fields[name]); lost != "" {
				return "." + name + lost
			}
		}
		return ""
	case []any:
		if items, _ := got.([]any); len(items) == len(want) {
			for i := range want {
				if lost := lostFrom(want[i], items[i]); lost != "" {
					return fmt.Sprintf("[%d]%s", i, lost)
				}
			}
			return ""
		}
	default:
		if want == got {
			return ""
		}
	}
	return fmt.Sprintf(" was %v, and is %v", want, got)
}

func (r *rig) grant(id string) *remitv1.Grant {
	return must(r.GetGrant(r.admin, &remitv1.GetGrantRequest{GrantId: id})).Grant
}

func secretRefund(g *remitv1.Grant) *remitv1.Call {
	return call(g, "refund", `{"invoice":"1","amount":700,"pin":"4711"}`)
}

// carriesOn finishes everything that the release left open.
func (r *rig) carriesOn(set *dataSet) {
	g := r.grant(set.Child)
	r.equal(must(r.GetCaller(r.bearer(set.Session), nil)).Credential.Name, "olga")
	r.is(r.commit(set.Reserved, refund(g, 30), "a"), "allow")
	r.is(r.commit(set.Authorized, refund(g, 40), "a"), "allow")
	r.runs(refund(g, 600), "allow")
	r.equal(strings.Contains(fmt.Sprint(r.request(r.person("olga"), set.Pending)), "4711"), true)
	r.approve(set.Pending, "olga")
	r.runs(secretRefund(g), "allow")
	r.equal(r.balance(r.grant(set.Root)), "0/1400")
	if set.Reused != "" {
		r.equal(r.runs(refund(r.grant(set.ProfileRun), 600), "allow").ApprovalId, set.Reused)
	}
	r.remembers(set)
}

// remembers checks what outlasts a restore too.
func (r *rig) remembers(set *dataSet) {
	g := r.grant(set.Child)
	r.equal(must(r.GetCaller(r.bearer(set.Key), nil)).Credential.Name, "olga")
	r.ok(r.report(set.Acting, succeeded, nil))
	r.runs(keyed(refund(g, 10), "done"), "duplicate")
	if set.Large != "" {
		again := r.runs(keyed(refundWithMemo(r.grant(set.Large), 1, largeText("memo")), "large"), "duplicate")
		r.sameText(again.FirstCall.ResultJson, `"`+largeText("result")+`"`)
	}
	if set.ProfileRun != "" {
		r.equal(must(r.tryRun("dana", "chat", "")).Id, set.ProfileRun)
	}
	r.runs(refund(g, 1), "allow")
	r.runs(refund(r.grant(set.Revoked), 1), "grant_revoked")
	r.runs(refund(r.grant(set.Tainted), 1), "approval_required")
	r.runs(call(g, "wipe", `{}`), "halted")
	r.runs(call(g, "calc", `{}`), "limit_exceeded")
	r.runs(call(g, "get_invoice", `{"invoice":"1"}`), "allow")
	r.runs(call(g, "get_invoice", `{"invoice":"1"}`), "limit_exceeded")
	repeated := &remitv1.IssueGrantRequest{Spec: filled(&spec{Budgets: usd("4000"), MaxHops: 2}), RequestId: "once"}
	r.equal(must(r.IssueGrant(r.admin, repeated)).Grant.Id, set.Root)
	r.ok(r.queue.Flush(r.Context()))
	auditor := &auditRig{Engine: r.Engine, t: r.T, ctx: r.admin}
	r.equal(auditor.verify(set.Checkpoint).Pruned > 4000, true)
}
