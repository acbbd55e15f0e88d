package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/testkit/doctest"
	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

func TestEnforcementPageRunsWithCurl(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("the page's examples need curl")
	}
	server := remittest.Start(t, remittest.Billing())
	page := filepath.Join(t.TempDir(), "enforcement.md")
	writeFile(t, page, strings.ReplaceAll(repositoryText(t, "docs/enforcement/enforcement.md"), "http://127.0.0.1:7412", server.HTTP))
	doctest.Run(t, page, remittest.Path("."), "REMIT_DATA="+server.Data, pathWithRemit(t))

	listed, err := server.Client(server.Token).Admin.ListCalls(t.Context(), &remitv1.ListCallsRequest{Tenant: "acme"})
	if err != nil || len(listed.GetCalls()) != 1 {
		t.Fatalf("%v, %v", listed, err)
	}
	if call := listed.GetCalls()[0]; call.GetOutcome() != remitv1.Outcome_OUTCOME_SUCCEEDED || call.GetEnforcer() != "invoices" {
		t.Errorf("recorded %v", call)
	}
}

func TestEnforcementPageQuotesCodeThatRuns(t *testing.T) {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	const source = "pep/example_test.go"
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(repositoryText(t, "docs/enforcement/enforcement.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(words(repositoryText(t, source)), words(block[1])) {
			t.Errorf("%s does not have:\n%s", source, block[1])
		}
	}
}

func TestTheFilesystemSeedGrantsTheFolderThatAVariableNames(t *testing.T) {
	t.Parallel()
	project := must(filepath.EvalSymlinks(t.TempDir()))
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(project, link); err != nil {
		t.Fatal(err)
	}
	config := remittest.Config{
		Policies: remittest.Path("policies/filesystem"),
		Args:     []string{"--seed", remittest.Path("policies/filesystem/seed.yaml")},
	}
	for value, want := range map[string]string{"": "PROJECT is not set", link + "/missing": "cannot be found"} {
		config.Data = t.TempDir()
		serve := remittest.Command(t, config.ServeArgs()...)
		serve.Env = append(serve.Env, "PROJECT="+value)
		output, _ := serve.CombinedOutput()
		if serve.ProcessState.ExitCode() != 3 || !strings.Contains(string(output), want) {
			t.Errorf("PROJECT=%s: %s", value, output)
		}
	}
	config.Env = []string{"PROJECT=" + link + "/"}
	server := remittest.Start(t, config)
	found, err := server.Client(server.Token).Grants.ListGrants(t.Context(), &remitv1.ListGrantsRequest{Tenant: "local", Label: "project"})
	if err != nil || len(found.GetGrants()) != 1 || found.GetGrants()[0].GetSpec().GetResources()[0].GetId() != project {
		t.Errorf("%v, %v", found, err)
	}
}
