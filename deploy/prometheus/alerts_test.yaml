# `promtool test rules` gives each alert a case in which it fires, and all of them a healthy hour in which none does.
rule_files: [alerts.yaml]
tests:
  - name: healthy, with faults that are long past
    interval: 1m
    input_series:
      - {series: 'up{job="remit", instance="a"}', values: 1x90}
      - {series: 'remit_store_up{job="remit", instance="a"}', values: 1x90}
      - {series: 'remit_clock_lead_seconds{job="remit", instance="a"}', values: 30x90}
      - {series: 'remit_bundle_last_reload_successful{job="remit", instance="a"}', values: 1x90}
      - {series: 'remit_unknown_outcomes{job="remit", instance="a"}', values: 0x40 1x50}
      - {series: 'remit_requests_total{job="remit", rpc="Commit", code="OK"}', values: 0+100x90}
      - {series: 'remit_requests_total{job="remit", rpc="Commit", code="Unavailable"}', values: 3x90}
      - {series: 'remit_decisions_total{job="remit", reason="forbidden"}', values: 0+100x90}
      - {series: 'remit_decisions_total{job="remit", reason="policy_error"}', values: 3x90}
      - {series: 'remit_requests_shed_total{job="remit", lane="decide"}', values: 3x90}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 90m, exp_samples: []}

  - name: the only server is down
    interval: 1m
    input_series:
      - {series: 'up{job="remit", instance="a"}', values: 0x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RemitDown"}', value: 1}

  - name: one of two replicas is down
    interval: 1m
    input_series:
      - {series: 'up{job="remit", instance="a"}', values: 1x90}
      - {series: 'up{job="remit", instance="b"}', values: 0x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RemitReplicaDown"}', value: 1}

  - name: the first fault of each kind
    interval: 1m
    input_series:
      - {series: 'up{job="remit", instance="a"}', values: 1x90}
      - {series: 'remit_requests_total{job="remit", rpc="Commit", code="Unavailable"}', values: _x20 1x10}
      - {series: 'remit_decisions_total{job="remit", reason="policy_error"}', values: _x20 1x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 23m
        exp_samples:
          - {labels: '{alertname="RemitUnavailable"}', value: 1}
          - {labels: '{alertname="RemitDeniesByFault"}', value: 1}

  - name: faults that go on
    interval: 1m
    input_series:
      - {series: 'up{job="remit", instance="a"}', values: 1x90}
      - {series: 'remit_store_up{job="remit", instance="a"}', values: 0x90}
      - {series: 'remit_clock_lead_seconds{job="remit", instance="a"}', values: 61x90}
      - {series: 'remit_bundle_last_reload_successful{job="remit", instance="a"}', values: 0x90}
      - {series: 'remit_unknown_outcomes{job="remit", instance="a"}', values: 1x90}
      - {series: 'remit_requests_total{job="remit", rpc="Commit", code="Unavailable"}', values: 1+1x90}
      - {series: 'remit_decisions_total{job="remit", reason="unknown_entity"}', values: 1+1x90}
      - {series: 'remit_requests_shed_total{job="remit", lane="decide"}', values: 0+1x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="RemitStoreDown"}', value: 1}
          - {labels: '{alertname="RemitClockBehind"}', value: 1}
          - {labels: '{alertname="RemitBundleBroken"}', value: 1}
          - {labels: '{alertname="RemitUnknownOutcomes"}', value: 1}
          - {labels: '{alertname="RemitUnavailable"}', value: 1}
          - {labels: '{alertname="RemitDeniesByFault"}', value: 1}
          - {labels: '{alertname="RemitShedsRequests"}', value: 1}
