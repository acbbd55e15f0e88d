package upgrade

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/testkit/pgtest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

var billing = remittest.Path("policies/billing")

// site is one installation: a store, and the servers of either version that use it.
type site struct {
	*testing.T
	folder   string
	replicas int
	store    string // a file or a URL
	token    string // the admin's, from the first start
}

func install(t *testing.T, postgres bool) *site {
	if *release == "" {
		t.Skip("`make upgrade` runs this")
	}
	remittest.Binary(t) // Building it must not lengthen the outage.
	s := &site{T: t, folder: t.TempDir(), replicas: 1}
	if postgres {
		s.replicas = 3
	}
	s.emptyStore()
	return s
}

func (s *site) emptyStore() {
	if s.replicas > 1 {
		s.store = pgtest.URL(s.T)
	} else {
		s.store = filepath.Join(s.TempDir(), "remit.db")
	}
}

func (s *site) file(name string) string { return filepath.Join(s.folder, name) }

func (s *site) storeFlags() []string { return []string{"--store", s.store} }

// config is the same for both versions, as an operator's flags would be.
func (s *site) config(binary string, replica int) remittest.Config {
	config := remittest.Billing(s.storeFlags()...)
	config.Binary = binary
	config.Data = s.file(fmt.Sprint("data-", replica))
	return config
}

func (s *site) start(binary string, replica int) *remittest.Server {
	server := remittest.Start(s.T, s.config(binary, replica))
	s.token = cmp.Or(s.token, server.Token)
	return server
}

func (s *site) startAll(binary string) (servers []*remittest.Server) {
	for replica := range s.replicas {
		servers = append(servers, s.start(binary, replica))
	}
	return servers
}

func (s *site) stop(server *remittest.Server) {
	s.Helper()
	if code := server.Stop(); code != 0 {
		s.Fatalf("the server stopped with %d", code)
	}
}

func (s *site) clients(servers []*remittest.Server) (clients []*client.Client) {
	for _, server := range servers {
		clients = append(clients, server.Client(s.token))
	}
	return clients
}

func (s *site) run(binary string, args ...string) (output string, code int) {
	command := remittest.CommandOf(s.T, binary, args...)
	command.Env = append(command.Env, "REMIT_TOKEN="+s.token)
	printed, _ := command.CombinedOutput()
	return string(printed), command.ProcessState.ExitCode()
}

func (s *site) remit(binary string, args ...string) string {
	s.Helper()
	output, code := s.run(binary, args...)
	if code != 0 {
		s.Fatalf("remit %s exits with %d:\n%s", strings.Join(args, " "), code, output)
	}
	return strings.TrimSpace(output)
}

// ask and expect always use the release's commands, since clients are replaced last.
func (s *site) ask(server *remittest.Server, args ...string) string {
	s.Helper()
	return s.remit(*release, slices.Concat(args, []string{"--server", server.GRPC})...)
}

func (s *site) expect(server *remittest.Server, want string, args ...string) string {
	s.Helper()
	output, _ := s.run(*release, slices.Concat(args, []string{"--server", server.GRPC})...)
	if !strings.Contains(output, want) {
		s.Errorf("remit %s does not say %q:\n%s", strings.Join(args, " "), want, output)
	}
	return output
}

func (s *site) save(name, text string) {
	must(0, os.WriteFile(s.file(name), []byte(text+"\n"), 0o600))
}

func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if t.Failed() || time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
