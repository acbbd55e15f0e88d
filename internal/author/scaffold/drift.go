package scaffold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/enforce/gateway"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/canon"
)

// Drift is how a server's tools differ from a bundle's contracts.
type Drift struct {
	Same    int       `json:"same"`
	Changed []Changed `json:"changed"`
	New     []string  `json:"new"`  // have no contract, not even a disabled one
	Gone    []string  `json:"gone"` // have a contract, but are not listed
}

// Changed is a tool that the gateway would hide, or a function that does not fit its contract.
type Changed struct {
	Tool        string       `json:"tool"`
	File        string       `json:"file"`
	Differences []Difference `json:"differences"`
	Mismatches  []string     `json:"mismatches,omitempty"` // in place of differences, for a function
}

// Difference is one value, as JSON on both sides. A side that lacks it is empty.
type Difference struct {
	At       string `json:"at"` // a JSON Pointer into the definition
	Contract string `json:"contract_json"`
	Server   string `json:"server_json"`
}

// Stale reports whether some contract no longer describes a tool of the server.
func (d *Drift) Stale() bool { return d != nil && len(d.Changed)+len(d.Gone) > 0 }

// compare returns how the list differs from the contracts, and the tools that have no contract.
func compare(contracts []*contract.Contract, list *ToolList, names fileNames) (*Drift, []tool) {
	drift := &Drift{Changed: []Changed{}, New: []string{}, Gone: []string{}}
	unlisted := map[string]*contract.Contract{}
	for _, c := range contracts {
		unlisted[c.Name] = c
	}
	var missing []tool
	for _, t := range list.tools {
		if c := unlisted[t.name]; c != nil {
			drift.note(c, t)
			delete(unlisted, t.name)
		} else if !names.isDisabled(t.name) {
			drift.New = append(drift.New, t.name)
			missing = append(missing, t)
		}
	}
	// A program's bundle also has contracts that are not its functions', such as the one for its model.
	complete := !list.Partial && !slices.ContainsFunc(list.tools, func(t tool) bool { return t.isFunction })
	for name := range unlisted {
		if complete && strings.HasPrefix(name, list.prefix) && !list.isRead(name) {
			drift.Gone = append(drift.Gone, name)
		}
	}
	slices.Sort(drift.Gone)
	return drift, missing
}

// note compares one tool with its contract. The gateway says which keys differ, since it is the one
// that hides the tool, and note finds the places within those keys.
func (d *Drift) note(c *contract.Contract, t tool) {
	if t.isFunction {
		d.noteFunction(c, t)
		return
	}
	keys, pin := gateway.Differences(c, t.definition)
	if len(keys) == 0 {
		d.Same++
		return
	}
	changed := Changed{Tool: c.Name, File: c.At.File}
	written, _ := canon.Parse(c.Definition) // It is canonical JSON.
	for _, key := range keys {
		if strings.HasPrefix(key, ownMetaPrefix) {
			meta, _ := written.Get("_meta")
			changed.Differences = append(changed.Differences, Difference{
				At:       canon.Pointer{"_meta", key}.String(),
				Contract: jsonOf(member(meta, key)),
				Server:   fmt.Sprintf("%q", pin),
			})
		} else {
			changed.add(canon.Pointer{key}, member(written, key), member(t.definition, key))
		}
	}
	d.Changed = append(d.Changed, changed)
}

// noteFunction compares as CheckTools does when the program starts.
func (d *Drift) noteFunction(c *contract.Contract, t tool) {
	schema := `{"properties": {}}`
	if t.schema.IsMap() {
		schema = t.schema.Value().JSON()
	}
	changed := Changed{Tool: c.Name, File: c.At.File, Differences: []Difference{}}
	found, err := c.Mismatches(schema)
	if err != nil {
		changed.Mismatches = []string{err.Error()}
	}
	for _, mismatch := range found {
		changed.Mismatches = append(changed.Mismatches, fmt.Sprintf("%s: %s", mismatch.At, mismatch.Problem))
	}
	if changed.Mismatches == nil {
		d.Same++
		return
	}
	d.Changed = append(d.Changed, changed)
}

func (c *Changed) add(at canon.Pointer, written, listed *canon.Value) {
	if written != nil && listed != nil && written.Kind == canon.Object && listed.Kind == canon.Object {
		for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(written.Keys, listed.Keys)))) {
			c.add(append(slices.Clip(at), key), member(*written, key), member(*listed, key))
		}
		return
	}
	before, now := jsonOf(written), jsonOf(listed)
	if before != now {
		c.Differences = append(c.Differences, Difference{At: at.String(), Contract: before, Server: now})
	}
}

func member(object canon.Value, key string) *canon.Value {
	if value, ok := object.Get(key); ok {
		return &value
	}
	return nil
}

func jsonOf(value *canon.Value) string {
	if value == nil {
		return ""
	}
	return value.JSON()
}
