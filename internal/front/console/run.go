package console

import (
	"net/http"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/front/console/timeline"
	"github.com/remit-pdp/remit/internal/value/ident"
)

type runData struct {
	ID, Tenant  string
	User, Agent string
	Grant       *remitv1.Grant // nil once it has been tidied away
	Events      paged[*timeline.Event]
	Totals      timeline.Totals
	OnlyStopped bool
	Until       time.Time // zero for the run's latest part
	Earlier     string    // the until of the part before; empty if there is none
	StartIsGone bool
}

func (v *visit) runPage() (err error) {
	if !v.me.Auditor() {
		return refusal(http.StatusForbidden, "A run’s timeline is read from the audit log, which is for auditors.")
	}
	data := runData{ID: v.r.PathValue("id"), OnlyStopped: v.query("show") == "stopped"}
	if !v.isOwnID(ident.Grant, data.ID) {
		return errMissing
	}
	data.Tenant = ident.TenantOf(data.ID)
	data.Grant, err = v.grantInForce(data.ID)
	if err != nil && status.Code(err) != codes.NotFound {
		return err
	}
	if data.Grant != nil && data.Grant.RunId != data.ID {
		return v.redirectToRunOf(data.Grant)
	}
	if text := v.query("until"); text != "" {
		data.Until, err = time.Parse(time.RFC3339Nano, text)
		if err != nil {
			return errNoSuchListPage
		}
	}
	entries, more, err := v.runEntries(data)
	if err != nil {
		return err
	}
	if data.Grant == nil && len(entries) == 0 {
		return errMissing
	}
	data.add(v, entries, more)
	return v.show("run", "Run of "+data.Agent, data)
}

// redirectToRunOf leaves a grant that is not a run itself. A standing one belongs to none.
func (v *visit) redirectToRunOf(grant *remitv1.Grant) error {
	if grant.RunId == "" {
		return v.redirect(v.link("grants", grant.Id))
	}
	return v.redirect(v.link("runs", grant.RunId))
}

// runEntries returns the latest entries, newest first.
func (v *visit) runEntries(run runData) (entries []*audit.Entry, more bool, _ error) {
	request := &remitv1.ListEntriesRequest{
		Tenant:      run.Tenant,
		RunId:       run.ID,
		Kinds:       phrase.Each(timeline.Kinds, func(kind audit.Kind) string { return string(kind) }),
		NewestFirst: true,
	}
	if !run.Until.IsZero() {
		request.Until = timestamppb.New(run.Until)
	}
	return v.readEntries(request)
}

func (d *runData) add(v *visit, entries []*audit.Entry, more bool) {
	line := timeline.New(entries)
	d.Totals = line.Totals()
	d.User, d.Agent = line.Holders()
	if d.Grant != nil {
		d.User, d.Agent = d.Grant.User.GetId(), d.Grant.Spec.Subject.GetId()
	}
	d.StartIsGone = !more && !line.Starts(d.ID)
	if more && len(entries) > 0 {
		// The earlier part ends just after the oldest entry, so that it loses none of the same instant.
		d.Earlier = last(entries).Time.Add(time.Nanosecond).Format(time.RFC3339Nano)
	}
	d.Events = pageOf(v, "timeline", line.Select(v.query("q"), d.OnlyStopped))
	d.Events.Count.Incomplete = more
}
