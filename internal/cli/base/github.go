package base

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/remit-pdp/remit/internal/value/diag"
)

// Annotation is a remark that GitHub Actions shows at a line of a pull request.
type Annotation struct {
	diag.Position // without a file, it is about the whole job
	Warning       bool
	Title         string // may be empty
	Text          string // has no control character but the line break
}

// String spells the annotation as a workflow command.
func (a Annotation) String() string {
	escape := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C").Replace
	var properties []string
	if a.File != "" {
		properties = append(properties, "file="+escape(diag.Printable(filepath.ToSlash(a.File))))
	}
	if a.Line > 0 {
		properties = append(properties, fmt.Sprintf("line=%d", a.Line))
	}
	if a.Column > 0 {
		properties = append(properties, fmt.Sprintf("col=%d", a.Column))
	}
	if a.Title != "" {
		properties = append(properties, "title="+escape(diag.Printable(a.Title)))
	}
	severity := "error"
	if a.Warning {
		severity = "warning"
	}
	text := strings.NewReplacer("%", "%25", "\n", "%0A").Replace(a.Text)
	return fmt.Sprintf("::%s %s::%s\n", severity, strings.Join(properties, ","), text)
}

// WithoutCommands keeps GitHub Actions from taking anything that show prints for a workflow command. A line that starts
// with a file's name could otherwise be one, and the pull request chooses that name.
func (p *Printer) WithoutCommands(show func()) {
	if p.Format != "github" {
		show()
		return
	}
	token := rand.Text()
	p.Raw("::stop-commands::" + token + "\n")
	show()
	p.Raw("::" + token + "::\n")
}
