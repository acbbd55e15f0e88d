package audit

import (
	"bytes"
	"testing"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/amount"
	"github.com/remit-pdp/remit/internal/ident"
	"github.com/remit-pdp/remit/store"
)

const acme store.Space = "acme"

var epoch = time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t testing.TB) *store.DB {
	db, err := store.OpenTemp(t.Context())
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func update(t testing.TB, db *store.DB, fn func(*store.Tx) error) {
	t.Helper()
	check(t, db.Update(t.Context(), []store.Space{acme}, fn))
}

func write(t testing.TB, db *store.DB, entries ...*Entry) {
	t.Helper()
	update(t, db, func(tx *store.Tx) error {
		for _, e := range entries {
			check(t, Append(tx, acme, e))
		}
		return nil
	})
}

func readAll(t testing.TB, db *store.DB, space store.Space) (lines [][]byte) {
	t.Helper()
	check(t, db.View(t.Context(), func(tx *store.Tx) error {
		return Read(tx, space, 0, func(_ int64, entry []byte) (bool, error) {
			lines = append(lines, bytes.Clone(entry))
			return true, nil
		})
	}))
	return lines
}

func refund() *Entry {
	digest := string(bytes.Repeat([]byte("5f"), 32))
	run := ident.New(ident.Grant, "acme", epoch)
	return &Entry{
		Time: epoch.Add(123456 * time.Microsecond), Kind: Authorize, Actor: "billing-gateway",
		DecisionID: ident.New(ident.Decision, "acme", epoch) + digest, RunID: run, User: "dana", Agents: []string{"billing"},
		Grants: []Grant{{run, 1}}, Tool: "refund", BundleDigest: digest, ContractDigest: digest,
		Arguments: `{"amount":19.99,"invoice_id":"INV-1"}`, Resources: []Resource{{Type: "Invoice", ID: "INV-1"}},
		Cost: amount.Costs{{Unit: "usd", Amount: 19_990_000}}, Verdict: remitv1.Verdict_VERDICT_ALLOW,
		Policies: []string{"refund-own-customers"}, EntitiesVersion: 3,
	}
}
