//go:build linux

package setup

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/doctest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

// The transcripts are fenced as text, so that no other test runs them on the developer's own settings.
var transcript = regexp.MustCompile("(?s)```text\n\\$ remit setup\n(.*?)```")

// playTranscript gives --yes in place of the answer at a terminal.
func (l *laptop) playTranscript(page string) {
	printed := transcript.FindStringSubmatch(string(must(os.ReadFile(remittest.Path(page)))))[1]
	l.write("page.md", "```console\n$ remit setup --yes\n"+strings.Replace(printed, "\nGo ahead? [y/N] y\n", "", 1)+"```\n")
	doctest.Run(l, l.home+"/page.md", l.project, l.environment()...)
}

func TestTheReadmeShowsWhatSetupPrints(t *testing.T) {
	onLaptop(t, func(l *laptop) {
		l.write(".claude/settings.json", "{}")
		l.playTranscript("README.md")
	})
}

func TestTheGuideShowsWhatSetupPrints(t *testing.T) {
	onLaptop(t, func(l *laptop) {
		l.write(".claude/settings.json", "{}")
		l.write(".codex/config.toml", "")
		l.playTranscript("docs/laptop/coding-agents.md")
	})
}
