//go:build linux

package deploy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

const prometheusURL = "http://127.0.0.1:9090"

var alerts = remittest.Path("deploy/prometheus/alerts.yaml")

func TestPromtoolAcceptsTheAlertsAndEachFiresInItsCase(t *testing.T) {
	needTools(t)
	succeed(t, exec.Command("promtool", "check", "rules", alerts))
	succeed(t, exec.Command("promtool", "test", "rules", remittest.Path("deploy/prometheus/alerts_test.yaml")))
}

func hasResults(t *testing.T, query string) bool {
	status, body := get(prometheusURL + "/api/v1/query?query=" + url.QueryEscape(query))
	if status != http.StatusOK {
		t.Fatalf("%s: %s", query, body)
	}
	var answer struct{ Data struct{ Result []any } }
	must(0, json.Unmarshal([]byte(body), &answer))
	return len(answer.Data.Result) > 0
}

func dashboardQueries() (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(0, json.Unmarshal([]byte(readFile(remittest.Path("deploy/grafana/dashboard.json"))), &dashboard))
	variables := strings.NewReplacer("$job", "remit", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	return queries
}

func TestPrometheusAnswersEveryQueryOfTheDashboard(t *testing.T) {
	needTools(t)
	config := remittest.Billing()
	config.Policies = t.TempDir()
	must(0, os.CopyFS(config.Policies, os.DirFS(billing)))
	writeFile(filepath.Join(config.Policies, "trial.cedar"), `
@id("trial") @shadow forbid (principal, action == Action::"refund", resource);
@id("overflow") forbid (principal, action == Action::"get_invoice", resource) when { 9223372036854775807 + 1 > 0 };
`)
	server := remittest.Start(t, config)
	contains(t, server.Run(refund60...).Stdout, "allow")
	contains(t, server.Run("call", "get_invoice", `{"invoice_id":"INV-1"}`, "--grant", "task").Stdout, "policy_error")
	contains(t, server.Run("whoami", "--token", "wrong").Stderr, "remit: ")

	settings := filepath.Join(t.TempDir(), "prometheus.yaml")
	writeFile(settings, fmt.Sprintf(`
global: {scrape_interval: 2s, evaluation_interval: 2s}
rule_files: [%q]
scrape_configs: [{job_name: remit, static_configs: [{targets: [%q]}]}]
`, alerts, strings.TrimPrefix(server.HTTP, "http://")))
	flags := []string{"--config.file", settings, "--storage.tsdb.path", t.TempDir(), "--web.listen-address", "127.0.0.1:9090"}
	background(t, exec.CommandContext(t.Context(), "prometheus", flags...))
	awaitOK(t, prometheusURL+"/-/ready")

	queries := dashboardQueries()
	if len(queries) == 0 {
		t.Fatal("the dashboard has no query")
	}
	for _, query := range append(queries, `ALERTS{alertname="RemitDeniesByFault", reason="policy_error"}`) {
		waitFor(t, "a result of "+query, func() bool { return hasResults(t, query) })
	}
}
