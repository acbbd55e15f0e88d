package pdp

import (
	"cmp"
	"context"
	"iter"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

const (
	// maxEntryVisits is about as many entries as a page of one log looks at.
	maxEntryVisits = 100_000
	// lateEntryMargin keeps an entry that was written late from ending a list before its period has.
	lateEntryMargin = time.Minute
)

// listEntriesOfAll merges the logs of all of the caller's tenants.
func (e *Engine) listEntriesOfAll(
	ctx context.Context, scope state.Scope, req *remitv1.ListEntriesRequest,
) (*remitv1.ListEntriesResponse, error) {
	p, pageErr := newPage(req)
	filter, filterErr := readEntryFilter(req)
	if err := cmp.Or(pageErr, filterErr, checkEntryWait(req)); err != nil {
		return nil, err
	}
	if !req.NewestFirst || req.StartIndex != 0 {
		return nil, fault.Invalid("all_tenants", "it needs newest_first, and cannot be used with start_index")
	}
	if p.after == "" {
		_ = e.queue.Flush(ctx) // As in catchUp, a failure is not the reader's.
	}
	p.visits = maxEntryVisits
	stretch := state.Stretch{Series: state.NewestEntries}
	if req.Until != nil {
		stretch.After = audit.PositionAt(filter.Until)
	}
	if req.Since != nil {
		stretch.End = audit.PositionAt(filter.Since.Add(-lateEntryMargin))
	}
	found, err := list[[]byte, *wrapperspb.StringValue]{
		stretch: stretch,
		records: func(snap *state.Snapshot, after string) iter.Seq2[string, []byte] { return snap.Entries(filter, after) },
		selects: func(_ *state.Snapshot, text []byte) bool { return text != nil },
		describe: func(_ *state.Snapshot, text []byte) *wrapperspb.StringValue {
			return wrapperspb.String(entryText(text))
		},
	}.read(ctx, e, scope, p)
	entries := convert.Each(found.items, (*wrapperspb.StringValue).GetValue)
	return result(&remitv1.ListEntriesResponse{EntriesJson: entries, NextPageToken: found.nextToken}, err)
}

// entryText mends an entry that is not UTF-8. Only a damaged one is so, and it must not keep its page from being sent.
func entryText(text []byte) string { return strings.ToValidUTF8(string(text), "\uFFFD") }
