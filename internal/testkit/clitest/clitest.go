// Package clitest runs scripts of commands against the built remit binary.
package clitest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/remit-pdp/remit/internal/testkit/remittest"
	"github.com/remit-pdp/remit/internal/testkit/z3test"
)

// PathWithRemit returns a value for PATH in which the built binary comes first.
func PathWithRemit(t *testing.T) string {
	return filepath.Dir(remittest.Binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
}

// CopyPolicies makes dir look like a clone, as far as the shipped bundles go.
func CopyPolicies(dir string) error {
	return os.CopyFS(filepath.Join(dir, "policies"), os.DirFS(remittest.Path("policies")))
}

// RunScripts runs the package's scripts in testdata/script. Beside testscript's own commands, a script has:
//
//	serve DIR [FLAG...]   start a server on .remit, in place of the last
//	stop-server           stop it
//	remit ARG...          run it, and expect exit code 0
//	exits CODE ARG...     run it, and expect that exit code
//	needs-z3              skip the script without the solver, or fail under CI=true
//	capture NAME REGEXP   set $NAME to the first group that matches in stdout
func RunScripts(t *testing.T) {
	path := PathWithRemit(t)
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", path)
			env.Values[scriptServer{}] = &scriptServer{t: env.T().(testing.TB)}
			return CopyPolicies(env.WorkDir)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"serve":       startServer,
			"stop-server": stopServer,
			"remit": func(ts *testscript.TestScript, not bool, args []string) {
				exits(ts, not, append([]string{"0"}, args...))
			},
			"exits":    exits,
			"capture":  capture,
			"needs-z3": needsZ3,
		},
	})
}

// scriptServer holds the server that a script has started. Its zero value is its key in the script's values.
type scriptServer struct {
	t       testing.TB
	running *remittest.Server
}

func startServer(ts *testscript.TestScript, _ bool, args []string) {
	stopServer(ts, false, nil)
	server := ts.Value(scriptServer{}).(*scriptServer)
	server.running = remittest.Start(server.t, remittest.Config{
		Policies: ts.MkAbs(args[0]),
		Data:     ts.MkAbs(".remit"),
		Args:     args[1:],
	})
	ts.Setenv("SERVER", server.running.GRPC)
}

func stopServer(ts *testscript.TestScript, _ bool, _ []string) {
	if server := ts.Value(scriptServer{}).(*scriptServer); server.running != nil {
		server.running.Stop()
	}
}

func exits(ts *testscript.TestScript, not bool, args []string) {
	if not {
		ts.Fatalf("name the exit code with `exits`")
	}
	code := 0
	err := ts.Exec("remit", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
		err = nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func needsZ3(ts *testscript.TestScript, _ bool, _ []string) {
	z3test.Path(ts.Value(scriptServer{}).(*scriptServer).t)
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s in stdout", args[1])
	}
	ts.Setenv(args[0], match[1])
}
