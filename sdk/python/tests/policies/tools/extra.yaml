- name: echo
  class: C0
  inputSchema:
    type: object
    properties:
      value: {}
      mode: {type: string, default: plain}

- name: mail
  class: C3
  inputSchema:
    type: object
    required: [to]
    properties:
      to: {type: string}
      internal: {type: boolean}
  resources: [{type: Recipient, from: /to}]
  derive: {internal: {from: resource.internal, into: /internal}}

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
