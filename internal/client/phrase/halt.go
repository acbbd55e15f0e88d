package phrase

import (
	"fmt"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/value/ident"
)

// Halt says what a halt stops. Unlike Target, it names a run as people know it.
func Halt(halt *remitv1.Halt) string {
	if halt.GetGrantAgent() == "" {
		return Target(halt.GetTarget())
	}
	label := OnlyIf(halt.GrantLabel != "", "“"+halt.GrantLabel+"” ")
	return fmt.Sprintf("the run %sof %s for %s in %s", label, halt.GrantAgent, halt.GrantUser, ident.TenantOf(halt.Target.GrantId))
}
