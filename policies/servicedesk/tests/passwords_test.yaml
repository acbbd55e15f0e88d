given:
  include: ../seed.yaml

tests:
  - name: the employee confirms a reset with a second factor, and it is made once
    steps:
      - call: {grant: task, tool: reset_password, args: {ticket_id: T-1}}
        as: reset
        expect: {verdict: approval_required, tiers: T2, notices: approval}
      - approve: {decision: reset, by: olga}
        expect: {error: not_an_approver}
      - approve: {decision: reset, by: dana, step_up: false}
        expect: {error: step_up_required}
      - approve: {decision: reset, by: dana}
        expect: approved
      - call: reset
        expect: {verdict: allow, policies: reset-own-password, derived: {account: 'Account::"dana"'}}
      - call: reset
        expect: approval_required

  - name: the agent cannot name the account
    steps:
      - call: {grant: task, tool: reset_password, args: {ticket_id: T-1, account: eli}}
        expect: invalid_arguments
      - call: {grant: task, tool: reset_password, args: {ticket_id: T-1}}
        expect: approval_required

  - name: a reset through somebody else's ticket, or of their account, is denied and an analyst is told
    steps:
      - repeat:
          over: [T-2, T-4]
          index: ticket
          steps:
            - call: {grant: task, tool: reset_password, args: {ticket_id: $ticket}}
              expect:
                reason: forbidden
                policies: somebody-elses-reset
                notices: {kind: policy, rule: somebody-elses-reset, channels: analysts}
      - call: {grant: eli-task, tool: reset_password, args: {ticket_id: T-2}}
        as: own
        expect: approval_required
      - approve: {decision: own, by: eli}
      - call: own
        expect: {verdict: allow, notices: []}

  - name: a privileged account is never reset, and no request is opened
    steps:
      - call: {grant: eli-task, tool: reset_password, args: {ticket_id: T-3}}
        expect:
          reason: forbidden
          policies: no-privileged-resets
          notices: {kind: policy, rule: no-privileged-resets, channels: analysts}
      - call: {grant: eli-task, tool: reset_password, args: {ticket_id: T-2}}
        expect: {verdict: approval_required, notices: approval}

  - name: an approval does not lift the ban on an account that has become privileged
    steps:
      - call: {grant: task, tool: reset_password, args: {ticket_id: T-1}}
        as: reset
        expect: approval_required
      - approve: {decision: reset, by: dana}
      - authorize: reset
        as: approved
        expect: allow
      - put:
          tenant: acme
          entities: {uid: 'Account::"dana"', attrs: {owner: {type: User, id: dana}, privileged: true}}
      - commit: approved
        expect: {reason: forbidden, policies: no-privileged-resets}

  - name: a request must be answered within five minutes
    steps:
      - call: {grant: task, tool: reset_password, args: {ticket_id: T-1}}
        as: reset
        expect: approval_required
      - advance: 6m
      - approve: {decision: reset, by: dana}
        expect: {error: approval_expired}
      - call: reset
        as: reset
        expect: {verdict: approval_required, notices: approval}
      - advance: 4m
      - approve: {decision: reset, by: dana}
      - call: reset
        expect: allow

  - name: an approval must be used within five minutes
    steps:
      - call: {grant: task, tool: reset_password, args: {ticket_id: T-1}}
        as: reset
        expect: approval_required
      - approve: {decision: reset, by: dana}
      - advance: 6m
      - call: reset
        as: reset
        expect: {verdict: approval_required, notices: approval}
      - approve: {decision: reset, by: dana}
      - advance: 4m
      - call: reset
        expect: allow

  - name: an account is reset twice a day, through whichever ticket
    steps:
      - repeat:
          over: [T-1, T-5]
          index: ticket
          steps:
            - call: {grant: task, tool: reset_password, args: {ticket_id: $ticket}}
              as: reset
              expect: approval_required
            - approve: {decision: reset, by: dana}
            - call: reset
              expect: allow
      - call: reset
        expect: {reason: limit_exceeded, limit: resets}
      - call: {grant: eli-task, tool: reset_password, args: {ticket_id: T-2}}
        expect: approval_required
      - advance: 25h
      - call: reset
        as: reset
        expect: approval_required
      - approve: {decision: reset, by: dana}
      - call: reset
        expect: allow

  - name: the 31st reset in an hour is denied, across tenants and the top of the hour, and one page is sent
    steps:
      - advance: {to: 2026-03-02T10:45:00Z}
      - repeat:
          over: [acme, globex]
          index: tenant
          steps:
            - repeat:
                times: 15
                steps:
                  - put:
                      tenant: $tenant
                      entities:
                        - {uid: 'User::"user$i"'}
                        - {uid: 'Account::"user$i"', attrs: {owner: {type: User, id: user$i}, privileged: false}}
                        - {uid: 'Ticket::"T-10$i"', attrs: {requester: {type: User, id: user$i}, account: {type: Account, id: user$i}}}
                  - issue: {tenant: $tenant, delegator: user$i, subject: helpdesk, tools: [reset_password], resources: ['Ticket::"T-10$i"'], ttl: 1h}
                    as: run
                  - call: {grant: run, tool: reset_password, args: {ticket_id: T-10$i}}
                    as: reset
                    expect: approval_required
                  - approve: {decision: reset, by: user$i}
                  - call: reset
                    expect: {verdict: allow, notices: []}
                  - advance: 1m
      - call: {grant: task, tool: reset_password, args: {ticket_id: T-1}}
        as: reset
        expect: {reason: limit_exceeded, limit: all-resets, notices: {kind: breach, rule: all-resets, channels: oncall}}
      - call: {like: reset, grant: globex-task}
        expect: {reason: limit_exceeded, limit: all-resets, notices: []}
      - advance: {to: 2026-03-02T11:45:01Z}
      - call: reset
        as: reset
        expect: approval_required
      - approve: {decision: reset, by: dana}
      - call: reset
        expect: allow
