- name: echo
  class: C0
  inputSchema:
    type: object
    properties:
      value: {}
      mode: {type: string, default: plain}

- name: credit
  class: C3
  inputSchema:
    type: object
    required: [invoice_id]
    properties:
      invoice_id: {type: string}
      payee: {type: string}
  resources: [{type: Invoice, from: /invoice_id}]
  derive: {payee: {from: resource.customer, into: /payee}}

- name: customer
  class: C1
  output: {mask: [email], mask_fields: [/phone]}

- name: page
  class: C2

- name: sign
  class: C4

- name: wipe
  class: C0

- name: llm
  class: C0
  estimate: [tokens]
