sources:
  Ticket: caller
channels:
  oncall: {url_env: ONCALL_URL, secret_env: ONCALL_SECRET}
