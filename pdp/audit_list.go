package pdp

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/convert"
)

const (
	maxEntryWait = 30 * time.Second
	// entryPoll is how often a waiting request looks again, since another replica may write the next entry.
	entryPoll           = 50 * time.Millisecond
	maxKindRunesInError = 60
)

// ListEntries lists the entries of an audit log, and can wait for new ones.
func (e *Engine) ListEntries(ctx context.Context, req *remitv1.ListEntriesRequest) (*remitv1.ListEntriesResponse, error) {
	tenant := req.GetTenant()
	scope, err := accessList(ctx, req, tenant, auditor)
	if err == nil && scope.Tenant == "" {
		// The log of the one tenant that an ID carries has an index for it.
		tenant = string(cmp.Or(coveredTenant(scope.Caller, ident.Decision, req.DecisionId), coveredTenant(scope.Caller, ident.Grant, req.RunId)))
		if tenant == "" {
			return e.listEntriesOfAll(ctx, scope, req)
		}
	}
	log, err := e.accessLog(ctx, tenant)
	query, queryErr := readEntryQuery(req)
	if err := cmp.Or(err, queryErr, checkEntryWait(req)); err != nil {
		return nil, err
	}
	wait := req.GetWait().AsDuration()
	if wait == 0 && req.GetPageToken() == "" {
		e.catchUp(ctx, log)
	}
	found, err := awaitEntries(ctx, log, query, time.Now().Add(wait))
	if err != nil {
		return nil, fault.Status(err)
	}
	response := &remitv1.ListEntriesResponse{LogSize: found.Size}
	response.EntriesJson = convert.Each(found.Entries, entryText)
	switch next := found.Next; {
	case next == nil:
	case next.NewestFirst:
		response.NextPageToken = indexToken(next.To)
	default:
		response.NextPageToken = indexToken(next.From)
	}
	return response, nil
}

func awaitEntries(ctx context.Context, log audit.Log, query audit.Query, deadline time.Time) (audit.Page, error) {
	for {
		found, err := log.Find(ctx, query)
		if err != nil || len(found.Entries) > 0 || found.Next != nil || !time.Now().Before(deadline) {
			return found, err
		}
		query.From = max(query.From, found.Size)
		select {
		case <-ctx.Done():
			return found, ctx.Err()
		case <-time.After(min(entryPoll, time.Until(deadline))):
		}
	}
}

func readEntryQuery(req *remitv1.ListEntriesRequest) (audit.Query, error) {
	p, pageErr := newPage(req)
	filter, filterErr := readEntryFilter(req)
	query := audit.Query{From: req.GetStartIndex(), NewestFirst: req.GetNewestFirst(), Limit: p.size, Filter: filter}
	if err := cmp.Or(pageErr, filterErr); err != nil || req.GetPageToken() == "" {
		return query, err
	}
	indexes, err := readIndexToken(req.PageToken, 1)
	if err != nil {
		return query, err
	}
	if query.NewestFirst {
		query.To = indexes[0]
	} else {
		query.From = indexes[0]
	}
	return query, nil
}

func readEntryFilter(req *remitv1.ListEntriesRequest) (audit.Filter, error) {
	filter := audit.Filter{
		Since:        timeOrZero(req.GetSince()),
		Until:        timeOrZero(req.GetUntil()),
		Kinds:        convert.Each(req.GetKinds(), func(kind string) audit.Kind { return audit.Kind(kind) }),
		DecisionID:   req.GetDecisionId(),
		RunID:        req.GetRunId(),
		User:         req.GetUser(),
		Agent:        req.GetAgent(),
		Tool:         req.GetTool(),
		AnyTools:     req.GetAnyTools(),
		Verdict:      req.GetVerdict(),
		Shadow:       req.GetShadow(),
		Reason:       req.GetReason(),
		ResourceType: req.GetResource().GetType(),
		ResourceID:   req.GetResource().GetId(),
		Decisions:    req.GetDecisions(),
	}
	return filter, cmp.Or(checkEntryFilter(req), checkPeriod(req), checkResourceFilter(req.GetResource()))
}

func timeOrZero(stamp *timestamppb.Timestamp) time.Time {
	if stamp == nil {
		return time.Time{}
	}
	return stamp.AsTime()
}

func checkEntryFilter(req *remitv1.ListEntriesRequest) error {
	_, known := remitv1.Verdict_name[int32(req.GetVerdict())]
	_, knownReason := remitv1.Reason_name[int32(req.GetReason())]
	switch {
	case !knownReason:
		return fault.Invalid("reason", "it is not a reason")
	case !known:
		return fault.Invalid("verdict", "it is not a verdict")
	case req.GetStartIndex() < 0:
		return fault.Invalid("start_index", "it cannot be negative")
	case len(req.GetKinds()) > len(audit.Kinds):
		return fault.Invalid("kinds", "there are only %d", len(audit.Kinds))
	}
	for _, kind := range req.GetKinds() {
		if !slices.Contains(audit.Kinds, audit.Kind(kind)) {
			known := convert.Each(audit.Kinds, func(kind audit.Kind) string { return string(kind) })
			return fault.Invalid("kinds", "%q is not one of %s", diag.Shorten(kind, maxKindRunesInError), strings.Join(known, ", "))
		}
	}
	return nil
}

func checkEntryWait(req *remitv1.ListEntriesRequest) error {
	switch wait := req.GetWait().AsDuration(); {
	case wait < 0 || wait > maxEntryWait:
		return fault.Invalid("wait", "it must be from 0 to %v", maxEntryWait)
	case wait > 0 && req.GetNewestFirst():
		return fault.Invalid("wait", "it cannot be used with newest_first")
	}
	return nil
}
