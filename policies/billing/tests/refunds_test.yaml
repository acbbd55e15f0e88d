given:
  include: ../seed.yaml
  grants:
    large:
      tenant: acme
      delegator: User::"dana"
      subject: Agent::"billing"
      tools: [refund]
      resources: ['Tenant::"acme"']
      budgets: {usd: 5000}
      ttl: 7d

tests:
  - name: a refund is charged to the budget and paid to the invoice's customer
    steps:
      - call: {grant: task, tool: refund, args: {invoice_id: INV-1, amount: 19.99}}
        as: refund
        expect: {verdict: allow, policies: refund-own-customers, derived: {payee: 'Customer::"northwind"'}, cost: {usd: 19.99}}
      - budget: task
        expect: {usd: {spent: 19.99, held: 0, remaining: 80.01}}
      - log: refund
        expect: [authorize, commit, report]

  - name: only the user's own invoices, in their own tenant
    steps:
      - call: {grant: task, tool: get_invoice, args: {invoice_id: INV-1}}
        expect: {verdict: allow, policies: read-own-customers}
      - call: {grant: task, tool: get_invoice, args: {invoice_id: INV-4}}
        expect: no_permit
      - call: {grant: task, tool: refund, args: {invoice_id: INV-4, amount: 1}}
        expect: no_permit
      - call: {grant: task, tool: refund, args: {invoice_id: INV-9, amount: 1}}
        as: foreign
        expect: resource_not_granted
      - call: {like: foreign, grant: globex-task}
        expect: allow

  - name: a hold counts against the budget until it is released
    steps:
      - authorize: {grant: task, tool: refund, args: {invoice_id: INV-1, amount: 60}}
        as: first
        expect: allow
      - reserve: first
        expect: allow
      - call: {grant: task, tool: refund, args: {invoice_id: INV-2, amount: 60}}
        as: second
        expect: {reason: budget_exceeded, remaining: 40}
      - release: first
      - call: second
        expect: allow

  - name: a revoked grant cannot commit
    steps:
      - call: {grant: task, tool: refund, args: {invoice_id: INV-1, amount: 20}}
        expect: allow
      - authorize: {grant: task, tool: refund, args: {invoice_id: INV-1, amount: 30}}
        as: second
        expect: allow
      - revoke: task
        expect: {calls_in_flight: 0}
      - commit: second
        expect: {verdict: deny, reason: grant_revoked}
      - budget: task
        expect: {usd: {spent: 20}}

  - name: a retry with the same key refunds once
    steps:
      - call: {grant: task, tool: refund, args: {invoice_id: INV-1, amount: 20}, idempotency_key: k1, report: {result: {refund_id: R-1}}}
        as: refund
        expect: allow
      - call: refund
        expect: {verdict: duplicate, result: {refund_id: R-1}}
      - budget: task
        expect: {usd: {spent: 20}}

  - name: a refund over 100 needs an operator
    steps:
      - call: {grant: large, tool: refund, args: {invoice_id: INV-1, amount: 100}}
        expect: allow
      - call: {grant: large, tool: refund, args: {invoice_id: INV-1, amount: 100.01}}
        as: refund
        expect: {verdict: approval_required, tiers: T3, policies: large-refund, notices: approval}
      - approve: {decision: refund, by: eli}
        expect: {error: not_an_approver}
      - approve: {decision: refund, by: olga}
        expect: approved
      - call: refund
        expect: allow

  - name: an approval covers neither another amount, nor another tenant, nor another payee
    steps:
      - call: {grant: large, tool: refund, args: {invoice_id: INV-1, amount: 250}}
        as: refund
        expect: approval_required
      - approve: {decision: refund, by: olga}
      - call: {like: refund, args: {invoice_id: INV-1, amount: 251}}
        expect: approval_required
      - revise: {grant: globex-task, budgets: {usd: 500}}
      - call: {like: refund, grant: globex-task}
        expect: approval_required
      - authorize: refund
        expect: allow
      - put:
          tenant: acme
          entities:
            - {uid: 'Invoice::"INV-1"', attrs: {owner: {type: User, id: dana}, customer: {type: Customer, id: contoso}}}
      - call: refund
        expect: approval_required

  - name: one customer gets 1,000 a day without an operator
    steps:
      - repeat:
          times: 10
          steps:
            - call: {grant: large, tool: refund, args: {invoice_id: INV-1, amount: 100}}
              expect: allow
      - call: {grant: large, tool: refund, args: {invoice_id: INV-2, amount: 1}}
        as: more
        expect: {verdict: approval_required, tiers: T3}
      - call: {grant: large, tool: refund, args: {invoice_id: INV-3, amount: 1}}
        expect: allow
      - advance: 24h1s
      - call: more
        expect: allow

  - name: a run that keeps being refused is halted
    steps:
      - repeat:
          times: 49
          steps:
            - call: {grant: task, tool: get_invoice, args: {invoice_id: INV-10$i}}
              expect: resource_not_granted
      - call: {grant: task, tool: get_invoice, args: {invoice_id: INV-1}}
        as: read
        expect: allow
      - call: {grant: task, tool: get_invoice, args: {invoice_id: INV-4}}
        expect: no_permit
      - call: read
        expect: halted
