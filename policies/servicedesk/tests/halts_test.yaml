given:
  include: ../seed.yaml

tests:
  - name: a halted tool stops at its very next Commit, and other tools go on
    steps:
      - authorize: {grant: task, tool: add_ticket_comment, args: {ticket_id: T-1, text: On it.}}
        as: comment
        expect: allow
      - halt: {tool: add_ticket_comment, note: It posts twice.}
      - commit: comment
        expect: halted
      - call: comment
        expect: halted
      - call: {grant: task, tool: get_ticket, args: {ticket_id: T-1}}
        expect: allow
      - resume: {tool: add_ticket_comment}
      - call: comment
        expect: allow

  - name: a halted agent stops in mid-run, and other agents go on
    steps:
      - put:
          tenant: acme
          entities: {uid: 'Agent::"triage"', parents: ['Team::"servicedesk"']}
      - issue: {tenant: acme, delegator: dana, subject: triage, tools: [get_ticket], resources: ['Tenant::"acme"'], ttl: 1h}
        as: triage
      - authorize: {grant: task, tool: get_ticket, args: {ticket_id: T-1}}
        as: read
        expect: allow
      - reserve: read
        expect: allow
      - halt: {agent: helpdesk}
      - commit: read
        expect: halted
      - call: {like: read, grant: globex-task}
        expect: halted
      - call: {like: read, grant: triage}
        expect: allow
      - resume: {agent: helpdesk}
      - call: read
        expect: allow

  - name: halting everything stops every run of every tenant
    steps:
      - authorize: {grant: task, tool: get_ticket, args: {ticket_id: T-1}}
        as: read
        expect: allow
      - halt: everything
      - commit: read
        expect: halted
      - call: {like: read, grant: globex-task}
        expect: halted
      - tools: task
        expect: {tools: [], reason: halted}
      - resume: everything
      - call: read
        expect: allow
      - call: {like: read, grant: globex-task}
        expect: allow

  - name: a halt of a run's writes leaves its reads
    steps:
      - halt: {run: task, writes_only: true}
      - call: {grant: task, tool: add_ticket_comment, args: {ticket_id: T-1, text: On it.}}
        as: comment
        expect: halted
      - call: {grant: task, tool: get_ticket, args: {ticket_id: T-1}}
        expect: allow
      - resume: {run: task}
      - call: comment
        expect: allow
