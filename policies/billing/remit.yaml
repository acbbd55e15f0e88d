timezone: UTC

approvals:
  t3: 4h # to answer a request for a large refund, and again to use the approval

limits:
  # However many runs and agents there are, one customer gets 1,000 a day without an operator.
  - id: refunds-per-customer
    tools: [refund]
    per: [derived.payee]
    unit: usd
    window: 24h
    max: 1000
    on_breach: {tier: T3}

  - id: exports
    tools: [export_invoices]
    per: [delegator]
    window: 1h
    max: 20

  # A run that keeps being refused is lost or misled.
  - id: probing
    per: [run]
    count: denials
    window: 10m
    max: 50
    on_breach: {halt: run}
