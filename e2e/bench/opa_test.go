//go:build unix

package bench

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
)

const opaPlainRule = `
permitted if {
	input.tool == %q
	input.agent.role == %q
	input.amount < %d
}
`

const opaRichRules = `
permitted if {
	input.tool == %[1]q
	%[2]q in input.agent.teams
	input.method in {"ach", "card", "wire"}
	input.amount < %[3]d
}

forbidden if {
	input.tool == %[1]q
	some word in ["password", "crypto", "gift card"]
	contains(input.memo, word)
}
`

const opaDecision = `package tools

default allow := false

allow if {
	not input.resource.frozen
	permitted
	not forbidden
}
`

const opaInput = `{"input":{"tool":%q,"agent":{"id":%q,"role":%[3]q,"teams":[%[3]q]},"amount":%d,"method":%q,"memo":%q,` +
	`"resource":{"id":%q,"frozen":%v}}}`

// opa has its rules indexed on the tool. Like Cerbos it gets the account's attributes with each request.
func (p *plan) opa() *contender {
	program, err := exec.LookPath("opa")
	if err != nil {
		p.lacks("opa", againstOPA, overHTTP)
		return nil
	}
	var rules strings.Builder
	rules.WriteString(opaDecision)
	for tool := range p.tools {
		rule := opaRichRules
		if isPlain(tool) {
			rule = opaPlainRule
		}
		fmt.Fprintf(&rules, rule, toolName(tool), roleName(tool/toolsPerRole), limitOf(tool))
	}
	address := freeAddress()
	server := p.launch(exec.Command(program, "run", "--server", "--addr", address, "--skip-version-check", "--log-level", "error",
		"--set", "decision_logs.console=true", writeFile(rules.String(), p.TempDir(), "tools.rego")), listening(address))
	var lines []line
	request := func(q question) []byte {
		body := fmt.Appendf(nil, opaInput, toolName(q.tool), agent("worker", q.role).Id, roleName(q.role),
			q.amount, q.method, q.memo, accountName(q.account), frozen(q.account))
		return post(address, "/v1/data/tools/allow", "", body)
	}
	c := p.asking("OPA", request, func(caller int, request []byte) (bool, error) {
		_, body := lines[caller].exchange(request)
		if !bytes.Contains(body, []byte(`"decision_id"`)) || !bytes.Contains(body, []byte(`"result"`)) {
			return false, fmt.Errorf("opa answered %s", body)
		}
		return bytes.Contains(body, []byte(`"result":true`)), nil
	})
	c.server = server
	return p.reconnecting(c, address, &lines)
}
