package console

import (
	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client/phrase"
)

// haltBanner is the widest halt, and how many others there are.
type haltBanner struct {
	Widest *remitv1.Halt // nil if nothing is halted
	Others pager
}

func (v *visit) haltBanner() (haltBanner, error) {
	request := &remitv1.ListHaltsRequest{CheckMatches: v.me.Watcher(), WidestFirst: true, Count: true, PageSize: 1}
	response, err := v.admin.ListHalts(v.ctx, request)
	others := &remitv1.Count{Items: max(response.GetCount().GetItems()-1, 0), Incomplete: response.GetCount().GetIncomplete()}
	return haltBanner{last(response.GetHalts()), pager{Count: others}}, err
}

type emergencyData struct {
	Halts   paged[*remitv1.Halt]
	Tenants tenantChoice
}

func (v *visit) emergencyPage() (err error) {
	var data emergencyData
	request := &remitv1.ListHaltsRequest{CheckMatches: v.me.Watcher(), Search: v.query("q"), WidestFirst: true}
	data.Halts, err = readPage(v, "halts", v.admin.ListHalts, request, (*remitv1.ListHaltsResponse).GetHalts)
	if err != nil {
		return err
	}
	data.Tenants, err = v.tenantChoice()
	if err != nil {
		return err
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
