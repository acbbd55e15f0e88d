package store

import (
	"context"
	"slices"
)

// place is the whole name of a value. With an empty key it names only the space.
type place struct {
	space Space
	key   string
}

type prefetchKey struct{}

// WithPrefetch names a space, and keys in it, that transactions under the returned context will read.
// PostgreSQL then fetches them in the query that starts the transaction, which concurrent transactions
// share. Calls add up. It never changes what a transaction sees, and does nothing for bbolt, so a hot
// path builds the keys only if [DB.Replicated].
func WithPrefetch(ctx context.Context, space Space, keys ...[]byte) context.Context {
	if !space.valid() {
		return ctx
	}
	places := slices.Concat(prefetched(ctx), []place{{space: space}}, placesOf(space, keys))
	return context.WithValue(ctx, prefetchKey{}, places)
}

func prefetched(ctx context.Context) []place {
	places, _ := ctx.Value(prefetchKey{}).([]place)
	return places
}

func placesOf(space Space, keys [][]byte) []place {
	places := make([]place, 0, len(keys))
	for _, key := range keys {
		if validKey(key) {
			places = append(places, place{space, string(key)})
		}
	}
	return places
}
