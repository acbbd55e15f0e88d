given:
  include: ../seed.yaml

tests:
  - name: a tool with no contract is denied, and the attempt is logged
    steps:
      - tools: task
        expect: [add_ticket_comment, create_change_request, fetch_page, get_ticket, llm, reset_password, search_kb]
      - call: {grant: task, tool: run_shell, args: {command: ls}}
        as: shell
        expect: unknown_tool
      - log: shell
        expect: [authorize]
      - call: {grant: task, tool: get_ticket, args: {ticket_id: T-1}}
        as: read
        expect: {verdict: allow, policies: read-own-tickets, tiers: [], notices: []}
      - log: read
        expect: [authorize, commit, report]

  - name: only the employee's own tickets, in their own tenant
    steps:
      - call: {grant: task, tool: get_ticket, args: {ticket_id: T-2}}
        as: elis
        expect: no_permit
      - call: {like: elis, grant: eli-task}
        expect: allow
      - call: {grant: task, tool: get_ticket, args: {ticket_id: T-9}}
        as: foreign
        expect: resource_not_granted
      - call: {like: foreign, grant: globex-task}
        expect: allow

  - name: only the knowledge bases that the employee can read
    steps:
      - call: {grant: task, tool: search_kb, args: {query: printer}}
        expect: {verdict: allow, args: {kb: general}}
      - call: {grant: task, tool: search_kb, args: {query: printer, kb: runbooks}}
        as: runbooks
        expect: no_permit
      - call: {like: runbooks, grant: eli-task}
        expect: allow

  - name: pages come only from vendors
    steps:
      - call: {grant: task, tool: fetch_page, args: {url: "https://docs.vendor.example/vpn"}}
        expect: {verdict: allow, resources: 'Host::"docs.vendor.example"'}
      - call: {grant: task, tool: fetch_page, args: {url: "https://vendor.example.elsewhere.example/vpn"}}
        expect: no_permit
