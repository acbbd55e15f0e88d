- name: add_ticket_comment
  title: Comment on a ticket
  description: Add a comment that the ticket's requester can read.
  class: C3
  annotations: {readOnlyHint: false, destructiveHint: false, idempotentHint: false}
  inputSchema:
    type: object
    required: [ticket_id, text]
    properties:
      ticket_id: {type: string, pattern: "^T-[0-9]+$", maxLength: 32}
      text: {type: string, minLength: 1, maxLength: 4000}
  outputSchema:
    type: object
    required: [comment_id]
    properties:
      comment_id: {type: string}
  resources:
    - {type: Ticket, from: /ticket_id}
  scan: [/text]
  undo: https://desk.acme.example/comments/{effect_ref}/delete

- name: reset_password
  title: Reset a password
  description: Reset the password of the account that a ticket is about, and send its owner a link to choose a new one.
  class: C4
  annotations: {readOnlyHint: false, destructiveHint: true, idempotentHint: false}
  inputSchema:
    type: object
    required: [ticket_id]
    properties:
      ticket_id: {type: string, pattern: "^T-[0-9]+$", maxLength: 32}
  outputSchema:
    type: object
    required: [reset_id]
    properties:
      reset_id: {type: string}
  resources:
    - {type: Ticket, from: /ticket_id}
  # The agent has no argument with which to name an account.
  derive: {account: resource.account}

- name: create_change_request
  title: Request a change
  description: Ask for a change to a system, on behalf of a ticket.
  class: C3
  tier: T3
  annotations: {readOnlyHint: false, destructiveHint: false, idempotentHint: false}
  inputSchema:
    type: object
    required: [ticket_id, summary]
    properties:
      ticket_id: {type: string, pattern: "^T-[0-9]+$", maxLength: 32}
      summary: {type: string, minLength: 1, maxLength: 500}
      emergency: {type: boolean, default: false, description: Skip the change window.}
      label: {type: string, pattern: "^[a-z-]{1,32}$", description: A word to file it under.}
  outputSchema:
    type: object
    required: [change_id]
    properties:
      change_id: {type: string}
  resources:
    - {type: Ticket, from: /ticket_id}
  immaterial: [/label]
  undo: https://desk.acme.example/changes/{effect_ref}/withdraw
