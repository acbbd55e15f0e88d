name: export_invoices
version: 1
description: Mail copies of invoices to everyone behind a recipient alias.
class: C5
tier: T0
tier_reason: Policy lets an export reach only the company's own people.
annotations: {readOnlyHint: false, destructiveHint: false, idempotentHint: false}
inputSchema:
  type: object
  required: [invoice_ids, to]
  properties:
    invoice_ids:
      type: array
      minItems: 1
      maxItems: 100
      items: {type: string, pattern: "^INV-[0-9]+$", maxLength: 32}
    to: {type: string, maxLength: 64, description: "An alias, such as finance."}
outputSchema:
  type: object
  required: [export_id]
  properties:
    export_id: {type: string}
resources:
  - {type: Invoice, from: /invoice_ids, as: source}
  # The alias is replaced by its members, so the grant and the policies judge who really gets the mail.
  - {type: Alias, from: /to, as: destination, expand: members}
