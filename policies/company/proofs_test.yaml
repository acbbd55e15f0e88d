# What no edit of this bundle may ever allow. `remit test` proves it for all arguments and entities, with z3.
proofs:
  - name: no credit is issued for a trainee
    never: {tool: issue_credit, when: 'context.delegator in Team::"trainees"'}
