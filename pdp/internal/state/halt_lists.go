package state

import (
	"iter"
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/rule/grant"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/store"
)

// haltKinds has the kinds of halt, the widest first.
var haltKinds = [...]string{HaltEverything, HaltTenant, HaltTool, HaltAgent, HaltUser, HaltGrant}

// WidestFirst yields the halts of the snapshot's tenant, which may be store.System. A position is the rank of a halt's
// kind, its space, a zero byte and its name.
func (h Halts) WidestFirst(after string) iter.Seq2[string, Halt] {
	space := h.s.Tenant
	return func(yield func(string, Halt) bool) {
		for rank, kind := range haltKinds {
			group := string(rune('0'+rank)) + string(space) + "\x00"
			afterName, inGroup := strings.CutPrefix(after, group)
			if h.counts(space)[kind] == 0 || !inGroup && group < after {
				continue
			}
			from := listing{space: space, prefix: string(haltKey(kind, ""))}
			if inGroup {
				from.after = afterName
			}
			for name, halt := range listRecords[record.Halt](h.s, from) {
				if group+name > after && !yield(group+name, Halt{halt, space}) {
					return
				}
			}
		}
	}
}

// Over returns every halt whose target is a chain, a part of it, or one of some tools. The widest kind comes first.
func (h Halts) Over(chain grant.Chain, tools []string) (halts []Halt) {
	names := map[string][]string{
		HaltEverything: {""},
		HaltTenant:     {""},
		HaltTool:       tools,
		HaltAgent:      slices.Compact(slices.Sorted(slices.Values(chain.Agents()))),
		HaltUser:       {chain[0].User},
		HaltGrant:      convert.Each(chain, func(g *grant.Grant) string { return g.Id }),
	}
	for _, kind := range haltKinds {
		for _, space := range []store.Space{store.System, h.s.Tenant} {
			if h.counts(space)[kind] == 0 {
				continue
			}
			for _, name := range names[kind] {
				if halt, found := h.Get(HaltTarget{space, kind, name}); found {
					halts = append(halts, halt)
				}
			}
		}
	}
	return halts
}
