given:
  include: ../seed.yaml

tests:
  - name: after a fetch every write needs the employee, until the taint is cleared
    steps:
      - call: {grant: task, tool: add_ticket_comment, args: {ticket_id: T-1, text: Looking into it.}}
        expect: allow
      - call: {grant: task, tool: fetch_page, args: {url: "https://vendor.example/vpn"}}
        expect: allow
      - call: {grant: task, tool: get_ticket, args: {ticket_id: T-1}}
        expect: allow
      - call: {grant: eli-task, tool: add_ticket_comment, args: {ticket_id: T-2, text: Another run.}}
        expect: allow
      - call: {grant: task, tool: create_change_request, args: {ticket_id: T-1, summary: Update the VPN client}}
        expect: {verdict: approval_required, tiers: [T2, T3]}
      - call: {grant: task, tool: add_ticket_comment, args: {ticket_id: T-1, text: Update the VPN client.}}
        as: comment
        expect: {verdict: approval_required, policies: write-after-untrusted-content}
      - approve: {decision: comment, by: dana}
      - call: comment
        expect: allow
      - call: {grant: task, tool: add_ticket_comment, args: {ticket_id: T-1, text: Done.}}
        as: last
        expect: approval_required
      - clear_taint: {run: task, note: The agent's context was reset.}
      - call: last
        expect: allow

  - name: writes and fetches wait for business hours, and reads do not
    steps:
      - advance: {to: "2026-03-02T17:59:00+01:00"}
      - call: {grant: globex-task, tool: add_ticket_comment, args: {ticket_id: T-1, text: On it.}}
        as: comment
        expect: allow
      - repeat: # closing time, just before opening, and Saturday noon
          over: ["2026-03-02T18:00:00+01:00", "2026-03-03T07:59:00+01:00", "2026-03-07T12:00:00+01:00"]
          index: time
          steps:
            - advance: {to: $time}
            - call: comment
              expect: {reason: forbidden, policies: business-hours}
            - call: {grant: globex-task, tool: fetch_page, args: {url: "https://vendor.example/"}}
              as: fetch
              expect: {reason: forbidden, policies: business-hours}
            - call: {grant: globex-task, tool: search_kb, args: {query: $time}}
              expect: allow
      - advance: {to: "2026-03-09T08:00:00+01:00"}
      - call: comment
        expect: allow
      - call: fetch
        expect: allow

  - name: a tenant with no business hours writes nothing
    steps:
      - call: {grant: task, tool: add_ticket_comment, args: {ticket_id: T-1, text: On it.}}
        as: comment
        expect: allow
      - delete: {tenant: acme, uids: 'Calendar::"desk"'}
      - call: comment
        expect: unknown_entity

  - name: the 21st call halts the run, and no other
    steps:
      - repeat:
          times: 20
          steps:
            - call: {grant: task, tool: search_kb, args: {query: error $i}}
              expect: allow
      - call: {grant: task, tool: search_kb, args: {query: error 21}}
        as: search
        expect: {reason: limit_exceeded, limit: calls}
      - call: {grant: task, tool: llm, extra_cost: {usd: 0.01}}
        expect: halted
      - call: {like: search, grant: eli-task}
        expect: allow

  - name: the third identical call of a run is denied
    steps:
      - call: {grant: task, tool: search_kb, args: {query: vpn}}
        as: search
        expect: allow
      - call: search
        expect: allow
      - call: {like: search, args: '{"kb": "general", "query": "\u0076pn"}'} # the same call, spelled differently
        expect: {reason: limit_exceeded, limit: loops}
      - call: {like: search, args: {query: wifi}}
        expect: allow

  - name: the day's model spend pauses the agent in all its runs
    steps:
      - call: {grant: task, tool: llm, extra_cost: {usd: 40}, report: {used: {usd: 30}}}
        expect: allow
      - call: {grant: eli-task, tool: llm, extra_cost: {usd: 20}}
        expect: allow
      - call: {grant: task, tool: llm, extra_cost: {usd: 0.01}}
        as: ask
        expect: {reason: limit_exceeded, limit: model-spend, notices: {kind: breach, channels: oncall}}
      - call: {grant: eli-task, tool: get_ticket, args: {ticket_id: T-2}}
        expect: halted
      - call: {like: ask, grant: globex-task}
        expect: allow
      - advance: 25h
      - call: ask
        expect: halted
      - resume: {tenant: acme, agent: helpdesk}
      - call: ask
        expect: allow
