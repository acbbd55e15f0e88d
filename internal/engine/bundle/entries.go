package bundle

import (
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

// Entries finds contracts in their files again, since a Contract keeps only where it starts. It is not safe for concurrent use.
type Entries struct {
	files   Files
	byPlace map[diag.Position]yamlfile.Node
}

// Entries parses each file when it is first needed.
func (f Files) Entries() Entries {
	return Entries{files: f, byPlace: map[diag.Position]yamlfile.Node{}}
}

// Of returns a contract as it is written.
func (x Entries) Of(c *contract.Contract) yamlfile.Node {
	if _, indexed := x.byPlace[c.At]; !indexed {
		root, _ := yamlfile.Parse(c.At.File, x.files[c.At.File], &diag.List{})
		for _, entry := range root.OneOrList() {
			x.byPlace[entry.At()] = entry
		}
	}
	return x.byPlace[c.At]
}

// place returns where a remark's key is written, or failing that where the contract starts.
func (x Entries) place(c *contract.Contract, remark contract.Remark) diag.Position {
	at, node := c.At, x.Of(c)
	for _, step := range append([]string{remark.Key}, remark.Below...) {
		if key := node.Key(step); key.Present() {
			at = key.At()
		}
		node = node.Child(step)
	}
	return at
}

// SettingsEntry returns remit.yaml as it is written. It is absent if there is no such file.
func (f Files) SettingsEntry() yamlfile.Node {
	for name, data := range f {
		if kindOf(name) == settingsFile {
			root, _ := yamlfile.Parse(name, data, &diag.List{})
			return root
		}
	}
	return yamlfile.Node{}
}

// IsSettings reports whether a bundle reads the file at this path as its settings.
func IsSettings(name string) bool { return kindOf(name) == settingsFile }

// IsEntities reports whether a bundle reads the file at this path as its entities.
func IsEntities(name string) bool { return kindOf(name) == entitiesFile }

// HoldsPolicies reports whether a bundle reads the file at this path as Cedar policies.
func HoldsPolicies(name string) bool { return kindOf(name) == policyFile }
