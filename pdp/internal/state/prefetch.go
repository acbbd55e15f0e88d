package state

import (
	"context"

	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/store"
)

// Expected says what a decision is about, so that the keys it will read can be guessed.
type Expected struct {
	Tenant         store.Space
	GrantID        string
	IdempotencyKey string
	Decision       ident.ID // that is presented to Reserve or Commit; zero for Authorize
}

// Prefetch returns a context under which a replica fetches the keys that a decision is likely to read in the query that
// starts its transaction. A wrong guess costs a round trip, and changes nothing.
func (s *Store) Prefetch(ctx context.Context, expected Expected) context.Context {
	if !s.db.Replicated() || expected.Tenant == "" {
		return ctx
	}
	keys := append(make([][]byte, 0, 8), []byte(clockKey))
	if expected.Decision.Body != "" {
		keys = append(keys, audit.HeadKey, join(callPrefix, expected.Decision.Serial()))
	}
	chain := s.caches.chainsByLeaf.Guess(expected.GrantID)
	if chain == nil || chain.Leaf().RunId == "" {
		return store.WithPrefetch(ctx, expected.Tenant, keys...)
	}
	keys = append(keys, runKey(chain.Leaf().RunId))
	for _, g := range chain {
		for _, budget := range g.Budgets {
			keys = append(keys, []byte(BudgetID(g.Id, budget.Unit).key))
		}
	}
	if expected.IdempotencyKey != "" {
		keys = append(keys, s.keysOfLookup(idempotencyKey(chain[0].User, chain.Leaf().Subject, expected.IdempotencyKey))...)
	}
	return store.WithPrefetch(ctx, expected.Tenant, keys...)
}
