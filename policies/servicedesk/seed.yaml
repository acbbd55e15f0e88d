# Two tenants to try things on: remit serve --policies policies/servicedesk --seed policies/servicedesk/seed.yaml
given:
  entities:
    acme: seed/acme.yaml
    globex: seed/globex.yaml
  grants:
    task: &task
      tenant: acme
      delegator: User::"dana"
      subject: Agent::"helpdesk"
      tools: [get_ticket, search_kb, fetch_page, add_ticket_comment, reset_password, create_change_request, llm]
      resources: ['Tenant::"acme"']
      ttl: 30d
    eli-task:
      <<: *task
      delegator: User::"eli"
    globex-task:
      <<: *task
      tenant: globex
      delegator: User::"gus"
      resources: ['Tenant::"globex"']
