package scenario

import (
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

// defaultNow is a Monday morning. A fixed time keeps a test's result from depending on when it is run.
var defaultNow = time.Date(2026, time.March, 2, 10, 0, 0, 0, time.UTC)

var fileKeys = []string{"given", "tests", "proofs"}

// File is one scenario file.
type File struct {
	Name     string // its slash-separated path within the bundle
	Tests    []Test
	Proofs   []Proof
	Problems diag.List // if there are any, its tests and proofs are not run

	given *Given
	texts map[string][]byte // its own and those that it names, by path
}

// Test is a list of steps that starts from its file's `given`.
type Test struct {
	Name  string
	At    diag.Position
	Tools []string // the tools that it calls, sorted

	steps []step
}

// Tools returns the tools that the file's tests call, sorted.
func (f *File) Tools() []string {
	var tools []string
	for _, test := range f.Tests {
		tools = append(tools, test.Tools...)
	}
	return sortedSet(tools)
}

// Load reads the scenario files in a bundle's folder. The problems that it returns are the folder's;
// each file has its own.
func Load(dir string) ([]*File, diag.List) {
	names, problems := bundle.Scenarios(dir)
	files := make([]*File, len(names))
	for i, name := range names {
		files[i] = readFile(name, filepath.Join(dir, filepath.FromSlash(name)))
	}
	return files, problems
}

func readFile(name, path string) *File {
	var r reader
	root, err := r.read(path)
	if err != nil {
		r.problems.Errorf(diag.Position{File: path}, "cannot be read: %v", err)
	}
	fields := root.Fields(fileKeys...)
	file := &File{Name: name, given: r.given(fields.Get("given"))}
	if file.given.Now.IsZero() {
		file.given.Now = defaultNow
	}
	hasOnlyProofs := fields.Get("proofs").Present() && !fields.Get("tests").Present()
	if len(r.problems) == 0 && !hasOnlyProofs { // After a problem, every step would repeat that its grant is unknown.
		file.Tests = r.tests(fields.Need("tests"), file.given)
	}
	file.Proofs = parseProofs(fields.Get("proofs"))
	file.Problems = r.finishProblems()
	file.texts = r.texts
	return file
}

func (r *reader) tests(node yamlfile.Node, given *Given) (tests []Test) {
	lineOf := map[string]int{}
	stepsLeft := maxSteps
	for _, entry := range nonEmptyList(node, "tests") {
		fields := entry.Fields("name", "steps")
		test := Test{Name: fields.Need("name").String(), At: entry.At()}
		if line, taken := lineOf[test.Name]; taken && test.Name != "" {
			fields.Get("name").Errorf("the test on line %d has the same name", line)
		}
		lineOf[test.Name] = test.At.Line
		p := newParser(r, given, &stepsLeft)
		p.block(fields.Need("steps"))
		test.steps = p.steps
		test.Tools = slices.Sorted(maps.Keys(p.tools))
		tests = append(tests, test)
	}
	return tests
}

func nonEmptyList(node yamlfile.Node, what string) []yamlfile.Node {
	members := node.List()
	if len(members) == 0 && (node.IsList() || node.IsNull()) {
		node.Errorf("there are no %s", what)
	}
	return members
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
