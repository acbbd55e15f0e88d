# The tests lay this folder over a copy of policies/billing. This file replaces its limits, which would count across tests.
approvals:
  in_client: [sign]

profiles:
  support:
    users: User::"dana"
    agents: [Agent::"billing"]
    tools: [get_invoice, refund]
    resources: ['Tenant::"acme"']
    budgets: {usd: 100}
    trust_enforcer: true
