// Package upgrade takes a store from the last release's own binary to this one, under load, by the steps in docs/operator/storage.md.
package upgrade

import (
	"flag"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/testkit/pgtest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

var (
	release = flag.String("release", "", "the binary of release 2d8755e")
	calls   = flag.Int("calls", 5000, "how many calls the release serves first; the default needs several steps of migration")
)

// current stands for the binary that the test builds.
const current = ""

func TestMain(m *testing.M) {
	defer pgtest.Close()
	remittest.Main(m)
}

func TestUpgradeOfAFile(t *testing.T) {
	upgrade(install(t, false))
}

func TestUpgradeOfReplicas(t *testing.T) {
	upgrade(install(t, true))
}

func upgrade(s *site) {
	old := s.startAll(*release)
	load := startLoad(s.T, s.refundUnder(old[0], "load", "0.01"), s.clients(old)...)
	load.awaitMore(*calls)
	s.remit(current, "validate", billing)
	s.remit(current, "test", billing, "--skip-proofs")

	backedUp := load.count()
	s.ask(old[0], "backup", s.file("before-upgrade.backup"))
	left := s.leaveUnfinished(old[0])
	for _, server := range old {
		s.stop(server)
	}
	unanswered := load.unanswered.Load()
	waitFor(s.T, "the load to meet the outage", func() bool { return load.unanswered.Load() > unanswered+callers })

	before := load.count()
	upgraded := s.startAll(current)
	load.sendTo(s.clients(upgraded)...)
	for i, server := range upgraded {
		if said := strings.Contains(server.Output(), "migrating the store"); said != (i == 0) {
			s.Errorf("only the first server migrates, but number %d logged:\n%s", i+1, server.Output())
		}
	}
	last := upgraded[len(upgraded)-1]
	s.finish(last, left)
	load.awaitMore(*calls / 5)
	load.stop()
	s.Logf("%d calls before the upgrade, and %d after it", before, load.count()-before)
	s.holdsExactly(last, load)
	for _, server := range upgraded {
		s.stop(server)
	}

	s.remit(current, append([]string{"store", "compact"}, s.storeFlags()...)...)
	s.remit(current, append([]string{"store", "check", "--checkpoint", s.file("checkpoint")}, s.storeFlags()...)...)
	compacted := s.start(current, 0)
	s.holdsExactly(compacted, load)
	s.stop(compacted)
	s.goBack(load.call.GrantId, load.acted[:backedUp])
}

// goBack checks that the release refuses the upgraded store, and serves again from its own backup.
func (s *site) goBack(grant string, backedUp []string) {
	refusal, code := s.run(*release, s.config(*release, 0).ServeArgs()...)
	if code != 1 || !strings.Contains(refusal, "written by a newer version") {
		s.Errorf("on the upgraded store, the release exits with %d:\n%s", code, refusal)
	}
	s.emptyStore()
	s.remit(*release, append([]string{"restore", s.file("before-upgrade.backup")}, s.storeFlags()...)...)
	restored := s.start(*release, 0)
	stored := s.storedCalls(restored, grant)
	for _, id := range backedUp {
		if stored[id] != remitv1.CallState_CALL_STATE_SETTLED {
			s.Fatalf("the backup has %s as %v", id, stored[id])
		}
	}
	s.ask(restored, "resume", "--everything")
	s.expect(restored, "allow", refund("1", "task")...)
}

func TestAReplicaThatWasNotStoppedAllowsNothing(t *testing.T) {
	s := install(t, true)
	forgotten := s.start(*release, 0)
	load := startLoad(t, s.refundUnder(forgotten, "load", "0.01"), forgotten.Client(s.token))
	load.awaitMore(*calls / 5)

	upgraded := s.start(current, 1)
	_, err := forgotten.Client(s.token).Decisions.Authorize(t.Context(), &remitv1.AuthorizeRequest{Call: load.call})
	if status.Code(err) != codes.Unavailable {
		t.Errorf("the old replica answered with %v", err)
	}
	load.sendTo(forgotten.Client(s.token), upgraded.Client(s.token))
	load.awaitMore(*calls / 25)
	load.stop()
	s.holdsExactly(upgraded, load)
	s.remit(current, append([]string{"store", "check"}, s.storeFlags()...)...)
}
