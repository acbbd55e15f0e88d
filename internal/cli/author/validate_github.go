package author

import (
	"strings"

	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client/phrase"
	"github.com/remit-pdp/remit/internal/value/diag"
)

// annotateProblems prints problems, as annotations under --format github.
func annotateProblems(out *base.Printer, problems diag.List) {
	if out.Format == "github" {
		out.Raw(strings.Join(phrase.Each(problems, annotation), ""))
	} else {
		out.Problems(problems)
	}
}

// annotation spells a problem as a workflow command of GitHub Actions. The text repeats the place,
// since a job's log shows nothing else of it.
func annotation(p diag.Problem) string {
	isWarning := p.Warning
	p.Warning = false // The command says so already.
	return base.Annotation{Position: p.Position, Warning: isWarning, Text: p.Error()}.String()
}
