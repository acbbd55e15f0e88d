//go:build unix

package faults

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/anishathalye/porcupine"
)

// state is a run as one server without faults would hold it. It asks only whether an allow was
// justified: refusing too much breaks no promise, and fails the run for want of load.
type state struct {
	Revoked, Halted [3]bool
	WideHalts       int
	Keys            [keysPerRun + 1]bool
	Fresh           bits // authorized since the last revision
	Used, Ended     bits
	Charge          [64]int8 // held or spent, by call
}

// bits is a set of calls.
type bits uint64

func bit(c *call) bits { return 1 << c.Index }

// rules is the promises that a step is held to.
type rules []promise

func (r rules) hold(p promise, kept bool) bool { return kept || !slices.Contains(r, p) }

func (r rules) step(run *run, s state, o op) (bool, state) {
	c := o.Call
	switch o.Kind {
	case "authorize":
		s.Fresh |= bit(c)
		return r.hold(cutoff, s.hasAuthority(c)), s
	case "confirm":
		s.dropHoldsOfKey(run, c)
		return r.hold(cutoff, s.hasAuthority(c)), s
	case "reserve", "commit":
		s.Charge[c.Index] = 0 // The call's own hold does not count against it.
		s.dropHoldsOfKey(run, c)
		unused := (s.Used|s.Ended)&bit(c) == 0 && !s.Keys[c.Key]
		legal := r.hold(cutoff, s.hasAuthority(c)) && r.hold(budgets, s.fitsBudgets(run, c)) && r.hold(singleUse, unused)
		s.Charge[c.Index] = int8(c.Cost)
		if o.Kind == "commit" {
			s.Used |= bit(c)
			s.Keys[c.Key] = c.Key != 0
		}
		return legal, s
	case "end":
		if s.Used&bit(c) == 0 {
			s.Ended |= bit(c)
			s.Charge[c.Index] = 0
			if run.lostAReserve(c) {
				s.dropHoldsOfKey(run, c) // A try that got no answer may have taken the hold over.
			}
		}
	case "report":
		s.Charge[c.Index] = int8(o.Amount)
		s.Keys[c.Key] = c.Key != 0 && o.Acted
	case "revise":
		s.Fresh = 0
	case "revoke":
		s.Revoked[o.Grant] = true
	case "halt", "resume":
		s.Halted[o.Grant] = o.Kind == "halt"
	case "wide halt":
		s.WideHalts++
	case "wide resume":
		s.WideHalts--
	}
	return true, s
}

// dropHoldsOfKey follows the rule that an idempotency key holds a budget only once: a call takes over what another
// call with its key has reserved.
func (s *state) dropHoldsOfKey(run *run, c *call) {
	for _, other := range run.Calls {
		if c.Key != 0 && other.Key == c.Key && other != c && s.Used&bit(other) == 0 {
			s.Charge[other.Index] = 0
		}
	}
}

func (r *run) lostAReserve(c *call) bool {
	return slices.ContainsFunc(r.Ops, func(o op) bool { return o.Kind == "reserve" && o.Call == c && o.Lost > 0 })
}

// hasAuthority reports whether no revision, revocation or halt has cut the call off.
func (s *state) hasAuthority(c *call) bool {
	return s.Fresh&bit(c) != 0 && s.WideHalts == 0 && !s.Revoked[0] && !s.Revoked[c.Grant] && !s.Halted[0] && !s.Halted[c.Grant]
}

func (s *state) fitsBudgets(run *run, c *call) bool {
	for _, grant := range []int{0, c.Grant} {
		total := c.Cost
		for _, other := range run.Calls {
			if draws(other.Grant, grant) {
				total += int(s.Charge[other.Index])
			}
		}
		if c.Cost > 0 && total > run.Budgets[grant] {
			return false
		}
	}
	return true
}

// steps says between which times each request took effect. A change did so at any of its tries. An
// allow rests on the last try alone, since it is that answer which the client acts on.
func (h *history) steps(r *run) (steps []porcupine.Operation) {
	add := func(kind string, from int64, o op) {
		o.Kind = kind
		steps = append(steps, porcupine.Operation{Input: o, Call: from, Return: o.End})
	}
	for _, o := range r.Ops {
		switch {
		case o.Kind == "commit" && o.Replayed:
			add("commit", o.First, o)
			if o.Answer == allow {
				add("confirm", o.Last, o)
			}
		case o.Kind == "reserve" && o.Answer == allow && o.Lost > 0:
			add("confirm", o.Last, o) // A try that comes late can be refused, which ends the hold unseen.
		case o.Answer == allow:
			add(o.Kind, o.Last, o)
		case o.Kind == "commit" && o.Answer != "already_committed", o.Kind == "reserve", o.Kind == "release":
			add("end", o.First, o)
		case o.Answer == ok:
			add(o.Kind, o.First, o)
		}
	}
	began := r.Ops[0].First
	ended := slices.MaxFunc(r.Ops, func(a, b op) int { return int(a.End - b.End) }).End
	for _, wide := range h.Halts {
		if (wide.Tenant == "" || wide.Tenant == r.Tenant) && wide.Resume.End >= began && wide.Halt.First <= ended {
			add("wide halt", wide.Halt.First, wide.Halt)
			add("wide resume", wide.Resume.First, wide.Resume)
		}
	}
	return steps
}

func (r rules) model(run *run) porcupine.Model {
	return porcupine.Model{
		Init:              func() any { return state{} },
		Step:              func(s, o, _ any) (bool, any) { return r.step(run, s.(state), o.(op)) },
		DescribeOperation: func(o, _ any) string { return o.(op).String() },
		DescribeState:     func(s any) string { return fmt.Sprintf("%+v", s) },
	}
}

// checkModel has Porcupine find an order of each run's requests that justifies every allow.
func (h *history) checkModel(found *findings) {
	all := rules{cutoff, budgets, singleUse}
	for _, r := range h.runs {
		steps := h.steps(r)
		result := porcupine.CheckOperationsTimeout(all.model(r), steps, patience)
		if result == porcupine.Ok {
			continue
		}
		blamed := slices.DeleteFunc(slices.Clone(all), func(p promise) bool {
			return porcupine.CheckOperationsTimeout(rules{p}.model(r), steps, patience) == porcupine.Ok
		})
		if len(blamed) == 0 {
			blamed = all // No one order keeps them together.
		}
		for _, p := range blamed {
			found.add(p, r, "no order of its requests justifies every allow (Porcupine: %s)", result)
		}
		if found.picture == nil {
			found.picture = picture(all.model(r), steps)
		}
	}
}

func picture(model porcupine.Model, steps []porcupine.Operation) []byte {
	// Each row of the picture holds steps that do not overlap.
	slices.SortFunc(steps, func(a, b porcupine.Operation) int { return int(a.Call - b.Call) })
	var rowEnds []int64
	for i := range steps {
		row := slices.IndexFunc(rowEnds, func(end int64) bool { return end < steps[i].Call })
		if row < 0 {
			row = len(rowEnds)
			rowEnds = append(rowEnds, 0)
		}
		steps[i].ClientId = row
		rowEnds[row] = steps[i].Return
	}
	var page bytes.Buffer
	_, info := porcupine.CheckOperationsVerbose(model, steps, patience)
	_ = porcupine.Visualize(model, info, &page)
	return page.Bytes()
}
