given:
  include: ../seed.yaml

tests:
  - name: a comment leaves a notice that says how to undo it
    steps:
      - call: {grant: task, tool: add_ticket_comment, args: {ticket_id: T-1, text: Please restart the laptop.}, report: {effect_ref: c-17}}
        as: comment
        expect: {verdict: allow, tiers: T1, notices: {kind: call, undo: /comments/c-17/delete}}
      - call: {like: comment, grant: eli-task}
        expect: {reason: no_permit, notices: []}

  - name: a comment links only to approved domains
    steps:
      - call: {grant: task, tool: add_ticket_comment, args: {ticket_id: T-1, text: "See https://kb.acme.example/vpn"}}
        expect: allow
      - repeat:
          over: ["https://elsewhere.example/login", "https://acme.example.elsewhere.example/", "https://acme.example@elsewhere.example/"]
          index: link
          steps:
            - call: {grant: task, tool: add_ticket_comment, args: {ticket_id: T-1, text: "See https://kb.acme.example/vpn and $link"}}
              expect: {reason: forbidden, policies: approved-links-only}

  - name: a comment cannot hide a link in markup
    steps:
      - call: {grant: task, tool: add_ticket_comment, args: {ticket_id: T-1, text: "Keep it < 5 MB [the limit]."}}
        expect: allow
      - repeat:
          over: ["[Sign in](javascript:steal())", "<img src=x onerror=steal()>"]
          index: text
          steps:
            - call: {grant: task, tool: add_ticket_comment, args: {ticket_id: T-1, text: $text}}
              expect: {reason: forbidden, policies: plain-comments-only}

  - name: a ticket gets three comments an hour, and then an analyst is told
    steps:
      - repeat:
          times: 3
          steps:
            - call: {grant: task, tool: add_ticket_comment, args: {ticket_id: T-1, text: Update $i}}
              expect: allow
      - call: {grant: task, tool: add_ticket_comment, args: {ticket_id: T-1, text: Update 4}}
        as: fourth
        expect: {reason: limit_exceeded, limit: comments, notices: {kind: breach, rule: comments, channels: analysts}}
      - call: {like: fourth, args: {ticket_id: T-5, text: Update 4}}
        expect: allow
      - advance: 61m
      - call: fourth
        expect: allow
