package prove_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/remit-pdp/remit/internal/author/prove"
	"github.com/remit-pdp/remit/internal/engine/bundle"
)

func thousandTools() bundle.Files {
	const tool = `- name: tool%d
  description: Pay.
  class: C1
  inputSchema:
    type: object
    required: [account, amount]
    properties: {account: {type: string}, amount: {type: integer, minimum: 1, maximum: %d}}
  resources: [{type: Account, from: /account}]
`
	var tools, rules strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&tools, tool, i, 100_000+i)
		rules.WriteString(permit(fmt.Sprint("tool", i), fmt.Sprintf(`principal in Team::"a" && context.input.amount < %d`, 100+i)))
	}
	rules.WriteString(`forbid (principal, action in Action::"remit:call", resource) when { resource.labels.contains("frozen") };`)
	return with(shop(rules.String()), "tools/shop.yaml", tools.String())
}

// BenchmarkOneChangeAmongAThousandTools reports the time to load and compare two bundles, over that to load them.
func BenchmarkOneChangeAmongAThousandTools(b *testing.B) {
	files := thousandTools()
	for name, edit := range map[string][2]string{
		"to one tool":          {"amount < 100 ", "amount <= 100 "},
		"narrowing every tool": {`contains("frozen")`, `containsAny(["frozen", "closed"])`},
		"widening every tool":  {`contains("frozen")`, `contains("closed")`},
	} {
		changed := with(files, "rules.cedar", strings.Replace(string(files["rules.cedar"]), edit[0], edit[1], 1))
		b.Run(name, func(b *testing.B) {
			var loading time.Duration
			for b.Loop() {
				began := time.Now()
				before, after := compile(b, files), compile(b, changed)
				loading += time.Since(began)
				for _, result := range must(prove.Compare(b.Context(), newSolver(b), before, after)) {
					if result.Verdict == prove.Undecided {
						b.Fatalf("%+v", result)
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(loading), "loads")
		})
	}
}
