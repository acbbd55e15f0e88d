given:
  include: ../seed.yaml

tests:
  - name: an export reaches only the company's own people
    steps:
      - call: {grant: task, tool: export_invoices, args: {invoice_ids: [INV-1, INV-2], to: finance}}
        expect: {verdict: allow, policies: [export-own-customers, export-to-recipients]}
      - call: {grant: task, tool: export_invoices, args: {invoice_ids: [INV-1], to: auditors}}
        expect: {reason: forbidden, policies: no-outside-recipients, message: inside the company}

  - name: one invoice of somebody else's stops the whole export
    steps:
      - call: {grant: task, tool: export_invoices, args: {invoice_ids: [INV-1, INV-4], to: finance}}
        expect: no_permit
      - call: {grant: task, tool: export_invoices, args: {invoice_ids: [INV-1, INV-3], to: finance}}
        expect: allow

  - name: a helper gets only what it is given
    steps:
      - issue: {parent: task, subject: helper, tools: [get_invoice], resources: ['Customer::"northwind"'], ttl: 1h}
        as: helper
      - tools: helper
        expect: [get_invoice]
      - call: {grant: helper, tool: get_invoice, args: {invoice_id: INV-1}}
        expect: allow
      - call: {grant: helper, tool: get_invoice, args: {invoice_id: INV-3}}
        expect: resource_not_granted
      - call: {grant: helper, tool: export_invoices, args: {invoice_ids: [INV-1], to: finance}}
        expect: tool_not_granted

  - name: a user makes 20 exports an hour
    steps:
      - repeat:
          times: 20
          steps:
            - call: {grant: task, tool: export_invoices, args: {invoice_ids: [INV-1], to: finance}}
              as: export
              expect: allow
      - call: export
        expect: {reason: limit_exceeded, limit: exports}
      - advance: 61m
      - call: export
        expect: allow
