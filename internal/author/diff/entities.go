package diff

import (
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// The prover says what these two do to the policies. But grants, profiles and limits read entities too.

func (c *comparison) compareEntities() {
	changed := c.after.Policies.ChangedEntities(c.before.Policies)
	if len(changed) == 0 {
		return
	}
	change := c.changeInFile(bundle.IsEntities)
	change.Text = few(texts(changed)) + " changed, which can change what a grant, a profile or a limit covers"
	c.add(Entities, "", change)
}

// compareSchemaTypes passes over a type that is new or gone, which matters only if another type or a contract names it.
func (c *comparison) compareSchemaTypes() {
	changed := c.after.Policies.RedeclaredTypes(c.before.Policies)
	if len(changed) == 0 {
		return
	}
	change := c.changeInFile(bundle.IsSchema)
	change.Text = "the declaration of " + few(changed) + " changed, so other stored entities may fit it"
	c.add(Schema, "", change)
}

// changeInFile returns an undecided change in the first file of a kind that differs.
func (c *comparison) changeInFile(isOfKind func(name string) bool) Change {
	for _, name := range keysOfBoth(c.before.Files, c.after.Files) {
		content, exists := c.after.Files[name]
		if isOfKind(name) && string(content) != string(c.before.Files[name]) {
			return Change{Verdict: Undecided, At: diag.Position{File: name}, Gone: !exists}
		}
	}
	return Change{Verdict: Undecided}
}
