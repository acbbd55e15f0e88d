package console

import (
	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client/phrase"
)

const maxHalts = 200

func (v *visit) listHalts() (listed[*remitv1.Halt], error) {
	return fetch(v.ctx, v.admin.ListHalts, &remitv1.ListHaltsRequest{}, (*remitv1.ListHaltsResponse).GetHalts, maxHalts)
}

// maxListedTenants is how many tenants a halt form offers in a list. With more, the name is typed.
const maxListedTenants = 100

type emergencyData struct {
	Halts   paged[*remitv1.Halt]
	Tenants []string // empty if they are too many to list
}

func (v *visit) emergencyPage() (err error) {
	var data emergencyData
	request := &remitv1.ListHaltsRequest{CheckMatches: v.me.Watcher(), Search: v.query("q"), WidestFirst: true}
	data.Halts, err = readPage(v, "halts", v.admin.ListHalts, request, (*remitv1.ListHaltsResponse).GetHalts)
	if err != nil {
		return err
	}
	tenants, err := v.admin.ListTenants(v.ctx, &remitv1.ListTenantsRequest{PageSize: maxListedTenants})
	if err != nil {
		return err
	}
	if tenants.NextPageToken == "" {
		data.Tenants = tenants.Tenants
	}
	return v.show("emergency", "Emergency", data)
}

// bannerPage is what the script fetches for a page that has nothing else to keep current.
func (v *visit) bannerPage() error { return v.show("banner", "Halts", nil) }

func (v *visit) haltOrResume() error {
	if v.posted("resume") != "" {
		return v.resume()
	}
	target, err := v.haltTarget()
	if err != nil {
		return err
	}
	if !target.Everything || !v.me.Operator() || !v.me.Everywhere() { // Remit refuses those who may not.
		return v.halt(target)
	}
	what := "Every call"
	if v.posted("writes_only") != "" {
		what = "Every write"
	}
	return v.confirm(question{
		Title: "Halt every agent in every tenant?",
		Text:  what + " will be refused, in all tenants, until an operator resumes.",
		Yes:   "Halt everything",
	}, func() error { return v.halt(target) })
}

func (v *visit) halt(target *remitv1.HaltTarget) error {
	response, err := v.admin.Halt(v.ctx, &remitv1.HaltRequest{
		Target:     target,
		WritesOnly: v.posted("writes_only") != "",
		Note:       v.posted("note"),
		Submission: v.submission(),
	})
	if err != nil {
		return err
	}
	what := phrase.Halt(response.Halt) + phrase.OnlyIf(response.Halt.WritesOnly, ", writes only") + "."
	if response.Halt.MatchesNothing {
		what += " But no live grant has that name, so this stops nothing for now. Check its spelling."
	}
	return v.finish(response.Receipt, "Halted "+what, "A halt stops "+what)
}

func (v *visit) resume() error {
	target, err := parseHaltKey(v.posted("resume"))
	if err != nil {
		return err
	}
	response, err := v.admin.Resume(v.ctx, &remitv1.ResumeRequest{Target: target, Note: v.posted("note"), Submission: v.submission()})
	if err != nil {
		return err
	}
	return v.finish(response.Receipt, "Resumed "+phrase.Halt(response.Halt)+".", "That halt is no longer in force.")
}
