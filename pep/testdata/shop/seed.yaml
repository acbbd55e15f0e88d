given:
  entities:
    acme:
      - {uid: 'Order::"o1"', attrs: {account: A-1}}
  grants:
    lead: {tenant: acme, delegator: dana, subject: manager, tools: [pay], resources: ['Tenant::"acme"'], budgets: {usd: 100}, ttl: 48h, max_hops: 1}
    task: {parent: lead, subject: clerk, tools: [pay], resources: ['Tenant::"acme"'], budgets: {usd: 100}, ttl: 24h}
