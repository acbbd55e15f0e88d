package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/value/lazy"
)

// A path past these limits is unknown. A longer name is no file on any common file system.
const (
	maxPathBytes  = 4096
	maxPathLevels = 64
	maxNameBytes  = 255
)

// processPath matches the paths whose meaning depends on the process that opens them, other than its two outputs.
var processPath = lazy.Regexp(`^/proc/[^/]+/(?:task|cwd|root|exe|fd|map_files)(?:/|$)|^/dev/fd(?:/|$)|^/dev/std(?:in|out|err)/`)

// addPath notes the file that a word names in each of the folders, and where that leads.
func (r *reader) addPath(w word, in folders, role string, subtree bool) {
	if w.opaque || w.isPipe || w.text == "" || !r.spend(len(w.text)*len(in)) || hasLongName(w.text) {
		return
	}
	if w.text != "/dev/null" {
		r.paths = append(r.paths, pendingPath{w.text, r.now()})
	}
	for _, folder := range in {
		spelt := join(folder, w.text)
		if spelt == "" {
			r.unknown(w.text, "is relative to a folder that is not known")
			continue
		}
		file := File{Path: path.Clean(spelt), Role: role, Subtree: subtree || w.subtree}
		r.addFile(w, file)
		if r.Disk == nil || isOwnStream(spelt) {
			continue
		}
		target, known := r.Disk.Resolve(spelt)
		if !known {
			r.unknown(w.text, "leads through links that cannot be followed")
		}
		if target != "" {
			file.Path = target
			r.addFile(w, file)
		}
	}
}

// addProgramFile notes a program that is given by its path. Links are not followed, since running a link to a program is no
// different from running a copy.
func (r *reader) addProgramFile(name word, in folders) {
	r.addAddress(name, in, RoleOperand, false) // Wrappers such as `uv run` fetch a program by its URL.
	disk := r.Disk
	r.Disk = nil
	r.addPath(name, in, RoleOperand, false)
	r.Disk = disk
}

func hasLongName(text string) bool {
	return slices.ContainsFunc(strings.Split(text, "/"), func(name string) bool { return len(name) > maxNameBytes })
}

// isOwnStream reports whether a path is a link that only the process which opens it can follow.
func isOwnStream(spelt string) bool {
	return spelt == "/dev/stdin" || spelt == "/dev/stdout" || spelt == "/dev/stderr"
}

func (r *reader) addFile(w word, file File) {
	if len(file.Path) > maxPathBytes || strings.Count(file.Path, "/") > maxPathLevels {
		r.unknown(w.text, "is too long or too deep for a path")
		return
	}
	if processPath.MatchString(file.Path) || file.Path == "/dev/stdin" && file.Role == RoleWrite {
		r.unknown(w.text, "leads to whatever a process has open")
	}
	if file.Role == RoleWrite && w.pattern == "" {
		r.addEffect(effect{written: file})
	}
	if !r.files[file] {
		r.files[file] = true
		r.line.Files = append(r.line.Files, file)
		r.checkCount()
	}
}

// addName notes all that an operand or an option's value may name. Programs take files and hosts in several forms, such
// as of=FILE, @FILE and REVISION:FILE, and some expand ~ themselves.
func (r *reader) addName(w word, in folders, role string, subtree bool) {
	if w.opaque || w.text == "-" {
		return
	}
	isAddress := r.addAddress(w, in, role, subtree)
	if isAddress && !strings.Contains(w.text, "..") {
		return
	}
	for _, name := range spellings(w.text) {
		w.text = name
		r.addPath(w, in, role, subtree)
		if rest, hasTilde := strings.CutPrefix(name, "~/"); hasTilde {
			r.addInHome(w, rest, role, subtree)
		}
	}
}

func (r *reader) addInHome(w word, rest, role string, subtree bool) {
	if r.Home == "" {
		r.unknown(w.text, "starts from a home folder that is not known")
		return
	}
	w.text = "./" + rest
	r.addPath(w, folders{r.Home}, role, subtree)
}

// spellings returns a word, and each end of it that a program might take for a file.
func spellings(text string) []string {
	names := []string{text}
	for _, separator := range []string{"=", ":"} {
		before, after, found := strings.Cut(text, separator)
		isKey := !strings.ContainsAny(before, " \n") && (separator == ":" || !strings.Contains(before, "/"))
		if found && isKey && after != "" && !strings.HasPrefix(after, "//") && !strings.HasPrefix(after, ":") {
			names = append(names, strings.TrimPrefix(after, "@"))
		}
	}
	if after, found := strings.CutPrefix(text, "@"); found {
		names = append(names, after)
	}
	return names
}
