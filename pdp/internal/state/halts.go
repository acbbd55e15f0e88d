package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/store"
)

// The kinds of halt, as they are stored.
const (
	HaltEverything = "everything"
	HaltTenant     = "tenant"
	HaltTool       = "tool"
	HaltAgent      = "agent"
	HaltUser       = "user"
	HaltGrant      = "grant"
)

// HaltTarget is what a halt stops.
type HaltTarget struct {
	Space store.Space // a tenant, or store.System for every tenant
	Kind  string
	Name  string // empty for HaltEverything and HaltTenant
}

// Halt is a stored halt and where it is in force.
type Halt struct {
	*record.Halt
	Space store.Space
}

// NewHalt starts a halt of a target.
func NewHalt(target HaltTarget, haltedBy, note string) Halt {
	return Halt{Space: target.Space, Halt: &record.Halt{Kind: target.Kind, Name: target.Name, HaltedBy: haltedBy, Note: note}}
}

// Message returns the halt as the API shows it.
func (h Halt) Message() *remitv1.Halt {
	target := &remitv1.HaltTarget{}
	if h.Space != store.System {
		target.Tenant = string(h.Space)
	}
	switch h.Kind {
	case HaltEverything:
		target.Everything = true
	case HaltTool:
		target.Tool = h.Name
	case HaltAgent:
		target.Agent = h.Name
	case HaltUser:
		target.User = h.Name
	case HaltGrant:
		target.GrantId = h.Name
	}
	return &remitv1.Halt{
		Target:     target,
		WritesOnly: h.WritesOnly,
		Note:       h.Note,
		HaltedBy:   h.HaltedBy,
		HaltedAt:   convert.Timestamp(h.HaltedAt),
	}
}

// Version tells the halt from every other that its target has had or will have.
func (h Halt) Version() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %t %q %q", h.HaltedAt, h.WritesOnly, h.HaltedBy, h.Note))
	return hex.EncodeToString(sum[:12])
}

// StopsAsMuchAs compares two halts of one target.
func (h Halt) StopsAsMuchAs(other Halt) bool { return other.WritesOnly || !h.WritesOnly }

// Halts reads the halts of a tenant and of the system.
type Halts struct{ s *Snapshot }

// Halts returns the snapshot's halts.
func (s *Snapshot) Halts() Halts { return Halts{s} }

// Covering returns a halt that stops a call of the tool under the chain, or nil.
func (h Halts) Covering(chain grant.Chain, tool string, writes bool) *record.Halt {
	halt, _ := h.Stopping(chain, tool, writes)
	return halt.Halt
}

// Stopping is Covering that also says where the halt is in force.
func (h Halts) Stopping(chain grant.Chain, tool string, writes bool) (halt Halt, found bool) {
	s := h.s
	if len(s.System.Halts) == 0 && len(s.tenant.GetHalts()) == 0 {
		return Halt{}, false
	}
	targets := []HaltTarget{{Kind: HaltEverything}, {Kind: HaltTenant}, {Kind: HaltTool, Name: tool}, {Kind: HaltUser, Name: chain[0].User}}
	for _, g := range chain {
		targets = append(targets, HaltTarget{Kind: HaltGrant, Name: g.Id}, HaltTarget{Kind: HaltAgent, Name: g.Subject})
	}
	for _, target := range targets {
		for _, space := range []store.Space{store.System, s.Tenant} {
			if h.counts(space)[target.Kind] == 0 {
				continue
			}
			target.Space = space
			halt, found := h.Get(target)
			if found && (writes || !halt.WritesOnly) {
				return halt, true
			}
		}
	}
	return Halt{}, false
}

// counts says how many halts of each kind there are, so that a decision looks up only those.
func (h Halts) counts(space store.Space) map[string]int64 {
	if space == store.System {
		return h.s.System.Halts
	}
	return h.s.tenant.GetHalts()
}

// Count returns the number of halts of the snapshot's tenant, or of those for every tenant if it has none.
func (h Halts) Count() (total int64) {
	for _, count := range h.counts(cmp.Or(h.s.Tenant, store.System)) {
		total += count
	}
	return total
}

// Get returns the halt that has exactly this target.
func (h Halts) Get(target HaltTarget) (halt Halt, found bool) {
	stored := load[record.Halt](h.s, target.Space, haltKey(target.Kind, target.Name))
	return Halt{stored, target.Space}, stored != nil
}

// List yields the halts of some spaces, which must be in order, each with its position.
func (h Halts) List(spaces []store.Space, after string) iter.Seq2[string, Halt] {
	afterSpace, afterKey, _ := strings.Cut(after, "\x00")
	return func(yield func(string, Halt) bool) {
		for _, space := range spaces {
			if string(space) < afterSpace {
				continue
			}
			from := listing{space: space, prefix: haltPrefix}
			if string(space) == afterSpace {
				from.after = strings.TrimPrefix(afterKey, haltPrefix)
			}
			for position, halt := range listRecords[record.Halt](h.s, from) {
				if !yield(string(space)+"\x00"+haltPrefix+position, Halt{halt, space}) {
					return
				}
			}
		}
	}
}

// HaltWriter sets and lifts halts.
type HaltWriter struct {
	Halts
	w *Writer
}

// Halts returns the writer's halts.
func (w *Writer) Halts() HaltWriter { return HaltWriter{w.Snapshot.Halts(), w} }

// Set stores and logs a halt. It returns the one now in force, which is an earlier one if that stops at least as much.
func (h HaltWriter) Set(halt Halt) Halt {
	w := h.w
	target := HaltTarget{Space: halt.Space, Kind: halt.Kind, Name: halt.Name}
	earlier, found := h.Get(target)
	if !found {
		h.count(target, +1)
	} else if earlier.StopsAsMuchAs(halt) {
		return earlier
	}
	halt.HaltedAt = w.Now
	w.save(halt.Space, haltKey(halt.Kind, halt.Name), halt.Halt)
	entry := h.Entry(audit.Halted, halt)
	entry.Actor = halt.HaltedBy
	entry.Note = halt.Note
	w.Log(entry)
	return halt
}

// Entry starts what the log says of a halt. That of a grant names its run, so that it is found with the run's entries.
func (h HaltWriter) Entry(kind audit.Kind, halt Halt) *audit.Entry {
	entry := &audit.Entry{Kind: kind, Change: h.w.JSON(halt.Message())}
	if halt.Kind != HaltGrant {
		return entry
	}
	if chain := h.w.Grants().Chain(halt.Name); chain != nil {
		entry.RunID = chain.Leaf().RunId
		entry.User = chain[0].User
		entry.Agents = chain.Agents()
		entry.Grants = convert.LoggedGrants(chain)
	}
	return entry
}

// Lift removes the halt that has exactly this target, and returns it.
func (h HaltWriter) Lift(target HaltTarget) (lifted Halt, found bool) {
	lifted, found = h.Get(target)
	if !found {
		return Halt{}, false
	}
	h.w.delete(target.Space, haltKey(target.Kind, target.Name))
	h.count(target, -1)
	return lifted, true
}

func (h HaltWriter) count(target HaltTarget, change int64) {
	changed := func(counts map[string]int64) map[string]int64 {
		if counts == nil {
			counts = map[string]int64{}
		}
		counts[target.Kind] += change
		if counts[target.Kind] <= 0 {
			delete(counts, target.Kind)
		}
		return counts
	}
	if target.Space == store.System {
		h.w.ChangeSystem(func(system *record.System) { system.Halts = changed(system.Halts) })
	} else {
		h.w.changeTenant(func(tenant *record.Tenant) { tenant.Halts = changed(tenant.Halts) })
	}
}
