package main

import (
	"context"
	"iter"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/remit-pdp/remit/internal/client"
)

// pageSize is the most that the API gives at once.
const pageSize = 1000

// gather collects up to limit items (0: all) from the given tenant, or else from each that the credential covers.
func gather[Item any](ctx context.Context, api *client.Client, tenant string, limit int, list func(tenant string) iter.Seq2[Item, error]) ([]Item, error) {
	tenants, err := api.Tenants(ctx, tenant)
	if err != nil {
		return nil, err
	}
	var all []Item
	for _, tenant := range tenants {
		items, err := client.Collect(list(tenant), limit)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return all, nil
}

// recent is embedded by the commands whose lists grow without end.
type recent struct {
	Limit uint16 `default:"50" help:"Show at most this many, the newest; 0 shows all."`
}

// fetch is how many to ask each tenant for: one more than is shown tells whether the list was cut.
func (r recent) fetch() int {
	if r.Limit == 0 {
		return 0
	}
	return int(r.Limit) + 1
}

func (r recent) pageSize() int32 {
	if r.Limit == 0 {
		return pageSize
	}
	return int32(min(r.fetch(), pageSize))
}

// newest merges the tenants' items by time, and says so if it leaves some out.
func newest[Item any](out *printer, r recent, items []Item, when func(Item) *timestamppb.Timestamp) []Item {
	slices.SortStableFunc(items, func(a, b Item) int { return when(b).AsTime().Compare(when(a).AsTime()) })
	if r.Limit == 0 || len(items) <= int(r.Limit) {
		return items
	}
	out.notef("showing the newest %d; --limit 0 shows all\n", r.Limit)
	return items[:r.Limit]
}
