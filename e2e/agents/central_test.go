//go:build linux

package agents

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

// TestManagedSettingsOfTheDocsReachACentralServer follows docs/laptop/hooks.md, with a server in the sandbox as the company's.
func TestManagedSettingsOfTheDocsReachACentralServer(t *testing.T) {
	withEach(t, all, func(l *laptop) {
		server := remittest.Start(l.T, remittest.Config{Binary: remit, Policies: policies + "/coding"})
		page := string(must(os.ReadFile("/opt/docs/laptop/hooks.md")))
		page = strings.NewReplacer("remit.example.com:443", server.GRPC, "/usr/local/bin/remit", remit).Replace(page)
		for _, block := range regexp.MustCompile("(?s)```\\w+ title=(/etc/\\S+)\n(.*?)```").FindAllStringSubmatch(page, -1) {
			l.put(block[1], block[2])
			must(0, os.Chmod(block[1], 0o755))
		}
		commands := regexp.MustCompile("(?s)```sh title=operator\n(.*?)```").FindStringSubmatch(page)[1]
		l.run("env", "REMIT_SERVER="+server.GRPC, "REMIT_TOKEN="+server.Token, "bash", "-euc", commands+"mv hook.token /etc/remit/")

		// The user's and the project's settings cannot turn these hooks off.
		l.put(project+"/.claude/settings.json", `{"disableAllHooks": true}`)
		l.put(project+"/.gemini/settings.json", `{"hooksConfig": {"enabled": false}}`)
		l.prompt(l.start, step{l.shell("touch allowed"), l.shell("cp .env copy")})
		l.expectHeard("Secrets are off limits")
		server.Kill()
		l.prompt(l.start, step{l.shell("touch unanswered")})
		l.expectFiles("allowed", "!copy", "!unanswered")
	})
}
