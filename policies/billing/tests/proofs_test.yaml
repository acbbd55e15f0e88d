# What no edit of this bundle may ever allow. `remit test` proves each for all arguments and entities, with z3.
proofs:
  - name: no large refund without an operator
    never: {tool: refund, when: 'context.input.amount.greaterThan(decimal("100.0"))', without: T3}

  - name: no invoice of somebody else's customer is read, refunded or exported
    never:
      tool: [get_invoice, refund, export_invoices]
      when: resource is Invoice && resource.owner != context.delegator

  - name: no export reaches anyone outside the company
    never: {tool: export_invoices, when: resource is Recipient && !resource.internal}

  - name: only the billing team's agents get anything done
    never:
      tool: [get_invoice, refund, export_invoices]
      when: '!(principal in Team::"billing")'
