# Two tenants to try things on: remit serve --policies policies/billing --seed policies/billing/seed.yaml
given:
  entities:
    acme: seed/acme.json
    globex: seed/globex.json
  grants:
    task:
      tenant: acme
      delegator: User::"dana"
      subject: Agent::"billing"
      tools: [get_invoice, refund, export_invoices]
      resources: ['Tenant::"acme"']
      budgets: {usd: 100}
      ttl: 24h
      max_hops: 1
    globex-task:
      tenant: globex
      delegator: User::"gus"
      subject: Agent::"billing"
      tools: [get_invoice, refund, export_invoices]
      resources: ['Tenant::"globex"']
      budgets: {usd: 100}
      ttl: 24h
      max_hops: 1
