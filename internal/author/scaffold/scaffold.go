// Package scaffold starts a bundle, from an example or from a list of tools. It only ever creates
// files, and a contract that it writes for an MCP server holds the server's definition exactly.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/rule/contract"
)

// schemaFolder is hidden, so that the JSON Schemas are no part of the bundle.
const schemaFolder = ".schemas"

//go:embed schemas templates example
var embedded embed.FS

// Result says what Example or FromTools did. File names are relative to the folder.
type Result struct {
	Written []string `json:"written"`
	Kept    []string `json:"kept"`   // were there already, and so were not written
	Drafts  []Draft  `json:"drafts"` // the contracts that were written
	Drift   *Drift   `json:"drift,omitempty"`
	// Try is a call that the seed's grant is allowed. It is nil unless the whole bundle is new.
	Try *Call `json:"try,omitempty"`
	// Started is whether the folder was no bundle before.
	Started bool `json:"started"`
}

// Call is a tool's name and arguments.
type Call struct {
	Tool      string `json:"tool"`
	Arguments string `json:"arguments_json"`
}

// Example writes the example bundle, unless the folder holds a bundle already.
func Example(dir string) (*Result, error) {
	result := newResult(dir)
	files := embeddedFiles("schemas", schemaFolder)
	if result.Started {
		maps.Copy(files, embeddedFiles("example", ""))
		files["remit.yaml"] = embeddedFiles("templates", "")["remit.yaml"]
		result.Try = &Call{"get_ticket", `{"id":"T-1"}`}
	}
	return result, result.write(dir, files)
}

// FromTools writes a bundle for the tools. If the folder has contracts it compares them with the tools
// instead, and writes those that are missing only if add is set.
func FromTools(dir string, list *ToolList, add bool) (*Result, error) {
	var contracts []*contract.Contract
	result := newResult(dir)
	files := embeddedFiles("schemas", schemaFolder)
	if !result.Started {
		var err error
		contracts, err = bundle.ReadContracts(dir)
		if err != nil {
			return nil, err
		}
	}
	names := newFileNames(dir)
	missing := list.tools
	if len(contracts) > 0 {
		result.Drift, missing = compare(contracts, list, names)
		if !add {
			return result, result.write(dir, files)
		}
		result.Drift.New = []string{}
	}
	for _, tool := range slices.Concat(missing, list.missingReads(contracts)) {
		draft := newDraft(tool, names.claim(tool.name))
		result.Drafts = append(result.Drafts, draft)
		files[draft.File] = draft.text
	}
	if result.Started {
		starter, err := newStarter(result.Drafts)
		if err != nil {
			return nil, err
		}
		maps.Copy(files, starter.files())
		if list.origin != nil && list.origin.command != nil {
			files[gatewayFile] = list.origin.gatewayConfig(list.prefix)
		}
		result.Try = starter.try()
	}
	return result, result.write(dir, files)
}

func newResult(dir string) *Result {
	return &Result{Written: []string{}, Kept: []string{}, Drafts: []Draft{}, Started: !bundle.Exists(dir)}
}

func embeddedFiles(folder, into string) bundle.Files {
	files := bundle.Files{}
	_ = fs.WalkDir(embedded, folder, func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			files[path.Join(into, name[len(folder)+1:])], _ = embedded.ReadFile(name)
		}
		return nil
	})
	return files
}

// write removes what it has created if it fails, since the next run would take half a bundle for a whole one.
func (r *Result) write(dir string, files bundle.Files) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err := create(within(dir, name), files[name])
		switch {
		case err == nil:
			r.Written = append(r.Written, name)
		case !errors.Is(err, fs.ErrExist):
			for _, written := range r.Written {
				_ = os.Remove(within(dir, written))
			}
			return fmt.Errorf("nothing was written: %w", err)
		case path.Dir(name) != schemaFolder:
			r.Kept = append(r.Kept, name)
			r.Try = nil
		}
	}
	return nil
}

func within(dir, name string) string { return filepath.Join(dir, filepath.FromSlash(name)) }

func create(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Close())
	if err != nil {
		_ = os.Remove(name)
	}
	return err
}
