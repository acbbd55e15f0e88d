package telemetry

import (
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/remit-pdp/remit/internal/engine/private"
	"github.com/remit-pdp/remit/internal/testkit/doctest"
)

// A prometheus.Desc gives its fields only as text.
var described = regexp.MustCompile(`fqName: "(remit_\w+)", help: "(.*?)", .*constLabels: \{(\w*).*\}, variableLabels: \{(.*)\}\}`)

func TestGeneratedPageOfMetrics(t *testing.T) {
	telemetry := New(slog.Default())
	telemetry.Observer()
	telemetry.WatchLane("decide", 1, nil)
	telemetry.WatchEngine(struct{ private.API }{}) // Nothing is collected, so it is never called.
	descriptions := make(chan *prometheus.Desc)
	go func() {
		telemetry.registry.Describe(descriptions)
		close(descriptions)
	}()

	var rows []string
	for description := range descriptions {
		fields := described.FindStringSubmatch(description.String())
		if fields != nil {
			labels := strings.ReplaceAll(fields[3]+fields[4], ",", ", ")
			rows = append(rows, doctest.Row(fields[1], labels, fields[2]))
		}
	}
	slices.Sort(rows)
	doctest.Generated(t, "docs/reference/metrics.md", "\n| Metric | Labels | Meaning |\n|---|---|---|\n"+strings.Join(rows, ""))
}
