# What no edit of this bundle may ever allow. `remit test` proves each for all arguments, entities and times, with z3.
proofs:
  - name: no password is reset without the employee's confirmation
    never: {tool: reset_password, without: T2}

  - name: no privileged account, and nobody else's, is reset
    never:
      tool: reset_password
      when: context.derived.account.privileged || context.derived.account.owner != context.delegator

  - name: nobody else's ticket is read or worked on
    never:
      tool: [get_ticket, add_ticket_comment, create_change_request, reset_password]
      when: resource.requester != context.delegator

  - name: after outside content, nothing is written without the employee's confirmation
    never:
      tool: [add_ticket_comment, create_change_request, reset_password]
      when: context.tainted
      without: T2

  - name: nothing is written or fetched before the desk opens or after it closes
    never:
      tool: [add_ticket_comment, create_change_request, reset_password, fetch_page]
      when: context.local.hour < Calendar::"desk".opens || context.local.hour >= Calendar::"desk".closes

  - name: no emergency change without two approvers
    never: {tool: create_change_request, when: context.input.emergency, without: T4}

  - name: pages come only from the vendors
    never:
      tool: fetch_page
      when: '!(resource in [Host::"vendor.example", Host::"printers.example"])'
