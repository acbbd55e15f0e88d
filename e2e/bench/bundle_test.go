//go:build unix

package bench

import (
	"fmt"
	"strings"
)

const benchSchema = `entity Team;
entity User in [Team];
entity Agent in [Team] { role: String };
entity Account { frozen: Bool, revision: Long };
`

const benchContract = `- name: %s
  version: 1
  description: Move money out of an account.
  class: C3
  tier: T0
  tier_reason: Bounded by its limit.
  timeout: 24h
  inputSchema:
    type: object
    required: [account, amount, method, memo]
    properties:
      account: {type: string, maxLength: 32}
      amount: {type: integer, minimum: 1, maximum: %d}
      method: {type: string, maxLength: 16}
      memo: {type: string, maxLength: 200}
  resources: [{type: Account, from: /account}]
  cost: {usd: /amount}
`

const plainPolicy = `@id(%[1]q)
permit (principal, action == Action::%[1]q, resource)
when { principal.role == %q && context.input.amount < %d };
`

const richPolicies = `@id(%[1]q)
permit (principal in Team::%[2]q, action == Action::%[1]q, resource)
when { ["ach", "card", "wire"].contains(context.input.method) && context.input.amount < %[3]d };

@id("%[1]s-memo")
forbid (principal, action == Action::%[1]q, resource)
when { context.input.memo like "*password*" || context.input.memo like "*crypto*" || context.input.memo like "*gift card*" };
`

// perRunLimit is a setting that no run reaches.
const perRunLimit = "limits: [{id: calls, per: [run], max: 1000000000}]\n"

// writeBundle gives each tool a schema of its own, so that nothing can be shared between them.
func (s shape) writeBundle(dir, settings string) string {
	for role := range s.roles() {
		var contracts, policies strings.Builder
		for tool := role * toolsPerRole; tool < (role+1)*toolsPerRole; tool++ {
			fmt.Fprintf(&contracts, benchContract, toolName(tool), 100_000+tool)
			policy := richPolicies
			if isPlain(tool) {
				policy = plainPolicy
			}
			fmt.Fprintf(&policies, policy, toolName(tool), roleName(role), limitOf(tool))
		}
		writeFile(contracts.String(), dir, "tools", roleName(role)+".yaml")
		writeFile(policies.String(), dir, roleName(role)+".cedar")
	}
	writeFile(`@id("frozen") forbid (principal, action in Action::"remit:call", resource) when { resource.frozen };`, dir, "frozen.cedar")
	writeFile(benchSchema, dir, "types.cedarschema")
	writeFile("timezone: UTC\n"+settings, dir, "remit.yaml")
	return dir
}

// people returns the user, the teams and the agents, as JSON entities.
func (s shape) people() []string {
	const teamEntity = `{"uid":{"type":"Team","id":%q},"attrs":{},"parents":[]}`
	const agentEntity = `{"uid":{"type":"Agent","id":%q},"attrs":{"role":%[2]q},"parents":[{"type":"Team","id":%[2]q}]}`
	entities := []string{`{"uid":{"type":"User","id":"dana"},"attrs":{},"parents":[]}`}
	for role := range s.roles() {
		entities = append(entities, fmt.Sprintf(teamEntity, roleName(role)))
		for _, kind := range []string{"planner", "worker"} {
			entities = append(entities, fmt.Sprintf(agentEntity, agent(kind, role).Id, roleName(role)))
		}
	}
	return entities
}

func accountEntity(account, revision int) string {
	const entity = `{"uid":{"type":"Account","id":%q},"attrs":{"frozen":%v,"revision":%d},"parents":[]}`
	return fmt.Sprintf(entity, accountName(account), frozen(account), revision)
}
