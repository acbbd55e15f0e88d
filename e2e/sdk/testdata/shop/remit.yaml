profiles:
  clerks:
    users: User::"dana"
    agents: [Agent::"clerk"]
    tools: [pay]
    resources: ['Tenant::"acme"']
    budgets: {usd: 100}
    trust_enforcer: true
