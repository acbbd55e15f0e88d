# Prometheus alert rules for Remit. Scrape each installation as one job. RemitDown expects the job to be named "remit".
#
# A counter with an `rpc` label appears with its first event, which increase() cannot see. The rules for those counters
# therefore also fire for a series that did not exist five minutes ago.
# After a longer gap in scraping, an old fault can fire them once more.
groups:
  - name: remit
    rules:
      - alert: RemitDown
        expr: absent(up{job="remit"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No Remit server answers, so no agent can act.
          description: Read the server's log. A server that is checking or migrating its store does not answer yet.

      - alert: RemitReplicaDown
        expr: (up{job="remit"} == 0) and on (job) (up{job="remit"} == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer, and the other replicas carry its load."
          description: Read that replica's log.

      - alert: RemitStoreDown
        expr: remit_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use its store, and allows no call."
          description: The log names the cause. Remit recovers unaided once the store answers.

      - alert: RemitUnavailable
        expr: |
          sum by (job) (
            increase(remit_requests_total{code="Unavailable"}[5m]) > 0
            or (remit_requests_total{code="Unavailable"} unless remit_requests_total offset 5m)
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Requests to Remit have failed with Unavailable.
          description: The log names the store, a source or the identity provider. Afterwards look for unknown outcomes.

      - alert: RemitClockBehind
        expr: max by (job) (remit_clock_lead_seconds) > 60
        labels: {severity: critical}
        annotations:
          summary: A server's clock is over a minute behind the stored time, so its decisions fail.
          description: Correct the clock. If it was ahead before, also run `remit clock reset`.

      - alert: RemitBundleBroken
        expr: remit_bundle_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The policies in force on {{ $labels.instance }} are not the ones in its folder."
          description: "`remit validate DIR` names the problems."

      - alert: RemitUnknownOutcomes
        expr: max by (job) (remit_unknown_outcomes) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Nobody knows whether some calls took effect, and they stay charged.
          description: Run `remit calls list --state unknown`, and `remit calls reconcile` for each.

      - alert: RemitDeniesByFault
        expr: |
          sum by (job, reason) (
            increase(remit_decisions_total{reason=~"policy_error|unknown_entity"}[5m]) > 0
            or (remit_decisions_total{reason=~"policy_error|unknown_entity"} unless remit_decisions_total offset 5m)
          )
        labels: {severity: warning}
        annotations:
          summary: "Calls are denied with {{ $labels.reason }}, which no policy intends."
          description: "`remit audit list --verdict deny --since 10m` shows the calls."

      - alert: RemitShedsRequests
        expr: sum by (job, lane) (increase(remit_requests_shed_total[5m])) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Remit has shed requests in the lane {{ $labels.lane }}."
          description: A client is looping, or the server is too small. `remit audit list --since 1m` shows who is asking.
