package bundle

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/lazy"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

func isScenario(name string) bool {
	name = strings.ToLower(name)
	extension := path.Ext(name)
	return slices.Contains(dataExtensions, extension) && strings.HasSuffix(name, "_test"+extension)
}

// Scenarios lists a folder's scenario files, by slash-separated path within it. A file that holds
// tests under a name that would keep them from running is a problem, whose file name starts with dir.
func Scenarios(dir string) ([]string, diag.List) {
	l := list(dir)
	for name, file := range l.files {
		if file.kind == otherData && holdsTests(file) {
			l.problems.Errorf(diag.Position{File: name}, "this file has tests or proofs, which would not be run under this name").Hint =
				"end its name in _test" + path.Ext(name) + "; or, to switch it off, add .disabled"
		}
	}
	l.problems.Sort()
	return l.scenarios, within(dir, l.problems)
}

func holdsTests(file listed) bool {
	data, _ := file.read() // Load reports a file that cannot be read.
	if !bytes.Contains(data, []byte("steps")) && !bytes.Contains(data, []byte("never")) {
		return false
	}
	root, _ := yamlfile.Parse("", data, &diag.List{})
	return root.Child("tests").Child("0").Child("steps").Present() || root.Child("proofs").Child("0").Child("never").Present()
}

// startsGiven finds the key by its text, since a seed that does not parse has to be reported too.
var startsGiven = lazy.Regexp(`(?m)(?:\A\s*\{\s*|^)["']?given["']?\s*:`)

// Seeds lists, in order, the files of a folder that have a `given` and are no scenarios.
func Seeds(dir string) (names []string) {
	for name, file := range list(dir).files {
		if file.kind != otherData {
			continue
		}
		data, _ := file.read() // Load reports a file that cannot be read.
		if startsGiven.Match(diag.Clean(data)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
