package halts

import (
	"fmt"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/state"
	"github.com/remit-pdp/remit/pdp/internal/submit"
)

// Set halts a target, and returns the halt that is then in force. No earlier submission keeps it from doing so.
func Set(w *state.Writer, target state.HaltTarget, req *remitv1.HaltRequest) (state.Halt, *remitv1.Receipt, error) {
	if err := checkExists(&w.Snapshot, target); err != nil {
		return state.Halt{}, nil, err
	}
	halt := state.NewHalt(target, w.Caller.Who(), req.Note)
	halt.WritesOnly = req.WritesOnly
	change := submit.Change{Renew: true, Make: func() error {
		w.Halts().Set(halt)
		return nil
	}}
	if earlier, found := w.Halts().Get(target); found && earlier.StopsAsMuchAs(halt) {
		change.Done = &submit.Deed{By: earlier.HaltedBy, At: earlier.HaltedAt}
		change.Entry = w.Halts().Entry(audit.Halted, earlier)
	}
	receipt, err := submit.Apply(w, req, change)
	inForce, _ := w.Halts().Get(target)
	return inForce, receipt, err
}

// checkExists keeps a halt that stops nothing, because of a slip, from looking as if it had worked.
func checkExists(snap *state.Snapshot, target state.HaltTarget) error {
	switch {
	case target.Kind == state.HaltGrant && snap.Grants().Chain(target.Name) == nil:
		return fault.Unknown("target.grant_id")
	case isInEmptyTenant(snap):
		return fault.NotFound("target.tenant", "the tenant %s holds nothing", snap.Tenant)
	case target.Kind == state.HaltTool && snap.Bundle.Contract(target.Name) == nil:
		return fault.NotFound("target.tool", "no contract names the tool %q", target.Name)
	}
	return nil
}

func isInEmptyTenant(snap *state.Snapshot) bool { return snap.Tenant != "" && !snap.TenantExists() }

// Lift removes the halt that has exactly this target. If it lifts none, the answer's halt only names the target.
func Lift(w *state.Writer, target state.HaltTarget, req *remitv1.ResumeRequest) (*remitv1.ResumeResponse, error) {
	// The halt is gone afterwards, so a receipt remembers who lifted it for anyone whose page still shows it.
	lastLift := fmt.Sprintf("lifted %q %q", target.Kind, target.Name)
	lifted := state.NewHalt(target, "", "")
	halt, found := w.Halts().Get(target)
	change := submit.Change{Make: func() error {
		if !found {
			return fault.NotFound("target", "no halt has exactly this target")
		}
		lifted, _ = w.Halts().Lift(target)
		entry := w.Halts().Entry(audit.Resumed, lifted)
		entry.Note = req.Note
		w.Log(entry)
		w.SaveReceipt(lastLift, &record.Receipt{DoneBy: w.Caller.Who(), DoneAt: w.Now})
		return nil
	}}
	if found {
		change.Version = halt.Version()
	} else if !isInEmptyTenant(&w.Snapshot) {
		last := w.Receipt(lastLift)
		change.Done = &submit.Deed{By: last.GetDoneBy(), At: last.GetDoneAt()}
		change.Entry = w.Halts().Entry(audit.Resumed, lifted)
	}
	receipt, err := submit.Apply(w, req, change)
	if err != nil {
		return nil, err
	}
	return &remitv1.ResumeResponse{Halt: Describe(&w.Snapshot, lifted), Receipt: receipt}, nil
}
