# Nothing expires during a run, however slow the machine.
decision_ttl: 1h
reserve_ttl: 1h
act_within: 1h
limits:
  - {id: run, per: [run], max: 22}
  - {id: room, tools: [book], per: [system, arguments], window: 24h, max: 3}
