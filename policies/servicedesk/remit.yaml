timezone: Europe/Berlin

# T2 needs a fresh sign-in with a second factor. To try it with no identity provider, make this false:
# a key that stands for the employee can then answer.
step_up: true

# Until these variables are set, notices wait in the store, and `remit notices` shows them.
channels:
  analysts: {url_env: ANALYSTS_WEBHOOK, secret_env: ANALYSTS_SECRET, events: [approval, unknown]}
  oncall: {url_env: ONCALL_WEBHOOK, secret_env: ONCALL_SECRET}

limits:
  # A run that takes this many calls, or repeats itself, is lost or misled.
  - {id: calls, per: [run], except_tools: [llm], max: 20, on_breach: {halt: run}}
  - {id: loops, per: [run, tool, arguments], except_tools: [llm], max: 2}

  - {id: comments, tools: [add_ticket_comment], per: [resource], window: 1h, max: 3, on_breach: {notify: analysts}}

  - {id: resets, tools: [reset_password], per: [derived.account], window: 24h, max: 2}
  - {id: all-resets, tools: [reset_password], per: [system], window: 1h, max: 30, on_breach: {notify: oncall}}

  # Past this a change is not refused: it waits for an analyst, who is shown that it is over the limit.
  - {id: changes, tools: [create_change_request], window: 24h, max: 10, on_breach: {tier: T3, notify: analysts}}

  - {id: model-spend, tools: [llm], unit: usd, per: [agent], window: 24h, max: 50, on_breach: {halt: agent, notify: oncall}}
