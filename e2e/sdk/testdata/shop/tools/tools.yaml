- name: pay
  class: C3
  inputSchema:
    type: object
    required: [order, amount]
    properties:
      order: {type: string}
      amount: {type: number}
      notify: {type: boolean, default: true}
  resources: [{type: Order, from: /order}]
  derive: {account: resource.account}
  cost: {usd: /amount}

- name: transfer
  class: C3
  inputSchema:
    type: object
    required: [order]
    properties:
      order: {type: string}
      to: {type: object, properties: {account: {type: string}}}
  resources: [{type: Order, from: /order}]
  derive: {account: {from: resource.account, into: /to/account}}

- name: note
  class: C0
  inputSchema: {type: object, properties: {value: {}}}

- name: model
  class: C0
  estimate: [tokens]

- name: customer
  class: C1
  outputSchema: {type: object, required: [name], properties: {name: {type: string}}}
  output: {mask: [email], mask_fields: [/pin]}

- name: page
  class: C2
  output: {max_bytes: 40}

- name: wipe
  class: C3
