package e2e

import (
	"regexp"
	"slices"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/remittest"
)

// `make deploy-check` goes further: it has a real Prometheus run each query, which also tries the labels.
func TestAlertsAndDashboardNameOnlyMetricsThatExist(t *testing.T) {
	t.Parallel()
	config := remittest.Billing()
	config.Policies = billingWith(t, `@id("trial") @shadow forbid (principal, action == Action::"refund", resource);`)
	server := remittest.Start(t, config)
	succeeds(t, server.Run("call", "refund", `{"invoice_id":"INV-1","amount":1}`, "--grant", "task"))

	metrics := awaitMetrics(t, server, "remit_shadow_matches_total")
	var exported []string
	for _, sample := range regexp.MustCompile(`(?m)^(\w+)[{ ]`).FindAllStringSubmatch(metrics, -1) {
		exported = append(exported, sample[1])
	}
	for _, file := range []string{"deploy/prometheus/alerts.yaml", "deploy/grafana/dashboard.json"} {
		named := regexp.MustCompile(`\b(remit|go|process)_\w+`).FindAllString(repositoryText(t, file), -1)
		if len(named) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, name := range named {
			if !slices.Contains(exported, name) {
				t.Errorf("%s names %s, which the server does not export", file, name)
			}
		}
	}
}
