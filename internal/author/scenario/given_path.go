package scenario

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/yamlfile"
)

const unsetHint = "name a folder, as in "

// parsePathVariable reads {path_env: NAME}: the Path that a variable names. Links are resolved, as an
// enforcement point resolves those of a call.
func parsePathVariable(node yamlfile.Node) *remitv1.EntityRef {
	name := node.Fields("path_env").Need("path_env")
	path := os.Getenv(name.String())
	if path == "" {
		name.Errorf("the variable %s is not set", name.String()).Hint = fmt.Sprintf("%s%s=$PWD", unsetHint, name.String())
		return nil
	}
	resolved, err := filepath.Abs(path)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		name.Errorf("%s names %q, which cannot be found: %v", name.String(), path, errors.Unwrap(err))
	}
	if drive := filepath.VolumeName(resolved); drive != "" {
		resolved = "/" + strings.ToUpper(drive) + strings.TrimSuffix(resolved[len(drive):], `\`)
	}
	return &remitv1.EntityRef{Type: "Path", Id: filepath.ToSlash(resolved)}
}

func isUnsetVariable(problem diag.Problem) bool { return strings.HasPrefix(problem.Hint, unsetHint) }

// standInForUnsetPaths fills the gaps that parsePathVariable has left, so that the rest of a grant can be checked.
func standInForUnsetPaths(resources []*remitv1.EntityRef) {
	for i, resource := range resources {
		if resource == nil {
			resources[i] = &remitv1.EntityRef{Type: "Path", Id: "/unset"}
		}
	}
}
