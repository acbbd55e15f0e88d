# The tests lay this folder over a copy of policies/billing.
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
