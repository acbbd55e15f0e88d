package state

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/policy"
	"github.com/remit-pdp/remit/store"
)

// accounts is a model of a tenant's entities: the balance of each, or 0 if it is missing.
type accounts []int

func accountUID(n int) types.EntityUID {
	return types.NewEntityUID("Account", types.String(fmt.Sprint(n)))
}

func accountChange(n, balance int) EntityChange {
	if balance == 0 {
		return EntityChange{UID: accountUID(n)}
	}
	attributes := types.NewRecord(types.RecordMap{"balance": types.Long(balance)})
	return EntityChange{UID: accountUID(n), JSON: policy.EncodeEntity(types.Entity{UID: accountUID(n), Attributes: attributes})}
}

func (model accounts) check(snap *Snapshot) error {
	for n, want := range model {
		var got types.Value = types.Long(0)
		if entity := snap.Entities().Get(accountUID(n)); entity != nil {
			got, _ = entity.Attributes.Get("balance")
		}
		if got != types.Long(want) {
			return fmt.Errorf("account %d has %v, want %d", n, got, want)
		}
	}
	return nil
}

func changeEntities(w *Writer, changes []EntityChange) {
	w.Bundle = &bundle.Bundle{} // It says how long the old values are kept.
	w.Entities().Change(changes)
}

func openTemp(t *testing.T) *store.DB {
	db, err := store.OpenTemp(t.Context())
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func TestCachedEntitiesFollowEveryChange(t *testing.T) {
	db := openTemp(t)
	replicas := []*Store{New(db, Options{}), New(db, Options{})}
	random := rand.New(rand.NewPCG(1, 2))
	model := make(accounts, 2*entityShards)
	errUndone := errors.New("undone")
	for range 60 {
		for range []int{1, 2, maxChangesFollowed, maxChangesFollowed + 1}[random.IntN(4)] {
			balances := map[int]int{}
			var changes []EntityChange
			for _, n := range random.Perm(len(model))[:[]int{1, 1, 1, 5, 5, 30, len(model)}[random.IntN(7)]] {
				balances[n] = random.IntN(4)
				changes = append(changes, accountChange(n, balances[n]))
			}
			undo := random.IntN(5) == 0
			err := replicas[random.IntN(2)].Update(t.Context(), acme, func(w *Writer) error {
				changeEntities(w, changes)
				w.Entities().Get(changes[0].UID)
				if undo {
					return errUndone
				}
				return nil
			})
			if (err != nil) != undo {
				t.Fatal(err)
			}
			for n, balance := range balances {
				if !undo {
					model[n] = balance
				}
			}
		}
		check(t, replicas[random.IntN(2)].View(t.Context(), acme, model.check))
	}
}

func TestAChangeToOneEntityLeavesAnotherInTheCache(t *testing.T) {
	s := New(openTemp(t), Options{})
	var read [2]*types.Entity
	for round := range read {
		check(t, s.Update(t.Context(), acme, func(w *Writer) error {
			changeEntities(w, []EntityChange{accountChange(1, 5), accountChange(2, 1+round)})
			return nil
		}))
		check(t, s.View(t.Context(), acme, func(snap *Snapshot) error {
			read[round] = snap.Entities().Get(accountUID(1))
			return accounts{0, 5, 1 + round}.check(snap)
		}))
	}
	if read[0] != read[1] {
		t.Error("the entity was decoded again")
	}
}
