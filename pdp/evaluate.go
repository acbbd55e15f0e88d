package pdp

import (
	"context"
	"fmt"

	"github.com/cedar-policy/cedar-go/types"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/audit"
	"github.com/remit-pdp/remit/internal/auth"
	"github.com/remit-pdp/remit/internal/fault"
	"github.com/remit-pdp/remit/internal/ident"
	"github.com/remit-pdp/remit/internal/policy"
	"github.com/remit-pdp/remit/internal/source"
)

const (
	maxQueries      = 100
	maxQueryContext = 64 << 10
	maxQueryName    = 1024
)

// Evaluate decides plain Cedar requests against one snapshot. Its IDs cannot be committed.
func (e *Engine) Evaluate(ctx context.Context, req *remitv1.EvaluateRequest) (*remitv1.EvaluateResponse, error) {
	s, err := accessOptionalTenant(ctx, req.GetTenant())
	if err != nil {
		return nil, err
	}
	queries, err := plainRequests(req.GetQueries())
	if err != nil {
		return nil, err
	}
	var response *remitv1.EvaluateResponse
	var later []queued
	facts := &source.Facts{}
	err = e.read(ctx, s, func(t *txn) error {
		response, later = &remitv1.EvaluateResponse{BundleDigest: t.bundle.Digest}, nil
		for i, query := range queries {
			entry, err := t.evaluate(query, facts)
			if err != nil {
				return fault.Invalid(fmt.Sprintf("queries[%d]", i), "%v", err)
			}
			later = append(later, t.logOrQueue(entry))
			response.Evaluations = append(response.Evaluations,
				&remitv1.Evaluation{Id: entry.DecisionID, Verdict: entry.Verdict, Reason: entry.Reason, Policies: entry.Policies})
		}
		return nil
	})
	for i := 0; err == nil && i < len(later); i++ {
		err = e.enqueue(ctx, later[i])
	}
	return result(response, err)
}

// accessOptionalTenant is an enforcer's access to the named tenant, its only one, or else none.
func accessOptionalTenant(ctx context.Context, tenant string) (scope, error) {
	s, err := access(ctx, enforcer)
	if err != nil || tenant == "" && (len(s.caller.Tenants) != 1 || s.caller.Tenants[0] == auth.AllTenants) {
		return s, err
	}
	return accessTenant(ctx, "tenant", tenant, enforcer)
}

func plainRequests(queries []*remitv1.Query) ([]policy.Plain, error) {
	if len(queries) == 0 || len(queries) > maxQueries {
		return nil, fault.Invalid("queries", "there must be from 1 to %d, not %d", maxQueries, len(queries))
	}
	requests := make([]policy.Plain, len(queries))
	for i, query := range queries {
		var uids [3]types.EntityUID
		for j, ref := range []*remitv1.EntityRef{query.GetPrincipal(), query.GetAction(), query.GetResource()} {
			if ref.GetType() == "" || len(ref.GetType()) > maxQueryName || len(ref.GetId()) > maxQueryName {
				field := fmt.Sprintf("queries[%d].%s", i, []string{"principal", "action", "resource"}[j])
				return nil, fault.Invalid(field, "it needs a type, and its type and id may have at most %d bytes each", maxQueryName)
			}
			uids[j] = types.NewEntityUID(types.EntityType(ref.Type), types.String(ref.Id))
		}
		if len(query.ContextJson) > maxQueryContext {
			return nil, fault.Invalid(fmt.Sprintf("queries[%d].context_json", i), "it may have at most %d bytes", maxQueryContext)
		}
		requests[i] = policy.Plain{Principal: uids[0], Action: uids[1], Resource: uids[2], ContextJSON: query.ContextJson}
	}
	return requests, nil
}

// evaluate answers with a log entry. That leaves out the context, since nothing says what in it is sensitive.
func (t *txn) evaluate(query policy.Plain, facts *source.Facts) (*audit.Entry, error) {
	entities := &tenantEntities{txn: t, facts: facts}
	world := t.bundle.Policies.World(string(t.tenant), entities)
	outcome, err := t.bundle.Policies.Evaluate(world, query)
	entities.askForMissing()
	if t.fail(world.Err()); err != nil {
		return nil, err
	}
	t.engine.judged(outcome)
	tenant := ""
	if t.state != nil {
		tenant = string(t.tenant)
	}
	entry := &audit.Entry{
		Kind: audit.Evaluate, DecisionID: ident.New(ident.Decision, tenant, t.time()), Verdict: remitv1.Verdict_VERDICT_DENY,
		BundleDigest: t.bundle.Digest, Policies: policyIDs(outcome.Policies), Shadow: policyIDs(outcome.Shadow), Detail: outcome.Detail,
		EntitiesVersion: t.state.GetEntitiesVersion(), Facts: entities.factsRead(),
		Resources: []audit.Resource{party("principal", query.Principal), party("action", query.Action), party("resource", query.Resource)},
	}
	if entry.Reason, _ = policyReason(outcome); outcome.Result == policy.Allowed {
		entry.Verdict = remitv1.Verdict_VERDICT_ALLOW
	}
	return entry, nil
}

func party(role string, uid types.EntityUID) audit.Resource {
	return audit.Resource{Type: string(uid.Type), ID: string(uid.ID), Role: role}
}
