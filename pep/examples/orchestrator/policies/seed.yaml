given:
  grants:
    report:
      tenant: acme
      delegator: User::"dana"
      subject: Agent::"orchestrator"
      tools: [llm]
      resources: ['Tenant::"acme"']
      budgets: {tokens: 10000}
      max_hops: 1
      ttl: 24h
