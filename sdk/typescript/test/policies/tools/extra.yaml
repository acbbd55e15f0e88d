- name: echo
  class: C0
  inputSchema:
    type: object
    properties:
      value: {}
      mode: { type: string, default: plain }
- name: tune
  class: C0
  inputSchema:
    type: object
    properties:
      rate: { type: number, default: 0.12345678901234567890123 }
- name: customer
  class: C1
  output: { mask: [email], mask_fields: [/phone] }
- name: page
  class: C2
- name: sign
  class: C4
- name: wipe
  class: C0
- name: llm
  class: C0
  inputSchema:
    type: object
    properties:
      model: { type: string }
  estimate: [tokens]
- name: find
  class: C0
  inputSchema:
    type: object
    properties:
      input: { type: string, maxLength: 5 }
- name: remind
  class: C0
  inputSchema:
    type: object
    required: [invoice_id]
    properties:
      invoice_id: { type: string }
      to: { type: object }
  resources: [{ type: Invoice, from: /invoice_id }]
  derive: { customer: { from: resource.customer, into: /to } }
