package state

import (
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/canon"
)

// RunName is what a name stands for among one user's runs with one agent. It has no record if it has never been used, or
// if its last run has been tidied away and left nothing that must be remembered.
type RunName struct{ *record.RunName }

func runNameKey(user, agent, name string) []byte {
	digest := canon.Digest(user, agent, name)
	return join(runNamePrefix, string(digest[:]))
}

// RunName returns what a name stands for.
func (g Grants) RunName(user, agent, name string) RunName {
	return RunName{load[record.RunName](g.s, g.s.Tenant, runNameKey(user, agent, name))}
}

// AddRun stores a run of a profile under its name. It takes over the taint of the name's last run.
func (g GrantWriter) AddRun(run *record.Grant) {
	w := g.w
	last := g.RunName(run.User, run.Subject, run.RunName)
	taint := last.GetTaint()
	if last.GetGrantId() != "" {
		taint = w.Run(last.GrantId).GetSources()
		w.changeRun(last.GrantId, func(ended Run) { ended.Successor = run.Id })
	}
	g.Add(nil, run, "")
	w.save(w.Tenant, runNameKey(run.User, run.Subject, run.RunName), &record.RunName{GrantId: run.Id})
	if len(taint) > 0 {
		w.changeRun(run.Id, func(opened Run) { opened.Sources = taint })
	}
}

// forgetRun leaves of a name only what has to outlast its run: that it was revoked, and its taint.
func (g GrantWriter) forgetRun(run *record.Grant) {
	w := g.w
	if run.ProfileName == "" || g.RunName(run.User, run.Subject, run.RunName).GetGrantId() != run.Id {
		return
	}
	key := runNameKey(run.User, run.Subject, run.RunName)
	left := &record.RunName{Taint: w.Run(run.Id).GetSources()}
	if run.Revoked {
		left.RevokedAt = run.UpdatedAt
	}
	if run.Revoked || len(left.Taint) > 0 {
		w.save(w.Tenant, key, left)
	} else {
		w.delete(w.Tenant, key)
	}
}

// IsHalted reports whether a grant has a halt of its own.
func (h Halts) IsHalted(grantID string) bool {
	_, found := h.Get(HaltTarget{Space: h.s.Tenant, Kind: HaltGrant, Name: grantID})
	return found
}

func (s *spaceCheck) runName(value []byte) {
	named := &record.RunName{}
	if s.decode(value, named) && named.GrantId != "" {
		s.requestID([]byte(named.GrantId))
	}
}
