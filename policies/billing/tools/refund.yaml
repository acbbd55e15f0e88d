name: refund
version: 1
description: Refund all or part of an invoice.
class: C5
tier: T0
tier_reason: Small refunds are automatic; policy sends larger ones to an operator.
annotations: {readOnlyHint: false, destructiveHint: true, idempotentHint: false}
inputSchema:
  type: object
  required: [invoice_id, amount]
  properties:
    invoice_id: {type: string, pattern: "^INV-[0-9]+$", maxLength: 32}
    amount: {type: number, exclusiveMinimum: 0}
    note: {type: string, maxLength: 500}
outputSchema:
  type: object
  required: [refund_id]
  properties:
    refund_id: {type: string}
resources:
  - {type: Invoice, from: /invoice_id}
# The money goes to the invoice's customer. The agent has no argument with which to say otherwise.
derive: {payee: resource.customer}
cost: {usd: /amount}
scan: [/note]
sensitive: [/note]
