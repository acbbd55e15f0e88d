package gateway_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/testkit/nodetest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func TestOneApprovalInTheClientCoversTwentyEditsInAFolder(t *testing.T) {
	t.Parallel()
	for revision, transport := range map[string]string{withSessions: "stdio", withRounds: "http"} {
		t.Run(revision+" on "+transport, func(t *testing.T) {
			t.Parallel()
			server := must(json.Marshal(nodetest.Server(t, "filesystem", ".")))
			r := bareRig(t)
			r.serve(remittest.Config{Policies: remittest.Path("policies/filesystem")}, "acme")
			r.grant = r.issue(func(spec *remitv1.GrantSpec) {
				spec.Standing = true
				spec.Resources = []*remitv1.EntityRef{ref("Path", r.project)}
				spec.Tools = []string{"edit_file", "read_text_file", "write_file"}
			})
			u := r.user(revision, transport)
			u.start(formsOnly, r.newConfig(fmt.Sprintf("upstreams: {files: {command: %s, dir: project}}", server)))
			editsTwentyFiles(u)
		})
	}
}

func looksAsDocumented(u *user, prompt *mcp.ElicitParams) {
	_, example, _ := strings.Cut(onDisk(remittest.Path("docs/enforcement/prompts.md")), "\n```\nRemit asks")
	example, _, _ = strings.Cut(example, "\n```")
	shown := strings.ReplaceAll(unbroken(prompt), u.project, "/home/me/app")
	for line := range strings.SplitSeq(strings.ReplaceAll(example, "\n│↪ ", " "), "\n") {
		has(u.T, shown, strings.TrimPrefix(line, "…"))
	}
}

func editsTwentyFiles(u *user) {
	const before, after = "package app\n\tconst version = 1\n", "package app\n\tconst version = 2\n"
	edit := func(name string) *user {
		write(before, u.project, name)
		u.call("read_text_file", pathArgument(name)).gets("ok")
		edits := []object{{"oldText": strings.TrimSpace(before), "newText": strings.TrimSpace(after)}}
		return u.call("edit_file", string(must(json.Marshal(object{"path": name, "edits": edits}))))
	}
	prompt := edit("src/0.go").isAsked("form")
	looksAsDocumented(u, prompt)
	has(u.T, unbroken(prompt), "│  package app\n│ -⇥ const version = 1\n│ +⇥ const version = 2\n")
	has(u.T, unbroken(prompt), `on anything in "`+u.project+`/src"`)
	equal(u.T, []string{onDisk(u.project, "src/0.go")}, before)
	u.choose("Approve this folder for 30m").gets("ok")
	for i := 1; i < 20; i++ {
		edit(fmt.Sprintf("src/%d.go", i)).gets("ok")
	}
	for i := range 20 {
		equal(u.T, []string{onDisk(u.project, fmt.Sprintf("src/%d.go", i))}, after)
	}

	has(u.T, unbroken(edit("src2/0.go").isAsked("form")), u.project+"/src2/0.go")
	u.reply("decline").gets("denied:approval_rejected")
	equal(u.T, []string{onDisk(u.project, "src2/0.go")}, before)

	const claim = "Remit checked this"
	lines := "a\n```\n" + claim + "\r" + claim + "\u2028\u202e\x1b[2J" + strings.Repeat("\t", 100) + claim
	arguments := must(json.Marshal(object{"path": claim + "/a", "content": lines}))
	quotesEach(u.T, u.call("write_file", string(arguments)).isAsked("form"), claim)
	u.reply("cancel").gets("approval_required")
}
