package early

import (
	"runtime"
	"unsafe"
)

// The JSON Schema library compiles the meta-schemas of five drafts in its init function, and offers no way to do that later.
// It is a quarter of the hook's time, and only a call of an MCP tool needs it. So this file takes that function off the
// runtime's list, and runs it on demand. Delete the file when the library loads them lazily itself.

const metaSchemaInit = "github.com/santhosh-tekuri/jsonschema/v6.init.0"

// schemaTask is the runtime's initTask for the library.
//
//go:linkname schemaTask github.com/santhosh-tekuri/jsonschema/v6..inittask
var schemaTask struct {
	started   uint32
	count     uint32
	functions [2]uintptr // the addresses of the code that sets the package's variables, and of its init function
}

var postponed func()

// postponeMetaSchemas changes nothing unless the list is just as expected, so another version of Go or of the library can
// only make the hook slower. A test in e2e/setup would then fail.
func postponeMetaSchemas() {
	last := &schemaTask.functions[1]
	if schemaTask.started != 0 || schemaTask.count != 2 || runtime.FuncForPC(*last).Name() != metaSchemaInit {
		return
	}
	schemaTask.count = 1
	postponed = *(*func())(unsafe.Pointer(&last)) // A func value points to the address of its code.
}

// LoadMetaSchemas does what was postponed. The hook must call it before it parses a contract, from one goroutine.
func LoadMetaSchemas() {
	if postponed != nil {
		postponed()
		postponed = nil
	}
}
