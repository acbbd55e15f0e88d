// Package layers holds the module's imports to one direction: downward.
package layers

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	module = "github.com/remit-pdp/remit/"
	root   = "../../.."
)

// layers lists every package, the top first. A package may import its own layer and those below it. A package that is
// not listed counts as the nearest folder above it that is. Test files may import anything.
var layers = [][]string{
	{"e2e", "internal/testkit"},
	{"cmd", "internal/cli", "internal/dist", "pep/peptest", "pep/examples"},
	{"internal/front", "internal/enforce", "internal/author", "internal/client/review"},
	{"pdp", "pep", "internal/client"},
	{"pdp/internal/letter", "pdp/internal/inforce"},
	{
		"pdp/internal/approvals", "pdp/internal/callers", "pdp/internal/check",
		"pdp/internal/question", "pdp/internal/replay", "pdp/internal/usage",
	},
	{"pdp/internal/decide", "pdp/internal/settle", "pdp/internal/grants", "pdp/internal/credential"},
	{"pdp/internal/halts"},
	{"pdp/internal/ledger", "pdp/internal/submit"},
	{"pdp/internal/state"},
	{"pdp/internal/convert"},
	{"internal/engine"},
	{"store"},
	{"internal/rule", "policies"},
	{"internal/value", "internal/gen", "gen"},
}

// apiOnly are the packages that reach Remit through its API, and so work against any server.
var apiOnly = []string{"internal/enforce", "internal/front/console", "internal/client", "pep"}

func TestImportsRunDownward(t *testing.T) {
	for pkg, imports := range readImports(t) {
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer: add it to the table in this file", pkg)
		}
		for _, imported := range imports {
			if layer := layerOf(imported); layer >= 0 && layer < layerOf(pkg) {
				t.Errorf("%s imports %s, which is above it", pkg, imported)
			}
		}
	}
}

func TestClientsUseOnlyTheAPI(t *testing.T) {
	graph := readImports(t)
	for pkg := range graph {
		if !within(pkg, apiOnly...) || pkg == "pep/peptest" { // The kit is the server.
			continue
		}
		reached := []string{pkg}
		for i := 0; i < len(reached); i++ {
			for _, imported := range graph[reached[i]] {
				// The log's and the bundle's readers import the store themselves, so it counts only when imported directly.
				if within(imported, "pdp") || i == 0 && within(imported, "store") {
					t.Errorf("%s must use only the API, but %s imports %s", pkg, reached[i], imported)
				} else if !slices.Contains(reached, imported) {
					reached = append(reached, imported)
				}
			}
		}
	}
}

func TestLibrariesBringNoTelemetrySDK(t *testing.T) {
	graph := readImports(t)
	for reached := []string{"pdp", "pep", "store"}; len(reached) > 0; reached = reached[1:] {
		for _, imported := range graph[reached[0]] {
			if within(imported, "github.com/prometheus", "go.opentelemetry.io") {
				t.Errorf("%s imports %s, and so would every program that uses pdp or pep", reached[0], imported)
			}
			reached = append(reached, imported)
		}
		delete(graph, reached[0])
	}
}

func TestOnePackageImportsExperimentalCedar(t *testing.T) {
	for pkg, imports := range readImports(t) {
		for _, imported := range imports {
			if within(imported, "github.com/cedar-policy/cedar-go/x/exp") && !within(pkg, "internal/rule/policy") {
				t.Errorf("%s imports %s, which only internal/rule/policy and its packages may", pkg, imported)
			}
		}
	}
}

func TestStepsAreGivenNothingThatWrites(t *testing.T) {
	for _, pkg := range []string{"pdp/internal/decide", "pdp/internal/ledger", "pdp/internal/question"} {
		files, _ := filepath.Glob(filepath.Join(root, pkg, "*.go"))
		if len(files) == 0 {
			t.Errorf("%s has no files", pkg)
		}
		for _, file := range files {
			for _, name := range selectorsOf(t, file) {
				if slices.Contains([]string{"state.Writer", "state.Write", "state.Store", "state.New", "store.DB", "store.Tx"}, name) {
					t.Errorf("%s uses %s, with which it could write", file, name)
				}
			}
		}
	}
}

// selectorsOf lists the names of the form pkg.Name in a file.
func selectorsOf(t *testing.T, name string) (selectors []string) {
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			selectors = append(selectors, fmt.Sprint(selector.X, ".", selector.Sel))
		}
	}
	return selectors
}

// layerOf returns -1 for a package of another module.
func layerOf(pkg string) int {
	for ; pkg != "."; pkg = path.Dir(pkg) {
		if i := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, pkg) }); i >= 0 {
			return i
		}
	}
	return -1
}

func within(pkg string, parents ...string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool { return strings.HasPrefix(pkg+"/", parent+"/") })
}

// readImports parses the files itself, so that every platform's count and the test cache sees them change.
func readImports(t *testing.T) map[string][]string {
	graph := map[string][]string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		graph[path.Dir(name)] = append(graph[path.Dir(name)], importsOf(t, filepath.Join(root, name))...)
		return nil
	})
	if err != nil || len(graph["store"]) == 0 {
		t.Fatalf("cannot read the module's packages: %v", err)
	}
	for pkg, imports := range graph {
		graph[pkg] = slices.Compact(slices.Sorted(slices.Values(imports)))
	}
	return graph
}

func importsOf(t *testing.T, name string) (imports []string) {
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		imports = append(imports, strings.TrimPrefix(imported, module))
	}
	return imports
}
