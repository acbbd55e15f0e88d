package scenario

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/store"
)

// Check reads the scenarios and seeds in a bundle's folder, and plays no step. It reports what is wrong with their form
// and, unless b is nil, each `given` that the engine refuses and each proof that does not fit the contracts.
// An error means that it could not finish.
func Check(ctx context.Context, b *bundle.Bundle, dir string) (diag.List, error) {
	files, problems := Load(dir)
	for _, name := range bundle.Seeds(dir) {
		files = append(files, readSeedToCheck(name, filepath.Join(dir, filepath.FromSlash(name))))
	}
	tried := map[string]bool{}
	for _, file := range files {
		problems = append(problems, file.Problems...)
		if b == nil || len(file.Problems) > 0 {
			continue
		}
		var found diag.List
		for _, proof := range file.Proofs {
			found = append(found, proof.check(b)...)
		}
		if origin := file.given.origin(); !tried[origin] {
			tried[origin] = true
			refusals, err := tryGiven(ctx, withoutURLSources(b), file.given)
			if err != nil {
				return nil, err
			}
			found = append(found, refusals...)
		}
		found.Finish(file.texts)
		problems = append(problems, found...)
	}
	problems.Sort()
	return slices.Compact(problems), nil // Each file that includes a seed has reported its problems.
}

// readSeedToCheck needs no variable to be set, since those are for the machine that serves.
func readSeedToCheck(name, path string) *File {
	var r reader
	root, err := r.read(path)
	if err != nil {
		r.problems.Errorf(diag.Position{File: path}, "cannot be read: %v", err)
	}
	file := &File{Name: name, given: r.given(root.Fields(fileKeys...).Get("given"))}
	file.given.Now = defaultNow
	file.Problems = slices.DeleteFunc(r.finishProblems(), isUnsetVariable)
	file.texts = r.texts
	for _, grant := range file.given.Grants {
		standInForUnsetPaths(grant.Spec.Resources)
	}
	return file
}

// origin is alike for two blocks that are read from the same lines, as when many files include one seed and add nothing.
func (g *Given) origin() string {
	grants := each(g.Grants, func(grant NamedGrant) diag.Position { return grant.Node.At() })
	entities := each(g.Entities, func(e TenantEntities) string { return e.Tenant + e.List.JSON })
	return fmt.Sprint(g.Now, grants, entities)
}

func tryGiven(ctx context.Context, b *bundle.Bundle, given *Given) (refusals diag.List, err error) {
	if len(given.Entities)+len(given.Grants) == 0 {
		return nil, nil
	}
	db, err := store.OpenTemp(ctx)
	if err != nil {
		return nil, err
	}
	_, _, err = playTest(ctx, b, db, given, Test{})
	if errors.As(err, &refusals) {
		err = nil
	}
	return refusals, errors.Join(err, db.Close())
}
