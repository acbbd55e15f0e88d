// Package early shortens the start of `remit hook`, which a coding agent waits for twice in each tool call. Most of that time
// goes to other packages' initializers, so main is too late. Go initializes this package before most of them, because it
// imports almost nothing.
package early

import (
	"os"
	"runtime/debug"
)

// hookGCPercent puts the first collection at 16 MiB. One during the start would cost more than deciding the call.
const hookGCPercent = 400

func init() {
	if len(os.Args) > 1 && os.Args[1] == "hook" {
		debug.SetGCPercent(hookGCPercent)
		postponeMetaSchemas()
	}
}
