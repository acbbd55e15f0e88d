name: ping_sites
description: Tell some sites that a ticket is closed.
class: C3
inputSchema:
  type: object
  required: [urls]
  properties:
    urls: {type: array, items: {type: string}}
resources:
  - {kind: url, from: /urls/*}
undo: https://desk.example/batches/{effect_ref}/reopen
