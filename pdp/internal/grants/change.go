// Package grants issues, revises and revokes grants. Checking a grant against its parents and the bundle costs what its
// issuer chooses, so each operation prepares a Change on a snapshot, and the writer only stores it. Its errors are API
// errors.
package grants

import (
	"slices"

	"google.golang.org/grpc/codes"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/pdp/internal/state"
)

// Change is a new revision of a grant, ready to be stored. It may also be no change at all, if what was asked for is so
// already.
type Change struct {
	// Grant is the grant as the API shows it. It is complete once Store has returned.
	Grant *remitv1.Grant

	before       grant.Chain // the stored grants that the change was checked against
	after        grant.Chain // that leads to the changed grant
	bundleDigest string
	entry        audit.Entry
	write        state.Write // nil if there is nothing to write
}

// noChange leaves the leaf of a chain as it is.
func noChange(snap *state.Snapshot, chain grant.Chain) *Change {
	return &Change{Grant: describeTerms(snap, chain), before: chain, after: chain, bundleDigest: snap.Bundle.Digest}
}

// newChange describes next, which goes below parents, for the API and for the log.
func newChange(snap *state.Snapshot, kind audit.Kind, parents grant.Chain, next *record.Grant) *Change {
	next.UpdatedAt = snap.Now
	next.UpdatedBy = snap.Caller.Who()
	c := noChange(snap, append(slices.Clip(parents), grant.New(next)).InForce(snap.Bundle.Profiles))
	c.entry = *EntryAbout(kind, c.after)
	c.entry.BundleDigest = snap.Bundle.Digest
	c.entry.Note = next.Note
	c.entry.Change = snap.JSON(c.Grant.Spec)
	c.entry.Prepare()
	return c
}

// EntryAbout starts an audit entry about the leaf of a chain.
func EntryAbout(kind audit.Kind, chain grant.Chain) *audit.Entry {
	leaf := chain.Leaf()
	return &audit.Entry{Kind: kind, RunID: leaf.RunId, User: leaf.User, Agents: chain.Agents(), Grants: convert.LoggedGrants(chain)}
}

// Store writes and logs the change. It returns state.ErrChanged if the grants or the bundle are no longer those that the
// change was checked against.
func (c *Change) Store(w *state.Writer) error {
	if w.Bundle.Digest != c.bundleDigest || !w.Grants().Unchanged(c.before) {
		return state.ErrChanged
	}
	if c.write != nil {
		if err := c.write(w); err != nil {
			return err
		}
		entry := c.entry
		w.Log(&entry)
	}
	addUse(&w.Snapshot, c.Grant, c.after)
	return nil
}

func parentsOf(chain grant.Chain) grant.Chain { return chain[:len(chain)-1] }

func newDraft(snap *state.Snapshot, parents grant.Chain, g *record.Grant) *grant.Draft {
	return &grant.Draft{Grant: g, Tenant: string(snap.Tenant), Parents: parents, Catalog: snap.Bundle.Catalog(), Now: snap.Now}
}

// checkLive refuses a chain that has ended, and blames the field that named it.
func checkLive(field string, chain grant.Chain, now int64) error {
	switch validity, g := chain.State(now); validity {
	case remitv1.GrantState_GRANT_STATE_REVOKED:
		return fault.Field(codes.FailedPrecondition, "GRANT_REVOKED", field, "%s was revoked", g.Id)
	case remitv1.GrantState_GRANT_STATE_EXPIRED:
		return fault.Field(codes.FailedPrecondition, "GRANT_EXPIRED", field, "%s expired at %s", g.Id, grant.Clock(g.ExpiresAt))
	}
	return nil
}
