- name: get_invoice
  version: 1
  description: Read an invoice.
  class: C1
  inputSchema: {type: object, required: [invoice], properties: {invoice: {type: string}, format: {type: string, default: text}}}
  resources: [{type: Invoice, from: /invoice}]

- name: refund
  version: 1
  description: Refund an invoice.
  class: C5
  tier: T0
  tier_reason: Policy asks for approval of large ones.
  inputSchema:
    type: object
    required: [invoice, amount]
    properties: {invoice: {type: string}, amount: {type: number}, pin: {type: string}, memo: {type: string}}
  resources: [{type: Invoice, from: /invoice}]
  derive: {payee: resource.customer}
  cost: {usd: /amount}
  sensitive: [/pin]
  immaterial: [/memo]

- name: export
  version: 1
  description: Mail a report to an alias.
  class: C1
  inputSchema:
    type: object
    required: [to]
    properties: {to: {type: string}, cc: {type: [string, "null"]}, tags: {type: array, items: {type: string}}}
  resources: [{type: Alias, from: /to, expand: members}]

- name: read_file
  version: 1
  description: Read a file.
  class: C1
  inputSchema: {type: object, required: [path], properties: {path: {type: string}}}
  resources: [{kind: path, from: /path}]

- name: calc
  version: 1
  description: Compute.
  class: C0
  inputSchema:
    type: object
    properties: {count: {type: integer}, amount: {type: number}, role: {type: string}, extra: {type: object}}

- name: llm
  version: 1
  description: Ask a model.
  class: C0
  inputSchema: {type: object, properties: {}}
  estimate: [tokens]

- name: fetch
  version: 1
  description: Read a page.
  class: C2
  inputSchema: {type: object, required: [url], properties: {url: {type: string}}}
  resources: [{kind: url, from: /url}]

- name: comment
  version: 1
  description: Comment on a ticket.
  class: C3
  undo: https://tickets.example/undo/{effect_ref}
  inputSchema: {type: object, required: [ticket], properties: {ticket: {type: string}}}
  resources: [{type: Ticket, from: /ticket}]

- name: reset
  version: 1
  description: Reset a password.
  class: C4
  inputSchema: {type: object, properties: {try: {type: integer}}}

- name: wipe
  version: 1
  description: Delete everything.
  class: C5
  inputSchema: {type: object, properties: {}}
