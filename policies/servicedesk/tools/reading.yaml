- name: get_ticket
  title: Read a ticket
  description: Read one ticket with its comments.
  class: C1
  annotations: {readOnlyHint: true, openWorldHint: false}
  inputSchema:
    type: object
    required: [ticket_id]
    properties:
      ticket_id: {type: string, pattern: "^T-[0-9]+$", maxLength: 32}
  resources:
    - {type: Ticket, from: /ticket_id}
  output: {max_bytes: 65536}

- name: search_kb
  title: Search a knowledge base
  description: Search the articles of one knowledge base.
  class: C1
  annotations: {readOnlyHint: true, openWorldHint: false}
  inputSchema:
    type: object
    required: [query]
    properties:
      query: {type: string, minLength: 1, maxLength: 500}
      kb: {type: string, maxLength: 64, default: general}
  resources:
    - {type: KnowledgeBase, from: /kb}
  output: {max_bytes: 65536}

# C2 taints the run: whoever wrote the page may now be steering the agent.
- name: fetch_page
  title: Read a web page
  description: Read a page of a vendor's site.
  class: C2
  annotations: {readOnlyHint: true, openWorldHint: true}
  inputSchema:
    type: object
    required: [url]
    properties:
      url: {type: string, pattern: "^https://", maxLength: 2000}
  resources:
    - {kind: url, from: /url}
  output: {max_bytes: 262144}
