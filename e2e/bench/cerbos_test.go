//go:build unix

package bench

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
)

const cerbosConfig = `server: {grpcListenAddr: %q, httpListenAddr: %q}
storage: {driver: disk, disk: {directory: %q, watchForChanges: false}}
audit: {enabled: true, accessLogsEnabled: false, decisionLogsEnabled: true, backend: file, file: {path: %q}}
telemetry: {disabled: true}
`

const cerbosPolicy = `apiVersion: api.cerbos.dev/v1
resourcePolicy:
  version: default
  resource: %s
  rules:
    - {actions: [call], effect: EFFECT_DENY, roles: ["*"], condition: {match: {expr: R.attr.frozen}}}
`

// Cerbos has no groups of principals, so a role stands for the team too.
const cerbosPlainRule = `    - {actions: [call], effect: EFFECT_ALLOW, roles: [%s], condition: {match: {expr: R.attr.amount < %d}}}
`

const cerbosRichRules = `    - actions: [call]
      effect: EFFECT_ALLOW
      roles: [%s]
      condition: {match: {expr: 'R.attr.method in ["ach", "card", "wire"] && R.attr.amount < %d'}}
    - actions: [call]
      effect: EFFECT_DENY
      roles: ["*"]
      condition: {match: {expr: 'R.attr.memo.contains("password") || R.attr.memo.contains("crypto") || R.attr.memo.contains("gift card")'}}
`

// cerbos stores no resources, so each request brings the account's attributes.
func (p *plan) cerbos() *contender {
	program, err := exec.LookPath("cerbos")
	if err != nil {
		p.lacks("cerbos", againstCerbos, latency, memory)
		return nil
	}
	dir, address, web := p.TempDir(), freeAddress(), freeAddress()
	for tool := range p.tools {
		rules := cerbosRichRules
		if isPlain(tool) {
			rules = cerbosPlainRule
		}
		policy := fmt.Sprintf(cerbosPolicy+rules, toolName(tool), roleName(tool/toolsPerRole), limitOf(tool))
		writeFile(policy, dir, "policies", toolName(tool)+".yaml")
	}
	settings := fmt.Sprintf(cerbosConfig, address, web, filepath.Join(dir, "policies"), filepath.Join(dir, "decisions.log"))
	config := writeFile(settings, dir, "config.yaml")
	command := exec.Command(program, "server", "--config", config, "--log-level", "error")
	command.Env = append(command.Environ(), "CERBOS_NO_TELEMETRY=1")
	server := p.launch(command, listening(address))
	conn := p.dial(context.Background(), address)
	c := p.asking("Cerbos", checkResourcesRequest, func(_ int, request []byte) (bool, error) {
		const resultsField, actionsField, effectField, allow, deny = 2, 2, 2, 1, 2
		response, err := conn.invoke("/cerbos.svc.v1.CerbosService/CheckResources", request)
		effect := fieldAt(response, resultsField, actionsField, effectField)
		if err != nil || len(effect) != 1 || effect[0] != allow && effect[0] != deny {
			return false, fmt.Errorf("cerbos answered %x: %w", response, err)
		}
		return effect[0] == allow, nil
	})
	c.server = server
	c.heapURL = "http://" + web + "/_cerbos/metrics"
	return c
}

// checkResourcesRequest encodes a cerbos.request.v1.CheckResourcesRequest.
func checkResourcesRequest(q question) []byte {
	attribute := func(name string, value any) []byte {
		return field(4, slices.Concat(field(1, name), field(2, must(proto.Marshal(must(structpb.NewValue(value)))))))
	}
	principal := slices.Concat(field(1, agent("worker", q.role).Id), field(3, roleName(q.role)))
	resource := slices.Concat(
		field(1, toolName(q.tool)),
		field(3, accountName(q.account)),
		attribute("amount", q.amount),
		attribute("method", q.method),
		attribute("memo", q.memo),
		attribute("frozen", frozen(q.account)),
	)
	return slices.Concat(field(3, principal), field(4, slices.Concat(field(1, "call"), field(2, resource))))
}
