//go:build linux

package setup

import (
	"regexp"
	"strconv"
	"testing"
)

// schemaAllocations counts what the JSON Schema library allocates before main, which does not depend on the machine's speed.
func (l *laptop) schemaAllocations(args ...string) int {
	command := l.command(l.program, args...)
	command.Env = append(command.Env, "GODEBUG=inittrace=1")
	trace := must(command.CombinedOutput())
	found := regexp.MustCompile(`santhosh-tekuri/jsonschema/v6 @.* (\d+) allocs`).FindSubmatch(trace)
	if found == nil {
		l.Fatalf("the trace does not name the library:\n%s", trace)
	}
	return must(strconv.Atoi(string(found[1])))
}

func TestTheHookCompilesMetaSchemasOnlyForAContract(t *testing.T) {
	onLaptop(t, func(l *laptop) {
		hook := l.schemaAllocations("hook", "--help")
		other := l.schemaAllocations("version")
		if hook > other/10 {
			l.Errorf("the library allocates %d times at the hook's start, and %d times at another command's", hook, other)
		}

		l.setUp()
		l.remit("stop")
		l.write(".remit/policies/tools/crm.yaml", `{name: crm_find, class: C1, inputSchema: {type: object, properties: {name: {type: string}}}}`)
		l.write(".remit/policies/crm.cedar", `permit (principal, action == Action::"crm_find", resource);`)
		if refusal := l.beforeCall("s", "mcp__crm__find", map[string]string{"name": "Ada"}); refusal != "" {
			l.Errorf("a call that fits the contract was refused: %s", refusal)
		}
		l.contains(l.beforeCall("s", "mcp__crm__find", map[string]string{"nickname": "Ada"}), "/nickname")
	})
}
