name: get_invoice
version: 1
description: Read one invoice.
class: C1
annotations: {readOnlyHint: true, openWorldHint: false}
inputSchema:
  type: object
  required: [invoice_id]
  properties:
    invoice_id: {type: string, pattern: "^INV-[0-9]+$", maxLength: 32}
outputSchema:
  type: object
  required: [invoice_id, customer, total]
  properties:
    invoice_id: {type: string}
    customer: {type: string}
    total: {type: number}
resources:
  - {type: Invoice, from: /invoice_id}
