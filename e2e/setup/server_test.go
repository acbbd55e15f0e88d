//go:build linux

package setup

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/remit-pdp/remit/internal/enforce/local"
)

func (l *laptop) setUp() { l.remit("setup", "--yes", "--agent", "claude-code") }

func TestTwentyHooksStartOneServer(t *testing.T) {
	onLaptop(t, func(l *laptop) {
		l.setUp()
		l.contains(l.remit("stop"), "stopped")
		l.contains(l.remit("status"), "not running")
		var hooks sync.WaitGroup
		for i := range 20 {
			hooks.Go(func() { l.judges(fmt.Sprint("session-", i%4)) })
		}
		hooks.Wait()
		// Each launch moves the log aside, so after a single one the older log is still the first server's.
		l.contains(l.read(".remit/server.log.1"), "wrote an admin key")
		if log := l.read(".remit/server.log"); strings.Count(log, "msg=serving") != 1 || local.LastFailure(l.data) != "" {
			l.Errorf("the log is:\n%s", log)
		}
	})
}

func TestAProgramThatTookADeadServersPortGetsNoToken(t *testing.T) {
	onLaptop(t, func(l *laptop) {
		l.setUp()
		dead := l.server()
		must(0, syscall.Kill(dead.PID, syscall.SIGKILL))
		var squatter net.Listener
		l.eventually("the server is gone", func() bool { return local.Running(l.data) == nil })
		l.eventually("its port is free", func() bool {
			var err error
			squatter, err = net.Listen("tcp", dead.GRPC)
			return err == nil
		})
		l.judges("one")
		l.remit("audit", "list")
		must(0, squatter.(*net.TCPListener).SetDeadline(time.Now().Add(10*time.Millisecond)))
		if _, err := squatter.Accept(); err == nil {
			l.Error("something connected to the old port")
		}
	})
}

func TestAServerThatSleptGoesOnAndOneThatHangsCanBeStopped(t *testing.T) {
	onLaptop(t, func(l *laptop) {
		l.setUp()
		pid := l.server().PID
		must(0, syscall.Kill(pid, syscall.SIGSTOP))
		time.AfterFunc(time.Second, func() { _ = syscall.Kill(pid, syscall.SIGCONT) })
		l.judges("one")
		if l.server().PID != pid {
			l.Error("a second server was started")
		}
		must(0, syscall.Kill(pid, syscall.SIGSTOP))
		l.remit("stop")
		l.judges("one")
	})
}

func TestAnUpgradedBinaryReplacesTheServerAndKeepsTheSession(t *testing.T) {
	onLaptop(t, func(l *laptop) {
		l.setUp()
		l.judges("one")
		old := l.server()
		must(0, os.WriteFile(l.program+".new", must(os.ReadFile(l.program)), 0o700))
		must(0, os.Rename(l.program+".new", l.program))
		l.judges("one")
		if now := l.server(); now.PID == old.PID || now.Grants["claude-code"] != old.Grants["claude-code"] {
			l.Errorf("the server went from %+v to %+v", old, now)
		}
	})
}

func TestABrokenEditLeavesTheLastGoodPoliciesInForce(t *testing.T) {
	onLaptop(t, func(l *laptop) {
		l.setUp()
		l.write(".remit/policies/mine.cedar", "forbid (principal, action")
		l.remit("stop")
		l.judges("one")
		l.contains(l.remit("status"), "BROKEN", "mine.cedar:1:")

		l.write(".remit/policies/mine.cedar", `@message("Not today.") forbid (principal, action, resource in Command::"git log");`)
		l.eventually("the mended edit is in force", func() bool { return strings.Contains(l.refusal("one", "git log"), "Not today.") })

		must(0, os.RemoveAll(l.data+"/policies"))
		l.setUp()
		l.contains(l.read(".remit/policies/mine.cedar"), "Not today.")
	})
}

func TestGrantsAndOpenSessionsFollowTheBundlesTools(t *testing.T) {
	onLaptop(t, func(l *laptop) {
		l.setUp()
		l.judges("one")
		const tools = ".remit/policies/tools/tools.yaml"
		l.write(tools, strings.Replace(l.read(tools), "- name: shell\n", "- name: shell\n  version: 2\n", 1)+
			"\n- {name: extra, class: C1, inputSchema: {type: object}}\n")
		l.eventually("the grants have the new tool", func() bool { return slices.Contains(l.server().Tools, "extra") })
		l.judges("one")
		l.judges("two")
	})
}

func TestARevokedGrantStaysRevokedUntilSetupRunsAgain(t *testing.T) {
	onLaptop(t, func(l *laptop) {
		l.setUp()
		l.remit("grants", "revoke", "claude-code")
		l.remit("stop")
		l.contains(l.refusal("one", "git status"), "deny")
		l.contains(l.remit("status"), "its grant is revoked")
		l.setUp()
		l.judges("two")
	})
}

func TestCommandsActAsTheUserOfTheHomeFolder(t *testing.T) {
	onLaptop(t, func(l *laptop) {
		l.setUp()
		l.write("app/call.json", `{"name": "deploy"}`)
		run := strings.TrimSpace(l.remit("grants", "issue", "--quiet", "--parent", "gemini", "--subject", "gemini",
			"--tool", "other", "--resource", "Tenant::local", "--ttl", "1h"))
		call := []string{"call", "other", "@call.json", "--grant", run, "--token-file", l.data + "/enforcer.token"}
		l.exits(4, call...)
		l.contains(l.remit("status"), "1 request", `gemini: other {"name":"deploy"}`)

		l.remit("stop")
		listed := l.remit("approvals", "list")
		l.contains(listed, "ON", "deploy")
		request := regexp.MustCompile(`apr1_\w+`).FindString(listed)
		l.exits(1, "approvals", "approve", request, "--yes", "--token-file", l.data+"/enforcer.token")
		l.remit("approvals", "approve", request, "--yes")
		l.remit(call...)
		l.contains(l.remit("audit", "list"), "other")
		l.contains(l.remit("console"), l.server().HTTP)

		l.contains(l.exits(1, "whoami", "--data", ".remit"), "no server is running")
		must(0, os.Mkdir(l.project+"/.remit", 0o700))
		l.contains(l.exits(1, "whoami"), "no server is running")
	})
}
